"""Stops and records a primitive's sockets, processes and stray files, as far as Python's audit hooks see.

Compiled code that does its own I/O, such as Polars given a path, raises no audit event.
"""

import os
import site
import sys
import sysconfig
import threading
import traceback
import zoneinfo
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

_NETWORK = ("socket.",)
_PROCESS = ("subprocess.", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "os.startfile")
_READS = ("os.listdir", "os.scandir")
_CHANGES = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "os.link", "os.symlink")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


@dataclass
class Watch:
    """Where a primitive may read and write, and what else it tried."""

    readable: Iterable[Path]
    writable: Path
    tried: list[str] = field(default_factory=list)

    def objection(self, event: str, arguments: tuple[Any, ...]) -> str | None:
        """What this audit event amounts to, if it is not allowed."""
        if event.startswith(_NETWORK):
            return f"use the network ({event})"
        if event.startswith(_PROCESS):
            return f"start a process ({event})"
        if event not in ("open", "sqlite3.connect", *_READS, *_CHANGES):
            return None
        writes = bool(arguments[2] & _WRITING) if event == "open" else event not in _READS
        allowed = [self.writable] if writes else [self.writable, *self.readable, *_installed_code()]
        for target in arguments[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1]:
            if isinstance(target, int) or target in (os.devnull, ":memory:"):
                continue
            path = Path(os.fsdecode(target or ".")).resolve()
            if not any(map(path.is_relative_to, allowed)) and not _is_importing():
                return f"{'write' if writes else 'read'} {path}"
        return None


_active: list[Watch] = []
_one_at_a_time = threading.RLock()


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Apply `watch` to every thread, since a primitive may hand its work to one."""
    with _one_at_a_time:
        _install()
        _active.append(watch)
        try:
            yield
        finally:
            _active.pop()


def package_folders(module: str) -> list[Path]:
    """The folders of a module's top-level package, whose data files it may read."""
    package = sys.modules.get(module.partition(".")[0])
    return [Path(folder).resolve() for folder in getattr(package, "__path__", ())]


@cache
def _install() -> None:
    _installed_code()
    # Python cannot remove an audit hook, so there is only ever one, idle unless a watch is on.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _active and (objection := _active[-1].objection(event, arguments)):
        _active[-1].tried.append(objection)
        raise PermissionError(f"A primitive may not {objection}.")


@cache
def _installed_code() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [*(Path(folder).resolve() for folder in [*folders, *zoneinfo.TZPATH]), *package_folders("dale")]


def _is_importing() -> bool:
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in frames)
