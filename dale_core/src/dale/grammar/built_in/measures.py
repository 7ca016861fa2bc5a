"""Counts, totals, averages and picks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from dale.data.term import Term
from dale.data.types import scale_of
from dale.grammar.built_in.numbers import true_divide
from dale.grammar.options import number_between
from dale.grammar.records import MeasureFunction, Merge

# Floats are added as whole numbers, in two parts, so that the order of the rows cannot matter. Parts of 94
# bits leave room for billions of rows, and hold every bit of a float between the two limits.
_HIGH, _LOW_BITS = 2.0**16, 94
_TINY, _HUGE = 2.0**-57, 2.0**77
_SQUARABLE = 2**46


def _count(values: Term) -> pl.Expr:
    return values.expr.count()


def _count_distinct(values: Term) -> pl.Expr:
    keys = values.keys().expr
    return keys.n_unique() - keys.has_nulls()


def _distinct_merged(parts: Sequence[pl.Expr], values: Term) -> pl.Expr:
    return parts[0].explode(empty_as_null=False).drop_nulls().n_unique()


def _sum_parts(values: Term) -> list[pl.Expr]:
    """The count and some sums, all exact. Those of several shares add up to those of the whole."""
    x = values.expr
    if values.kind != "float":
        whole = x if values.kind == "decimal" else x.to_physical().cast(pl.Int128)
        return [x.count().cast(pl.Int64), whole.sum()]
    scaled = x * _HIGH
    high = scaled.cast(pl.Int128, strict=False)
    low = ((scaled - scaled.truncate()) * 2.0**_LOW_BITS).cast(pl.Int128, strict=False)
    outside = (x.abs() >= _HUGE) | ((x.abs() < _TINY) & (x != 0))
    return [x.count().cast(pl.Int64), high.sum(), low.sum(), outside.any()]


def _sum_of(parts: Sequence[pl.Expr], values: Term) -> Term:
    count, total, dtype = parts[0], parts[1], values.dtype
    if values.kind == "float":
        total = _float_total(*parts[1:])
    elif values.kind == "duration":
        total = total.cast(pl.Int64).cast(dtype)
    else:
        dtype = pl.Decimal(38, scale_of(dtype)) if values.kind == "decimal" else pl.Int128()
    return values.becomes(pl.when(count > 0).then(total), dtype)


def _sum_in_any_order(values: Term) -> Term:
    return _sum_of(_sum_parts(values), values)


def _sum_merged(parts: Sequence[pl.Expr], values: Term) -> Term:
    return _sum_of([*(part.sum() for part in parts[:3]), *(part.any() for part in parts[3:])], values)


def _float_total(high: pl.Expr, low: pl.Expr, outside: pl.Expr) -> pl.Expr:
    """The sum, or NaN if a value is too large or too small to be added in this way."""
    one = pl.lit(2**_LOW_BITS, pl.Int128)
    # Both parts must have one sign, or adding them as floats could cancel the digits that matter.
    whole, rest = high + low // one, low % one
    borrow = (whole < 0).cast(pl.Int128)
    total = (whole + borrow).cast(pl.Float64) + (rest - borrow * one).cast(pl.Float64) * 2.0**-_LOW_BITS
    return pl.when(outside).then(float("nan")).otherwise(total * (1 / _HIGH))


def _sum(values: Term) -> Term:
    if values.kind != "float":
        return _sum_in_any_order(values)
    return values.becomes(pl.when(values.expr.count() > 0).then(values.expr.sum()))


def _mean(values: Term, any_order: bool = False) -> Term:
    return _mean_of((_sum_in_any_order if any_order else _sum)(values).expr, values.expr.count(), values)


def _mean_merged(parts: Sequence[pl.Expr], values: Term) -> Term:
    return _mean_of(_sum_merged(parts, values).expr, parts[0].sum(), values)


def _mean_of(total: pl.Expr, count: pl.Expr, values: Term) -> Term:
    if values.kind == "duration":
        return values.becomes((total.to_physical() // count).cast(values.dtype))
    units = count.cast(pl.Float64) * 10.0 ** scale_of(values.dtype)
    return values.becomes(true_divide(total.to_physical(), units), pl.Float64())


def _std(values: Term) -> pl.Expr:
    return values.floats().expr.std()


def _std_in_any_order(values: Term) -> pl.Expr | None:
    """From exact sums of whole units and of their squares. It is NaN if those could overflow."""
    if values.kind not in ("int", "decimal"):
        return None
    units = values.expr.to_physical().cast(pl.Int128)
    count, total, squares = units.count().cast(pl.Int128), units.sum(), (units * units).sum()
    mean, rest = total // count, total % count
    spread = (squares - mean * (total + rest)).cast(pl.Float64) - true_divide(rest * rest, count)
    std = true_divide(true_divide(spread, count - 1).sqrt(), 10.0 ** scale_of(values.dtype))
    return pl.when(units.abs().max() > _SQUARABLE).then(float("nan")).when(count > 1).then(std)


def _quantile(values: Term, q: float = 0.5) -> Term:
    if values.kind == "duration":
        return values.becomes(
            values.expr.to_physical().quantile(q, "linear").round().cast(pl.Int64).cast(values.dtype)
        )
    # Counted in whole units, halfway from 0.10 to 0.20 is exactly 15.
    units = values.expr.to_physical().cast(pl.Float64).quantile(q, "linear")
    scale = scale_of(values.dtype)
    return values.becomes(true_divide(units, 10.0**scale) if scale else units, pl.Float64())


def _corr(a: Term, b: Term) -> pl.Expr:
    x, y = a.expr, b.expr
    return pl.when((x.min() < x.max()) & (y.min() < y.max())).then(pl.corr(x, y).clip(-1, 1))


def _min(values: Term, rank: Term | None = None) -> pl.Expr:
    return values.expr.min() if rank is None else values.expr.filter(rank.expr == rank.expr.min()).first()


def _max(values: Term, rank: Term | None = None) -> pl.Expr:
    return values.expr.max() if rank is None else values.expr.filter(rank.expr == rank.expr.max()).first()


def _first(values: Term) -> pl.Expr:
    return values.expr.first(ignore_nulls=True)


def _last(values: Term) -> pl.Expr:
    return values.expr.last(ignore_nulls=True)


def _list(values: Term) -> Term:
    return values.becomes(values.expr.implode(), pl.List(values.dtype))


def _picked_again(pick: Callable[..., pl.Expr]) -> Merge:
    """A pick among the shares' picks. A stand-in that ranks the values is kept beside each."""

    def parts(*terms: Term) -> list[pl.Expr]:
        return [pick(*terms), *map(pick, terms[1:])]

    def merged(columns: Sequence[pl.Expr], *terms: Term) -> pl.Expr:
        return pick(*(replace(term, expr=column) for term, column in zip(terms, columns, strict=True)))

    return Merge(parts, merged)


