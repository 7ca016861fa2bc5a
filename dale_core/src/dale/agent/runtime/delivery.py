"""Writing an answer to the outputs that no step wrote."""

from collections.abc import Sequence

from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, run_step


def export_answer(registry: DataRegistry, log: ActionLog, handle: str, since: int = 0) -> None:
    """Write a handle to each output that no step wrote after the log's first `since` entries."""
    written = last_writes(log.entries[since:])
    with registry.files.transaction():
        for output in registry.files.outputs:
            if output not in written:
                run_step(registry, export_step(registry, handle, output), log)


def last_writes(entries: Sequence[LogEntry]) -> dict[str, LogEntry]:
    """The step that last wrote each output."""
    return {output: e for e in entries if e.status == "ok" and not e.off_plan for output in e.writes}
