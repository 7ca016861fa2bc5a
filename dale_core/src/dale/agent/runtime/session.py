"""A model's tools on one registry, with no model library. The agent loop, chat and MCP all use it."""

import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic_core import from_json

from dale.agent.privacy.masks import tokens_of
from dale.agent.privacy.view import Part
from dale.agent.prompt.catalog import describe_primitive
from dale.agent.prompt.tools import TOOLS, DaleResult, Ending, PlanArguments, Tool
from dale.agent.runtime.briefing import Briefing
from dale.agent.runtime.draft import Draft, Step, settings_of
from dale.agent.runtime.endings import (
    NOTE_BYTES,
    answer_of,
    choices_of,
    conclude,
    left_out,
    misdirected,
    warnings_of,
)
from dale.agent.runtime.rehearsal import Rehearsal
from dale.agent.runtime.replies import Reply as Reply
from dale.agent.runtime.replies import counts_are_cheap, entry_at_fault, new_doubts, steps_run
from dale.agent.runtime.runner import Runner
from dale.agent.runtime.stale import drop_stale, shelve_servers
from dale.engine.gate import Approve
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.errors import (
    CheckFailedError,
    CostGateError,
    DaleError,
    ExportError,
    InvalidParamsError,
    PolicyError,
    ToolCallLimitError,
    clip,
    quote,
)
from dale.primitives.validation import validate

_STRIKES = 3
_UNFINISHED = "The task did not finish, and nothing was written. The person has been told why."
_STUCK = "Stopped after the model made this mistake three times"
_REPEATED = "This call has failed before. Change it or end as blocked: a repeat stops the run."


