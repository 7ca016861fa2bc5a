"""The process around a command: output in any locale, and a clean stop."""

import io
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_STOP = 5


def print_any_text() -> None:
    """Make redirected output UTF-8, where Windows would choose a code page that lacks most letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C, so that the log and the report are written, and only then die of it."""
    stopped = threading.Event()

    def stop(number: int, frame: object) -> None:
        if not stopped.is_set():
            stopped.set()
            raise KeyboardInterrupt

    heard, told = socket.socketpair()
    told.setblocking(False)
    threading.Thread(target=_insist, args=(heard, stopped), daemon=True).start()
    signal.set_wakeup_fd(told.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        if stopped.is_set():
            signal.raise_signal(signal.SIGTERM)
        signal.set_wakeup_fd(-1)
        told.close()


def _insist(heard: socket.socket, stopped: threading.Event) -> None:
    """Python's handler cannot run during a query, and no exception ends a server's blocked read."""
    with heard:
        while number := heard.recv(1):
            if number[0] == signal.SIGTERM:
                if not stopped.wait(0.2):
                    stopped.set()
                    # Polars gives up a query for this signal alone.
                    signal.raise_signal(signal.SIGINT)
                time.sleep(_SECONDS_TO_STOP)
                os._exit(128 + signal.SIGTERM)
