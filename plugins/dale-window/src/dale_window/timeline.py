"""A field of numbers or times, as points between which distances can be measured exactly."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

import polars as pl

import dale

_TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
# The greatest distance between two points that are held as whole numbers.
FARTHEST = 2**126
_DAYS = Fraction(1, 86_400)


@dataclass(frozen=True, eq=False)
class Timeline:
    """`points` are floats, or whole ticks. `scale` is the ticks in a second, or in 1 for numbers."""

    points: pl.Series
    scale: Fraction = Fraction(1)

    @classmethod
    def of(cls, column: dale.Column) -> Self:
        if column.kind == "decimal":
            ticks = column.values.to_physical()
            problem = "has too many digits to measure distances from. Round it first."
            column.reject(ticks.abs() > FARTHEST // 2, problem, dale.NumberOverflowError)
            return cls(_roomy(ticks), Fraction(10 ** dale.scale_of(column.dtype)))
        if column.kind in ("int", "float", "null"):
            return cls(_roomy(column.numbers()))
        if column.kind not in ("str", "date", "datetime", "time", "duration"):
            raise column.mismatch("numbers or times", "Convert it with to_number or to_time.")
        times = column.times() if column.kind == "str" else column.values
        if column.is_blank:
            # With no values there is no telling dates from times, and nothing to measure.
            return cls(dale.missing(len(times), pl.Int64()))
        unit = getattr(times.dtype, "time_unit", "ns")
        scale = _DAYS if times.dtype == pl.Date else Fraction(_TICKS_PER_SECOND[unit])
        return cls(_roomy(times.to_physical().cast(pl.Int64)), scale)

    def reversed(self) -> "Timeline":
        """The same points, running the other way."""
        return Timeline(pl.zeros(1, self.points.dtype, eager=True) - self.points, self.scale)

    def ticks(self, distance: float) -> Fraction:
        """A distance from a plan, in ticks. It is taken as written: 0.1 s is exactly 100 ms."""
        ticks = Fraction(str(distance)) * self.scale
        if self.scale == _DAYS and 0 < ticks < 1:
            raise dale.InvalidParamsError(
                "The field holds dates, but a window or a gap is in seconds. Give 86400 for each day."
            )
        return ticks


def _roomy(points: pl.Series) -> pl.Series:
    """The points in a type that can hold the distance between any two."""
    if points.dtype == pl.Float64:
        return points
    return points.cast(pl.Int64 if points.is_between(-(2**62) + 1, 2**62 - 1).all() else pl.Int128)
