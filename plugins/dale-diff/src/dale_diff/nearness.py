"""How far apart two numbers or times are, measured against a tolerance."""

import sys
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Self

import polars as pl

import dale

NUMBERS = {"int", "float", "decimal"}
_DAY = 86_400


@dataclass(frozen=True)
class Scale:
    """Two fields as numbers of one dtype, and the widest gap that counts as near. Only floats are inexact."""

    left: pl.Series
    right: pl.Series
    widest: Fraction

    @classmethod
    def of(cls, left: dale.Column, right: dale.Column, tolerance: float) -> Self:
        """Numbers are taken in their own unit, and times in seconds."""
        kinds, written = {left.kind, right.kind} - {"null"}, Fraction(str(tolerance))
        if kinds and kinds <= {"date", "datetime", "str"}:
            return cls(*_microseconds(left, right, tolerance), written * 10**6)
        if kinds == {"duration"}:
            a, b = (spans.dt.total_microseconds() for spans in dale.comparable(left, right))
            return cls(a, b, written * 10**6)
        a, b = left.exact(), right.exact()
        # Amounts in two currencies stop here, as in any comparison.
        dale.aligned(left.term(), right.term())
        if "float" in kinds:
            return cls(a.cast(pl.Float64), b.cast(pl.Float64), written)
        a, b = dale.unify([dale.Column(left.name, a), dale.Column(right.name, b)])
        return cls(a.to_physical(), b.to_physical(), written * 10 ** dale.scale_of(a.dtype))

    @property
    def tolerance(self) -> int | float:
        """The widest gap, as a number of the fields' own type."""
        return float(self.widest) if self.left.dtype == pl.Float64 else min(int(self.widest), 2**126)

    @property
    def unit(self) -> float:
        """What a gap is divided by to give a distance."""
        return float(min(self.widest, Fraction(sys.float_info.max))) or 1.0

    def gaps(self, a: pl.Series, b: pl.Series) -> pl.Series:
        """How far each of `b` lies above each of `a`."""
        if a.dtype == pl.Float64:
            return (b - a).fill_nan(0)
        return b - a if self._is_small else b.cast(pl.Int128) - a.cast(pl.Int128)

    def near(self, a: pl.Series, b: pl.Series) -> pl.Series:
        """Whether each pair is within the tolerance. A missing value is near nothing."""
        gaps = self.gaps(a, b).abs()
        if a.dtype == pl.Float64 and self.tolerance:
            # As floats, 1.01 and 1.00 are slightly more than 0.01 apart.
            rounding = (
                a.abs().clip(upper_bound=sys.float_info.max) + self.tolerance
            ) * sys.float_info.epsilon
            return (gaps <= rounding * 2 + self.tolerance).fill_null(False)
        limit = pl.Series(
            [min(self.tolerance, 2**62) if gaps.dtype == pl.Int64 else self.tolerance], dtype=gaps.dtype
        )
        return (gaps <= limit).fill_null(False)

    @cached_property
    def _is_small(self) -> bool:
        return all(side.is_between(-(2**61), 2**61).all() for side in (self.left, self.right))


def _microseconds(left: dale.Column, right: dale.Column, tolerance: float) -> tuple[pl.Series, pl.Series]:
    terms = [c.term() if c.kind == "null" else c.term().times() for c in (left, right)]
    # Beside a date, a time counts as its day, unless the tolerance is finer than that.
    terms = [*dale.aligned(*(dale.one_type(terms) if 0 < tolerance < _DAY else terms))]
    a, b = left.values_of(terms[0]), right.values_of(terms[1])
    if a.dtype == pl.Date and 0 < tolerance < _DAY and not (left.is_blank or right.is_blank):
        raise dale.InvalidParamsError(
            f"{dale.quote(left.name)} holds dates, but a tolerance is in seconds. Give {_DAY} for each day."
        )
    return a.dt.epoch("us"), b.dt.epoch("us")
