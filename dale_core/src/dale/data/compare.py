"""Brings fields of different types to one dtype, to be compared or stacked, without altering a value."""

from collections.abc import Sequence

import polars as pl

from dale.data.column import Column
from dale.data.from_python import to_series
from dale.data.mixed import encode_mixed
from dale.data.times import comparable_text, in_zone
from dale.data.to_python import to_values
from dale.data.types import (
    EXACT_FLOAT,
    NESTED,
    NUMBERS,
    TIMES,
    contains_kind,
    cut_like,
    list_items,
    missing,
    record_parts,
    zone_of,
)
from dale.errors import TypeMismatchError, quote


def comparable(left: Column, right: Column, *, ordered: bool = False) -> tuple[pl.Series, pl.Series]:
    """Stand-ins for two fields, of one dtype, that are equal (or `ordered`) exactly as the values are.

    Text against numbers, or any other pair that could never match, is `TYPE_MISMATCH`.
    """
    kinds = {left.kind, right.kind}
    if ordered and kinds == {"str"} and not (left.doubt or right.doubt):
        a, b = comparable_text(left.values, right.values)
        return a, b
    a, b = (left.ordered(), right.ordered()) if ordered else (left.values, right.values)
    if "null" in kinds:
        known = (right if left.kind == "null" else left).keys()
        return (
            (missing(len(a), known.dtype), known)
            if left.kind == "null"
            else (known, missing(len(b), known.dtype))
        )
    if a.dtype == b.dtype and not contains_kind(a.dtype, "mixed"):
        return a, b
    if kinds <= NUMBERS:
        a, b = _as_decimals([left, right]) or _by_value(left.numbers(), right.numbers())
        return a, b
    if kinds & TIMES and kinds <= TIMES | {"str"}:
        a, b = _one_time_type([Column(left.name, left.times()), Column(right.name, right.times())])
        return a, b
    if kinds == {"duration"}:
        return a.dt.cast_time_unit("us"), b.dt.cast_time_unit("us")
    if not ordered and ("mixed" in kinds or kinds <= NESTED):
        _require_alike_inside(left, right)
        return left.canonical(), right.canonical()
    raise _clash(left, right)


def unify(columns: Sequence[Column], *, allow_mixed: bool = False) -> list[pl.Series]:
    """The fields' own values in one dtype, ready to be stacked or chosen between.

    Types that share no dtype are `TYPE_MISMATCH`, or become `mixed` if that is allowed.
    """
    typed = [column for column in columns if column.kind != "null"]
    kinds = {column.kind for column in typed}
    if len({column.values.dtype for column in typed}) <= 1:
        values = [column.values for column in typed]
    elif decimals := _as_decimals(typed):
        values = decimals
    elif kinds <= NUMBERS and all(_fits_float(column.numbers()) for column in typed):
        values = [column.numbers().cast(pl.Float64) for column in typed]
    elif kinds <= TIMES and (
        not allow_mixed or len({zone_of(column.values) is None for column in typed}) == 1
    ):
        values = _one_time_type(typed)
    elif len(kinds) == 1 or kinds <= NUMBERS or "mixed" in kinds or allow_mixed:
        values = _retyped(typed, as_mixed="mixed" in kinds)
    else:
        raise _clash(typed[0], next(column for column in typed if not _alike(column, typed[0])))
    dtype = values[0].dtype if values else pl.Null()
    unified = iter(values)
    return [missing(len(c.values), dtype) if c.kind == "null" else next(unified) for c in columns]


def _retyped(columns: Sequence[Column], as_mixed: bool) -> list[pl.Series]:
    if as_mixed:
        return [c.values if c.kind == "mixed" else encode_mixed(to_values(c.values)) for c in columns]
    together = to_series([cell for column in columns for cell in to_values(column.values)])
    return cut_like(together, [column.values for column in columns])


