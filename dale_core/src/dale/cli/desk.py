"""Looks after the files of a command that takes one task after another, as chat and MCP do."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from dale.agent.prompt.tools import DaleResult
from dale.agent.runtime.delivery import are_implied
from dale.agent.runtime.inputs import load_inputs
from dale.agent.runtime.session import Session
from dale.cli.earlier import EarlierAnswers
from dale.cli.recording import keep_failed_rows
from dale.cli.terminal import print_failed_rows
from dale.engine.journal import logging_once
from dale.engine.log import LogEntry
from dale.engine.progress import say
from dale.engine.receipt import receipt_of
from dale.engine.steps import for_suffix
from dale.errors import CheckFailedError, DaleError, InvalidPlanError, quote
from dale.plans.answer import Answer
from dale.plans.parameters import resolve
from dale.plans.plan import Plan
from dale.plans.record import RunRecord
from dale.plans.saved import plan_from_log
from dale.sources.files import FileRegistry


class Desk:
    """Keeps a session's inputs current, and its outputs and `records` true to its tasks.

    `records` comes from `side_files`, and may have a `log`, a `plan`, a `report` and `failed rows`.

    Attributes:
        written: The outputs that the last finished task wrote.
    """

    def __init__(self, session: Session, records: FileRegistry) -> None:
        self.session, self.written = session, list[str]()
        self._registry, self._log, self._records = session.registry, session.log, records
        files = self._registry.files
        self._unloaded: list[str] = []
        self._answer: str | None = None
        self._writes: list[LogEntry] = []
        self._warned: set[str] = set()
        self._earlier = EarlierAnswers()
        self._log.listeners.append(lambda e: self._warned.update(e.output.warnings if e.output else ()))
        rows = [output for name, output in records.outputs.items() if name == "failed rows"]
        for output in [*files.outputs.values(), *rows]:
            for_suffix(self._registry.catalog.exporter_for, output.path.name)

    def drop_changed(self) -> str:
        """Release what came from inputs that have changed, for `load` to read again. Gives any notice."""
        files = self._registry.files
        changed = [name for name in files.changed() if name not in self._unloaded]
        if not changed:
            return ""
        self.session.forget(changed)
        for name in changed:
            files.accept_change(name)
        self._unloaded += changed
        self._answer, self._writes = None, []
        names = ", ".join(map(quote, changed))
        notice = f"{names} changed on disk and is read again. The handles that were made from it are gone."
        say(notice)
        return notice

    def load(self, files: Iterable[str] = ()) -> None:
        """Load these inputs and any that changed. One that fails raises, and is tried again the next time."""
        self._unloaded += files
        while self._unloaded:
            logged = len(self._log.entries)
            load_inputs(self._registry, self._log, self.session.approve, self._unloaded[:1])
            del self._unloaded[0]
            for stop in filter(None, (entry.error for entry in self._log.entries[logged:])):
                say(f"{stop} The model can settle this if you say which is meant.")

    @contextmanager
    def working(self) -> Iterator[None]:
        """Hold back the outputs and the saved plan unless the block ends well. Write the log either way."""
        self._log.error = None
        receipt = receipt_of(self._registry)
        receipt.plan_text, receipt.parameters = None, {}
        with (
            logging_once(self._registry, self._log),
            self._earlier.guarded(),
            self._records.transaction(),
            self._registry.files.transaction(),
        ):
            yield

    def finish(self, task: str, result: DaleResult) -> None:
        """Take a task's answer, inside `working`. Raises if an input changed or the plan cannot be saved."""
        self._registry.files.require_unchanged()
        entries = self._log.entries[self.session.first_entry :]
        self._answer = result.handle
        self._writes = [e for e in entries if e.writes and e.status == "ok" and not e.off_plan]
        self.written = list(dict.fromkeys(name for entry in self._writes for name in entry.writes))
        self._log.notes += result.choices
        for name in self.written:
            self._earlier.keep(name, self._registry.files.outputs[name].path)
        try:
            plan = self.plan(task, result.handle)
        except InvalidPlanError:
            # The answer is a table that the host made, as it was given.
            return
        receipt = receipt_of(self._registry)
        receipt.plan_text, receipt.parameters = plan.to_json(), resolve(plan.parameters, {})
        if "plan" in self._records.outputs:
            self._records.write_text("plan", plan.to_json())
            self._earlier.keep("plan", self._records.outputs["plan"].path)

    def plan(self, task: str, handle: str | None) -> Plan:
        """The steps behind a handle. The last answer's also include its task's sheets and charts."""
        writes = self._writes if handle == self._answer else []
        if handle and are_implied(self._registry, handle, writes):
            writes = []
        # An earlier task's sheets are in no file any more.
        entries = [e for e in self._log.entries if not e.writes or any(e is write for write in writes)]
        outputs = tuple(dict.fromkeys(name for entry in writes for name in entry.writes))
        return plan_from_log(replace(self._log, entries=entries), task, handle, outputs)

    def tell_result(self, task: str, result: DaleResult) -> None:
        """Tell the person what a finished task chose, doubted and wrote, and write any report."""
        for line in [*result.choices, *(f"Warning: {w}" for w in result.warnings if w not in self._warned)]:
            say(line)
        self._warned.clear()
        for name in self.written:
            say(f"wrote {self._registry.files.outputs[name].path}")
        if "report" in self._records.outputs:
            data = self._registry.data(result.handle) if result.handle else None
            plan = Plan.model_construct(version=1, task=task, steps=[])
            self._report(task, Answer(data, None, plan, self._log, result.note), None)

    def tell_failure(self, task: str, error: DaleError) -> None:
        """Tell the person why a task failed, keep the rows that failed a check, and write any report."""
        say(f"{error.code}: {error}")
        if isinstance(error, CheckFailedError) and error.rows is not None:
            print_failed_rows(error.rows)
            with _only_told():
                keep_failed_rows(error, self._records, self._registry)
        for note in getattr(error, "__notes__", ()):
            say(note)
        if "report" in self._records.outputs:
            self._report(task, None, error)

    def _report(self, task: str, answer: Answer | None, error: DaleError | None) -> None:
        from dale.plans.report.page import render_report

        names = self._registry.files.labels()
        record = RunRecord(task, self._registry.privacy_mode, self._log, names, answer, error)
        with _only_told():
            self._records.write_text("report", render_report(record))


@contextmanager
def _only_told() -> Iterator[None]:
    """A record that cannot be written does not undo the task that it is about."""
    try:
        yield
    except DaleError as error:
        say(f"{error.code}: {error}")
