"""A task's plan as a model builds it, over one call or several."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from dale.catalog.catalog import Catalog
from dale.data.table import Table
from dale.engine.log import LogEntry
from dale.errors import InvalidParamsError
from dale.primitives.calls import Call
from dale.primitives.handles import HandleMeta


@dataclass(eq=False)
class Step:
    """One step of a draft.

    Attributes:
        sent: As the model wrote it, with a `name` if it makes a handle.
        opens_call: Whether it was the first of its call, and so does not follow on from the step before.
        implied: Whether the host added it, to write an output or to load a table that was used by name.
        written: With its handle filled in. `bound` also has the parameters' values.
        call: `bound` as parsed, if it is valid.
        entries: Each time that it ran. A handle that was built with only some fields is built again.
        repeats: Whether an earlier step has done the same, so that it need not run.
        freed: The handles from before the task that it released or loaded again.
        nearest: The values nearest to those that its filter sought in vain.
    """

    sent: Any
    opens_call: bool = False
    implied: bool = False
    written: dict[str, Any] = field(default_factory=dict)
    bound: dict[str, Any] = field(default_factory=dict)
    call: Call | None = None
    entries: list[LogEntry] = field(default_factory=list)
    repeats: bool = False
    approved: bool = False
    freed: list[tuple[HandleMeta, Table]] = field(default_factory=list)
    nearest: list[str] = field(default_factory=list)

    @property
    def name(self) -> str | None:
        """The handle that it makes."""
        name = self.sent.get("name") if isinstance(self.sent, dict) else None
        return name if isinstance(name, str) else None

    @property
    def reads(self) -> tuple[str, ...]:
        """The handles that it names."""
        return self.call.references.handle_names if self.call else ()

    @property
    def releases(self) -> tuple[str, ...]:
        """The handles that it frees."""
        return self.call.references.released if self.call else ()

    @property
    def writes(self) -> list[str]:
        """Its outputs, if writing them is all that it does. Such a step waits until the task finishes."""
        return self.call.references.outputs if self.call and self.call.new_handle is None else []

    @property
    def passes_on(self) -> str | None:
        """The handle that the next step works on unless it names another."""
        return self.name or next((name for name in self.reads if name not in self.releases), None)


@dataclass
class Draft:
    """The steps of one task. The first `done` have run, or wait to write; the next, if any, has failed."""

    steps: list[Step] = field(default_factory=list)
    done: int = 0

    @property
    def accepted(self) -> list[Step]:
        """The steps that are done."""
        return self.steps[: self.done]

    def number(self, step: Step) -> int:
        """A step's number for the model, from 1, or 0 if it is not in the draft."""
        return self.steps.index(step) + 1 if step in self.steps else 0

    def append(self, sent: Sequence[Any], catalog: Catalog, taken: Collection[str]) -> None:
        """Add a call's steps at the end."""
        self.steps += self._named(sent, catalog, taken, len(self.steps), opens_call=True)

    def replace(self, number: int, sent: Sequence[Any], catalog: Catalog, taken: Collection[str]) -> None:
        """Put steps in the place of one that is not done. The last inherits its name, unless it has one."""
        old, sent = self.steps[number - 1], list(sent)
        reused = any(isinstance(each, dict) and each.get("name") == old.name for each in sent)
        if sent and old.name and not reused and _lacks_name(sent[-1], catalog):
            sent[-1] = {**sent[-1], "name": old.name}
        self.steps[number - 1 : number] = self._named(sent, catalog, taken, number - 1, old.opens_call)
        if not sent and number <= len(self.steps):
            self.steps[number - 1].opens_call |= old.opens_call

    def drop(self, dropped: Collection[Step]) -> None:
        """Remove steps that are not done. The others keep the handles that they worked on."""
        self.steps[:] = [step for step in self.steps if step not in dropped]
        for step in self.steps[self.done :]:
            step.sent = step.written

    def require(self, number: int) -> None:
        """Raise unless the draft has a step of this number."""
        if not 0 < number <= len(self.steps):
            repair = (
                f"a step from 1 to {len(self.steps)}" if self.steps else "left out: this task has no steps"
            )
            raise InvalidParamsError(f"'replace' must be {repair}.")

    def _named(
        self, sent: Sequence[Any], catalog: Catalog, taken: Collection[str], before: int, opens_call: bool
    ) -> list[Step]:
        steps = [Step(each, opens_call and not place) for place, each in enumerate(sent)]
        used = {*taken, *(step.name for step in [*self.steps, *steps])}
        for number, step in enumerate(steps, before + 1):
            if _lacks_name(step.sent, catalog):
                names = (f"step_{number}" + f"_{n}" * (n > 1) for n in count(1))
                step.sent = {**step.sent, "name": next(name for name in names if name not in used)}
                used.add(step.name)
        return steps


def settings_of(step: Mapping[str, Any]) -> dict[str, Any]:
    """A step without the words that only label it."""
    return {key: value for key, value in step.items() if key not in ("name", "description", "intent")}


def settings_in(entry: LogEntry) -> dict[str, Any]:
    """`settings_of` a step in the log."""
    return settings_of({"primitive": entry.primitive, **entry.params})


def parts_of(part: Any) -> Iterator[tuple[str, Any]]:
    """Each key and its value, at any depth of a step."""
    if isinstance(part, dict):
        yield from part.items()
    if isinstance(part, dict | list):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from parts_of(inner)


def _lacks_name(sent: Any, catalog: Catalog) -> bool:
    known = isinstance(sent, dict) and sent.get("primitive") in catalog
    return known and sent.get("name") is None and catalog.get(sent["primitive"]).creates_handle
