"""Marks a function or a measure as a plugin's own, so that its exceptions name that plugin."""

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any

import polars as pl

from dale.data.term import Term
from dale.errors import DaleError, InternalError
from dale.grammar.records import Record

_EXPRESSION = (pl.Expr, Term)
_NONE = type(None)
# What each of a record's own callables must give.
_GIVES: dict[str, tuple[type, ...]] = {
    "expr": _EXPRESSION,
    "streamed": (*_EXPRESSION, _NONE),
    "size": (int, float),
}


def owned(record: Record, distribution: str, version: str) -> Record:
    """The record as this distribution's, with each of its callables guarded."""

    def bug(what: str) -> InternalError:
        message = f"{record.name} {what}. This is a bug in {distribution} {version}."
        return InternalError(message, {"plugin": distribution})

    def guard(function: Any, gives: tuple[type, ...], *refusals: type[Exception]) -> Callable[..., Any]:
        @wraps(function)
        def guarded(*arguments: Any, **options: Any) -> Any:
            try:
                result = function(*arguments, **options)
            except (Exception, SystemExit, pl.exceptions.PanicException) as error:
                if isinstance(error, (DaleError, MemoryError, *refusals)):
                    raise
                # The exception's text is left out, since it may hold data.
                raise bug(f"failed with {type(error).__name__}") from error
            if not isinstance(result, gives):
                raise bug(f"gave a {type(result).__name__}, not a {gives[0].__name__}")
            return result

        return guarded

    parts: dict[str, Any] = {
        part: guard(function, gives)
        for part, gives in _GIVES.items()
        if (function := getattr(record, part, None)) is not None
    }
    return replace(
        record,
        distribution=distribution,
        version=version,
        options={name: guard(check, (object,), ValueError) for name, check in record.options.items()},
        faults=[replace(f, when=guard(f.when, (pl.Expr, _NONE))) if f.when else f for f in record.faults],
        **parts,
    )
