"""The command line, and the parts of it that a plugin's command can reuse. Importing it stays light."""

from dale.cli.ask import review_names
from dale.cli.inputs import open_plan, open_registry, side_files
from dale.cli.options import (
    AsJson,
    FailedRows,
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Model,
    Outs,
    PlanFile,
    Private,
    ReportFile,
    Sets,
    Yes,
)
from dale.cli.process import stopping_cleanly
from dale.cli.run import run_with
from dale.cli.starting import starting_up
from dale.cli.terminal import approver, print_answer, print_table
from dale.engine.progress import plain, say, show_step

__all__ = [
    "AsJson",
    "FailedRows",
    "Files",
    "KeepFormulas",
    "LogFile",
    "MaxBytes",
    "MaxRows",
    "Model",
    "Outs",
    "PlanFile",
    "Private",
    "ReportFile",
    "Sets",
    "Yes",
    "approver",
    "open_plan",
    "open_registry",
    "plain",
    "print_answer",
    "print_table",
    "review_names",
    "run_with",
    "say",
    "show_step",
    "side_files",
    "starting_up",
    "stopping_cleanly",
]
