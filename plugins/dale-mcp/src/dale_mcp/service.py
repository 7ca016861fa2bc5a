"""What the server does for each tool call, apart from the protocol."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dale
from dale.agent import DaleResult, Reply, Session, export_answer, load_inputs
from dale.cli import say, show_step

_RENEWAL = (
    "The assistant has used up its allowance of steps, or of cell values that it may read from your files. "
    "Give it a fresh allowance?"
)
_NO_OUTPUT = "The server has no output file, so the person has not seen the answer. They can add --out FILE."


@dataclass(frozen=True)
class Told:
    """A tool's result, for the model."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Question:
    """A decision that is the person's. `answer` carries on with it."""

    message: str
    answer: Callable[[bool], "Told | Question"]


class Service:
    """One registry, served for the life of the process. Only `cancel` may overlap another call."""

    def __init__(self, registry: dale.DataRegistry, records: dale.FileRegistry) -> None:
        self._registry, self._records = registry, records
        self._log = dale.ActionLog(listeners=[show_step])
        load_inputs(registry, self._log)
        self._session = Session(registry, self._log)
        self._audited = 0
        self._audit()

    def list_handles(self, arguments: Mapping[str, Any]) -> Told:
        """The handles and, for a task, the rules and primitives that a plan for it needs."""
        task, session = arguments.get("task") or "", self._session
        if not isinstance(task, str):
            return Told("INVALID_PARAMS: 'task' is text.", failed=True)
        try:
            return Told(f"{session.instructions()}\n{session.opening(task)}" if task else session.handles())
        except dale.DaleError as error:
            return Told(session.view.tell("handles", error), failed=True)

    def call(self, tool: str, arguments: Mapping[str, Any], can_ask: bool) -> Told | Question:
        """Answer a call of one of the session's tools. Unless it `can_ask` the person, the answer is no."""
        return self._settle(self._session.call(tool, arguments, pause=can_ask), can_ask)

    def cancel(self) -> None:
        """Drop the rest of the plan that is running, once its current step has ended."""
        self._session.cancel()

    def recover(self) -> None:
        """Take calls again after `cancel`."""
        self._session.new_turn(renew=False)

    def _settle(self, reply: Reply, can_ask: bool) -> Told | Question:
        told = self._deliver(reply.text, reply.result) if reply.result else Told(reply.text, reply.failed)
        self._audit()
        if reply.pending:
            return Question(self._price(reply.pending), self._resume)
        if can_ask and self._out_of_allowance(reply.error):
            return Question(_RENEWAL, partial(self._renew, told))
        return told

    def _resume(self, approved: bool) -> Told | Question:
        return self._settle(self._session.resume(approved), can_ask=True)

    def _price(self, estimate: dale.CostEstimate) -> str:
        price = str(estimate)
        if self._registry.privacy_mode:
            # The question passes through the client, and a private run keeps derived sizes from it.
            price = (
                f"{estimate.primitive} would grow past {estimate.threshold_rows:,} rows or "
                f"{estimate.threshold_bytes:,} bytes (in a private run, its price is in the server's log)"
            )
        intent = dale.clip(self._log.entries[-1].intent, 200)
        return f"{price}. Run it anyway? The assistant's reason: {intent!r}"

    def _out_of_allowance(self, error: dale.DaleError | None) -> bool:
        if isinstance(error, dale.ToolCallLimitError):
            return self._session.steps_left <= 0 and self._registry.limits.max_tool_calls is None
        spent = not (self._registry.privacy_mode or self._session.value_bytes_left)
        return spent and isinstance(error, dale.PolicyError)

    def _renew(self, told: Told, agreed: bool) -> Told:
        if not agreed:
            return replace(told, text=f"{told.text}\nThe person did not renew the allowance.")
        self._session.new_turn()
        return replace(told, text=f"{told.text}\nThe person has renewed the allowance: send that step again.")

    def _deliver(self, text: str, result: DaleResult) -> Told:
        """Write a finished task's answer to the outputs, and begin the next task."""
        session, logged, handle = self._session, len(self._log.entries), result.handle
        try:
            if handle:
                export_answer(self._registry, self._log, handle, since=session.first_entry)
        except dale.DaleError as error:
            cause = next((entry for entry in self._log.entries[logged:] if entry.error), error)
            return Told(f"{text}\n{session.view.tell('answer', 'But it was not written.', cause)}", True)
        for warning in result.warnings:
            say(f"Warning: {warning}")
        session.new_turn(renew=False)
        unseen = _NO_OUTPUT if handle and not self._registry.files.outputs else ""
        return Told(f"{text}\n{session.view.tell('answer', *self._log.entries[logged:], unseen)}".strip())

    def _audit(self) -> None:
        for shown in self._log.shown[self._audited :]:
            if shown.values:
                say(f"Values shown to the assistant: {shown.text}")
        self._audited = len(self._log.shown)
        try:
            if "log" in self._records.outputs:
                self._records.write_text("log", self._log.to_jsonl())
        except dale.DaleError as error:
            say(f"{error.code}: {error}")
