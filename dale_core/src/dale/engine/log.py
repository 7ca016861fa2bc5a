"""The record of a run: each step's intent, call, result and time, and what a model was shown."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from dale.data.text import to_jsonable
from dale.engine.field_kinds import FieldKind, field_kinds
from dale.engine.receipt import Receipt
from dale.engine.registry import DataRegistry
from dale.engine.words import step_in_words
from dale.errors import DaleError, clip
from dale.primitives.calls import Call
from dale.primitives.handles import HandleMeta
from dale.primitives.spec import PrimitiveOutput

NEVER_COMPUTED = "rows never computed on their own"
_LOGGED = (
    *("step", "primitive", "intent", "params", "status", "seconds", "distribution", "version"),
    *("reads", "releases", "writes", "delivered", "approved", "alive", "functions", "number", "says"),
)


@dataclass
class LogEntry:
    """One step. `reads` and `releases` name handles, and `writes` names outputs.

    Attributes:
        step: Its place in the log, from 1.
        functions: The distribution and version of each function or measure that came from a plugin.
        as_written: The parameters before the plan's own parameters were filled in.
        label: What errors call the step, if that is not `step`.
        sources: The handles that its own was made from.
        kinds: The kind of each field, if the step loaded its table.
        delivered: Whether what it wrote has taken its place.
        off_plan: Whether it was taken back, or only built an earlier handle again. No saved plan has it.
        pictures: Each draws what the step wrote, as SVG or PNG, for the report.
    """

    step: int
    primitive: str
    intent: str
    params: Mapping[str, Any]
    status: Literal["running", "ok", "cost_gate_exceeded", "error"] = "running"
    seconds: float = 0.0
    distribution: str = ""
    version: str = ""
    reads: tuple[str, ...] = ()
    releases: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    output: PrimitiveOutput | None = None
    error: DaleError | None = None
    alive: tuple[str, ...] = ()
    functions: Mapping[str, str] = field(default_factory=dict)
    as_written: Mapping[str, Any] | None = None
    label: str = ""
    call: Call | None = field(default=None, repr=False)
    sources: tuple[HandleMeta, ...] = field(default=(), repr=False)
    kinds: Mapping[str, FieldKind] = field(default_factory=dict, repr=False)
    delivered: bool = False
    off_plan: bool = False
    pictures: tuple[Callable[[], bytes], ...] = ()

    @property
    def number(self) -> str:
        """The step's number in its plan, or `in` or `out` for a load or an export that the host added."""
        return self.label or str(self.step)

    @property
    def handle(self) -> HandleMeta | None:
        """The handle that the step made."""
        return self.output.handle if self.output else None

    @property
    def says(self) -> str:
        """What the step does, in words made from its parameters. It is empty if they were not valid."""
        return step_in_words(self.call) if self.call else ""

    @property
    def approved(self) -> bool:
        """Whether the gate refused the step and the host let it through."""
        estimate = self.output.estimate if self.output else None
        return self.status == "ok" and estimate is not None and estimate.exceeds_threshold

    @property
    def outcome(self) -> str:
        """How the step ended, in a few words for the host. It runs no query."""
        if self.error or self.output is None:
            return f"{self.error.code}: {self.error}" if self.error else "interrupted"
        if self.status == "cost_gate_exceeded":
            return f"refused: {self.output.estimate}"
        if self.handle:
            return self.handle.summary + " (approved)" * self.approved
        return (
            f"{'wrote' if self.delivered else 'prepared'} {', '.join(self.writes)}" if self.writes else "done"
        )

    @property
    def final_outcome(self) -> str:
        """`outcome` once the run is over, when what is not counted or written never will be."""
        if self.status == "ok" and self.handle and self.handle.known_size is None:
            return f"{self.handle.handle}: {NEVER_COMPUTED}"
        return self.outcome + ", but not written" * (self.outcome.startswith("prepared ") and not self.handle)

    def notes(self, count: bool = True) -> list[str]:
        """The decisions that the step took and, with `count`, the remarks that cost a query."""
        return [*self.handle.notes, *(self.handle.remarks() if count else ())] if self.handle else []

    def note_wiring(self, call: Call) -> None:
        """Record the call, and the handles and outputs that it names."""
        self.call, named = call, call.references
        self.distribution, self.version = call.primitive.distribution, call.primitive.version
        self.reads, self.releases, self.writes = named.handle_names, named.released, tuple(named.outputs)
        self.functions = {record.name: record.owner for record in named.records if record.version}

    def blame(self, error: DaleError) -> None:
        """Claim a fault that came to light after this step had ended."""
        error.origin = error.origin or self

    def to_json(self, count: bool = True) -> dict[str, Any]:
        """The entry as JSON. With `count`, rows that were never built are counted now."""
        entry = {name: getattr(self, name) for name in _LOGGED}
        return dict(
            to_jsonable({**entry, "output": self._output_json(count), "error": _error_json(self.error)})
        )

    def _output_json(self, count: bool) -> dict[str, Any] | None:
        if self.output is None:
            return None
        made = None
        if meta := self.handle:
            made = {name: value for name, value in vars(meta).items() if name != "tally"}
            made["size"] = size = meta.counted() if count else meta.known_size
            made["notes"] = [*self.notes(count), *([f"{NEVER_COMPUTED.capitalize()}."] * (size is None))]
        return {**asdict(replace(self.output, handle=None)), "handle": made}


