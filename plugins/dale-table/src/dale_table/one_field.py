"""Fields that are to lie one below another, brought to one type and one currency."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

import dale

_NESTED = ("list", "record", "tuple")
# As a mixed cell, text may take six bytes for each of its own, and any other single value fits in 64.
_ESCAPED, _SPELT = 6, 64


def in_one_type(terms: Sequence[dale.Term]) -> list[dale.Term]:
    """The terms in the type that they share, which may be `mixed`. ISO 8601 text beside times is read."""
    typed = [term for term in terms if term.kind != "null"]
    is_time = [term.kind in ("date", "datetime") for term in typed]
    if any(is_time) and all(time or term.traits.time for time, term in zip(is_time, typed, strict=True)):
        terms = [term.times() if term.kind == "str" else term for term in terms]
    alike = dale.one_type(terms, allow_mixed=True)
    doubt, traits = dale.first_doubt(terms), dale.shared_traits(terms)
    if len(currencies(terms)) > 1 or alike[0].kind == "mixed":
        traits = dale.Traits()
    return [replace(term, doubt=doubt, traits=traits) for term in alike]


def currencies(terms: Sequence[dale.Term]) -> list[str]:
    """The different currencies that loaders took off these fields."""
    return list(dict.fromkeys(filter(None, map(dale.currency_of, terms))))


def cell_bound(query: dale.Query, term: dale.Term, dtype: pl.DataType) -> float:
    """A bound on the bytes that a cell of `term` takes in `dtype`, on average."""
    if term.dtype == dtype:
        return query.stored_width(term)
    spelt = term.kind != "null" and dale.kind_of(dtype) in ("mixed", *_NESTED)
    return dale.cell_width(dtype) + spelt * (_ESCAPED * term.text_width + _SPELT)
