"""What comes of a tool call, and the parts that its text is made of."""

from collections.abc import Sequence
from dataclasses import dataclass

from dale.agent.privacy.view import Part, Ran, Values
from dale.agent.prompt.tools import DaleResult
from dale.agent.runtime.draft import Step, settings_of
from dale.agent.runtime.rehearsal import shapes
from dale.agent.runtime.runner import Runner
from dale.engine.log import LogEntry
from dale.errors import CostGateError, DaleError
from dale.primitives.spec import CostEstimate

# Up to this many rows, a count costs too little to wait until it is asked for.
_CHEAP_ROWS = 200_000


@dataclass(frozen=True)
class Reply:
    """What came of a tool call. Only `text` may go to the model.

    Attributes:
        error: The failure, if there was one. It is for the person.
        stop: The task has ended in `error`: a check failed, a private plan failed on the real rows, or the
            run is out of steps, was cancelled or keeps making one mistake.
        doubted: The steps ran, but `text` has warnings that the model should read before it finishes.
        result: How the model ended the task, if it did.
        pending: The price of a step that waits for `Session.resume`. It is for the person.
    """

    text: str = ""
    error: DaleError | None = None
    stop: bool = False
    doubted: bool = False
    result: DaleResult | None = None
    pending: CostEstimate | None = None

    @property
    def failed(self) -> bool:
        """Whether the call failed."""
        return self.error is not None


def steps_run(runner: Runner, start: int, counted: bool = False) -> list[Part]:
    """What came of each step that is done, from `start` on. With `counted`, their remarks are worked out."""
    return _told_of(runner, runner.draft.accepted[start:], counted)


def counts_are_cheap(runner: Runner) -> bool:
    """Whether the data is so small that a reply can count what nobody asked for."""
    tables = map(runner.registry.stored, runner.registry.handle_names())
    pruned = any(step.entries for step in runner.shelf.values())
    return not pruned and all(table.max_rows <= _CHEAP_ROWS for table in tables)


def new_doubts(runner: Runner, start: int, told: set[str], may_disclose: bool) -> list[Part] | None:
    """The extra parts of a reply about warnings that are not yet in `told`, or `None` if there are none."""
    warned = {
        f"{settings_of(step.bound)}{output.warnings}": step
        for step in (() if runner.registry.privacy_mode else runner.draft.accepted)
        if step.entries and (output := step.entries[0].output) and output.warnings
    }
    new = [step for key, step in warned.items() if key not in told]
    told.update(warned)
    earlier = _told_of(runner, [step for step in new if runner.draft.number(step) <= start], False)
    nearest = [Values(text) for step in new for text in step.nearest if may_disclose]
    return [*earlier, *nearest] if new else None


def entry_at_fault(error: DaleError, logged: Sequence[LogEntry]) -> LogEntry | None:
    """The entry of the step at fault, if it is an earlier one or the last of those just `logged`."""
    refused = isinstance(error, CostGateError)
    own = [entry for entry in logged[-1:] if entry.error is error or (refused and entry.status != "ok")]
    return error.origin or next(iter(own), None)


def _told_of(runner: Runner, steps: Sequence[Step], counted: bool) -> list[Part]:
    shelved = shapes(runner, [step.name for step in steps if step.name and step.entries])
    parts: list[Part] = []
    for step in steps:
        number, primitive = runner.draft.number(step), step.bound["primitive"]
        if step.entries:
            parts.append(Ran(step.entries[0], number, counted, shelved.get(step.name or "")))
        elif step.writes and not step.repeats:
            parts.append(f"{number}. {primitive}: writes when the task finishes")
        else:
            parts.append(
                f"{number}. {step.name}: already made" if step.name else f"{number}. {primitive}: skipped"
            )
    return parts
