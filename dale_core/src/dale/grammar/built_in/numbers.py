"""Arithmetic. It is exact for whole numbers and decimals, and fails where Polars would wrap or round."""

import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import polars as pl

from dale.data.align import as_type
from dale.data.convert import common_type
from dale.data.term import Term
from dale.data.types import OPEN_SCALE, scale_of
from dale.errors import DivisionByZeroError, NumberOverflowError
from dale.grammar.operators import orderable
from dale.grammar.options import one_of, whole_number
from dale.grammar.records import Fault, Function

_Operation = Callable[[Any, Any], Any]
# A product keeps all its places up to this many, which still leaves it twelve whole digits.
_MAX_PRODUCT_SCALE = 26
_TOO_LARGE = "gives a result too large to hold. Scale it down first."
_OVERFLOW = Fault(_TOO_LARGE, error=NumberOverflowError, of_type="int")
_ZERO_DIVISOR = Fault(
    "is zero. Guard the division with a case, or use divide_or_null.",
    lambda a, b: b.expr == 0,
    DivisionByZeroError,
    argument=1,
)


def _only_one_present(*terms: Term) -> pl.Expr | None:
    """Of two fields, whether just one is there. Of more, whether some are and some are not."""
    present = [term.expr.is_not_null() for term in terms if term.constant is None]
    return pl.any_horizontal(present) & ~pl.all_horizontal(present) if len(present) > 1 else None


def _several_amounts(*terms: Term) -> pl.Expr:
    """No row of a ledger has both a debit and a credit, even if one side has zeros for its gaps."""
    return pl.sum_horizontal(term.expr.to_physical() != 0 for term in terms if term.constant is None) > 1


_GAPS = Fault(
    "one lacks an amount, and a missing one makes the result missing. To count a gap as zero, wrap each "
    "field in coalesce with 0. To leave those rows without a result, guard it with a case on is_not_null.",
    _only_one_present,
    most=True,
    unless=_several_amounts,
)


def true_divide(a: pl.Expr, b: pl.Expr | float) -> pl.Expr:
    """`a / b` in floats. Left alone, Polars multiplies by a constant divisor's inexact reciprocal."""
    a = a.cast(pl.Float64)
    return a / (a * 0 + (b.cast(pl.Float64) if isinstance(b, pl.Expr) else float(b)))


def _arithmetic(operation: _Operation, *terms: Term) -> Term:
    def step(a: Term, b: Term) -> Term:
        kinds = {a.kind, b.kind}
        if kinds == {"duration"} and operation is not operator.mul:
            a, b = (as_type(term, pl.Duration("us")) for term in (a, b))
            length = operation(*(term.expr.to_physical().cast(pl.Int128) for term in (a, b)))
            return a.becomes(length.cast(pl.Int64).cast(a.dtype))
        a, b = a.exact(), b.exact()
        if "float" in kinds:
            return a.becomes(operation(a.floats().expr, b.floats().expr), pl.Float64())
        if "decimal" in kinds:
            return _decimal_step(operation, a.staged(), b)
        wide = operation(a.expr.cast(pl.Int128), b.expr.cast(pl.Int128))
        return a.converted(wide.cast(pl.Int64, strict=False), a.dtype, _TOO_LARGE, NumberOverflowError, b)

    return reduce(step, terms)


def _decimal_step(operation: _Operation, a: Term, b: Term) -> Term:
    scales = scale_of(a.dtype), scale_of(b.dtype)
    scale = sum(scales) if operation is operator.mul else max(scales)
    rounds = scale > _MAX_PRODUCT_SCALE and min(scales) > 0 and operation is operator.mul
    dtype = pl.Decimal(38, max(OPEN_SCALE, *scales) if rounds else scale)
    # Polars itself fails on overflow, so this only finds the row afterwards.
    near = operation(a.floats().expr, b.floats().expr).abs()
    a.stages.explain(
        near >= 0.999999 * 10.0 ** (38 - dtype.scale), a.name, a.expr, _TOO_LARGE, NumberOverflowError
    )
    x = a.stages.blanked(a.expr)
    if operation is operator.mul and not rounds:
        # Polars would round a product to the larger scale, so the digits are multiplied as whole numbers.
        return a.becomes((_digits(x) * _digits(b.expr)).to_physical().reinterpret(dtype=dtype), dtype)
    result = a.becomes(operation(x.cast(dtype), b.expr.cast(dtype)), dtype)
    if not rounds:
        return result
    problem = "gives a product too small for a decimal. Make it a float with to_number and the type 'float'."
    return a.checked(result, (near > 0) & (near < 10.0 ** (9 - dtype.scale)), problem, NumberOverflowError)


