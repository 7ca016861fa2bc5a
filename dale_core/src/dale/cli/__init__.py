"""The command line, and the parts of it that a plugin's command can reuse. Importing it stays light."""

from dale.cli.inputs import open_registry, side_files
from dale.cli.options import Files, KeepFormulas, LogFile, MaxBytes, MaxRows, Model, Outs, Private, Yes
from dale.cli.starting import starting_up
from dale.cli.terminal import approver, print_answer, print_table
from dale.engine.progress import plain, say, show_step

__all__ = [
    "Files",
    "KeepFormulas",
    "LogFile",
    "MaxBytes",
    "MaxRows",
    "Model",
    "Outs",
    "Private",
    "Yes",
    "approver",
    "open_registry",
    "plain",
    "print_answer",
    "print_table",
    "say",
    "show_step",
    "side_files",
    "starting_up",
]
