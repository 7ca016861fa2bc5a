"""Writing an answer to the outputs that no step wrote."""

from collections.abc import Iterable, Sequence

from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, run_step, split_step


def export_answer(registry: DataRegistry, log: ActionLog, handle: str, since: int = 0) -> None:
    """Write a handle to each output that no step wrote after the log's first `since` entries."""
    written = last_writes(log.entries[since:])
    with registry.files.transaction():
        for output in registry.files.outputs:
            if output not in written:
                run_step(registry, export_step(registry, handle, output), log)


def are_implied(registry: DataRegistry, handle: str, writes: Iterable[LogEntry]) -> bool:
    """Whether these steps only do what a run does by itself, which is to write its answer to each output."""
    return all(
        split_step(export_step(registry, handle, output)) == (entry.primitive, entry.params, entry.intent)
        for entry in writes
        for output in entry.writes
    )


def last_writes(entries: Sequence[LogEntry]) -> dict[str, LogEntry]:
    """The step that last wrote each output."""
    return {output: e for e in entries if e.status == "ok" and not e.off_plan for output in e.writes}
