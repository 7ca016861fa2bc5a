"""Keeps the record of a command's run, and writes it out however the run ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dale.answer import Answer
from dale.cli.terminal import show_step
from dale.files import FileRegistry
from dale.log import ActionLog
from dale.registry import DataRegistry


@dataclass
class RunRecord:
    """A run so far. The command sets `answer` on success; `error` is whatever ended it otherwise."""

    task: str
    private: bool
    log: ActionLog
    answer: Answer | None = None
    error: BaseException | None = None


@contextmanager
def recording(files: FileRegistry, registry: DataRegistry, task: str) -> Iterator[RunRecord]:
    """A record whose steps show as they run. It is written to the output `log`, if `files` has one."""
    record = RunRecord(task, registry.privacy_mode, ActionLog(listeners=[show_step]))
    try:
        yield record
    except BaseException as error:
        record.error = error
        raise
    finally:
        if "log" in files.outputs:
            with files.write("log") as file:
                file.write(record.log.to_jsonl().encode())
