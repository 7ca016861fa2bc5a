"""Keeps decimals from a primitive that has not declared that it handles them.

Polars makes 2.50 x 0.05 into 0.12. Such a primitive gets floats, and the fields that only pass through it
get their decimals back.
"""

from collections.abc import Collection, Iterable

import polars as pl

from dale.data.column import Column
from dale.data.table import Table
from dale.data.types import column_named, contains_kind, inner_types
from dale.errors import TypeMismatchError, quote


def with_floats(table: Table) -> Table:
    """The table with floats for its decimals, at any depth."""
    casts = [
        column_named(name).cast(_float_type(dtype))
        for name, dtype in table.schema.items()
        if contains_kind(dtype, "decimal")
    ]
    if casts and table.rows.is_built:
        return table.changed(frame=table.frame.with_columns(casts))
    return table.extended(table.lazy.with_columns(casts), counted=table.rows.counted) if casts else table


def with_decimals_back(result: Table, inputs: Iterable[Table], named: Collection[str]) -> Table:
    """`result` with the inputs' decimals in each field that the step did not name and did not change."""
    restored = {}
    for table in inputs:
        for name, dtype in table.schema.items():
            passed = dtype.is_decimal() and name not in named and result.schema.get(name) == pl.Float64
            if passed and (exact := _restored(result.column(name), table.column(name))) is not None:
                restored[name] = exact.alias(name)
    return result.changed(frame=result.frame.with_columns(restored.values())) if restored else result


def _restored(floats: Column, original: Column) -> pl.Series | None:
    if floats.values.equals(original.numbers()):
        return original.values
    exact = original.values.drop_nulls().unique()
    near = exact.cast(pl.Float64)
    if not floats.values.is_in(near.implode()).all():
        return None
    if near.n_unique() < len(exact):
        raise TypeMismatchError(
            f"{quote(original.name)} has more digits than this primitive can carry. Use to_text."
        )
    return floats.values.replace_strict(near, exact, default=None, return_dtype=exact.dtype).cast(exact.dtype)


def _float_type(dtype: pl.DataType) -> pl.DataType:
    inner = list(map(_float_type, inner_types(dtype)))
    if isinstance(dtype, pl.Struct):
        return pl.Struct(dict(zip((part.name for part in dtype.fields), inner, strict=True)))
    return pl.List(inner[0]) if inner else pl.Float64() if dtype.is_decimal() else dtype
