"""Keeps the record of a command's run, and writes it out however the run ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from dale.engine.journal import excuse, logging_once
from dale.engine.log import ActionLog
from dale.engine.progress import say, show_step
from dale.engine.receipt import receipt_of
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, for_suffix, run_step
from dale.errors import CheckFailedError
from dale.plans.record import RunRecord
from dale.sources.files import FileRegistry

_FAILED = "failed rows"


@contextmanager
def recording(files: FileRegistry, registry: DataRegistry, task: str) -> Iterator[RunRecord]:
    """A record whose steps show as they run. It goes to any `log` and `report` among the `side_files`."""
    log = ActionLog(listeners=[show_step], receipt=receipt_of(registry))
    record = RunRecord(task, registry.privacy_mode, log, registry.files.labels())
    if _FAILED in files.outputs:
        for_suffix(registry.catalog.exporter_for, files.outputs[_FAILED].path.name)
    try:
        # Stdout is for the answer alone, whatever a plugin prints.
        with redirect_stdout(sys.stderr), logging_once(registry, log):
            yield record
            if record.answer and receipt_of(registry).plan_text is None:
                receipt_of(registry).plan_text = record.answer.plan.to_json()
    except BaseException as error:
        record.error = error
        if isinstance(error, CheckFailedError):
            keep_failed_rows(error, files, registry)
        raise
    finally:
        for note in log.notes:
            say(f"note: {note}")
        for name in dict.fromkeys(name for entry in log.entries if entry.delivered for name in entry.writes):
            if name in registry.files.outputs:
                say(f"wrote {registry.files.outputs[name].path}")
        if "report" in files.outputs:
            from dale.plans.report.page import render_report

            files.write_text("report", render_report(record))


def keep_failed_rows(error: CheckFailedError, files: FileRegistry, registry: DataRegistry) -> None:
    """Write the rows that failed a check, if the `side_files` have a place for them."""
    if error.rows is None or _FAILED not in files.outputs:
        return
    aside = DataRegistry(registry.limits, files, catalog=registry.catalog)
    excuse(aside)
    aside.create(error.rows.kind, error.rows, name="failed")
    run_step(aside, export_step(aside, "failed", _FAILED), ActionLog())
    error.add_note(f"The rows that failed are in {files.outputs[_FAILED].path}")
