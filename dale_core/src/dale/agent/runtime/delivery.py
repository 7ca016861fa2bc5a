"""The steps that the host takes itself: loading before a model starts, and exporting once it is done."""

import re
from collections.abc import Sequence

from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, load_step, run_step
from dale.errors import LoadError


def load_inputs(registry: DataRegistry, log: ActionLog) -> None:
    """Load each registered file under its own name, with the loader that its suffix calls for.

    A load that fails for want of one of its loader's options is left for the model to repair.
    """
    log.seed_from_registry(registry)
    for step in [load_step(registry, file) for file in registry.files.inputs]:
        try:
            run_step(registry, step, log)
        except LoadError as error:
            options = registry.catalog.get(step["primitive"]).param_schema.model_fields.keys() - step.keys()
            if (options - {"description"}).isdisjoint(re.findall(r"\w+", error.safe_message)):
                raise


def export_answer(registry: DataRegistry, log: ActionLog, handle: str, since: int = 0) -> None:
    """Write a handle to each output that no step wrote after the log's first `since` entries."""
    written = last_writes(log.entries[since:])
    with registry.files.transaction():
        for output in registry.files.outputs:
            if output not in written:
                run_step(registry, export_step(registry, handle, output), log)


def last_writes(entries: Sequence[LogEntry]) -> dict[str, LogEntry]:
    """The step that last wrote each output."""
    return {output: entry for entry in entries if entry.status == "ok" for output in entry.writes}
