"""Brings any Polars column to one of the few dtypes that a handle holds."""

from collections.abc import Callable
from datetime import date

import polars as pl

from dale.data.from_python import to_series
from dale.data.mixed import encode_mixed
from dale.data.types import (
    TIMES,
    blank_where,
    contains_kind,
    kind_of,
    list_items,
    make_frame,
    make_lists,
    record_parts,
)
from dale.errors import NumberOverflowError, quote

_EPOCH = date(1970, 1, 1)


def normalise(frame: pl.DataFrame, *, foreign: bool = False) -> pl.DataFrame:
    """`frame` with 64-bit numbers, plain text for categories, and missing values for NaN.

    In a `foreign` frame, one that DALE did not build, a Binary column is raw bytes and not `mixed`.
    """
    if not any(_needs_work(column, foreign) for column in frame):
        return frame
    return make_frame({column.name: _normal(column.alias(""), foreign) for column in frame}, frame.height)


def map_inner(series: pl.Series, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Lists or records with `change` applied to the columns directly inside them."""
    if isinstance(series.dtype, pl.List):
        return make_lists(change(list_items(series)), series.list.len())
    parts = {name: change(part) for name, part in record_parts(series).items()}
    return blank_where(make_frame(parts, len(series)).to_struct(), series.is_null())


def _needs_work(series: pl.Series, foreign: bool) -> bool:
    dtype = series.dtype
    if dtype == pl.Float64:
        return series.alias("").is_nan().any()
    if foreign and kind_of(dtype) in TIMES:
        _require_calendar(series)
    if not dtype.is_nested() or isinstance(dtype, pl.Array):
        return kind_of(dtype) == "other" or (foreign and kind_of(dtype) == "mixed")
    if not contains_kind(dtype, "other", "float", "mixed", *(TIMES if foreign else ())):
        return False
    if kind_of(dtype) == "other":
        return True
    inner = [list_items(series)] if isinstance(dtype, pl.List) else record_parts(series).values()
    return any(_needs_work(part, foreign) for part in inner)


def _require_calendar(times: pl.Series) -> None:
    # Databases spell "never" as a date far past any that Python, or Polars' own writers, can handle.
    days = times.alias("").to_physical()
    if isinstance(times.dtype, pl.Datetime):
        days //= {"ms": 10**3, "us": 10**6, "ns": 10**9}[times.dtype.time_unit] * 86_400
    outside = ~days.is_between((date.min - _EPOCH).days, (date.max - _EPOCH).days)
    if outside.any():
        field = quote(times.name) if times.name else "A nested field"
        raise NumberOverflowError(f"{field} has a date outside the years 1 to 9999. Blank it at its source.")


def _normal(series: pl.Series, foreign: bool) -> pl.Series:
    dtype = series.dtype
    if not _needs_work(series, foreign):
        return series
    if isinstance(dtype, pl.Array):
        return _normal(series.arr.to_list(), foreign)
    if isinstance(dtype, pl.List | pl.Struct):
        return map_inner(series, lambda inner: _normal(inner, foreign))
    if dtype.is_float():
        # Widening 19.99 directly would give 19.989999771, a number that nobody wrote.
        series = series if dtype == pl.Float64 else series.cast(pl.String)
        return series.cast(pl.Float64).fill_nan(None)
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return series.cast(pl.String)
    if dtype.is_integer():
        whole = series.cast(pl.Int64, strict=False)
        if whole.null_count() == series.null_count():
            return whole
    return encode_mixed(series.to_list()) if kind_of(dtype) == "mixed" else to_series(series.to_list())
