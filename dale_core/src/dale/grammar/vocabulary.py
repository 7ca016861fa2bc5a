"""The functions and measures that a step may name. They are the catalog's while a step is being read."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from typing import TypeVar

from dale.errors import quote
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Function, Record

R = TypeVar("R", bound=Record)
# "lower" is one letter from "power", and no repair for it.
_MISSPELT = 0.82
_records: ContextVar[Mapping[str, Record]] = ContextVar("records")


@contextmanager
def speaking(records: Mapping[str, Record]) -> Iterator[None]:
    """Read nodes with these functions and measures."""
    token = _records.set(records)
    try:
        yield
    finally:
        _records.reset(token)


def known(name: object, kind: type[R]) -> R | None:
    """The function or the measure of this name, if there is one."""
    record = _records.get(BUILT_IN).get(name) if isinstance(name, str) else None
    return record if isinstance(record, kind) else None


def required(name: object, kind: type[R]) -> R:
    """Like `known`, but raises `ValueError` with the repair."""
    if record := known(name, kind):
        return record
    word = "function" if kind is Function else "measure"
    if known(name, Record):
        other = (
            "sums up many rows: use it in an aggregate or a window" if kind is Function else "is a function"
        )
        raise ValueError(f"{quote(name)} is no {word}. It {other}")
    near = get_close_matches(str(name)[:100].lower(), list(_records.get(BUILT_IN)), 3, _MISSPELT)
    repair = f"Did you mean {' or '.join(map(quote, near))}?" if near else "No installed family has one"
    raise ValueError(f"there is no {word} {quote(name)}. {repair}")
