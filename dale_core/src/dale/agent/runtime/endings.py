"""Checks a model's claim to be done against what really ran."""

from collections.abc import Sequence

from dale.agent.privacy.notes import without_guesses
from dale.agent.privacy.view import ModelView
from dale.agent.prompt.tools import DaleResult, Ending
from dale.agent.runtime.delivery import last_writes
from dale.engine.log import LogEntry
from dale.errors import ExportError, InvalidParamsError, clip, quote

_NOTE_BYTES = 2000


def conclude(ending: Ending, entries: Sequence[LogEntry], view: ModelView) -> DaleResult:
    """The result that an ending stands for, given this turn's steps. Raises if it names nothing real."""
    if ending.blocked:
        return DaleResult(blocked=clip(ending.blocked, _NOTE_BYTES))
    registry, handle = view.registry, ending.handle or None
    if ending.exported_to:
        export = last_writes(entries).get(ending.exported_to)
        if export is None:
            raise ExportError(
                f"No step has written {quote(ending.exported_to)}. Export to it, or give 'handle' alone."
            )
        handle = handle or next(iter(_live_sources(export, entries)), None)
    elif handle is None:
        raise InvalidParamsError("Give the answer's 'handle', or 'exported_to', or else 'blocked'.")
    tables = [registry.data(handle)] if handle else []
    note = without_guesses(clip(ending.note or "", _NOTE_BYTES), view.known, tables)
    return DaleResult(handle, ending.exported_to or None, note, warnings=_warnings(entries, handle))


def misdirected(handle: str | None, entries: Sequence[LogEntry]) -> str | None:
    """A warning if no written output got the answer, as when a plan is repaired after its export."""
    written = last_writes(entries)
    if not (written and handle) or any(handle in _live_sources(e, entries) for e in written.values()):
        return None
    return f"Output {quote(next(iter(written)))} does not hold the answer, {quote(handle)}."


def _live_sources(export: LogEntry, entries: Sequence[LogEntry]) -> list[str]:
    """The handles that an export wrote. A name that was freed since may now stand for other data."""
    freed = {name for entry in entries if entry.step > export.step for name in entry.releases}
    return [name for name in export.reads if name not in freed]


def _warnings(entries: Sequence[LogEntry], handle: str | None) -> tuple[str, ...]:
    """The warnings of the steps that the answer and the outputs came from, and what was left undone."""
    wanted = {handle, *(name for entry in last_writes(entries).values() for name in entry.reads)}
    found: list[str] = []
    for entry in reversed(entries):
        if entry.handle and entry.output and entry.handle.handle in wanted:
            wanted = (wanted - {entry.handle.handle}) | set(entry.reads)
            found[:0] = entry.output.warnings
    makers = [entry for entry in entries if "name" in entry.params]
    if makers and makers[-1].status != "ok":
        failed = makers[-1]
        found.append(f"Step {failed.step} ({clip(failed.primitive, 60)}) failed and was never repaired.")
    return tuple(filter(None, [*found, misdirected(handle, entries)]))
