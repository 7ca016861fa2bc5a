"""A model's tools on one registry, with no model library. The agent loop, chat and MCP all use it."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from dale.agent.privacy.view import ModelView, Part
from dale.agent.prompt.catalog import describe_primitive
from dale.agent.prompt.tools import TOOLS, DaleResult, Ending, PlanArguments, Tool
from dale.agent.runtime.briefing import Briefing
from dale.agent.runtime.endings import conclude, misdirected
from dale.agent.runtime.runner import Stepper
from dale.engine.gate import Approve
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.errors import (
    CostGateError,
    DaleError,
    InvalidParamsError,
    PolicyError,
    ToolCallLimitError,
    clip,
    quote,
)
from dale.primitives.spec import CostEstimate
from dale.primitives.validation import validate

_STRIKES = 3


@dataclass(frozen=True)
class Reply:
    """What came of a tool call. Only `text` may go to the model.

    Attributes:
        error: The failure, if there was one.
        stop: The run must end, as it is out of steps, was cancelled, or keeps making one mistake.
        doubted: The steps ran, but `text` has warnings that the model should read before it finishes.
        result: How the model ended the task, if it did.
        pending: The price of a step that waits for `Session.resume`.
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


@dataclass
class _Progress:
    plan: PlanArguments
    pause: bool
    first_entry: int
    done: list[LogEntry] = field(default_factory=list)


