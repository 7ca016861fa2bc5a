"""The record of a run: each step's intent, call, result and time, and what a model was shown."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from dale.data.text import to_jsonable
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, clip
from dale.primitives.calls import Call
from dale.primitives.handles import HandleMeta
from dale.primitives.spec import PrimitiveOutput


@dataclass
class LogEntry:
    """One step. `reads` and `releases` name handles, and `writes` names outputs.

    `functions` has the distribution and version of each function or measure that came from a plugin.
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

    @property
    def handle(self) -> HandleMeta | None:
        """The handle that the step made."""
        return self.output.handle if self.output else None

    @property
    def approved(self) -> bool:
        """Whether the gate refused the step and the host let it through."""
        estimate = self.output.estimate if self.output else None
        return self.status == "ok" and estimate is not None and estimate.exceeds_threshold

    @property
    def outcome(self) -> str:
        """How the step ended, in a few words for the host."""
        if self.output is None:
            return f"{self.error.code}: {self.error}" if self.error else "interrupted"
        if self.status == "cost_gate_exceeded":
            return f"refused: {self.output.estimate}"
        if self.handle:
            return self.handle.summary + " (approved)" * self.approved
        return f"wrote {', '.join(self.writes)}" if self.writes else "done"

    def note_wiring(self, call: Call) -> None:
        """Record the handles and outputs that the step names."""
        named = call.references
        self.reads, self.releases, self.writes = named.handle_names, named.released, tuple(named.outputs)
        self.functions = {record.name: record.owner for record in named.records if record.version}

    def blame(self, error: DaleError) -> None:
        """Claim a fault that came to light after this step had ended."""
        error.origin = error.origin or self

    def to_json(self) -> dict[str, Any]:
        """The entry as JSON."""
        error = {**self.error.to_payload(), "message": self.error.message} if self.error else None
        entry = {**vars(self), "output": self._output_json(), "error": error}
        return dict(to_jsonable({**entry, "approved": self.approved}))

    def _output_json(self) -> dict[str, Any] | None:
        if self.output is None:
            return None
        return {**asdict(replace(self.output, handle=None)), "handle": self.handle and self.handle.to_json()}


@dataclass(frozen=True)
class Shown:
    """Text that was sent to a model. `values` is true when it holds cell values."""

    label: str
    text: str
    values: bool = False


@dataclass
class ActionLog:
    """The host's record of a run. Each of `listeners` hears of a step when it starts and when it ends."""

    inputs: list[HandleMeta] = field(default_factory=list)
    entries: list[LogEntry] = field(default_factory=list)
    shown: list[Shown] = field(default_factory=list)
    listeners: list[Callable[[LogEntry], None]] = field(default_factory=list)

    def seed_from_registry(self, registry: DataRegistry) -> None:
        """Record the handles that exist before the first step."""
        made = [entry.handle for entry in self.entries]
        self.inputs += [
            meta for meta in registry.list_handles() if meta not in self.inputs and meta not in made
        ]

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
                f"[{entry.step}] {entry.intent}",
                f"    call: {entry.primitive} {call}",
                f"    result: {entry.outcome} ({entry.seconds * 1000:,.1f} ms{ran_by})",
                *(
                    f"    note: {note}"
                    for note in ([*entry.handle.notes, *entry.handle.remarks()] if entry.handle else ())
                ),
                f"    alive: {', '.join(entry.alive)}",
            ]
        lines += [
            f"Values shown to the model ({shown.label}): {shown.text}" for shown in self.shown if shown.values
        ]
        return "\n".join(lines)

    def to_jsonl(self) -> str:
        """The log as JSON lines: one for each step, then one for each time that a model saw cell values."""
        records = [entry.to_json() for entry in self.entries]
        records += [{"disclosed": shown.label, "text": shown.text} for shown in self.shown if shown.values]
        return "".join(json.dumps(record) + "\n" for record in records)
