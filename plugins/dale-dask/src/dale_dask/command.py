"""`dale cluster`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

import dale
from dale.cli import (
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
    run_with,
    starting_up,
)

_OWN = ("scheduler", "workers", "worker_memory", "out")
Scheduler = Annotated[
    str | None,
    Option("--scheduler", metavar="ADDRESS", help="A running Dask scheduler. Rows travel to its workers."),
]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", min=1, help="Workers to start here. Default: one a core.")
]
WorkerMemory = Annotated[
    str | None, Option("--worker-memory", metavar="SIZE", help="The memory of each, such as 2GB.")
]


def cluster(
    plan: PlanFile,
    files: Files = None,
    scheduler: Scheduler = None,
    workers: Workers = None,
    worker_memory: WorkerMemory = None,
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
    """Run a saved plan on a Dask cluster, for data that one process cannot hold."""
    options = {name: value for name, value in locals().items() if name not in _OWN}
    with starting_up():
        from dale_dask.folders import SUFFIX, is_folder
        from dale_dask.forks import forking_workers
        from dale_dask.run import executor

    named = {argument: _named(argument) for argument in out or ()}
    folders = {argument: pair for argument, pair in named.items() if pair[1] and is_folder(pair[1])}
    with (
        nullcontext() if scheduler else forking_workers(),
        executor(scheduler, workers, worker_memory, recorded=bool(log_file or report)) as execute,
    ):

        def with_folders(steps: "dale.Plan", registry: "dale.DataRegistry", *rest: Any) -> "dale.Answer":
            for name, path in folders.values():
                if name in registry.files.outputs:
                    raise BadParameter(f"Two outputs are named {dale.quote(name)}. Give NAME=PATH.")
                registry.files.register_folder(name, path, SUFFIX)
            return execute(steps, registry, *rest)

        run_with(with_folders, out=[argument for argument in named if argument not in folders], **options)


def _named(argument: str) -> tuple[str, str]:
    """The name and the path in `PATH` or `NAME=PATH`."""
    name, separator, path = argument.partition("=")
    if separator and name and Path(name).name == name and not os.path.lexists(argument):
        return name, os.path.expanduser(path)  # noqa: PTH111 (a Path would lose the last slash)
    return Path(argument).resolve().name, argument
