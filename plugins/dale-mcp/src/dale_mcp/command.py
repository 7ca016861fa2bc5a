"""`dale mcp`."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import TYPE_CHECKING, TextIO

from typer import BadParameter

import dale
from dale.cli import (
    FailedRows,
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Outs,
    Private,
    ReportFile,
    SavePlan,
    open_registry,
    say,
    side_files,
    starting_up,
    starts_at_once,
)

if TYPE_CHECKING:
    from dale_mcp.service import Service


@starts_at_once
def mcp(
    files: Files = None,
    out: Outs = None,
    save_plan: SavePlan = None,
    private: Private = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    report: ReportFile = None,
    failed_rows: FailedRows = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Serve files to an assistant or editor over MCP."""
    wire = _take_stdout()

    def open_service() -> Service:
        from dale_mcp.service import Service

        paths = {"log": log_file, "report": report, "plan": save_plan, "failed rows": failed_rows}
        try:
            registry = open_registry(
                files,
                out,
                max_rows=max_rows,
                max_bytes=max_bytes,
                private=private,
                keep_formulas=keep_formulas,
            )
            return Service(registry, side_files(registry, paths))
        except BadParameter as error:
            raise dale.InvalidParamsError(error.message) from None

    with starting_up():
        import asyncio
        import signal

        from dale_mcp.server import serve
        from dale_mcp.worker import Worker

    worker = Worker(open_service)
    say("Serving MCP on stdin and stdout. An assistant or editor starts this command and talks to it.")
    # A thread is always waiting on stdin, and would hold up an orderly exit. Outputs are safe from a kill.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    orderly = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        # Only a call that is under way has a log still to write.
        if worker.in_call and callable(orderly):
            orderly(number, frame)
        else:
            os._exit(128 + number)

    signal.signal(signal.SIGTERM, stop)
    asyncio.run(serve(worker, wire))
    if worker.is_loading:
        # A load cannot be interrupted, and nobody is left to want it.
        os._exit(0)
    # A server that could never open ends with the reason, and its exit status.
    _ = worker.service


def _take_stdout() -> TextIO:
    """The real stdout. Until the process ends, whatever else is written there goes to stderr."""
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire
