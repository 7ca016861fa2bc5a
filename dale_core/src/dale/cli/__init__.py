"""The command line, and the parts of it that a plugin's command can reuse. Importing it stays light."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dale.cli.ask import SavePlan, review_names
from dale.cli.inputs import is_folder, open_plan, open_registry, side_files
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
from dale.cli.starting import starting_up, starts_at_once
from dale.cli.terminal import approver, print_answer, print_table
from dale.engine.progress import plain, say, show_step

if TYPE_CHECKING:
    from dale.cli.desk import Desk
else:

    def __getattr__(name: str) -> Any:
        if name == "Desk":
            return import_module("dale.cli.desk").Desk
        raise AttributeError(f"module 'dale.cli' has no attribute {name!r}")


__all__ = [
    "AsJson",
    "Desk",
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
    "SavePlan",
    "Sets",
    "Yes",
    "approver",
    "is_folder",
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
    "starts_at_once",
    "stopping_cleanly",
]
