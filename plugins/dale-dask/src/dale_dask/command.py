"""`dale cluster`."""

import logging
import signal
import sys
from contextlib import nullcontext
from typing import Annotated

from typer import Option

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

_OWN = ("scheduler", "workers", "worker_memory")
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
        from dale_dask.folders import SUFFIX
        from dale_dask.forks import forking_workers
        from dale_dask.run import executor

    # A lost connection ends in an error of ours, and needs no traceback from Dask beside it.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    _stop_on_hangup()
    with (
        nullcontext() if scheduler else forking_workers(),
        executor(scheduler, workers, worker_memory, recorded=bool(log_file or report)) as execute,
    ):
        run_with(execute, parts=SUFFIX, **options)


def _stop_on_hangup() -> None:
    """A closed terminal stops the run as SIGTERM does, so that no spill file is left. `nohup` still holds."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda number, frame: signal.raise_signal(signal.SIGTERM))