def _digits(number: pl.Expr) -> pl.Expr:
    return number.to_physical().cast(pl.Int128).reinterpret(dtype=pl.Decimal(38, 0))


def _divide(a: Term, b: Term) -> pl.Expr:
    if "float" in (a.kind, b.kind):
        return true_divide(a.expr, b.expr)
    # Counted in the same units both are whole numbers, so 0.3 over 0.1 is exactly 3.
    shift = scale_of(a.dtype) - scale_of(b.dtype)
    x, y = (term.expr.to_physical().cast(pl.Float64) for term in (a, b))
    return true_divide(x * 10.0 ** max(-shift, 0), y * 10.0 ** max(shift, 0))


def _modulo(a: Term, b: Term) -> Term:
    dtype = common_type([a.dtype, b.dtype])
    if dtype != pl.Float64:
        a, b = as_type(a, dtype), as_type(b, dtype)
        return a.becomes(a.expr % pl.when(b.expr != 0).then(b.expr))
    pair = [a.stages.stage(term.floats().expr) for term in (a, b)]
    return a.becomes(pl.map_batches(pair, _float_remainders, dtype, is_elementwise=True), dtype)


def _float_remainders(pair: Sequence[pl.Series]) -> pl.Series:
    # Polars takes a - b * floor(a / b), which is far from the true remainder of floats.
    return pl.Series(
        [x % y if x is not None and y else None for x, y in zip(*pair, strict=True)], dtype=pl.Float64
    )


def _round(number: Term, digits: int | None = None, halves: str = "away") -> Term:
    x, places = number.expr, digits or 0
    if number.kind == "float":
        rounded = number.becomes(_round_float(number, places, halves))
    elif number.kind == "int" and places >= 0:
        return number
    else:
        dropped = min(scale_of(number.dtype) - places, 38)
        whole = x.to_physical().cast(pl.Int128)
        steps = _round_whole(whole, 10**dropped, halves) if dropped > 0 else None
        dtype = pl.Decimal(38, max(places, 0))
        if steps is None:
            return number.converted(x.cast(dtype, strict=False), dtype, _TOO_LARGE, NumberOverflowError)
        rounded = number.becomes(
            (steps * pl.lit(10 ** max(-places, 0), pl.Int128)).reinterpret(dtype=dtype), dtype
        )
    if digits is None or number.kind == "int":
        return rounded.becomes(rounded.expr.cast(pl.Int64, strict=False), pl.Int64())
    return rounded


