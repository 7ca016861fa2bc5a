"""Files that were given and that no step reads. One that looks like a file that is read stops the run."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from dale.engine.journal import excuse
from dale.engine.later import Later
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.engine.steps import load_step, run_step
from dale.errors import DaleError, LoadError, clip, quote
from dale.primitives.calls import Call
from dale.primitives.params import FileRef
from dale.primitives.references import parameter_marked
from dale.sources.guard import is_among


@dataclass(frozen=True)
class Noting(Later):
    """Keeps the name of each field that it is asked about, so that one which is never read is still known."""

    asked: set[str] = field(default_factory=set)

    def wants(self, field: str) -> bool:
        self.asked.add(field)
        return super().wants(field)


class Unread:
    """The inputs that none of `calls` names."""

    def __init__(self, registry: DataRegistry, calls: Iterable[Call]) -> None:
        named = [call.references for call in calls]
        self._read = {name for each in named for name in each.inputs}
        # A primitive without markers may read any file.
        opaque = not all(each.handles or each.inputs for each in named)
        self._registry = registry
        self.names = [] if opaque else [name for name in registry.files.inputs if name not in self._read]
        self._fields: dict[str, set[str]] = {}

    def notes(self) -> Iterator[str]:
        """A line for each file that is not read, in a folder or on its own."""
        files = self._registry.files
        for name in files.inputs:
            if name in self.names:
                yield f"The plan does not read {quote(name)} ({files.input(name).name})."
            elif left_out := files.left_out(name):
                yield f"Not read in the folder {quote(name)}: {clip(', '.join(left_out), 300)}."

    def refuse_twins(self, load: LogEntry, asked: Iterable[str]) -> None:
        """Raise if an unread file has the same fields as the one that a step has just loaded."""
        if not (self.names and load.handle and load.call and load.call.references.inputs):
            return
        files, read = self._registry.files, load.call.references.inputs[0]
        fields = _folded([*asked, *load.handle.fields])
        for name in self.names:
            paths = files.paths(name).values()
            # Skip a database server, and a second name for the file that was read.
            if not all(is_among(path, files.paths(read).values()) for path in paths) and any(
                fields and fields == self._fields_of(name, step) for step in self._ways(name, read, load)
            ):
                raise LoadError(
                    f"File {quote(name)} has the same fields as {quote(read)}, but no step reads it. "
                    f"To load both as one table, give a folder or a pattern: {quote(f'{read}=FOLDER')}. "
                    "Otherwise leave it out.",
                    found=files.given(name),
                )

    def _ways(self, name: str, read: str, load: LogEntry) -> Iterator[dict[str, Any]]:
        """Steps that might load an unread file: the plain one, and the one that read the other."""
        with suppress(DaleError):
            yield load_step(self._registry, name)
        files = self._registry.files
        if load.call and files.input(name).suffix == files.input(read).suffix:
            parameter = parameter_marked(load.call.primitive.param_schema, FileRef) or "file"
            yield {"primitive": load.primitive, **load.params, parameter: name}

    def _fields_of(self, name: str, step: Mapping[str, Any]) -> set[str]:
        step = {**step, "name": "unread", "description": "", "intent": ""}
        key = json.dumps(step, sort_keys=True, default=str)
        if key not in self._fields:
            self._fields[key], later = set(), Noting(frozenset())
            trial = DataRegistry(self._registry.limits, catalog=self._registry.catalog)
            excuse(trial)
            # A file that cannot be loaded does not count as having the same fields.
            with suppress(DaleError):
                trial.files.register(name, self._registry.files.given(name))
                made = run_step(trial, step, ActionLog(), later=later).handle
                self._fields[key] = _folded([*later.asked, *(made.fields if made else ())])
        return self._fields[key]


def _folded(names: Iterable[str]) -> set[str]:
    return {name.strip().casefold() for name in names}
