"""Reads fields as samples, and refuses those that no statistic can be taken from."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import polars as pl

import dale

Source = dale.Value | str


def numbers(source: Source, query: dale.Query) -> dale.Term:
    """A field or a value as floats. True and false count as 1 and 0."""
    term = dale.term_of(source, query)
    return term.becomes(term.expr.cast(pl.Float64), pl.Float64()) if term.kind == "bool" else term.floats()


def categories(source: Source, query: dale.Query) -> dale.Term:
    """A field or a value whose cells name groups."""
    term = dale.term_of(source, query)
    if term.kind in ("list", "record", "tuple", "mixed"):
        raise term.mismatch("single values of one type", "Convert it with to_text.")
    return term.text() if term.kind == "null" else term


def read(query: dale.Query, terms: Sequence[dale.Term]) -> pl.DataFrame:
    """The terms' values, in columns that are named by their places."""
    chosen = query.select(replace(term, name=str(place)) for place, term in enumerate(terms))
    # Streaming would cut columns that are already in memory into pieces, only to have them joined again.
    frame = chosen.rows.build("in-memory" if query.table.rows.is_built else None)
    for term, values in zip(terms, frame, strict=True):
        if values.dtype.is_float() and not isfinite(values.sum()):
            raise dale.NumberOverflowError(f"{dale.quote(term.name)} has values that are too large to add.")
    return frame.rechunk()


def require_rows(count: int, least: int, what: str, purpose: str) -> None:
    """Raise unless `what` has enough values."""
    if count < least:
        raise dale.TypeMismatchError(
            f"Too few rows: {purpose} needs at least {least:,} with values in {what}. "
            "Check the filters before this step, or leave small groups out."
        )


def constant_error(what: str, purpose: str) -> dale.DaleError:
    """The error for values that are all the same."""
    return dale.TypeMismatchError(f"{what} is constant, and {purpose} needs values that vary. Leave it out.")


def is_constant(values: pl.Series) -> bool:
    """Whether no two values differ. None may be missing."""
    return values.head(100).n_unique() < 2 and bool(values.min() == values.max())
