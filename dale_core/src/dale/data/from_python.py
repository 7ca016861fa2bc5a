"""Python values to Polars columns, with the type chosen from every value so that none is altered."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, repeat
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import polars as pl

from dale.data.mixed import encode_mixed, native
from dale.data.types import EXACT_FLOAT, MAX_FIELDS, blank_where, make_frame, make_lists, make_tuples, missing
from dale.errors import RegistryLimitError, TypeMismatchError

# Deeper values are kept whole as `mixed`: Polars slows sharply on deep dtypes.
_MAX_TYPED_DEPTH = 16
_MAX_PADDING_CELLS = 20_000_000


def to_series(values: Sequence[Any], depth: int = 0) -> pl.Series:
    """A column of these values: typed when they agree, `mixed` when they do not."""
    # Polars refuses anything else among text, so text needs no scan. Among numbers it would convert.
    if values and type(values[0]) is str and (text := _BUILDERS[str](values, depth)) is not None:
        return text
    types = set(map(type, values)) - {NoneType}
    if not types <= _BUILDERS.keys():
        values = list(map(native, values))
        types = set(map(type, values)) - {NoneType}
    if types == {int, float} and (numbers := _exact_floats(values)) is not None:
        return numbers
    if float in types and len(types) > 1:
        # pandas marks gaps of every type with NaN.
        values = [None if value != value else value for value in values]
        types = set(map(type, values)) - {NoneType}
    if types == {int, Decimal}:
        values, types = [Decimal(value) if type(value) is int else value for value in values], {Decimal}
    if not types:
        return missing(len(values))
    build = _BUILDERS.get(types.pop()) if len(types) == 1 and depth <= _MAX_TYPED_DEPTH else None
    series = build(values, depth) if build else None
    return encode_mixed(values) if series is None else series


def to_frame(records: Sequence[dict[Any, Any]]) -> pl.DataFrame:
    """A frame with a field for every key of any record. An absent key becomes a missing value."""
    names, cells = _keys(records)
    if not all(map(_is_name, names)):
        raise TypeMismatchError("Field names must be valid text. Convert the keys of each record with str().")
    if len(names) > MAX_FIELDS or len(names) * len(records) > 50 * cells + _MAX_PADDING_CELLS:
        raise RegistryLimitError(
            f"The records have over {MAX_FIELDS:,} fields, or share almost none. "
            "If their keys are data, reshape them as key and value fields."
        )
    return _frame(records, names, depth=0)


def _keys(records: Sequence[dict[Any, Any]]) -> tuple[list[Any], int]:
    """Every key in order of first appearance, and the number of cells."""
    cells = sum(map(len, records))
    if records and len(set().union(*records)) == len(records[0]):
        return list(records[0]), cells
    return list(dict.fromkeys(chain.from_iterable(records))), cells


def _is_name(key: Any) -> bool:
    # A lone surrogate has no UTF-8.
    return isinstance(key, str) and (key.isascii() or not re.search("[\ud800-\udfff]", key))


def _frame(records: Sequence[dict[Any, Any]], names: list[str], depth: int) -> pl.DataFrame:
    columns = {name: to_series(list(map(dict.get, records, repeat(name))), depth) for name in names}
    return make_frame(columns, len(records))


_Builder = Callable[[Sequence[Any], int], pl.Series | None]


def _scalars(dtype: pl.DataType) -> _Builder:
    def build(values: Sequence[Any], depth: int) -> pl.Series | None:
        try:
            return pl.Series(values, dtype=dtype)
        except (TypeError, OverflowError, ValueError, pl.exceptions.InvalidOperationError):
            return None

    return build


def _floats(values: Sequence[Any], depth: int) -> pl.Series:
    return pl.Series(values, dtype=pl.Float64).fill_nan(None)


def _exact_floats(values: Sequence[Any]) -> pl.Series | None:
    """Whole and fractional numbers as floats, unless that would round one."""
    try:
        numbers = _floats(values, 0)
    except (OverflowError, TypeError):
        return None
    large = (values[row] for row in (numbers.abs() >= EXACT_FLOAT).arg_true())
    return None if any(type(value) is int and abs(value) > EXACT_FLOAT for value in large) else numbers


def _decimals(values: Sequence[Any], depth: int) -> pl.Series | None:
    present = [value for value in values if value is not None]
    if not all(value.is_finite() for value in present):
        return None
    scale = max(0, *(-value.as_tuple().exponent for value in present))
    digits = max(0, *(value.adjusted() + 1 for value in present))
    # Given Decimal objects, Polars imports NumPy, which takes longer than most plans.
    text = pl.Series([None if value is None else str(value) for value in values], dtype=pl.String)
    return text.cast(pl.Decimal(38, scale)) if digits + scale <= 38 else None


def _datetimes(values: Sequence[Any], depth: int) -> pl.Series | None:
    zones = set(map(attrgetter("tzinfo"), filter(None, values)))
    if zones == {None}:
        return pl.Series(values, dtype=pl.Datetime("us"))
    if None in zones:
        return None
    try:
        in_utc = [value and value.astimezone(UTC) for value in values]
    except OverflowError:
        return None
    instants = pl.Series(in_utc, dtype=pl.Datetime("us", "UTC"))
    zone = getattr(zones.pop(), "key", None) if len(zones) == 1 else None
    return instants.dt.convert_time_zone(zone or "UTC")


def _times(values: Sequence[Any], depth: int) -> pl.Series | None:
    return None if any(value and value.tzinfo for value in values) else pl.Series(values, dtype=pl.Time)


def _lists(values: Sequence[Any], depth: int) -> pl.Series:
    lengths = [None if value is None else len(value) for value in values]
    items = to_series(list(chain.from_iterable(filter(None, values))), depth + 1)
    return make_lists(items, pl.Series(lengths, dtype=pl.Int64))


def _records(values: Sequence[Any], depth: int) -> pl.Series | None:
    gaps = not all(values) and None in values
    records = [value or {} for value in values] if gaps else values
    names, cells = _keys(records)
    # Keys that are many, or differ from row to row, are data: as field names they would reach the model.
    keys_are_data = len(names) > 200 or (len(names) > 16 and len(names) * sum(map(bool, records)) > 8 * cells)
    if not names or keys_are_data or not all(_is_name(name) and name != "$0" for name in names):
        return None
    series = _frame(records, names, depth + 1).to_struct()
    return blank_where(series, pl.Series([value is None for value in values])) if gaps else series


def _tuples(values: Sequence[Any], depth: int) -> pl.Series | None:
    if None in values or len(set(map(len, values))) != 1 or not 0 < len(values[0]) <= 200:
        return None
    places = range(len(values[0]))
    return make_tuples([to_series(list(map(itemgetter(place), values)), depth + 1) for place in places])


_BUILDERS: dict[type, _Builder] = {
    str: _scalars(pl.String()),
    int: _scalars(pl.Int64()),
    bool: _scalars(pl.Boolean()),
    date: _scalars(pl.Date()),
    timedelta: _scalars(pl.Duration("us")),
    float: _floats,
    Decimal: _decimals,
    datetime: _datetimes,
    time: _times,
    list: _lists,
    dict: _records,
    tuple: _tuples,
}
