"""Sort keys and priority orders."""

from collections.abc import Sequence
from typing import Annotated, Literal

import polars as pl
from pydantic import Field, field_validator

from dale.data.column import Column
from dale.data.compare import comparable
from dale.data.from_python import to_series
from dale.data.table import Table
from dale.data.types import row_numbers
from dale.errors import InvalidParamsError
from dale.grammar.model import FieldName, Params, Scalar
from dale.grammar.nodes import name_only

Priority = Annotated[list[Scalar], Field(min_length=1, description="every value, the winner first")]


class SortKey(Params):
    field: FieldName
    order: Literal["asc", "desc"] = "asc"

    _field_is_a_name = field_validator("field", mode="before")(name_only)


def sort_order(table: Table, keys: Sequence[SortKey]) -> pl.Series:
    """The row numbers in sorted order: stable, with missing values last in either direction."""
    if not keys:
        return row_numbers(table.height)
    keys = _distinct_keys(keys)
    frame = pl.DataFrame({f"k{place}": table.column(key.field).ordered() for place, key in enumerate(keys)})
    descending = [key.order == "desc" for key in keys]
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


def _distinct_keys(keys: Sequence[SortKey]) -> list[SortKey]:
    """Each field's first key. A later one changes no order, but would cost as much as any other."""
    first: dict[str, SortKey] = {}
    for key in keys:
        first.setdefault(key.field, key)
    return list(first.values())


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
