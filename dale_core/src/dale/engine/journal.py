"""Logs each step, and appends it to the log file. Every interface comes this way, so a policy can insist."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from dale.engine.field_kinds import field_kinds
from dale.engine.log import ActionLog, LogEntry
from dale.engine.receipt import receipt_of
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, PolicyError
from dale.sources.files import FileRegistry, PathLike


@dataclass
class _Journal:
    files: FileRegistry | None = None
    excused: bool = False
    held: bool = False
    in_step: bool = False


_journals: WeakKeyDictionary[DataRegistry, _Journal] = WeakKeyDictionary()


def _journal(registry: DataRegistry) -> _Journal:
    return _journals.setdefault(registry, _Journal())


def keep_log(registry: DataRegistry, path: PathLike) -> None:
    """Append every step on this registry to a log file, each time that a step, plan or task ends."""
    files = registry.files.beside()
    files.register_output("log", path, kind="log")
    files.output("log")
    _journal(registry).files = files


def excuse(registry: DataRegistry) -> None:
    """Mark a registry as one for trials, which delivers nothing and so needs no log."""
    _journal(registry).excused = True


def require_log(registry: DataRegistry) -> None:
    """Raise if the policy wants a log and this registry keeps none."""
    journal = _journal(registry)
    if (
        registry.catalog.policy.require_log
        and journal.files is None
        and not (journal.excused or registry.dry_run)
    ):
        raise PolicyError(
            "The policy requires a log. Pass --log FILE, or in Python log_file= or dale.keep_log."
        )


def write_log(registry: DataRegistry, log: ActionLog, *, count: bool = True) -> None:
    """Append what the log file still lacks, if one is kept. With `count`, rows never built are counted."""
    journal = _journal(registry)
    if journal.files is not None and not journal.held:
        log.receipt = receipt_of(registry)
        if text := log.unwritten(count):
            journal.files.append_text("log", text)


@contextmanager
def logging_once(registry: DataRegistry, log: ActionLog) -> Iterator[None]:
    """Write the log when this block ends, however it ends, and not before."""
    journal, count = _journal(registry), True
    held, journal.held = journal.held, True
    try:
        yield
    except BaseException as error:
        # Someone who interrupts a run is not kept waiting for a count.
        count = isinstance(error, Exception)
        log.error = error
        raise
    finally:
        journal.held = held
        write_log(registry, log, count=count)


@contextmanager
def logged(registry: DataRegistry, log: ActionLog, entry: LogEntry) -> Iterator[None]:
    """Log a step. The block runs it, and sets `entry.output`."""
    with registry.lock:
        journal = _journal(registry)
        require_log(registry)
        # A primitive may call another, which is part of its own step.
        inner, journal.in_step = journal.in_step, True
        log.receipt, entry.step = receipt_of(registry), len(log.entries) + 1
        log.entries.append(entry)
        start, finished = time.perf_counter(), False
        try:
            log.announce(entry)
            yield
            _note_results(registry, entry)
            finished = True
        except DaleError as error:
            entry.error, finished = error, True
            if error.origin is not None:
                error.origin.status, error.origin.error = "error", error
            raise
        finally:
            journal.in_step = inner
            entry.status = entry.output.status if entry.output else "error"
            entry.seconds, entry.alive = time.perf_counter() - start, tuple(registry.handle_names())
            if journal.files is not None and not inner:
                registry.files.at_end(lambda: write_log(registry, log, count=finished))
            log.announce(entry)


def _note_results(registry: DataRegistry, entry: LogEntry) -> None:
    if entry.handle:
        entry.reads = tuple(entry.handle.source_handles)
        entry.sources = tuple(registry.meta(name) for name in entry.reads if name in registry)
        entry.kinds = {} if entry.reads else field_kinds(registry.stored(entry.handle.handle))
    if entry.writes and entry.output and entry.output.status == "ok":
        drawn = (registry.files.pictures.pop(name, None) for name in entry.writes)
        entry.pictures = tuple(filter(None, drawn))
        registry.files.on_commit(lambda: setattr(entry, "delivered", True))
