"""Powers, roots and logarithms."""

import math
from typing import Any

import polars as pl

import dale

_NEGATIVE = dale.Fault(
    "is negative, so it has no square root. Filter it out, or guard it with a case.", lambda x: x.expr < 0
)
_NOT_POSITIVE = dale.Fault(
    "is not above 0, so it has no logarithm. Filter it out, add 1 first, or guard it with a case.",
    lambda x, **options: x.expr <= 0,
)


def _base(value: Any) -> float:
    if type(value) not in (int, float) or value <= 0 or value == 1:
        raise ValueError("must be a number above 0, other than 1")
    return float(value)


def _log(number: dale.Term, base: float = math.e) -> pl.Expr:
    logarithm = number.expr.log(base)
    if base == math.e:
        return logarithm
    # A quotient of logarithms makes log10(1000) fall just short of 3, which floor would turn into 2.
    whole = logarithm.round()
    return pl.when(pl.lit(base).pow(whole) == number.expr).then(whole).otherwise(logarithm)


FUNCTIONS = [
    dale.Function(
        "sqrt(number)",
        "the square root",
        lambda x: x.expr.sqrt(),
        "float",
        "float",
        faults=[_NEGATIVE],
        keywords="square root",
        example=([9], 3.0),
    ),
    dale.Function(
        "cbrt(number)",
        "the cube root",
        lambda x: x.expr.cbrt(),
        "float",
        "float",
        keywords="cube root",
        example=([-8], -2.0),
    ),
    dale.Function(
        "power(a, b)",
        "a to the power b",
        lambda a, b: a.expr.pow(b.expr),
        "float",
        "float",
        faults=[
            dale.Fault(
                "is negative, so it has no fractional power. Use abs or cbrt, or guard it with a case.",
                lambda a, b: (a.expr < 0) & (b.expr != b.expr.floor()),
            ),
            dale.Fault(
                "is 0, so it has no negative power. Guard it with a case.",
                lambda a, b: (a.expr == 0) & (b.expr < 0),
                dale.DivisionByZeroError,
            ),
        ],
        keywords="pow squared cubed exponent root compound growth polynomial",
        example=([2, 10], 1024.0),
    ),
    dale.Function(
        "exp(number)",
        "e to this power",
        lambda x: x.expr.exp(),
        "float",
        "float",
        keywords="exponential",
        example=([0], 1.0),
    ),
    dale.Function(
        "ln(number)",
        "the natural logarithm",
        _log,
        "float",
        "float",
        faults=[_NOT_POSITIVE],
        keywords="log transform",
        example=([1], 0.0),
    ),
    dale.Function(
        "log(number, base?)",
        "natural unless base is given",
        _log,
        "float",
        "float",
        {"base": _base},
        [_NOT_POSITIVE],
        keywords="logarithm log2",
        example=([8, 2], 3.0),
    ),
    dale.Function(
        "log10(number)",
        "the logarithm to base 10",
        lambda x: _log(x, 10.0),
        "float",
        "float",
        faults=[_NOT_POSITIVE],
        keywords="magnitude",
        example=([1000], 3.0),
    ),
    dale.Function(
        "sign(number)",
        "-1, 0 or 1",
        lambda x: x.expr.sign(),
        "float",
        "int",
        keywords="positive negative direction",
        example=([-2.5], -1),
    ),
]
