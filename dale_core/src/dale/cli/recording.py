"""Keeps the record of a command's run, and writes it out however the run ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from dale.engine.log import ActionLog
from dale.engine.progress import show_step
from dale.engine.registry import DataRegistry
from dale.plans.record import RunRecord
from dale.sources.files import FileRegistry


@contextmanager
def recording(files: FileRegistry, registry: DataRegistry, task: str) -> Iterator[RunRecord]:
    """A record whose steps show as they run. It goes to any `log` and `report` output in `files`."""
    inputs = [path.name for path in registry.files.inputs.values()]
    record = RunRecord(task, registry.privacy_mode, ActionLog(listeners=[show_step]), inputs)
    try:
        # Stdout is for the answer alone, whatever a plugin prints.
        with redirect_stdout(sys.stderr):
            yield record
    except BaseException as error:
        record.error = error
        raise
    finally:
        if "log" in files.outputs:
            files.append_text("log", record.log.to_jsonl())
        if "report" in files.outputs:
            from dale.plans.report.page import render_report

            files.write_text("report", render_report(record))
