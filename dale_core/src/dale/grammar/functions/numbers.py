"""Arithmetic that agrees with Python's, and fails where Polars would wrap or give infinity."""

import operator
from collections.abc import Callable

import polars as pl

from dale.data.column import Column
from dale.errors import DivisionByZeroError, NumberOverflowError
from dale.grammar.functions.function import Function


def _checked(operation: Callable[[pl.Series, pl.Series], pl.Series]) -> Callable[[Column, Column], pl.Series]:
    def apply(left: Column, right: Column) -> pl.Series:
        a, b = left.numbers(), right.numbers()
        if a.dtype == b.dtype == pl.Int64:
            wide = operation(a.cast(pl.Int128), b.cast(pl.Int128))
            result = wide.cast(pl.Int64, strict=False)
            overflowed = result.is_null() & wide.is_not_null()
        else:
            result = operation(a.cast(pl.Float64), b.cast(pl.Float64))
            overflowed = ~result.is_finite()
        left.reject(overflowed, "gives a result too large to hold.", NumberOverflowError)
        return result

    return apply


def _divide(left: Column, right: Column) -> pl.Series:
    zero = (right.numbers() == 0) & left.numbers().is_not_null()
    right.reject(zero, "is zero. Guard the division with a case, or use divide_or_null.", DivisionByZeroError)
    # Polars multiplies by the reciprocal of a constant divisor, which is off by one ulp.
    divisor = right.numbers().cast(pl.Float64) + pl.int_range(len(zero), eager=True) * 0
    return _checked(operator.truediv)(left, Column(right.name, divisor))


NUMBER_FUNCTIONS = [
    Function("add", ("a", "b"), _checked(operator.add)),
    Function("subtract", ("a", "b"), _checked(operator.sub)),
    Function("multiply", ("a", "b"), _checked(operator.mul)),
    Function("divide", ("a", "b"), _divide),
]
