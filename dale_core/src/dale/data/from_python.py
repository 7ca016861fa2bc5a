"""Python values to Polars columns, with the type chosen from every value so that none is altered."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, repeat
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import polars as pl

from dale.data.mixed import encode_mixed
from dale.data.types import EXACT_FLOAT, MAX_FIELDS, blank_where, make_frame, make_lists, make_tuples, missing
from dale.errors import RegistryLimitError, TypeMismatchError

# Deeper values are kept whole as `mixed`: Polars slows sharply on deep dtypes.
_MAX_TYPED_DEPTH = 16
_MAX_PADDING_CELLS = 20_000_000


def to_series(values: Sequence[Any], depth: int = 0) -> pl.Series:
    """A column of these values: typed when they agree, `mixed` when they do not."""
    types = set(map(type, values)) - {NoneType}
    if not types <= _BUILDERS.keys():
        values = list(map(_native, values))
        types = set(map(type, values)) - {NoneType}
    if types == {int, float} and max(abs(v) for v in values if type(v) is int) <= EXACT_FLOAT:
        types = {float}
    elif float in types and len(types) > 1:
        # pandas marks gaps of every type with NaN.
        values = [None if value != value else value for value in values]
        types = set(map(type, values)) - {NoneType}
    if not types:
        return missing(len(values))
    build = _BUILDERS.get(types.pop()) if len(types) == 1 and depth <= _MAX_TYPED_DEPTH else None
    series = build(values, depth) if build else None
    return encode_mixed(values) if series is None else series


def to_frame(records: Sequence[dict[Any, Any]]) -> pl.DataFrame:
    """A frame with a field for every key of any record. An absent key becomes a missing value."""
    names, cells = _keys(records)
    if not all(isinstance(name, str) for name in names):
        raise TypeMismatchError("Field names must be text. Convert the keys of each record with str().")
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


def _frame(records: Sequence[dict[Any, Any]], names: list[str], depth: int) -> pl.DataFrame:
    columns = {name: to_series(list(map(dict.get, records, repeat(name))), depth) for name in names}
    return make_frame(columns, len(records))


def _native(value: Any) -> Any:
    """NumPy and pandas scalars, and subclasses of containers, as the plain value they stand for."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value).__module__ == "numpy":
        return value.tolist()
    if hasattr(value, "to_pydatetime"):
        return value.to_pydatetime()
    for base in (dict, list, tuple):
        if isinstance(value, base):
            return base(value)
    return str.__str__(value) if isinstance(value, str) else value


_Builder = Callable[[Sequence[Any], int], pl.Series | None]


def _scalars(dtype: pl.DataType) -> _Builder:
    def build(values: Sequence[Any], depth: int) -> pl.Series | None:
        try:
            return pl.Series(values, dtype=dtype)
        except (TypeError, OverflowError, UnicodeEncodeError):
            return None

    return build


def _floats(values: Sequence[Any], depth: int) -> pl.Series:
    return pl.Series(values, dtype=pl.Float64).fill_nan(None)


def _decimals(values: Sequence[Any], depth: int) -> pl.Series | None:
    present = [value for value in values if value is not None]
    if not all(value.is_finite() for value in present):
        return None
    scale = max(0, *(-value.as_tuple().exponent for value in present))
    digits = max(0, *(value.adjusted() + 1 for value in present))
    return pl.Series(values, dtype=pl.Decimal(38, scale)) if digits + scale <= 38 else None


def _datetimes(values: Sequence[Any], depth: int) -> pl.Series | None:
    zones = set(map(attrgetter("tzinfo"), filter(None, values)))
    if zones == {None}:
        return pl.Series(values, dtype=pl.Datetime("us"))
    if None in zones:
        return None
    instants = pl.Series(
        [value and value.astimezone(UTC) for value in values], dtype=pl.Datetime("us", "UTC")
    )
    zone = getattr(zones.pop(), "key", None) if len(zones) == 1 else None
    return instants.dt.convert_time_zone(zone or "UTC")


def _times(values: Sequence[Any], depth: int) -> pl.Series | None:
    return None if any(value and value.tzinfo for value in values) else pl.Series(values, dtype=pl.Time)


def _lists(values: Sequence[Any], depth: int) -> pl.Series:
    lengths = pl.Series([None if value is None else len(value) for value in values], dtype=pl.Int64)
    return make_lists(to_series(list(chain.from_iterable(filter(None, values))), depth + 1), lengths)


def _records(values: Sequence[Any], depth: int) -> pl.Series | None:
    gaps = None in values
    records = [value or {} for value in values] if gaps else values
    names, cells = _keys(records)
    # Keys that are many, or differ from row to row, are data: as field names they would reach the model.
    keys_are_data = len(names) > 200 or len(names) > max(16, 8 * cells / max(sum(map(bool, records)), 1))
    if not names or keys_are_data or not all(type(name) is str and name != "$0" for name in names):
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
