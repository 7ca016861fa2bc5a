"""Runs a draft on one registry: lazily, no step twice, and outputs only at the end."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import polars as pl

from dale.agent.runtime.doubts import absent_values
from dale.agent.runtime.draft import Step
from dale.agent.runtime.editor import Editor
from dale.agent.runtime.inputs import Sources
from dale.agent.runtime.shelf import wants
from dale.data.rows import SMALL_BYTES
from dale.engine.gate import Approve
from dale.engine.later import Later
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry, check_handle_name
from dale.engine.steps import export_step, run_step
from dale.errors import (
    DaleError,
    InternalError,
    InvalidParamsError,
    InvalidPlanError,
    ToolCallLimitError,
    quote,
)
from dale.plans.check import check_destinations
from dale.primitives.spec import Primitive

MAX_STEPS = 200


class Runner(Editor):
    """Takes the steps of one task after another. After a failure, `failed` is the step at fault."""

    def __init__(
        self, registry: DataRegistry, log: ActionLog, allowed: Mapping[str, Primitive], sources: Sources
    ) -> None:
        super().__init__(registry, log, allowed, sources)
        self.failed: Step | None = None
        self.tried = 0
        self.cancelled = threading.Event()
        # The session's callbacks round each step. `admit` may refuse the step, or have it skipped.
        self.admit: Callable[[Step], bool] = lambda step: True
        self.after: Callable[[Step], None] = lambda step: None

    @property
    def steps_left(self) -> int:
        """How many more steps the model may try."""
        ceiling = self.registry.limits.max_tool_calls
        return MAX_STEPS - self.tried if ceiling is None else ceiling - self.registry.calls_made

    def run(self, approve: Approve | None, finishing: bool, answer: str | None = None) -> None:
        """Run the steps that are not done. When `finishing`, build only what the answer needs."""
        self.failed, valid, faulty = None, list[Step](), None
        for step in self.draft.steps[self.draft.done :]:
            try:
                self._prepare(step)
            except DaleError as error:
                faulty = step, error
                break
            valid.append(step)
        finishing &= faulty is None
        answer = self.answer(answer) if finishing else None
        whole = [name for step in self.draft.steps if finishing and step.writes for name in step.reads]
        self._run_batch(valid, approve, [*whole, *filter(None, [answer])] if finishing else None, answer)
        if faulty:
            with self._blaming(faulty[0]):
                self._count(faulty[0])
                if faulty[0].bound:
                    # Dispatch finds the same fault, and logs it.
                    self._dispatch(faulty[0], None, None)
                raise faulty[1]
        self._show_results(valid, answer)

    def write(self, approve: Approve | None, answer: str | None, every: bool) -> None:
        """Run the steps that write outputs, all or none. Any other output gets the `answer`.

        One that needs a step of its own, as a chart does, is left alone unless `every` output is wanted.
        """
        self.failed = None
        writers = [step for step in self.draft.accepted if step.writes and not step.repeats]
        written = {name for s in self.draft.accepted if s.call for name in s.call.references.outputs}
        try:
            with self.registry.files.transaction():
                spare = [name for name in self.registry.files.outputs if answer and name not in written]
                writers += filter(None, (self._export(str(answer), name, every) for name in spare))
                for step in writers:
                    with self._blaming(step):
                        self._run_step(step, approve, None)
        except BaseException:
            for step in writers:
                for entry in step.entries:
                    entry.off_plan = True
                step.entries = []
            raise
        self.draft.steps += [step for step in writers if step.implied]
        self.draft.done = len(self.draft.steps)

    def restore(self, names: Iterable[str], approve: Approve | None = None) -> None:
        """Build these handles whole, if they are on the shelf."""
        for step in self.shelf.behind(names):
            self._run_step(step, approve, Later())

    def _run_batch(
        self, steps: list[Step], approve: Approve | None, whole: list[str] | None, answer: str | None
    ) -> None:
        """Run steps, after those on the shelf that they use. Without `whole`, no field is dropped."""
        for name in self.shelf.keys() & {step.name for step in steps if not step.repeats}:
            if not self.shelf[name].entries:
                # The model's own step takes the name of a table that was never loaded.
                del self.shelf[name]
        freed = [name for step in steps for name in step.releases]
        used = [name for step in steps if not step.repeats for name in step.reads]
        queue = [*self.shelf.behind([*used, *(whole or ()), *self.shelf.built_on(freed)]), *steps]
        running = [step for step in queue if not (step.repeats or step.writes)]
        pruned = wants(running, whole) if whole and not freed and self._is_large(running) else []
        laters, narrowed = dict(zip(running, pruned, strict=False)), list[Step]()
        try:
            for step in queue:
                later = self._later(step, laters.get(step, Later()), answer)
                with self._blaming(step):
                    (self._take_step if step in steps else self._run_step)(step, approve, later)
                narrowed += [step] if later and later.names is not None else []
        finally:
            for step in narrowed:
                if step.entries and step.name and step.name in self.registry:
                    self.registry.release(step.name)
                    self.shelf[step.name] = step
            self.registry.dropped_fields.clear()

    def _later(self, step: Step, wanted: Later, answer: str | None) -> Later | None:
        if answer and step.name == answer:
            # The answer is built, unless it is too large and a file will take it piece by piece.
            return Later(uses=2) if self.registry.files.outputs else None
        # An input stays whole, since what a loader would give cannot be worked out on empty tables.
        is_input = step.call and step.call.references.inputs and not self.sources.is_table(step.bound)
        return Later() if is_input else wanted

    def _is_large(self, steps: Sequence[Step]) -> bool:
        tables = [
            self.registry.stored(name) for step in steps for name in step.reads if name in self.registry
        ]
        files = [file for step in steps if step.call for file in step.call.references.inputs]
        return any(t.max_bytes > SMALL_BYTES for t in tables) or any(map(self.sources.is_large, files))

    def _count(self, step: Step) -> None:
        if self.cancelled.is_set():
            raise ToolCallLimitError("The run was cancelled.")
        if self.steps_left <= 0:
            raise ToolCallLimitError("The run has taken all the steps that it may.")
        self.tried += 1

    def _take_step(self, step: Step, approve: Approve | None, later: Later | None) -> None:
        self._count(step)
        waiting = [other for other in self.draft.accepted if other.writes and not other.repeats]
        step.repeats |= not self.admit(step)
        # A handle stays until the step that writes it has run.
        step.repeats |= any(name in other.reads for other in waiting for name in step.releases)
        if step.writes:
            self._wait(step, waiting)
        elif not step.repeats:
            if step.name and step.name in self.shelf:
                check_handle_name(step.name, self.shelf)
            self._set_aside(step)
            try:
                self._run_step(step, approve, later)
            except BaseException:
                self._bring_back(step)
                raise
            self._add_doubts(step)
            self.after(step)
        self.draft.done += 1

    def _wait(self, step: Step, waiting: Sequence[Step]) -> None:
        """Check a step that writes. It takes the place of an earlier call's step for the same place."""
        assert step.call is not None
        try:
            self.check_wiring(step)
            for output in step.writes:
                self.registry.files.output(output)
        except DaleError:
            # Dispatch finds the same fault, and logs it.
            self._dispatch(step, None, None)
            raise
        steps = self.draft.steps
        opening = max(
            (n for n, each in enumerate(steps[: steps.index(step) + 1]) if each.opens_call), default=0
        )
        for other in waiting:
            if steps.index(other) < opening and _clash(other, step):
                other.repeats = True
            elif _clash(other, step):
                raise InvalidParamsError(
                    f"Step {self.draft.number(other)} writes that output too, and would be lost. "
                    "Use another output or, in a workbook, give each its own 'sheet'."
                )

    def _run_step(self, step: Step, approve: Approve | None, later: Later | None) -> None:
        if self.cancelled.is_set():
            raise ToolCallLimitError("The run was cancelled.")
        entry = self._dispatch(step, (lambda _: True) if step.approved else approve, later)
        entry.off_plan = bool(step.entries)
        step.approved |= entry.approved
        step.entries.append(entry)
        self.shelf.pop(step.name or "", None)

    def _dispatch(self, step: Step, approve: Approve | None, later: Later | None) -> LogEntry:
        written = step.written if step.written != step.bound else None
        return run_step(self.registry, step.bound, self.log, approve, later, as_written=written)

    def _add_doubts(self, step: Step) -> None:
        assert step.call is not None
        warnings, step.nearest = absent_values(step.call, self.registry, not self.registry.privacy_mode)
        _warn(step.entries[-1], warnings)

    def _show_results(self, steps: Sequence[Step], answer: str | None) -> None:
        """Build the answer or, if there is none yet, count each handle that no other step reads."""
        read = {name for step in steps for name in step.reads}
        for name in [answer] if answer else [step.name for step in steps if step.name not in read]:
            if name and name in self.registry:
                maker = next((step for step in reversed(self.draft.steps) if step.name == name), None)
                with self._blaming(maker):
                    _work_out(self.registry, name, is_answer=bool(answer))
        for step in self.draft.accepted:
            if step.entries and (made := step.entries[-1].handle) and made.known_size == 0:
                _warn(step.entries[-1], [f"{quote(made.handle)} is empty."])

    def _export(self, answer: str, output: str, required: bool) -> Step | None:
        step = export_step(self.registry, answer, output)
        try:
            return self.hosts_own(step)
        except InvalidParamsError:
            if not required:
                return None
            raise InvalidParamsError(f"Output {quote(output)} needs a {step['primitive']} step.") from None

    @contextmanager
    def _blaming(self, step: Step | None) -> Iterator[None]:
        """Find the step at fault, which may have run earlier, and take the draft back to just before it."""
        try:
            yield
        except DaleError as error:
            if error.origin is not None:
                error.origin.status, error.origin.error = "error", error
            origins = (each for each in self.draft.steps if any(e is error.origin for e in each.entries))
            self.failed = next(origins, step)
            if self.failed in self.draft.steps:
                self.undo(self.draft.steps.index(self.failed))
            raise


def _work_out(registry: DataRegistry, name: str, is_answer: bool) -> None:
    rows = registry.stored(name).rows
    try:
        if not is_answer:
            rows.count()
        elif not registry.files.outputs:
            rows.build()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InternalError(f"Working out {quote(name)} failed with {type(error).__name__}.") from error


def _clash(one: Step, other: Step) -> bool:
    try:
        check_destinations(step.call for step in (one, other) if step.call)
    except InvalidPlanError:
        return True
    return False


def _warn(entry: LogEntry, warnings: Sequence[str]) -> None:
    if entry.output:
        entry.output = replace(
            entry.output, warnings=tuple(dict.fromkeys([*entry.output.warnings, *warnings]))
        )
