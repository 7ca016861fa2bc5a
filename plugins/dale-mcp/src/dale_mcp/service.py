"""What the server does for each tool call, apart from the protocol."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import dale
from dale.agent import DaleResult, Reply, Session
from dale.cli import Desk, say, show_step
from dale_mcp.outcomes import Question, Told

_RENEWAL = (
    "The assistant has used up its allowance of steps, or of cell values that it may read from your files. "
    "Give it a fresh allowance?"
)
_RESTART = "The server's allowance is used up. Ask the person to restart the DALE server, which renews it."
_PRIVATE_GATE = "A step is too large for the cost gate. Its estimate is in the server's log. Run it anyway?"
_NO_OUTPUT = "The server has no output file, so the person has not seen the answer. They can add --out FILE."
_NOT_LOADED = "An input could not be loaded, so nothing ran. The server's log tells the person why."
_UNFINISHED = "The task did not finish, and nothing was written. The server's log tells the person why."


class Service:
    """One registry, served for the life of the process. Only `cancel` may overlap another call.

    Attributes:
        activity: What is going on, for progress notifications. In private mode it never changes.
    """

    def __init__(self, registry: dale.DataRegistry, records: dale.FileRegistry) -> None:
        self._registry, self._private = registry, registry.privacy_mode
        self._log = dale.ActionLog(listeners=[show_step, self._follow])
        self._session = Session(registry, self._log, export=True)
        self._desk = Desk(self._session, records)
        self._untried = list(registry.files.inputs)
        self.activity = "Working"
        self._task, self._notice, self._audited = "", "", 0

    def load(self) -> Told | None:
        """Load the inputs that are new or have changed. Gives the assistant's reply if one cannot be."""
        self._notice = self._desk.drop_changed() or self._notice
        files, self._untried = self._untried, []
        try:
            self._desk.load(files)
        except dale.DaleError as error:
            say(f"{error.code}: {error}")
            return Told(self._session.view.tell("load", _NOT_LOADED, self._cause(error)), failed=True)
        return None

    def list_handles(self, arguments: Mapping[str, Any]) -> Told | Question:
        """The handles and, for a task, the rules and primitives that a plan for it needs."""
        task = arguments.get("task") or ""
        if not isinstance(task, str):
            return Told("INVALID_PARAMS: 'task' is text.", failed=True)
        return self._on_current_inputs(partial(self._list, task))

    def call(self, tool: str, arguments: Mapping[str, Any], can_ask: bool) -> Told | Question:
        """Answer a call of one of the session's tools. Unless it `can_ask` the person, the answer is no."""
        call = partial(self._session.call, tool, arguments, pause=can_ask)
        return self._on_current_inputs(partial(self._settle, call, can_ask))

    def cancel(self) -> None:
        """Drop the rest of the plan that is running, once its current step has ended."""
        self._session.cancel()

    def recover(self) -> None:
        """Take calls again after `cancel`."""
        self._session.next_task()

    def _on_current_inputs(self, work: Callable[[], Told | Question]) -> Told | Question:
        return self._with_notice(self.load() or work())

    def _with_notice(self, outcome: Told | Question) -> Told | Question:
        self.activity = "Working"
        if isinstance(outcome, Question) or not self._notice:
            return outcome
        notice, self._notice = self._notice, ""
        return replace(outcome, text=f"{self._session.view.tell('changed', notice)}\n{outcome.text}")

    def _list(self, task: str) -> Told:
        session, self._task = self._session, task or self._task
        try:
            with self._desk.working():
                text = f"{session.instructions()}\n{session.opening(task)}" if task else session.handles()
        except dale.DaleError as error:
            return Told(session.view.tell("handles", error), failed=True)
        finally:
            self._audit()
        return Told(text)

    def _settle(self, call: Callable[[], Reply], can_ask: bool) -> Told | Question:
        try:
            with self._desk.working():
                reply = call()
                if reply.result and not reply.result.blocked:
                    self._desk.finish(self._task or reply.result.note, reply.result)
        except dale.DaleError as error:
            return self._fail(error)
        finally:
            self._audit()
        if reply.pending:
            return Question(self._price(reply.pending), self._resume)
        if reply.result:
            return self._deliver(reply.text, reply.result)
        told = Told(reply.text, reply.failed)
        if self._out_of_allowance(reply.error):
            if can_ask and not self._at_hard_limit(reply.error):
                return Question(_RENEWAL, partial(self._renew, told))
            return replace(told, text=f"{told.text}\n{_RESTART}")
        if reply.stop and reply.error:
            return self._fail(reply.error, reply.text)
        return replace(told, text=f"{told.text}\n{self._edited()}".strip()) if told.failed else told

    def _resume(self, approved: bool) -> Told | Question:
        # The person may have taken long enough over the form for a file to change.
        if failed := self.load():
            return self._with_notice(failed)
        return self._with_notice(self._settle(partial(self._session.resume, approved), can_ask=True))

    def _price(self, estimate: dale.CostEstimate) -> str:
        if self._private:
            # The question passes through the client, so it tells neither the size nor the step.
            return _PRIVATE_GATE
        entry = self._log.entries[-1]
        return f"{estimate}. Run it anyway? The step is to: {dale.clip(entry.intent or entry.says, 200)!r}"

    def _out_of_allowance(self, error: dale.DaleError | None) -> bool:
        if isinstance(error, dale.ToolCallLimitError):
            return self._session.steps_left <= 0
        return isinstance(error, dale.PolicyError) and not (self._private or self._session.value_bytes_left)

    def _at_hard_limit(self, error: dale.DaleError | None) -> bool:
        return isinstance(error, dale.ToolCallLimitError) and self._registry.limits.max_tool_calls is not None

    def _renew(self, told: Told, agreed: bool) -> Told:
        if not agreed:
            return replace(told, text=f"{told.text}\nThe person did not renew the allowance.")
        self._session.renew()
        return replace(told, text=f"{told.text}\nThe person has renewed the allowance: send that step again.")

    def _deliver(self, text: str, result: DaleResult) -> Told:
        """Tell the assistant where a task's answer went, and begin the next task."""
        session, lines = self._session, list[str]()
        if not result.blocked:
            self._desk.tell_result(self._task, result)
            lines += [f"wrote {', '.join(self._desk.written)}"] if self._desk.written else []
            lines += [] if self._registry.files.outputs else [_NO_OUTPUT]
            # The person may see only the assistant's reply, so remind it of the choices that it made.
            chosen = (
                [] if self._private else re.findall(r"The model (?:chose|read) .*", "\n".join(result.choices))
            )
            lines += [f"Tell the person: {choice}" for choice in chosen]
        elif session.last_error:
            say(f"The assistant gave up after {session.last_error.code}: {session.last_error}")
        # A blocked task is often taken up again, once the person has answered a question.
        self._task = self._task if result.blocked else ""
        self._session.next_task()
        return Told(f"{text}\n{session.view.tell('answer', *lines)}".strip())

    def _fail(self, error: dale.DaleError, text: str = "") -> Told:
        """End a task whose failure is the person's to deal with."""
        self._desk.tell_failure(self._task, error)
        told = not text or isinstance(error, dale.CheckFailedError | dale.ExportError)
        more = self._session.view.tell(
            "failure", _UNFINISHED * (not text), self._cause(error) if told else ""
        )
        self._session.next_task()
        return Told("\n".join(filter(None, [text, more, self._edited()])), failed=True)

    def _cause(self, error: dale.DaleError) -> dale.DaleError | dale.LogEntry | str:
        """What the assistant may read of a failure. A step's entry is searched for cell values first."""
        entries = (entry for entry in reversed(self._log.entries) if entry.error is error)
        return "" if self._private else next(entries, error)

    def _edited(self) -> str:
        """This depends on no row, so it is told in private mode too."""
        names = ", ".join(map(dale.quote, self._registry.files.edited()))
        return (
            names and f"The person has edited {names}, which is not replaced. Ask them to move or rename it."
        )

    def _follow(self, entry: dale.LogEntry) -> None:
        if entry.status == "running" and not self._private:
            self.activity = f"Step {entry.number}: {dale.clip(entry.primitive, 60)}"

    def _audit(self) -> None:
        for shown in self._log.shown[self._audited :]:
            if shown.values:
                say(f"Values shown to the assistant: {shown.text}")
        self._audited = len(self._log.shown)
