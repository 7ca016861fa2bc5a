"""Runs a model's steps: those that it may take, within its budget, and none twice."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from dale.agent.privacy.masks import tokens_of
from dale.agent.privacy.names import file_of, settings_of
from dale.agent.privacy.view import ModelView
from dale.agent.runtime.doubts import doubts_about
from dale.engine.gate import Approve
from dale.engine.log import LogEntry
from dale.engine.steps import run_step, split_step
from dale.errors import (
    InvalidParamsError,
    PolicyError,
    PrimitiveNotFoundError,
    ToolCallLimitError,
    quote,
    suggest,
)
from dale.primitives.spec import Primitive, PrimitiveOutput
from dale.primitives.validation import check_raw

MAX_STEPS = 200
_PIVOT = "Its field names would be cell values, which you may not see."
_HEADER = (
    "Its field names could be any row of the file, which you may not see. "
    "Load it with its suffix's loader, no row number, separator or encoding, and a sheet by name."
)


class Stepper:
    """Takes one step at a time for a `Session`."""

    def __init__(self, view: ModelView, allowed: Mapping[str, Primitive]) -> None:
        self._view, self._registry, self._log = view, view.registry, view.log
        self._allowed, self._started = allowed, time.time()
        self.tried = 0
        self.cancelled = threading.Event()

    @property
    def steps_left(self) -> int:
        """How many more steps the model may try."""
        ceiling = self._registry.limits.max_tool_calls
        return MAX_STEPS - self.tried if ceiling is None else ceiling - self._registry.calls_made

    def run(self, step: Any, approve: Approve | None, first_entry: int) -> LogEntry:
        """Run a step of the task that began after the log's `first_entry` entries. A failure raises."""
        spec, asked = self._admit(step)
        if spec.reveals_values and not spec.creates_handle and not self._view.may_disclose:
            if not self._registry.privacy_mode:
                raise PolicyError("No more cell values may be shown in this run. Go on without looking.")
            # Nothing depends on a look, so the rest of the plan can run without it.
            return replace(asked, status="ok", output=PrimitiveOutput(result=""))
        maker, since = self._maker_of(asked.params.get("name"))
        if maker and self._repeats(asked, maker, since, first_entry):
            return maker
        with self._giving_way(maker if maker and self._reloads(asked, maker, since) else None):
            entry = run_step(self._registry, step, self._log, approve)
            self._refuse_names_from_cells(entry, spec)
        assert entry.output is not None
        doubts = (*entry.output.warnings, *doubts_about(entry, self._registry))
        entry.output = replace(entry.output, warnings=doubts)
        return entry

    def _admit(self, step: Any) -> tuple[Primitive, LogEntry]:
        """The step's primitive and an entry that is not in the log, if the model may take it now."""
        if self.cancelled.is_set():
            raise ToolCallLimitError("The run was cancelled.")
        if self.steps_left <= 0:
            raise ToolCallLimitError("The run has taken all the steps that it may.")
        self.tried += 1
        name, params, intent = split_step(step)
        check_raw(params)
        self._view.known |= tokens_of({**params, "primitive": name, "description": ""})
        if name not in self._allowed:
            # One that a policy denies is refused as such.
            with suppress(PrimitiveNotFoundError):
                self._registry.catalog.get(name)
            raise PrimitiveNotFoundError(
                f"No primitive {quote(name)} is on offer. {suggest(name, self._allowed)}"
            )
        if not intent.strip():
            raise InvalidParamsError("'intent' is required: say in a few words what the step is for.")
        return self._allowed[name], LogEntry(0, name, intent, params)

    def _maker_of(self, name: Any) -> tuple[LogEntry | None, Sequence[LogEntry]]:
        """The entry that made the live handle of this name, and the entries after it."""
        if isinstance(name, str) and name in self._registry:
            for entry in reversed(self._log.entries):
                if entry.handle is self._registry.meta(name):
                    return entry, self._log.entries[entry.step :]
        return None, ()

    def _repeats(self, asked: LogEntry, maker: LogEntry, since: Sequence[LogEntry], first_entry: int) -> bool:
        """Whether a step would make the same handle again. Models resend plans, and load what is loaded."""
        if (asked.primitive, settings_of(asked)) != (maker.primitive, settings_of(maker)):
            return False
        if file := file_of(maker, self._allowed[maker.primitive]):
            with suppress(OSError):
                return self._registry.files.input(file).stat().st_mtime <= self._started
        freed = {name for entry in since for name in entry.releases}
        return maker.step > first_entry and freed.isdisjoint(maker.reads)

    def _reloads(self, asked: LogEntry, maker: LogEntry, since: Sequence[LogEntry]) -> bool:
        """Whether a step loads a handle's own file again under its name, and nothing was built on it."""
        file = file_of(asked, self._allowed[asked.primitive])
        used = any(asked.params["name"] in e.reads and (e.handle or e.writes) for e in since if not e.error)
        return bool(file) and file == file_of(maker, self._allowed.get(maker.primitive)) and not used

    @contextmanager
    def _giving_way(self, maker: LogEntry | None) -> Iterator[None]:
        """Free a loaded handle's name for a step, and bring the handle back if the step fails."""
        if maker is None or maker.output is None or (old := maker.handle) is None:
            yield
            return
        table = self._registry.data(old.handle)
        self._registry.release(old.handle)
        try:
            yield
        except BaseException:
            meta = self._registry.create(
                table.kind, table, name=old.handle, description=old.description, created_by=old.created_by
            )
            maker.output = replace(maker.output, handle=meta)
            raise

    def _refuse_names_from_cells(self, entry: LogEntry, spec: Primitive) -> None:
        if entry.handle and not self._view.may_disclose and self._view.names_cells(entry):
            self._registry.release(entry.handle.handle)
            entry.status, entry.output = "error", None
            entry.error = PolicyError(_HEADER if spec.reads else _PIVOT)
            self._log.announce(entry)
            raise entry.error
