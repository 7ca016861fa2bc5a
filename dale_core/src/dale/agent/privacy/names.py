"""Tells when field names are really data: a pivot's columns, or a row that was read as a header."""

import codecs
import re
from collections.abc import Iterable, Sequence
from typing import Any

from dale.agent.privacy.masks import any_is_a_cell, pieces_of, tokens_of
from dale.data.table import Table
from dale.engine.log import LogEntry
from dale.errors import DaleError
from dale.grammar.built_in import BUILT_IN
from dale.primitives.calls import parse_call
from dale.primitives.params import FileRef
from dale.primitives.references import parameter_marked
from dale.primitives.signatures import signature
from dale.primitives.spec import Primitive
from dale.sources.files import FileRegistry


def settings_of(entry: LogEntry) -> dict[str, Any]:
    """A step's parameters, without those that only label its new handle."""
    return {key: value for key, value in entry.params.items() if key not in ("name", "description")}


def file_of(entry: LogEntry, spec: Primitive | None) -> Any:
    """The file that a step loads, if it is a load."""
    if spec is None or not spec.reads:
        return None
    return entry.params.get(parameter_marked(spec.param_schema, FileRef) or "file")


def spreads_cells(entry: LogEntry, spec: Primitive, tables: list[Table]) -> bool:
    """Whether a step made field names out of these tables' cells, as a pivot does."""
    assert entry.handle is not None
    older = {pair for table in tables for pair in table.types.items()}
    made = dict(entry.handle.fields.items() - older)
    # A record's type spells out the names inside it.
    nested = tokens_of([kind for kind in made.values() if "{" in kind])
    fresh = pieces_of([*made.keys() - dict(older).keys(), *nested])
    fresh -= pieces_of(tokens_of(list(settings_of(entry).values())))
    if fresh:
        familiar = tokens_of([list(older), spec.doc, signature(spec), repr(spec.example)])
        fresh -= pieces_of([*familiar, *dict(older)])
    return any_is_a_cell(fresh, tables)


def may_move_header(
    entry: LogEntry, spec: Primitive, files: FileRegistry, earlier: Sequence[LogEntry]
) -> bool:
    """Whether a load could take any row for the header: by a number, a separator, an encoding or its loader.

    A separator or an encoding is trusted if the file did not load without one.
    """
    file = file_of(entry, spec)
    try:
        options = parse_call(spec, entry.params, BUILT_IN).params.model_dump(exclude_defaults=True)
        if not files.input(file).name.lower().endswith(spec.reads):
            return True
    except DaleError:
        return False
    plain = (e for e in earlier if e.primitive == spec.name and list(settings_of(e).values()) == [file])
    asked_for = tokens_of([e.error.safe_message for e in plain if e.error])
    labels = ("name", "description", parameter_marked(spec.param_schema, FileRef))
    return any(
        value != 0 if type(value) is int else key not in asked_for and _splits_text(value)
        for key, value in options.items()
        if key not in labels
    )


def has_new_words(entry: LogEntry, spec: Primitive, earlier: Sequence[LogEntry]) -> bool:
    """Whether a load's field names hold words that no earlier load's did."""
    assert entry.handle is not None
    seen = [name for e in earlier if e.handle and not e.reads for name in e.handle.fields]
    own = repr(spec.example.gives) if spec.example else ""
    return not _words(entry.handle.fields) <= _words([*seen, own])


def _splits_text(value: Any) -> bool:
    try:
        return isinstance(value, str) and (len(value) == 1 or bool(codecs.lookup(value)))
    except (LookupError, ValueError):
        return False


def _words(names: Iterable[str]) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(names)))
