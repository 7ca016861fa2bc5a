"""Stops and records what a primitive reaches for outside its step, and keeps what it prints.

Python's audit hooks report sockets, processes and files. The environment and Polars' own readers and writers
raise no event, so they are wrapped while a watch is on. Other compiled code that does its own I/O is unseen.
"""

import gc
import io
import os
import site
import sys
import sysconfig
import threading
import traceback
import zoneinfo
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from functools import cache, wraps
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

import polars as pl

_NETWORK = ("socket.",)
_PROCESS = ("subprocess.", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork", "os.startfile")
_READS = ("os.listdir", "os.scandir")
_CHANGES = ("os.remove", "os.rename", "os.mkdir", "os.rmdir", "os.truncate", "os.link", "os.symlink")
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_POLARS_FORMATS = ("csv", "json", "ndjson", "parquet", "ipc", "ipc_stream", "avro", "excel", "ods", "lines")
# Modules that read the environment only on their caller's behalf.
_ENVIRONMENT_HELPERS = ("os", "collections.abc", "_collections_abc", "posixpath", "ntpath", "getpass")


class Attempt(NamedTuple):
    """Something that was tried: its word for `reaches`, what it was, and the plugin's line that led to it."""

    reach: str
    what: str
    place: str


@dataclass
class Watch:
    """What a plugin's `package` may touch, what else it tried, and what it printed."""

    package: str
    inputs: Path
    outputs: Path
    reaches: Collection[str] = ()
    tried: list[Attempt] = field(default_factory=list)
    printed: io.StringIO = field(default_factory=io.StringIO)

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Record an audit event that is not allowed, and stop it."""
        objection = self._objection(event, arguments)
        if objection and self.record(*objection):
            raise PermissionError(f"A primitive may not {objection[1]}.")

    def record(self, reach: str, what: str) -> bool:
        """Record an attempt, unless it was declared. Gives whether it was recorded."""
        if reach in self.reaches:
            return False
        own = (frame for frame in _stack() if _module(frame).partition(".")[0] == self.package)
        place = next((f" at {Path(f.f_code.co_filename).name}:{f.f_lineno}" for f in own), "")
        self.tried.append(Attempt(reach, what, place))
        return True

    def _objection(self, event: str, arguments: tuple[Any, ...]) -> tuple[str, str] | None:
        if event.startswith(_NETWORK):
            return "network", f"use the network ({event})"
        if event.startswith(_PROCESS):
            return "processes", f"start a process ({event})"
        if event not in ("open", "sqlite3.connect", *_READS, *_CHANGES):
            return None
        writes = bool(arguments[2] & _WRITING) if event == "open" else event not in _READS
        readable = [self.inputs, *_package_folders(self.package), *_installed_code()]
        allowed = [self.outputs, *(() if writes else readable)]
        for target in arguments[: 2 if event in ("os.rename", "os.link", "os.symlink") else 1]:
            if isinstance(target, int) or target in (os.devnull, ":memory:"):
                continue
            path = Path(os.fsdecode(target or ".")).resolve()
            if not any(map(path.is_relative_to, allowed)) and not _is_importing():
                return "files", f"{'write' if writes else 'read'} {path}"
        return None


_active: list[Watch] = []
_one_at_a_time = threading.RLock()


@contextmanager
def watching(watch: Watch) -> Iterator[None]:
    """Apply `watch` to every thread, since a primitive may hand its work to one."""
    with _one_at_a_time, ExitStack() as undo, redirect_stdout(watch.printed), redirect_stderr(watch.printed):
        _install()
        for owner, name, wrapper in _wrappers():
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, wrapper)
        if gc.isenabled():
            # A collection could clear up someone else's temporary files, and the plugin would be blamed.
            gc.disable()
            undo.callback(gc.enable)
        _active.append(watch)
        undo.callback(_active.pop)
        yield


@cache
def _install() -> None:
    _installed_code()
    # Python cannot remove an audit hook, so there is only ever one, idle unless a watch is on.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if _active:
        _active[-1].hear(event, arguments)


@cache
def _wrappers() -> list[tuple[Any, str, Callable[..., Any]]]:
    environment = type(os.environ)
    wrappers: list[tuple[Any, str, Callable[..., Any]]] = [
        (environment, "__getitem__", _reporting_variable(environment.__getitem__))
    ]
    verbs = [(pl, "read"), (pl, "scan"), (pl.DataFrame, "write"), (pl.LazyFrame, "sink")]
    for owner, name in ((owner, f"{verb}_{each}") for owner, verb in verbs for each in _POLARS_FORMATS):
        if hasattr(owner, name):
            wrappers.append((owner, name, _reporting_path(getattr(owner, name), writes=owner is not pl)))
    return wrappers


def _reporting_variable(read: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def reporting(environment: Any, name: Any) -> Any:
        # Libraries read settings of their own, so only the plugin's own reading counts.
        callers = (_module(f) for f in _stack() if _module(f) not in (__name__, *_ENVIRONMENT_HELPERS))
        if _active and next(callers, "").partition(".")[0] == _active[-1].package:
            _active[-1].record("environment", f"read the environment variable {os.fsdecode(name)}")
        return read(environment, name)

    return reporting


def _reporting_path(function: Callable[..., Any], writes: bool) -> Callable[..., Any]:
    @wraps(function)
    def reporting(*arguments: Any, **options: Any) -> Any:
        named = (options[key] for key in ("source", "file", "path", "workbook") if key in options)
        given = next(iter((*arguments[writes:], *named)), None)
        for path in given if isinstance(given, list) else [given]:
            if isinstance(path, str | os.PathLike):
                _hear("open", (path, None, os.O_WRONLY if writes else os.O_RDONLY))
        return function(*arguments, **options)

    return reporting


def _package_folders(package: str) -> list[Path]:
    return [Path(folder).resolve() for folder in getattr(sys.modules.get(package), "__path__", ())]


@cache
def _installed_code() -> list[Path]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return [*(Path(folder).resolve() for folder in [*folders, *zoneinfo.TZPATH]), *_package_folders("dale")]


def _stack() -> Iterator[FrameType]:
    return (frame for frame, _ in traceback.walk_stack(sys._getframe()))


def _module(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


def _is_importing() -> bool:
    return any(frame.f_code.co_filename.startswith("<frozen importlib") for frame in _stack())