def _round_whole(whole: pl.Expr, unit: int, halves: str) -> pl.Expr:
    size, half = pl.lit(unit, pl.Int128), pl.lit(unit // 2, pl.Int128)
    steps, rest = whole.abs() // size, whole.abs() % size
    up = (rest > half) | ((rest == half) & (steps % 2 == 1)) if halves == "even" else rest >= half
    return (steps + up.cast(pl.Int128)) * whole.sign()


def _round_float(number: Term, places: int, halves: str) -> pl.Expr:
    """Rounds the number as it would be written: 2.675 is a half, though its float lies just below."""
    unit, size = 10.0 ** abs(places), number.expr.abs()

    def unscaled(steps: pl.Expr) -> pl.Expr:
        return true_divide(steps, unit) if places >= 0 else steps * unit

    steps = number.stages.stage((size * unit if places >= 0 else true_divide(size, unit)).floor())
    half = unscaled(steps + 0.5)
    up = (size > half) | ((size == half) & (steps % 2 == 1)) if halves == "even" else size >= half
    rounded = unscaled(steps + up.cast(pl.Float64))
    rounded = pl.when((number.expr < 0) & (rounded > 0)).then(-rounded).otherwise(rounded)
    return pl.when(steps < 2.0**52).then(rounded).otherwise(number.expr)


def _whole(rounding: Callable[[pl.Expr], pl.Expr], number: Term) -> pl.Expr:
    return number.expr if number.kind == "int" else rounding(number.expr).cast(pl.Int64, strict=False)


def _abs(number: Term) -> pl.Expr:
    if number.kind != "int":
        return number.expr.abs()
    return number.expr.cast(pl.Int128).abs().cast(pl.Int64, strict=False)


def _extreme(keeps: _Operation, *terms: Term) -> Term:
    def pick(a: Term, b: Term) -> Term:
        kept = keeps(*orderable(a, b)).fill_null(a.expr.is_null())
        return a.becomes(pl.when(kept).then(a.expr).otherwise(b.expr)).staged()

    return reduce(pick, terms)


NUMBER_FUNCTIONS = [
    Function(
        "add(a, b, ...)",
        "the sum",
        partial(_arithmetic, operator.add),
        "amount",
        "number",
        faults=[_GAPS],
        symbol="+",
        example=([1, 2], 3),
    ),
    Function(
        "subtract(a, b)",
        "a minus b",
        partial(_arithmetic, operator.sub),
        "amount",
        "number",
        faults=[_GAPS],
        symbol="−",
        example=([5, 2], 3),
    ),
    Function(
        "multiply(a, b, ...)",
        "the product",
        partial(_arithmetic, operator.mul),
        "number",
        "number",
        symbol="×",
        scales="any",
        example=([5, 2], 10),
    ),
    Function(
        "divide(a, b)",
        "a over b; a zero b is an error",
        _divide,
        "number",
        "float",
        faults=[_ZERO_DIVISOR],
        symbol="÷",
        scales="first",
        example=([5, 2], 2.5),
    ),
    Function(
        "divide_or_null(a, b)",
        "a over b; null where b is zero",
        lambda a, b: pl.when(b.expr != 0).then(_divide(a, b)),
        "number",
        "float",
        may_miss=True,
        scales="first",
        example=([5, 0], None),
    ),
    Function(
        "modulo(a, b)",
        "the remainder, with the sign of b",
        _modulo,
        "number",
        "number",
        faults=[_ZERO_DIVISOR],
        example=([7, 4], 3),
    ),
    Function(
        "round(number, digits?, halves?)",
        "nearest; halves go 'away' from zero, or to 'even'",
        _round,
        "number",
        "number",
        {"digits": whole_number(-18, 18), "halves": one_of("away", "even")},
        [_OVERFLOW],
        scales="first",
        example=([2.5], 3),
    ),
    Function(
        "floor(number)",
        "rounded down",
        partial(_whole, pl.Expr.floor),
        "number",
        "int",
        faults=[_OVERFLOW],
        scales="first",
        example=([2.5], 2),
    ),
    Function(
        "ceil(number)",
        "rounded up",
        partial(_whole, pl.Expr.ceil),
        "number",
        "int",
        faults=[_OVERFLOW],
        scales="first",
        example=([2.5], 3),
    ),
    Function(
        "abs(number)", "without its sign", _abs, "amount", "same", faults=[_OVERFLOW], example=([-2], 2)
    ),
    Function(
        "least(a, b, ...)",
        "the smallest number, time or text",
        partial(_extreme, operator.le),
        "alike",
        "same",
        keeps=True,
        example=([5, 2], 2),
    ),
    Function(
        "greatest(a, b, ...)",
        "the largest number, time or text",
        partial(_extreme, operator.ge),
        "alike",
        "same",
        keeps=True,
        example=([5, 2], 5),
    ),
]
