"""A field that is a total of its neighbours, as the last column of a cross table often is."""

import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

import dale

_TOTAL = re.compile(r"(?i)(?<![^\W_])(?:(?:sub)?tota+l[est]?|sum(?:me)?|gesamt|итого|合[計计])(?![^\W_])")
_ROWS = 100


def total_among(query: dale.Query, terms: Sequence[dale.Term]) -> str | None:
    """The name of a field that is called a total when most are not, or is one in all the first rows."""
    amounts = [term for term in terms if term.dtype.is_numeric() or term.kind == "duration"]
    called = [term.name for term in amounts if _TOTAL.search(term.name)]
    if len(amounts) < 3 or called:
        return called[0] if 0 < 2 * len(called) < len(amounts) else None
    numbers = [
        term.becomes(term.expr.to_physical(), pl.Int64()) if term.kind == "duration" else term
        for term in amounts
    ]
    first = query.select(replace(term.floats(), name=str(n)) for n, term in enumerate(numbers)).head(_ROWS)
    rows = first.frame.fill_null(0).filter(pl.any_horizontal(pl.all() != 0)).unique(maintain_order=True)
    # One row adds up by chance too easily.
    if rows.height < 2:
        return None
    filled = [(term.name, cells) for term, cells in zip(amounts, rows, strict=True) if (cells != 0).any()]
    return _sum_of_a_run(filled) or _sum_of_a_run(filled[::-1])


def _sum_of_a_run(fields: Sequence[tuple[str, pl.Series]]) -> str | None:
    """A field that is the sum of the two or more just before it, found as a difference of running totals."""
    starts: dict[tuple[float, ...], int] = {}
    running = fields[0][1] * 0
    for place, (name, cells) in enumerate(fields):
        if place - starts.get(tuple((running - cells).round(6)), place) >= 2:
            return name
        starts.setdefault(tuple(running.round(6)), place)
        running += cells
    return None
