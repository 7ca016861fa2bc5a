"""The one type that several types share, and conversion to it. The choice never looks at a value."""

from collections.abc import Iterable

import polars as pl

from dale.data.mixed import canonical, encode_mixed
from dale.data.normal import map_inner
from dale.data.times import in_zone
from dale.data.to_python import to_values
from dale.data.types import (
    MIXED,
    NESTED,
    NUMBERS,
    TIMES,
    blank_where,
    inner_types,
    kind_of,
    make_frame,
    missing,
    record_parts,
    scale_of,
    zone_of,
)
from dale.errors import NumberOverflowError

TOO_LARGE = "is too large to be held exactly beside the other field's fractions. Round those, or use text."


def common_type(dtypes: Iterable[pl.DataType]) -> pl.DataType:
    """The dtype that holds values of any of these. It is `MIXED` if there is no other."""
    typed = list(dict.fromkeys(dtype for dtype in dtypes if dtype != pl.Null)) or [pl.Null()]
    kinds = set(map(kind_of, typed))
    if len(typed) == 1:
        return typed[0]
    if kinds <= NUMBERS:
        return pl.Float64() if "float" in kinds else pl.Decimal(38, max(map(scale_of, typed)))
    if kinds <= TIMES:
        zones = [zone_of(dtype) for dtype in typed if dtype != pl.Date]
        return pl.Datetime("us", zones[0]) if all(zones) or not any(zones) else MIXED
    if kinds == {"duration"}:
        return pl.Duration("us")
    if kinds == {"list"}:
        return pl.List(common_type(inner_types(dtype)[0] for dtype in typed))
    shapes = [pl.Schema(dtype.to_schema()) for dtype in typed if isinstance(dtype, pl.Struct)]
    if kinds == {"record"} or (kinds == {"tuple"} and len(set(map(len, shapes))) == 1):
        names = dict.fromkeys(name for shape in shapes for name in shape)
        return pl.Struct({name: common_type(s[name] for s in shapes if name in s) for name in names})
    return MIXED


def cast_single(expr: pl.Expr, source: pl.DataType, target: pl.DataType) -> pl.Expr:
    """Single values in a type from `common_type`. One that would be altered becomes missing."""
    if source == pl.Int64 and target == pl.Float64:
        return pl.when(expr.cast(target).cast(source, strict=False) == expr).then(expr.cast(target))
    if (zone := zone_of(target)) and source != pl.Null:
        if zone_of(source):
            return expr.dt.convert_time_zone(zone).dt.cast_time_unit("us")
        return in_zone(expr.cast(pl.Datetime("us")), zone)
    return expr.cast(target, strict=False)


def convert(values: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Values of any shape in a type from `common_type`, or `OVERFLOW` if that would alter one."""
    if values.dtype in (dtype, pl.Null):
        return values if values.dtype == dtype else missing(len(values), dtype)
    if dtype == MIXED:
        return encode_mixed(to_values(values))
    if isinstance(dtype, pl.List):
        return map_inner(values, lambda items: convert(items, inner_types(dtype)[0]))
    if isinstance(dtype, pl.Struct):
        own, gap = record_parts(values), missing(len(values))
        parts = {
            name: convert(own.get(name, gap), part) for name, part in pl.Schema(dtype.to_schema()).items()
        }
        return blank_where(make_frame(parts, len(values)).to_struct(), values.is_null())
    converted = pl.select(cast_single(pl.lit(values), values.dtype, dtype)).to_series().alias("")
    if converted.null_count() > values.null_count():
        raise NumberOverflowError(f"A number {TOO_LARGE}")
    return converted


def canonical_cells(values: pl.Series) -> pl.Series:
    """The values as mixed cells that are identical when equal, whatever their type."""
    values = values.alias("")
    if kind_of(values.dtype) in NESTED or values.null_count() == len(values):
        return encode_mixed(map(canonical, to_values(values)))
    distinct = values.drop_nulls().unique().sort()
    spelt = encode_mixed(map(canonical, to_values(distinct)))
    return spelt.gather(distinct.search_sorted(values).set(values.is_null(), None))
