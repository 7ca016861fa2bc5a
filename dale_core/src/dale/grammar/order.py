"""Sort keys and priority orders."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import polars as pl
from pydantic import Field, model_validator

from dale.data.column import Column
from dale.data.columns import comparable
from dale.data.from_python import to_series
from dale.data.query import Query
from dale.data.table import Table
from dale.data.term import Term
from dale.data.typed import Collate
from dale.data.types import row_numbers
from dale.errors import InvalidParamsError
from dale.grammar.model import Params, Scalar
from dale.grammar.nodes import FieldOrValue
from dale.grammar.terms import term_of

Priority = Annotated[list[Scalar], Field(min_length=1, description="every value, the winner first")]


class SortKey(Params):
    """A field or a value to order by. A field's name alone is an ascending key."""

    field: FieldOrValue
    order: Literal["asc", "desc"] = "asc"
    collate: Collate | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, raw: Any) -> Any:
        return {"field": raw} if isinstance(raw, str) else raw


def sort_terms(keys: Sequence[SortKey], query: Query, deciding: int = 0) -> tuple[list[Term], list[bool]]:
    """A stand-in that sorts for each distinct key, and whether it runs downwards.

    Keys after the one at `deciding` only break ties, so their text is taken as text.
    """
    first: dict[object, SortKey] = {}
    for key in keys:
        # A later key on the same field changes no order, but would cost as much as any other.
        first.setdefault(key.field if isinstance(key.field, str) else id(key), key)
    terms = [
        term_of(key.field, query).ordered(key.collate, tie_breaker=place > deciding)
        for place, key in enumerate(first.values())
    ]
    return terms, [key.order == "desc" for key in first.values()]


def sort_order(table: Table, keys: Sequence[SortKey]) -> pl.Series:
    """The row numbers in sorted order: stable, with missing values last in either direction."""
    if not keys:
        return row_numbers(table.height)
    query = Query(table)
    terms, descending = sort_terms(keys, query)
    frame = query.select(replace(term, name=f"k{place}") for place, term in enumerate(terms)).frame
    if pl.String in frame.dtypes and not any(dtype.is_nested() for dtype in frame.dtypes):
        # Polars sorts text several times faster when gaps and ties are settled by keys of their own.
        by = []
        for values, down in zip(frame, descending, strict=True):
            if values.has_nulls():
                by.append((pl.col(values.name).is_null(), False))
            by.append((pl.col(values.name), down))
        parts, directions = zip(*by, (pl.int_range(pl.len(), dtype=pl.UInt32), False), strict=True)
        order = pl.arg_sort_by(parts, descending=directions)
    else:
        order = pl.arg_sort_by(frame.columns, descending=descending, nulls_last=True, maintain_order=True)
    return frame.select(order).to_series().alias("")


def priority_ranks(column: Column, priority: Sequence[Scalar]) -> pl.Series:
    """Each row's place in `priority`, 0 for the winner. A value that is not listed is an error."""
    values, listed = comparable(column, Column("priority", to_series(priority)))
    first = listed.is_first_distinct()
    ranks = values.replace_strict(
        listed.filter(first), first.arg_true(), default=None, return_dtype=pl.UInt32
    )
    problem = "is not in priority. List every value, spelt exactly (null for a gap), or filter such rows out."
    column.reject(ranks.is_null(), problem, InvalidParamsError)
    return ranks
