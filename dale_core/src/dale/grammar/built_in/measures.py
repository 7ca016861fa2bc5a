"""Counts, totals, averages and picks."""

from functools import partial

import polars as pl

from dale.data.term import Term
from dale.data.types import scale_of
from dale.grammar.built_in.numbers import true_divide
from dale.grammar.options import number_between
from dale.grammar.records import MeasureFunction

# Floats are added as whole numbers, in two parts, so that the order of the rows cannot matter. Parts of 94
# bits leave room for billions of rows, and hold every bit of a float between the two limits.
_HIGH, _LOW_BITS = 2.0**16, 94
_TINY, _HUGE = 2.0**-57, 2.0**77


def _count(values: Term) -> pl.Expr:
    return values.expr.count()


def _count_distinct(values: Term) -> pl.Expr:
    keys = values.keys().expr
    return keys.n_unique() - keys.has_nulls()


def _sum_in_any_order(values: Term) -> Term:
    x = values.expr
    if values.kind == "float":
        total, dtype = _float_total(x), values.dtype
    elif values.kind == "decimal":
        total, dtype = x.sum(), pl.Decimal(38, scale_of(values.dtype))
    else:
        total, dtype = x.to_physical().cast(pl.Int128).sum(), pl.Int128()
    if values.kind == "duration":
        total, dtype = total.cast(pl.Int64).cast(values.dtype), values.dtype
    return values.becomes(pl.when(x.count() > 0).then(total), dtype)


def _float_total(x: pl.Expr) -> pl.Expr:
    """The sum, or NaN if a value is too large or too small to be added in this way."""
    scaled = x * _HIGH
    high = scaled.cast(pl.Int128, strict=False)
    low = ((scaled - scaled.truncate()) * 2.0**_LOW_BITS).cast(pl.Int128, strict=False)
    one = pl.lit(2**_LOW_BITS, pl.Int128)
    # Both parts must have one sign, or adding them as floats could cancel the digits that matter.
    whole, rest = high.sum() + low.sum() // one, low.sum() % one
    borrow = (whole < 0).cast(pl.Int128)
    total = (whole + borrow).cast(pl.Float64) + (rest - borrow * one).cast(pl.Float64) * 2.0**-_LOW_BITS
    outside = ((x.abs() >= _HUGE) | ((x.abs() < _TINY) & (x != 0))).any()
    return pl.when(outside).then(float("nan")).otherwise(total * (1 / _HIGH))


def _sum(values: Term) -> Term:
    if values.kind != "float":
        return _sum_in_any_order(values)
    return values.becomes(pl.when(values.expr.count() > 0).then(values.expr.sum()))


def _mean(values: Term, any_order: bool = False) -> Term:
    total, count = (_sum_in_any_order if any_order else _sum)(values).expr, values.expr.count()
    if values.kind == "duration":
        return values.becomes((total.to_physical() // count).cast(values.dtype))
    units = count.cast(pl.Float64) * 10.0 ** scale_of(values.dtype)
    return values.becomes(true_divide(total.to_physical(), units), pl.Float64())


def _quantile(values: Term, q: float = 0.5) -> Term:
    if values.kind == "duration":
        return values.becomes(
            values.expr.to_physical().quantile(q, "linear").round().cast(pl.Int64).cast(values.dtype)
        )
    return values.becomes(values.expr.cast(pl.Float64).quantile(q, "linear"), pl.Float64())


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


_SAMPLE = [[4, 1, None, 1]]
MEASURES = [
    MeasureFunction(
        "count(field?)",
        "the values of field, or without one the rows",
        _count,
        "any",
        "int",
        streamed=_count,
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
        any_order=True,
        example=(_SAMPLE, 4),
    ),
    MeasureFunction(
        "std(field)",
        "the sample standard deviation",
        lambda x: x.expr.std(),
        "float",
        "float",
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
