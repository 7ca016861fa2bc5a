"""What the system says about a file, as an error that holds no path in its message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dale.errors import ExportError, LoadError, quote
from dale.sources.guard import stamp

_PASSWORD = re.compile(r"(?<=password=).*|(?<=\w\w:).*(?=@)", re.IGNORECASE)


def told(path: Path) -> str:
    """A path for a message. A mistyped address is taken for a path, so it is given without its password."""
    return _PASSWORD.sub("***", str(path))


@contextmanager
def reading(name: str, path: Path) -> Iterator[None]:
    """Turn a failure to read into a `LOAD_ERROR`."""
    try:
        yield
    except OSError as error:
        raise LoadError(f"File {quote(name)} cannot be read: {_reason(error)}.", found=told(path)) from None


@contextmanager
def writing(name: str, path: Path) -> Iterator[None]:
    """Turn a failure to write into an `EXPORT_ERROR`."""
    try:
        yield
    except OSError as error:
        # This is all that Windows says of a file that another program holds open.
        held = isinstance(error, PermissionError) and stamp(path) is not None
        repair = " If it is open in Excel or another program, close it and run again." * held
        raise ExportError(
            f"Output {quote(name)} cannot be written: {_reason(error)}.{repair}", found=str(path)
        ) from None


def _reason(error: OSError) -> str:
    # An OSError from a library may carry a path or data in its text, so only known causes are told.
    code = error.errno or next((n for n in range(1, 134) if f"(os error {n})" in str(error)), None)
    return os.strerror(code).lower() if code else "the system refused"