class Session(Briefing):
    """Answers a model's tool calls.

    Args:
        primitives: The only primitives that the model may see or run.
        approve: Asked about each step that the cost gate refuses.
        acknowledge: Whether the call that ends the task gets a reply too, as it does over MCP.
    """

    tools: tuple[Tool, ...] = TOOLS

    def __init__(
        self,
        registry: DataRegistry,
        log: ActionLog,
        *,
        primitives: Iterable[str] | None = None,
        approve: Approve | None = None,
        acknowledge: bool = True,
    ) -> None:
        super().__init__(ModelView(registry, log), primitives)
        self.approve, self._acknowledge = approve, acknowledge
        self._stepper, self._busy = Stepper(self.view, self.allowed), threading.RLock()
        log.seed_from_registry(registry)
        self.new_turn()

    def new_turn(self, *, renew: bool = True) -> None:
        """Start a new task on the same handles and, with `renew`, fresh budgets for steps and cell values."""
        if renew:
            self.view.disclosed_bytes = self._stepper.tried = 0
        self.first_entry = len(self.log.entries)
        self._failures = Counter[str]()
        self._paused: _Progress | None = None
        self._told_of_outputs = False
        # The host's or a plugin's refusal of the step that failed last.
        self.refusal: DaleError | None = None
        self._stepper.cancelled.clear()

    @property
    def steps_left(self) -> int:
        """How many more steps the model may try in this turn."""
        return self._stepper.steps_left

    @property
    def value_bytes_left(self) -> int:
        """How much more of the cell values the model may be shown in this turn."""
        return self.view.value_bytes_left

    def cancel(self, *, wait: bool = True) -> None:
        """Run no more steps in this turn, and `wait` for one that another thread is running."""
        self._stepper.cancelled.set()
        if wait:
            with self._busy:
                self._paused = None

    def reject(self, problem: str) -> Reply:
        """Answer a message that holds no usable call. It counts as a failure."""
        return self._fail("reply", InvalidParamsError(problem), problem, [problem])

    def call(self, tool: str, arguments: Any, *, pause: bool = False) -> Reply:
        """Answer a call of any tool. `arguments` is what the model sent, unchecked, as a dict or as JSON."""
        with self._busy:
            self._paused = None
            try:
                raw = _as_object(arguments)
                if tool == "run_plan":
                    return self._advance(
                        _Progress(validate(PlanArguments, raw), pause, len(self.log.entries))
                    )
                if tool == "final_result":
                    return self._finish(validate(Ending, raw), [])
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
        """Describe the primitives that best match `query`."""
        return self.call("find_primitives", {"query": query})

    def resume(self, approved: bool) -> Reply:
        """Go on from the step that is `pending`, with the person's answer. Earlier steps do not run again."""
        with self._busy:
            progress, self._paused = self._paused, None
            if progress is None:
                error = InvalidParamsError("No step is waiting for approval.")
                return Reply(self.view.tell("run_plan", error), error)
            return self._advance(progress, verdict=approved)

    def _advance(self, progress: _Progress, verdict: bool | None = None) -> Reply:
        steps, done = progress.plan.steps, progress.done
        if not steps and progress.plan.finish is None:
            raise InvalidParamsError("'steps' is required, and holds at least one step.")
        while len(done) < len(steps):
            logged = len(self.log.entries)
            approve = self.approve if verdict is None else (lambda _: True) if verdict else None
            try:
                done.append(self._stepper.run(steps[len(done)], approve, self.first_entry))
            except DaleError as error:
                entry = self.log.entries[-1] if len(self.log.entries) > logged else None
                price = entry.output.estimate if entry and entry.output else None
                if price and price.approvable and progress.pause and verdict is None:
                    self._paused = progress
                    return Reply(pending=price)
                return self._step_failed(progress, error, entry)
            verdict = None
        # A step that was sent again has been warned of already, so sending it confirms it.
        new = [entry for entry in done if entry.step > progress.first_entry]
        if not self.registry.privacy_mode and any(entry.output and entry.output.warnings for entry in new):
            advice = (
                "Check the warnings. Repair the plan under new names or, if it is right as it is, "
                "finish with no new steps."
            )
            return Reply(self.view.tell("run_plan", *done, advice), doubted=True)
        if progress.plan.finish is None:
            return Reply(self.view.tell("run_plan", *done))
        return self._finish(progress.plan.finish, done)

    def _step_failed(self, progress: _Progress, error: DaleError, entry: LogEntry | None) -> Reply:
        number, step = len(progress.done) + 1, progress.plan.steps[len(progress.done)]
        fields = step if isinstance(step, Mapping) else {}
        spec = self.allowed.get(str(fields.get("primitive")))
        place = f"Step {number} ({spec.name})" if spec else f"Step {number}"
        kept = "Earlier steps are kept; send the rest again." if progress.done else "No later step ran."
        cause: list[Part] = [error] if entry is None else [entry] if entry.error else [error, entry]
        usage = describe_primitive(spec) if spec and isinstance(error, InvalidParamsError) else ""
        same = {key: value for key, value in fields.items() if key not in ("intent", "description", "name")}
        parts = [*progress.done, f"{place} failed. {kept}", *cause, usage]
        reply = self._fail("run_plan", error, error.code + repr(sorted(same.items()))[:20_000], parts)
        refused = isinstance(error, CostGateError | PolicyError) and (entry or not spec)
        self.refusal = error if refused else None
        # The model counts from the start of its call, and the person from the start of the log.
        error.within(f"Step {entry.step} ({clip(entry.primitive, 60)})" if entry else "A step")
        return reply

    def _finish(self, ending: Ending, done: list[LogEntry]) -> Reply:
        entries = self.log.entries[self.first_entry :]
        try:
            result = conclude(ending, entries, self.view)
        except DaleError as error:
            return self._fail("final_result", error, error.safe_message, [*done, "Not finished.", error])
        if not self._told_of_outputs and (problem := misdirected(result.handle, entries)):
            self._told_of_outputs = True
            advice = "Export the answer to it or, if that is as meant, call final_result again."
            return Reply(self.view.tell("final_result", *done, problem, advice), doubted=True)
        return Reply(
            self.view.tell("final_result", *done, "Done.") if self._acknowledge else "", result=result
        )

    def _fail(self, label: str, error: DaleError, mistake: str, parts: list[Part]) -> Reply:
        self._failures[mistake] += 1
        stop = isinstance(error, ToolCallLimitError) or self._failures[mistake] >= _STRIKES
        if stop and not self._acknowledge:
            return Reply("", error, stop)
        if self._failures[mistake] > 1:
            parts = [
                *parts,
                "This call has failed before. Change it or end as blocked: a repeat stops the run.",
            ]
        return Reply(self.view.tell(label, *parts), error, stop)


def _as_object(arguments: Any) -> Mapping[str, Any]:
    try:
        raw = from_json(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        raw = None
    if not isinstance(raw, Mapping):
        raise InvalidParamsError("The arguments are not one whole JSON object. Send the call again.")
    return raw
