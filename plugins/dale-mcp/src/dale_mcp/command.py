"""`dale mcp`."""

import os
import sys
from typing import TextIO

from dale.cli import (
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Outs,
    Private,
    open_registry,
    say,
    side_files,
    starting_up,
)


def mcp(
    files: Files = None,
    out: Outs = None,
    private: Private = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Serve files to an assistant or editor over MCP."""
    wire = _take_stdout()
    registry = open_registry(
        files, out, max_rows=max_rows, max_bytes=max_bytes, private=private, keep_formulas=keep_formulas
    )
    records = side_files(registry, {"log": log_file})

    with starting_up():
        import asyncio
        import signal

        from dale_mcp.server import serve
        from dale_mcp.service import Service

    service = Service(registry, records)
    say("Serving MCP on stdin and stdout. An assistant or editor starts this command and talks to it.")
    # A thread is always waiting on stdin, and would hold up an orderly exit. Outputs are safe from a kill.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(service, wire))


def _take_stdout() -> TextIO:
    """The real stdout. Until the process ends, whatever else is written there goes to stderr."""
    wire = os.fdopen(os.dup(1), "w", encoding="utf-8", newline="\n")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return wire
