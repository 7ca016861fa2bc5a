"""`dale run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from dale.cli.inputs import open_registry, side_files
from dale.cli.options import AsJson, Files, KeepFormulas, LogFile, MaxBytes, MaxRows, Outs, ReportFile, Yes
from dale.cli.terminal import approver, print_answer
from dale.engine.progress import say


def run(
    plan: Annotated[Path, Argument(metavar="PLAN", help="A plan file.")],
    files: Files = None,
    out: Outs = None,
    as_json: AsJson = False,
    yes: Yes = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    report: ReportFile = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Run a saved plan on files, with no model."""
    from dale.cli.recording import recording
    from dale.plans.plan import read_plan
    from dale.plans.run import execute

    steps = read_plan(plan)
    registry = open_registry(files, out, max_rows=max_rows, max_bytes=max_bytes, keep_formulas=keep_formulas)
    records = side_files(registry, {"log": log_file, "report": report}, plan)
    if steps.task:
        say(f"Task: {steps.task}")
    with recording(records, registry, steps.task) as record:
        record.answer = execute(steps, registry, record.log, approver(yes))
    print_answer(record.answer.data, record.answer.result, as_json=as_json)
