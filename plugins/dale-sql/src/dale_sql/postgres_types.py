"""PostgreSQL's columns as DALE's types."""

import math
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import polars as pl

from dale_sql.schema import Reading, as_mixed, comparing, comparing_text, in_calendar, literal

_MAX_DIGITS = 38
_ITEMS: dict[str, tuple[str, pl.DataType]] = {
    **dict.fromkeys(("_int2", "_int4", "_int8"), ("int8", pl.Int64())),
    **dict.fromkeys(("_text", "_varchar", "_bpchar", "_uuid"), ("text", pl.String())),
    "_bool": ("bool", pl.Boolean()),
}
_TIMES: dict[str, pl.DataType] = {
    "date": pl.Date(),
    "timestamp": pl.Datetime("us"),
    "timestamptz": pl.Datetime("us", "UTC"),
}


def readings(column: str, kind: str, size: int, is_utf8: bool) -> list[Reading]:
    """The ways to read a column of the built-in type `kind`. `size` is the catalog's type modifier."""
    text = forced(column, "text")
    if kind in ("int2", "int4", "int8"):
        return [Reading(pl.Int64(), column, compare=comparing(column, _number, int, Decimal))]
    if kind in ("numeric", "money"):
        return _decimals(f"{column}::numeric", size)
    if kind in ("float4", "float8"):
        # Widening a real 19.99 directly would give 19.989999771, a number that nobody wrote.
        real = forced(column, "float")
        compare = comparing(column, _float, float)
        return [real if kind == "float4" else replace(real, select=column, compare=compare)]
    if kind == "bool":
        return [Reading(pl.Boolean(), column, compare=comparing(column, str, bool))]
    if kind in _TIMES:
        compare = comparing(column, lambda when: _time(when, kind), date if kind == "date" else datetime)
        return [Reading(_TIMES[kind], column, finish=in_calendar, compare=compare)]
    if kind in ("text", "varchar", "bpchar") and is_utf8:
        return [replace(text, compare=comparing_text(text.select))]
    # A composite value whose parts are all NULL passes IS NULL.
    return [*_others(column, kind), replace(text, same_nulls=False)]


def forced(column: str, kind: str) -> Reading:
    """Any column as `text` or `float`."""
    if kind == "text":
        return Reading(pl.String(), f"{column}::text")
    return Reading(
        pl.Float64(), f"{column}::text", finish=lambda s: s.cast(pl.Float64).fill_nan(None), same_nulls=False
    )


def _others(column: str, kind: str) -> list[Reading]:
    if kind == "bytea":
        return [Reading(pl.Binary(), column, finish=as_mixed)]
    if kind == "time":
        return [Reading(pl.Time(), column, f"{column} = '24:00'")]
    if kind == "interval":
        # A month has no fixed length.
        months = f"date_trunc('month', {column}) != '0'"
        return [Reading(pl.Duration("us"), f"(extract(epoch FROM {column}) * 1000000)::int8", months)]
    if kind in _ITEMS:
        item, dtype = _ITEMS[kind]
        return [Reading(pl.List(dtype), f"{column}::{item}[]", f"array_ndims({column}) > 1")]
    return []


def _decimals(number: str, size: int) -> list[Reading]:
    digits, places = divmod(size - 4, 65536)
    compare = comparing(number, _number, int, Decimal)

    def reading(places: int, misfit: str | None) -> Reading:
        dtype = pl.Decimal(_MAX_DIGITS, places)
        return Reading(dtype, f"nullif({number}::text, 'NaN')", misfit, compare=compare, same_nulls=False)

    if size >= 4 and places <= digits <= _MAX_DIGITS:
        return [reading(places, None)]
    fewest = [reading(n, f"scale({number}) > {n} AND min_scale({number}) > {n}") for n in range(_MAX_DIGITS)]
    return [*fewest, replace(reading(0, None), finish=_too_long)]


def _too_long(cells: pl.Series) -> pl.Series:
    raise ValueError


def _number(number: int | Decimal) -> str:
    return f"{Decimal(number):f}"


def _float(number: float) -> str | None:
    return f"'{number!r}'::float8" if math.isfinite(number) else None


def _time(when: date, kind: str) -> str | None:
    has_zone = getattr(when, "tzinfo", None) is not None
    return f"{literal(str(when))}::{kind}" if has_zone == (kind == "timestamptz") else None
