"""What a write must not replace, and who may read what it makes."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

# How a log, a report and a plan start. DALE writes one over an existing file only if that starts the same.
_STARTS = {
    "log": re.compile(r'\{"(step": \d+, "primitive|disclosed|run": "\w+", "receipt)": '),
    "report": re.compile(r"<!doctype html>.{0,500}<title>DALE: ", re.DOTALL),
    "plan": re.compile(r'\s*\{(?=.*"version"\s*:\s*\d)(?=.*"(steps|requires|task)"\s*:)', re.DOTALL),
}
RECORD_KINDS = frozenset(_STARTS)
Stamp = tuple[int, int, int] | None


def stamp(path: Path) -> Stamp:
    """What changes whenever a file does, or `None` if there is no file."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return facts.st_size, facts.st_mtime_ns, facts.st_ino


def is_of_kind(path: Path, kind: str) -> bool:
    """Whether a file is empty, or one of DALE's logs, reports or plans as `kind` says."""
    with path.open("rb") as file:
        start = file.read(1_000_000 if kind == "plan" else 1_000)
    return not start or _STARTS[kind].match(start.decode("utf-8-sig", "replace")) is not None


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether one of `others` is the same file under any name, or would be once it is written."""
    if path.exists():
        own = stamp(path)
        return any(stamp(other) == own and other.samefile(path) for other in others)
    return _spelling(path) in map(_spelling, others)


def _spelling(path: Path) -> str:
    text = str(path.resolve())
    return text.casefold() if sys.platform in ("win32", "darwin") else text


def restrict(path: Path, sources: Iterable[os.stat_result | None]) -> None:
    """Make a file no more readable than its sources. A source of `None` counts as private to its owner."""
    facts = path.stat()
    mode = facts.st_mode & 0o7777
    for source in sources:
        if source is None or not source.st_mode & 0o004:
            shared = source is not None and source.st_mode & 0o040 and source.st_gid == facts.st_gid
            mode &= 0o7770 if shared else 0o7700
    if mode != facts.st_mode & 0o7777:
        path.chmod(mode)
