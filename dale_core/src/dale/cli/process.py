"""The process around a command: output in any locale, and a clean stop."""

import io
import signal
import sys
import threading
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
        stopped.set()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        # A server may be blocked on a read that no exception ends.
        timer = threading.Timer(_SECONDS_TO_STOP, signal.raise_signal, [signal.SIGTERM])
        timer.daemon = True
        timer.start()
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if stopped.is_set():
            signal.raise_signal(signal.SIGTERM)
        signal.signal(signal.SIGTERM, before)