class Session(Briefing):
    """Answers a model's tool calls. Outputs are written only when a task finishes, and then all or none.

    Args:
        primitives: The only primitives that the model may see or run.
        approve: Asked about each step that the cost gate refuses.
        acknowledge: Whether the call that ends the task gets a reply too, as it does over MCP.
        export: Whether finishing also writes the answer to each output that no step wrote.
    """

    tools: tuple[Tool, ...] = TOOLS
    repair = "Send replace:{number} with the repaired step, and the rest reruns."
    recheck = "Check the warnings. Repair the plan with replace or, if it is right, call final_result."

    def __init__(
        self,
        registry: DataRegistry,
        log: ActionLog,
        *,
        primitives: Iterable[str] | None = None,
        approve: Approve | None = None,
        acknowledge: bool = True,
        export: bool = False,
    ) -> None:
        super().__init__(registry, log, primitives)
        self.approve, self.export, self._acknowledge = approve, export, acknowledge
        self._busy = threading.RLock()
        self._stage.cancelled = self._real.cancelled
        self._stage.admit, self._stage.after = self._admit, self._note_names
        self._ending: Ending | None = None
        self._paused: Callable[[bool], Reply] | None = None
        self._unrepaired: str | None = None
        self._told: set[str] = set()
        # Whether the files were given for one task, so that an input or output left out is a mistake.
        self.given_for_task = False
        log.seed_from_registry(registry)
        self.new_turn()

    def new_turn(self, *, renew: bool = True) -> None:
        """Start a new task on the same handles and, with `renew`, fresh budgets for steps and cell values."""
        if renew:
            self.renew()
        self._end_task(kept=not self.registry.privacy_mode)
        self.first_entry = len(self.log.entries)
        self._failures = Counter[str]()
        # The error of the step that failed last, for the person.
        self.last_error: DaleError | None = None
        self._real.cancelled.clear()

    def renew(self) -> None:
        """Give the task that is under way fresh budgets for steps and cell values."""
        self.view.disclosed_bytes = self._stage.tried = 0

    @property
    def refusal(self) -> DaleError | None:
        """The host's or a plugin's refusal of the step that failed last."""
        return self.last_error if isinstance(self.last_error, CostGateError | PolicyError) else None

    @property
    def steps_left(self) -> int:
        """How many more steps the model may try in this turn."""
        return self._stage.steps_left

    @property
    def value_bytes_left(self) -> int:
        """How much more of the cell values the model may be shown in this turn."""
        return self.view.value_bytes_left

    @property
    def shelved(self) -> list[str]:
        """The handles that a plan may use, but that are not in the registry until `restore` builds them."""
        return list(self._real.shelf)

    def restore(self, handle: str) -> None:
        """Bring a `shelved` handle into the registry, with all its fields. Any other name is left alone."""
        with self._busy:
            self._refresh()
            try:
                self._real.restore([handle], self.approve)
            finally:
                self._catch_up()

    def forget(self, files: Collection[str]) -> None:
        """End the task that is under way, and release every handle that came from these inputs."""
        with self._busy:
            self.new_turn(renew=False)
            drop_stale(self._real, self._stage, files)

    def next_task(self) -> None:
        """End the task that is under way, on the same budgets. The next one reads a server's tables anew."""
        with self._busy:
            self.new_turn(renew=False)
            self._refresh()
            shelve_servers(self._real)
            self._catch_up()

    def cancel(self, *, wait: bool = True) -> None:
        """Run no more steps in this turn, and `wait` for one that another thread is running."""
        self._real.cancelled.set()
        if wait:
            with self._busy:
                self._paused = None

    def reject(self, problem: str) -> Reply:
        """Answer a message that holds no usable call. It counts as a failure."""
        return self._fail("reply", InvalidParamsError(problem), problem, [problem])

    def call(self, tool: str, arguments: Any, *, pause: bool = False) -> Reply:
        """Answer a call of any tool. `arguments` is what the model sent, unchecked, as a dict or as JSON."""
        with self._busy:
            self._abandon_pause()
            try:
                raw = _as_object(arguments)
                self._refresh()
                if tool == "run_plan":
                    return self._plan(validate(PlanArguments, raw), pause)
                if tool == "final_result":
                    return self._end(validate(Ending, raw), pause)
                if tool != "find_primitives":
                    raise InvalidParamsError(f"No tool {quote(tool)}. A primitive is a step of run_plan.")
                if not isinstance(raw.get("query"), str):
                    raise InvalidParamsError("'query' is required, as text.")
                return Reply(self.view.tell(tool, *self._found(raw["query"])))
            except DaleError as error:
                return self._fail(tool, error, error.safe_message, [error])

    def run_plan(self, arguments: Any, *, pause: bool = False) -> Reply:
        """Run steps. With `pause`, one that the gate refuses waits for `resume` instead of failing."""
        return self.call("run_plan", arguments, pause=pause)

    def final_result(self, arguments: Any) -> Reply:
        """End the task, if what the model names really exists."""
        return self.call("final_result", arguments)

    def find_primitives(self, query: str) -> Reply:
        """Describe the primitives and functions that best match `query`."""
        return self.call("find_primitives", {"query": query})

    def resume(self, approved: bool) -> Reply:
        """Go on from the step that is `pending`, with the person's answer."""
        with self._busy:
            paused, self._paused = self._paused, None
            if paused is None:
                error = InvalidParamsError("No step is waiting for approval.")
                return Reply(self.view.tell("run_plan", error), error)
            return paused(approved)

    def _plan(self, plan: PlanArguments, pause: bool) -> Reply:
        stage, revises = self._stage, plan.replace is not None or (plan.parameters and not plan.steps)
        if not (plan.steps or revises or plan.finish):
            raise InvalidParamsError("'steps' is required, and holds at least one step.")
        if plan.finish and (plan.finish.blocked or not (plan.steps or revises)):
            return self._end(plan.finish, pause)
        # One step more than the budget allows is enough to end the run.
        stage.take(plan.steps[: max(self.steps_left, 0) + 1], plan.replace, plan.parameters)
        self.view.known |= tokens_of([each.default for each in plan.parameters.values()])
        self._ending, self._unrepaired = plan.finish or (self._ending if revises else None), None
        return self._advance(stage.draft.done, pause)

    def _end(self, ending: Ending, pause: bool) -> Reply:
        draft = self._stage.draft
        if ending.blocked:
            self._end_task(kept=not self.registry.privacy_mode)
            text = self.view.tell("final_result", "Done.") if self._acknowledge else ""
            return Reply(text, result=DaleResult(blocked=clip(ending.blocked, NOTE_BYTES)))
        if self._unrepaired and not (ending.handle or ending.exported_to):
            raise InvalidParamsError("A step has failed. Repair it, or name the answer's 'handle'.")
        del draft.steps[draft.done :]
        self._ending = ending
        return self._advance(draft.done, pause)

    def _advance(self, start: int, pause: bool) -> Reply:
        """Run the draft from `start` on, and finish the task if that was asked and nothing is in doubt."""
        stage, ending, logged = self._stage, self._ending, len(self._stage.log.entries)
        again = partial(self._advance, start, pause)
        try:
            stage.run(self.approve, ending is not None, answer_of(ending, stage) if ending else None)
            doubts = new_doubts(stage, start, self._told, self.view.may_disclose)
            if doubts is not None:
                ran = steps_run(stage, start, counts_are_cheap(stage))
                return Reply(self.view.tell("run_plan", *ran, *doubts, self.recheck), doubted=True)
            if ending is None:
                return Reply(self.view.tell("run_plan", *steps_run(stage, start, counted=True)))
            result = conclude(ending, stage, self.view)
            stray = misdirected(result.handle, stage.draft.steps, self.registry.files.outputs)
            stray += left_out(result.handle, stage) if self.given_for_task else []
            if not self._told.issuperset(stray):
                self._told.update(stray)
                return Reply(
                    self.view.tell("run_plan", *steps_run(stage, start), *stray, self.recheck), doubted=True
                )
            stage.write(self.approve, result.handle if self.export else None, self.given_for_task)
        except DaleError as error:
            failed = partial(self._failed, error, start, logged)
            return self._wait(stage, error, again, failed) if pause else failed()
        result = replace(result, warnings=tuple(filter(None, [self._unrepaired, *stray])))
        return self._done(result, start) if stage is self._real else self._perform(result, start, pause)

    def _perform(self, result: DaleResult, start: int, pause: bool) -> Reply:
        """Run a private plan on the real rows. The model learns only whether that finished."""
        real, stage = self._real, self._stage
        if not self._performing:
            self._performing = True
            handles = {*stage.names, *(step.name for step in stage.draft.steps if step.name)}
            kept = [step for step in stage.draft.steps if not (step.repeats or step.implied)]
            real.take(
                [self._stand_ins.restored(step.written, handles) for step in kept], None, stage.parameters
            )
        real.tried, logged = 0, len(self.log.entries)
        try:
            real.run(self.approve, True, result.handle)
            real.write(self.approve, result.handle if self.export else None, self.given_for_task)
        except DaleError as error:
            again = partial(self._perform, result, start, pause)
            failed = partial(self._give_up, error, entry_at_fault(error, real.log.entries[logged:]))
            return self._wait(real, error, again, failed) if pause else failed()
        return self._done(result, start)

    def _done(self, result: DaleResult, start: int) -> Reply:
        real = self._real
        warnings = dict.fromkeys([*warnings_of(real.draft.steps, result.handle), *result.warnings])
        result = replace(result, warnings=tuple(warnings), choices=tuple(choices_of(real, self.first_entry)))
        ran = steps_run(self._stage, start, counts_are_cheap(self._stage)) if self._acknowledge else ()
        text = self.view.tell("final_result", *ran, "Done.") if self._acknowledge else ""
        self._end_task(kept=True)
        return Reply(text, result=result)

    def _end_task(self, kept: bool) -> None:
        """Close the draft. Unless `kept`, its handles go, so that how far a private plan got never shows."""
        for runner in dict.fromkeys([self._stage, self._real]):
            if not kept:
                runner.undo(0)
            runner.draft = Draft()
        if self._performing:
            self._catch_up()
        self._performing = False
        self._ending = self._paused = self._unrepaired = None
        self._told.clear()

    def _catch_up(self) -> None:
        """Keep the rehearsal from noticing which real handles were built, as that reveals their size."""
        if isinstance(self._stage, Rehearsal):
            self._stage.catch_up()

    def _wait(
        self, runner: Runner, error: DaleError, again: Callable[[], Reply], failed: Callable[[], Reply]
    ) -> Reply:
        """Hold a step that the gate refused until the person answers. Any other failure stands."""
        output = runner.log.entries[-1].output if isinstance(error, CostGateError) else None
        if not (output and output.estimate and output.estimate.approvable and (step := runner.failed)):
            return failed()

        def go_on(approved: bool) -> Reply:
            step.approved = approved
            return again() if approved else failed()

        self._paused = go_on
        return Reply(pending=output.estimate)

    def _abandon_pause(self) -> None:
        if self._performing:
            self._end_task(kept=False)
        self._paused = None

    def _admit(self, step: Step) -> bool:
        """Whether a step is to run. In private mode, one that only shows values is skipped."""
        self.view.known |= tokens_of([step.name, settings_of(step.bound)])
        spec = step.call.primitive if step.call else None
        if not (spec and spec.reveals_values) or spec.creates_handle or self.view.may_disclose:
            return True
        if not self.registry.privacy_mode:
            raise PolicyError("No more cell values may be shown in this run. Go on without looking.")
        return False

    def _note_names(self, step: Step) -> None:
        loads = step.call is not None and bool(step.call.references.inputs)
        self.view.note_names(step.entries[-1], loads and not self._real.sources.is_plain(step.bound))

    def _failed(self, error: DaleError, start: int, logged: int) -> Reply:
        stage, step = self._stage, self._stage.failed
        entry = entry_at_fault(error, stage.log.entries[logged:])
        if isinstance(error, CheckFailedError) or (step and step.implied and isinstance(error, ExportError)):
            return self._give_up(error, entry)
        cause: list[Part] = [error] if entry is None else [entry] if entry.error else [error, entry]
        if step is None or not (number := stage.draft.number(step)):
            self.last_error = error
            return self._fail(
                "run_plan", error, error.safe_message, [*steps_run(stage, start), "Not finished.", *cause]
            )
        sent = step.sent if isinstance(step.sent, Mapping) else {}
        spec = self.allowed.get(str(sent.get("primitive")))
        place = f"Step {number} ({spec.name})" if spec else f"Step {number}"
        usage = describe_primitive(spec) if spec and isinstance(error, InvalidParamsError) else ""
        if settle := ", ".join(map(str, error.details.get("settle", ()))):
            usage = f"Settle it with {settle} if the task shows which is meant, or else end as blocked."
        advice = self.repair.format(number=number)
        parts = [*steps_run(stage, start), f"{place} failed.", *cause, usage, advice]
        mistake = error.code + repr(sorted(settings_of(sent).items()))[:20_000]
        reply = self._fail("run_plan", error, mistake, parts)
        # The model counts from the start of its plan, and the person from the start of the log.
        real = f"Step {entry.step} ({clip(entry.primitive, 60)})" if entry and stage is self._real else place
        self._unrepaired = f"{real} failed and was never repaired."
        self.last_error = (
            error.within(real) if entry or not isinstance(error, PolicyError) or not spec else None
        )
        return reply

    def _give_up(self, error: DaleError, entry: LogEntry | None) -> Reply:
        """End the task with a failure that is the person's to deal with."""
        self.last_error = error.within(f"Step {entry.step} ({clip(entry.primitive, 60)})") if entry else error
        self._end_task(kept=not self.registry.privacy_mode)
        return Reply(self.view.tell("run_plan", _UNFINISHED) if self._acknowledge else "", error, stop=True)

    def _fail(self, label: str, error: DaleError, mistake: str, parts: list[Part]) -> Reply:
        self._failures[mistake] += 1
        stuck = self._failures[mistake] >= _STRIKES and not isinstance(error, ToolCallLimitError)
        stop = stuck or isinstance(error, ToolCallLimitError)
        told = self._acknowledge or not stop
        text = self.view.tell(label, *parts, _REPEATED * (self._failures[mistake] > 1)) if told else ""
        return Reply(text, error.within(_STUCK) if stuck else error, stop)


def _as_object(arguments: Any) -> Mapping[str, Any]:
    try:
        raw = from_json(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        raw = None
    if not isinstance(raw, Mapping):
        raise InvalidParamsError("The arguments are not one whole JSON object. Send the call again.")
    return raw