def _as_decimals(columns: Sequence[Column]) -> list[pl.Series] | None:
    """Decimals and whole numbers at one scale, if they all fit. Floats would round away their last digits."""
    if not {column.kind for column in columns} <= {"decimal", "int"}:
        return None
    dtype = pl.Decimal(38, max(getattr(column.values.dtype, "scale", 0) for column in columns))
    values = [column.values.cast(dtype, strict=False) for column in columns]
    whole = all(new.null_count() == old.values.null_count() for new, old in zip(values, columns, strict=True))
    return values if whole else None


def _require_alike_inside(left: Column, right: Column) -> None:
    """Text never equals a number inside a list, a record or a tuple either."""
    kinds = {left.kind, right.kind}
    if kinds == {"list"}:
        _require_alike_inside(*(Column(f"{c.name}[]", list_items(c.values.clear())) for c in (left, right)))
    elif kinds in ({"record"}, {"tuple"}):
        ours, theirs = record_parts(left.values), record_parts(right.values)
        for name in filter(theirs.__contains__, ours):
            _require_alike_inside(
                Column(f"{left.name}.{name}", ours[name]), Column(f"{right.name}.{name}", theirs[name])
            )
    elif len(kinds) > 1 and not (kinds <= NUMBERS or kinds & {"null", "mixed", *NESTED}):
        raise _clash(left, right)


def _alike(left: Column, right: Column) -> bool:
    kinds = {left.kind, right.kind}
    return len(kinds) == 1 or kinds <= NUMBERS or kinds <= TIMES


def _clash(left: Column, right: Column) -> TypeMismatchError:
    for column in (left, right):
        if column.doubt:
            return column.mismatch("the same type on both sides")
    return TypeMismatchError(
        f"{quote(left.name)} is {left.kind} but {quote(right.name)} is {right.kind}. "
        "Use the same type on both sides, or convert one with to_number, to_text or to_time."
    )


def _fits_float(numbers: pl.Series) -> bool:
    return numbers.dtype == pl.Float64 or numbers.is_between(-EXACT_FLOAT, EXACT_FLOAT).all()


def _by_value(a: pl.Series, b: pl.Series) -> list[pl.Series]:
    if _fits_float(a) and _fits_float(b):
        return [a.cast(pl.Float64), b.cast(pl.Float64)]
    # A large whole number is its nearest float plus a remainder; ranking those pairs is exact.
    pairs = []
    for numbers in (a, b):
        near = numbers.cast(pl.Float64)
        rest = numbers.cast(pl.Int128) - near.cast(pl.Int128) if numbers.dtype == pl.Int64 else pl.lit(0)
        pairs.append(near.to_frame("near").with_columns(rest=rest).cast({"rest": pl.Int64}))
    ranks = pl.concat(pairs).select(
        pl.when(pl.col("near").is_not_null()).then(pl.struct("near", "rest").rank("dense"))
    )
    return cut_like(ranks.to_series().alias(""), [a, b])


def _one_time_type(columns: Sequence[Column]) -> list[pl.Series]:
    """Dates become midnight, in the zone of the times beside them. Times with and without a zone clash."""
    clocks = [column for column in columns if column.kind == "datetime"]
    if not clocks:
        return [column.values for column in columns]
    # Times read from text that had no values cannot know whether they have a zone.
    clocks.sort(key=lambda column: column.is_blank)
    zone = zone_of(clocks[0].values)
    for other in clocks:
        if (zone_of(other.values) is None) != (zone is None) and not other.is_blank:
            raise TypeMismatchError(
                f"Only one of {quote(clocks[0].name)} and {quote(other.name)} has a time zone. "
                "Give the other its zone with to_time."
            )
    units = {getattr(column.values.dtype, "time_unit", "us") for column in columns}
    local = pl.Datetime("ns" if units == {"ns"} else "us")
    aligned = []
    for column in columns:
        if zone and zone_of(column.values):
            aligned.append(column.values.dt.convert_time_zone(zone).dt.cast_time_unit(local.time_unit))
        else:
            aligned.append(in_zone(column.values.cast(local), zone))
    return aligned
