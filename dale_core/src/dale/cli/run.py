"""`dale run`, and all of it but the executor for a plugin's command to reuse."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dale.cli.inputs import open_plan, open_registry, side_files
from dale.cli.options import (
    AsJson,
    FailedRows,
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Outs,
    PlanFile,
    ReportFile,
    Sets,
    Yes,
)
from dale.cli.terminal import approver, print_answer
from dale.engine.progress import say
from dale.errors import RegistryLimitError

if TYPE_CHECKING:
    from dale.engine.gate import Approve
    from dale.engine.log import ActionLog
    from dale.engine.registry import DataRegistry
    from dale.plans.answer import Answer
    from dale.plans.plan import Plan


def run(
    plan: PlanFile,
    files: Files = None,
    out: Outs = None,
    sets: Sets = None,
    as_json: AsJson = False,
    yes: Yes = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    report: ReportFile = None,
    failed_rows: FailedRows = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Run a saved plan on files, with no model."""
    options = dict(locals())
    from dale.plans.run import execute

    try:
        run_with(partial(execute, hold=False), **options)
    except RegistryLimitError as error:
        if error.details.get("out_of_room"):
            error.add_note("To spread the plan over several workers, use `dale cluster` from dale-dask.")
        raise


def run_with(
    executor: Callable[[Plan, DataRegistry, ActionLog, Approve], Answer],
    plan: Path,
    files: list[str] | None = None,
    *,
    out: list[str] | None = None,
    sets: list[str] | None = None,
    as_json: bool = False,
    yes: bool = False,
    max_rows: int | None = None,
    max_bytes: int | None = None,
    log_file: Path | None = None,
    report: Path | None = None,
    failed_rows: Path | None = None,
    keep_formulas: bool = False,
    parts: str | None = None,
) -> None:
    """Do as `dale run` does with these options, but have `executor` run the plan.

    With `parts`, an output may be a folder, which the executor fills with files of that suffix.
    """
    from dale.cli.recording import recording

    steps = open_plan(plan, sets)
    registry = open_registry(
        files, out, max_rows=max_rows, max_bytes=max_bytes, keep_formulas=keep_formulas, parts=parts
    )
    records = side_files(registry, {"log": log_file, "report": report, "failed rows": failed_rows}, plan)
    if steps.task:
        say(f"Task: {steps.task}")
    if values := {name: each.default for name, each in steps.parameters.items() if each.default is not None}:
        say(f"Parameters: {', '.join(f'{name}={value}' for name, value in values.items())}")
    with recording(records, registry, steps.task) as record:
        record.answer = executor(steps, registry, record.log, approver(yes))
    print_answer(record.answer.data, record.answer.result, as_json=as_json)