_SAMPLE = [[4, 1, None, 1]]
MEASURES = [
    MeasureFunction(
        "count(field?)",
        "the values of field, or without one the rows",
        _count,
        "any",
        "int",
        streamed=_count,
        merges=Merge(lambda x: [_count(x).cast(pl.Int64)], lambda parts, x: parts[0].sum()),
        any_order=True,
        example=(_SAMPLE, 3),
    ),
    MeasureFunction(
        "count_distinct(field)",
        "the different values",
        _count_distinct,
        "any",
        "int",
        streamed=_count_distinct,
        merges=Merge(lambda x: [x.keys().expr.unique().implode()], _distinct_merged),
        any_order=True,
        example=(_SAMPLE, 2),
    ),
    MeasureFunction(
        "sum(field)",
        "the total",
        _sum,
        "amount",
        "number",
        streamed=_sum_in_any_order,
        merges=Merge(_sum_parts, _sum_merged),
        any_order=True,
        example=(_SAMPLE, 6),
    ),
    MeasureFunction(
        "mean(field)",
        "the average",
        _mean,
        "amount",
        "number",
        streamed=partial(_mean, any_order=True),
        merges=Merge(_sum_parts, _mean_merged),
        any_order=True,
        example=(_SAMPLE, 2.0),
    ),
    MeasureFunction(
        "median(field)", "the middle value", _quantile, "amount", "number", example=(_SAMPLE, 1.0)
    ),
    MeasureFunction(
        "min(field)",
        "the least number, time or text",
        _min,
        "ordered",
        "same",
        keeps=True,
        streamed=lambda x, rank=None: None if rank else _min(x),
        merges=_picked_again(_min),
        any_order=True,
        example=(_SAMPLE, 1),
    ),
    MeasureFunction(
        "max(field)",
        "the greatest number, time or text",
        _max,
        "ordered",
        "same",
        keeps=True,
        streamed=lambda x, rank=None: None if rank else _max(x),
        merges=_picked_again(_max),
        any_order=True,
        example=(_SAMPLE, 4),
    ),
    MeasureFunction(
        "std(field)",
        "the sample standard deviation",
        _std,
        "number",
        "float",
        streamed=_std_in_any_order,
        example=([[1, 3, 5]], 2.0),
    ),
    MeasureFunction(
        "first(field)",
        "the first value that is not null",
        _first,
        "any",
        "same",
        keeps=True,
        streamed=_first,
        merges=_picked_again(_first),
        example=(_SAMPLE, 4),
    ),
    MeasureFunction(
        "last(field)",
        "the last value that is not null",
        _last,
        "any",
        "same",
        keeps=True,
        streamed=_last,
        merges=_picked_again(_last),
        example=(_SAMPLE, 1),
    ),
    MeasureFunction(
        "list(field)", "the values, in order", _list, "any", "list", keeps=True, example=(_SAMPLE, [4, 1, 1])
    ),
    MeasureFunction(
        "quantile(field, q)",
        "the value at q, from 0 to 1, interpolated linearly",
        _quantile,
        "amount",
        "number",
        {"q": number_between(0, 1)},
        example=([*_SAMPLE, 0.75], 2.5),
    ),
    MeasureFunction(
        "corr(field, with)",
        "Pearson's correlation, over the rows that have both",
        _corr,
        "float",
        "float",
        example=([[1, 2, 3], [6, 4, 2]], -1.0),
    ),
]
