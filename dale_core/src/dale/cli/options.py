"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

PlanFile = Annotated[Path, Argument(metavar="PLAN", help="A plan file.")]
Sets = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="A value for one of the plan's parameters.")
]
FailedRows = Annotated[
    Path | None, Option("--failed-rows", metavar="FILE", help="If a check fails, write its rows here.")
]
Files = Annotated[
    list[str] | None,
    Argument(
        metavar="FILE",
        help="Inputs: PATH, named by its stem, or NAME=PATH. A folder or a pattern is one table.",
    ),
]
Outs = Annotated[
    list[str] | None, Option("--out", metavar="FILE", help="A file to write: PATH or NAME=PATH.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on stdout.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Approve every step that the cost gate refuses.")]
MaxRows = Annotated[int | None, Option("--max-rows", min=0, metavar="N", help="The gate's ceiling on rows.")]
MaxBytes = Annotated[
    int | None, Option("--max-bytes", min=0, metavar="N", help="The gate's ceiling on bytes.")
]
LogFile = Annotated[
    Path | None, Option("--log", metavar="FILE", help="Append the action log, as JSON lines.")
]
ReportFile = Annotated[
    Path | None, Option("--report", metavar="FILE", help="Write an HTML report of the run.")
]
KeepFormulas = Annotated[
    bool,
    Option("--keep-formulas", help="Leave text such as =1+1 in a CSV as it is, for a spreadsheet to run."),
]
Model = Annotated[
    str | None, Option("--model", metavar="M", help="The model, as PROVIDER:NAME. Or set DALE_MODEL.")
]
Private = Annotated[bool, Option("--private", help="Never show the model a cell value.")]
