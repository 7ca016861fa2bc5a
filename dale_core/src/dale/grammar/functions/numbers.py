"""Arithmetic that agrees with Python's, and fails where Polars would wrap or give infinity."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.times import chronological
from dale.data.types import EXACT_FLOAT, blank_where
from dale.errors import DivisionByZeroError, NumberOverflowError
from dale.grammar.functions.function import Function, one_type, whole_number

_Operation = Callable[[Any, Any], Any]


def _fitted(source: Column, result: pl.Series, *, whole: bool = False) -> pl.Series:
    """`result` in 64 bits, or `OVERFLOW` at the row of `source` that caused it."""
    if result.dtype == pl.Float64 and not whole:
        fitted, overflowed = result, ~result.is_finite()
    else:
        fitted = result.cast(pl.Int64, strict=False)
        overflowed = fitted.is_null() & result.is_not_null()
    source.reject(overflowed, "gives a result too large to hold. Scale it down first.", NumberOverflowError)
    return fitted


def _extremes(whole: pl.Series) -> tuple[Any, Any]:
    return whole.min() or 0, whole.max() or 0


def _arithmetic(operation: _Operation, *operands: Column) -> pl.Series:
    def step(a: pl.Series, b: pl.Series) -> pl.Series:
        if not a.dtype == b.dtype == pl.Int64:
            return _fitted(operands[0], operation(a.cast(pl.Float64), b.cast(pl.Float64)))
        if all(abs(operation(x, y)) < 2**63 for x, y in product(_extremes(a), _extremes(b))):
            return pl.Series(operation(a, b))
        return _fitted(operands[0], operation(a.cast(pl.Int128), b.cast(pl.Int128)))

    return reduce(step, [operand.numbers() for operand in operands])


def _redo_in_python(
    result: pl.Series, rows: pl.Series, operation: Callable[..., float], *operands: pl.Series
) -> pl.Series:
    """`result`, with Python's answer in the rows where Polars' could differ from it."""
    places = rows.arg_true()
    if places.is_empty():
        return result
    answers = list(map(operation, *(operand.gather(places).to_list() for operand in operands)))
    return result.scatter(places, pl.Series(answers, dtype=result.dtype))


def true_divide(a: pl.Series, b: pl.Series | float) -> pl.Series:
    """`a / b` in floats. Left alone, Polars multiplies by a constant divisor's inexact reciprocal."""
    divisor = b.cast(pl.Float64) if isinstance(b, pl.Series) else float(b)
    return a.cast(pl.Float64) / (pl.int_range(len(a), eager=True).cast(pl.Float64) * 0 + divisor)


def _divisor(a: Column, b: Column) -> pl.Series:
    zero = (b.numbers() == 0) & a.numbers().is_not_null()
    b.reject(zero, "is zero. Guard the division with a case, or use divide_or_null.", DivisionByZeroError)
    return b.numbers()


def _divide(left: Column, right: Column) -> pl.Series:
    a, b = left.numbers(), _divisor(left, right)
    quotient = true_divide(a, b)
    if a.dtype == b.dtype == pl.Int64 and max(map(abs, _extremes(a) + _extremes(b))) > EXACT_FLOAT:
        exact = a.is_between(-EXACT_FLOAT, EXACT_FLOAT) & b.is_between(-EXACT_FLOAT, EXACT_FLOAT)
        quotient = _redo_in_python(quotient, ~exact & quotient.is_not_null(), operator.truediv, a, b)
    return _fitted(left, quotient)


def _divide_or_null(left: Column, right: Column) -> pl.Series:
    divisor = right.numbers()
    return _divide(left, Column(right.name, blank_where(divisor, (divisor == 0).fill_null(False))))


def _modulo(left: Column, right: Column) -> pl.Series:
    a, b = left.numbers(), _divisor(left, right)
    if a.dtype == b.dtype == pl.Int64:
        return a % b
    # Polars takes a - b * floor(a / b), which is far from the true remainder of floats.
    present = a.is_not_null() & b.is_not_null()
    return _fitted(left, _redo_in_python(a.cast(pl.Float64) + b, present, operator.mod, a, b))


def _whole(rounding: Callable[[pl.Series], pl.Series], number: Column) -> pl.Series:
    numbers = number.numbers()
    if numbers.dtype == pl.Int64:
        return numbers
    return _fitted(number, rounding(numbers), whole=True)


def _round(number: Column, digits: int | None = None) -> pl.Series:
    if digits is None:
        return _whole(lambda numbers: numbers.round(mode="half_to_even"), number)
    numbers, scale = _fitted(number, number.numbers()), 10 ** abs(digits)
    if numbers.dtype == pl.Int64:
        if digits >= 0:
            return numbers
        steps, rest = numbers // scale, numbers % scale
        up = rest + steps % 2 > scale // 2
        return _fitted(number, (steps + up.cast(pl.Int64)) * pl.Series([scale], dtype=pl.Int128))
    scaled = numbers * float(scale) if digits >= 0 else true_divide(numbers, scale)
    nearest = scaled.round()
    rounded = true_divide(nearest, scale) if digits >= 0 else nearest * float(scale)
    # Scaling rounds, so it can land on a half that the number itself is only near.
    unsure = ((scaled - nearest).abs() == 0.5) | (scaled.abs() >= 2.0**52)
    return _redo_in_python(rounded, unsure, partial(round, ndigits=digits), numbers)


def _abs(number: Column) -> pl.Series:
    numbers = number.numbers()
    return _fitted(number, (numbers.cast(pl.Int128) if numbers.dtype == pl.Int64 else numbers).abs())


def _extreme(keeps: _Operation, *columns: Column) -> pl.Series:
    for column in columns:
        if column.kind == "tuple":
            raise column.mismatch("single values")
        column.ordered()

    def pick(a: pl.Series, b: pl.Series) -> pl.Series:
        return a if a.dtype == pl.Null else a.zip_with(keeps(a, b).fill_null(a.is_null()), b)

    choices = one_type(columns)
    return reduce(pick, chronological(*choices) if choices[0].dtype == pl.String else choices)


NUMBER_FUNCTIONS = [
    Function("add(a, b, ...)", "the sum", partial(_arithmetic, operator.add)),
    Function("subtract(a, b)", "a minus b", partial(_arithmetic, operator.sub)),
    Function("multiply(a, b, ...)", "the product", partial(_arithmetic, operator.mul)),
    Function("divide(a, b)", "a over b; a zero b is an error", _divide),
    Function("divide_or_null(a, b)", "a over b; null where b is zero", _divide_or_null),
    Function("modulo(a, b)", "the remainder, with the sign of b", _modulo),
    Function("round(number, digits?)", "nearest, halves to even", _round, {"digits": whole_number(-18, 18)}),
    Function("floor(number)", "rounded down", partial(_whole, pl.Series.floor)),
    Function("ceil(number)", "rounded up", partial(_whole, pl.Series.ceil)),
    Function("abs(number)", "without its sign", _abs),
    Function("least(a, b, ...)", "the smallest number, time or text", partial(_extreme, operator.le)),
    Function("greatest(a, b, ...)", "the largest number, time or text", partial(_extreme, operator.ge)),
]