@dataclass(frozen=True)
class Shown:
    """Text that was sent to a model. `values` is true when it holds cell values."""

    label: str
    text: str
    values: bool = False


@dataclass
class ActionLog:
    """The host's record of a run. Each of `listeners` hears of a step when it starts and when it ends.

    Attributes:
        kinds: The kind of each field of each of the `inputs`.
        parameters: The declarations of the plan's parameters.
        notes: What concerns the run as a whole, such as a file that was given and not read.
        error: Whatever ended the run, if it failed.
    """

    inputs: list[HandleMeta] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    listeners: list[Callable[[LogEntry], None]] = field(default_factory=list)
    kinds: dict[str, Mapping[str, FieldKind]] = field(default_factory=dict, repr=False)
    parameters: Mapping[str, Any] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)
    receipt: Receipt | None = field(default=None, repr=False)
    error: BaseException | None = None
    _written: tuple[int, int] | None = field(default=None, repr=False)

    def seed_from_registry(self, registry: DataRegistry) -> None:
        """Record the handles that exist before the first step."""
        made = [entry.handle for entry in self.entries]
        for meta in registry.list_handles():
            if meta not in self.inputs and meta not in made:
                self.inputs.append(meta)
                self.kinds[meta.handle] = field_kinds(registry.stored(meta.handle))

    def announce(self, entry: LogEntry) -> None:
        """Tell the listeners that a step has started or ended."""
        for listener in self.listeners:
            listener(entry)

    def count_rows(self) -> None:
        """Count the rows of the steps that ran together with later ones, and so were never built."""
        for entry in self.entries:
            if entry.handle:
                entry.handle.counted()

    def render(self) -> str:
        """The log as text."""
        self.count_rows()
        lines = [
            f"Input {meta.handle}: {meta.kind} of {meta.size:,}. {meta.description}" for meta in self.inputs
        ]
        for entry in self.entries:
            call = clip(json.dumps(entry.params, ensure_ascii=False, default=str), 2000)
            ran_by = f", {entry.distribution} {entry.version}".rstrip(", ")
            lines += [
                f"[{entry.number}] {entry.intent}",
                f"    call: {entry.primitive} {call}",
                f"    result: {entry.final_outcome} ({entry.seconds * 1000:,.1f} ms{ran_by})",
                *(f"    note: {note}" for note in entry.notes()),
                f"    alive: {', '.join(entry.alive)}",
            ]
        lines += [f"Note: {note}" for note in self.notes]
        lines += [
            f"Values shown to the model ({shown.label}): {shown.text}" for shown in self.shown if shown.values
        ]
        return "\n".join(lines)

    def to_jsonl(self) -> str:
        """The log as JSON lines: one for each step, then one for each time that a model saw cell values."""
        return self._lines(0, 0, True)

    def unwritten(self, count: bool) -> str:
        """The lines that have been added since this was last called."""
        since, self._written = self._written, (len(self.entries), len(self.shown))
        if since and since[0] == len(self.entries) and not any(s.values for s in self.shown[since[1] :]):
            return ""
        return self._lines(*(since or (0, 0)), count)

    def _lines(self, entries: int, shown: int, count: bool) -> str:
        run = {"run": self.receipt.run_id} if self.receipt else {}
        steps = [entry.to_json(count) | run for entry in self.entries[entries:]]
        told = [{"disclosed": s.label, "text": s.text, **run} for s in self.shown[shown:] if s.values]
        if self.receipt and (steps or not told):
            # On the last step's line, so that a reader of steps meets no line of another shape.
            steps = steps or [run]
            ending = {"notes": self.notes, "error": _error_json(self.error)}
            steps[-1]["receipt"] = to_jsonable(self.receipt.to_json() | ending)
        return "".join(json.dumps(record) + "\n" for record in (*steps, *told))


def _error_json(error: BaseException | None) -> dict[str, Any] | None:
    if isinstance(error, DaleError):
        return {**error.to_payload(), "message": error.message}
    return {"status": "error", "code": "INTERRUPTED", "message": type(error).__name__} if error else None
