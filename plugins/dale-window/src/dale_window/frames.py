"""Which arranged rows each row looks at. From one row to the next, neither end of a frame moves back."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil

import polars as pl

import dale
from dale_window.arrangement import Arrangement
from dale_window.timeline import FARTHEST, Timeline


class Frames(ABC):
    """A frame for each row, in two forms. Either is worked out only if a measure asks for it."""

    @property
    @abstractmethod
    def ruler(self) -> tuple[pl.Series, int]:
        """Whole-number marks and a width, such that a row's frame is the rows marked `(mark - width, mark]`.

        That is the form that Polars' rolling functions take, and it spares them a pass for each group.
        """

    @abstractmethod
    def among(self, kept: pl.Series) -> "Spans":
        """Where each frame starts and ends, as positions among the kept rows alone."""


@dataclass(frozen=True, eq=False)
class Spans(Frames):
    """Frames known by their first position, and the one just past their last. Positions are unsigned."""

    starts: pl.Series
    ends: pl.Series
    make_ruler: Callable[[], tuple[pl.Series, int]] | None = None

    def among(self, kept: pl.Series) -> "Spans":
        if kept.all():
            return self
        before = _running_total(kept)
        return Spans(before[self.starts], before[self.ends])

    @cached_property
    def lengths(self) -> pl.Series:
        return self.ends - self.starts

    def totals(self, values: pl.Series) -> pl.Series:
        """The sum over each frame, of values whose running total is exact and has no gaps."""
        running = _running_total(values)
        return running[self.ends] - running[self.starts]

    @property
    def ruler(self) -> tuple[pl.Series, int]:
        if self.make_ruler:
            return self.make_ruler()
        # Hang each row under the last row before its frame. Its mark is then its depth in that tree,
        # in widths, plus its place in a depth-first walk.
        parents = self.starts.to_list()
        width = len(parents) + 1
        sizes, free, marks = [1] * width, [0] * width, []
        for row in range(len(parents), 0, -1):
            sizes[parents[row - 1]] += sizes[row]
        for row, parent in enumerate(parents, 1):
            marks.append(free[parent])
            free[row] = free[parent] + width + 1
            free[parent] += sizes[row]
        return pl.Series(marks, dtype=pl.Int64).gather(self.ends - 1), width


@dataclass(frozen=True, eq=False)
class _Ruled(Frames):
    """Frames known by their ruler."""

    marks: pl.Series
    width: int

    @property
    def ruler(self) -> tuple[pl.Series, int]:
        return self.marks, self.width

    def among(self, kept: pl.Series) -> Spans:
        marks = self.marks.filter(kept)
        starts, ends = (marks.search_sorted(edge, "right") for edge in (self.marks - self.width, self.marks))
        return Spans(starts, ends)


def whole_groups(order: Arrangement) -> Frames:
    """Every row of the group."""
    return Spans(order.group_start, order.group_end)


def last_rows(order: Arrangement, count: int) -> Frames:
    """This row and those just before it, `count` in all."""
    here, count = dale.row_numbers(len(order.rows)), max(1, min(count, len(order.rows)))
    starts = order.group_start
    if count < len(here):
        starts = (here.clip(lower_bound=count - 1) - (count - 1)).clip(lower_bound=starts)
    return Spans(starts, here + 1, lambda: (order.group.cast(pl.Int64) * count + here, count))


def within(order: Arrangement, line: Timeline, distance: float) -> Frames:
    """The rows at `(point - distance, point]`. The arrangement must be sorted by the points."""
    points = order.arranged(line.points)
    if points.dtype == pl.Float64:
        return _searched(order, pl.lit(distance), points)
    width = min(ceil(line.ticks(distance)), FARTHEST + 1)
    if points.dtype == pl.Int64 and width < 2**62:
        # Gaps wider than a frame, and those between groups, shrink to its width. The frames stay the same.
        step = pl.when("opens").then(width).otherwise(pl.col("point").diff().clip(upper_bound=width))
        steps = pl.DataFrame({"opens": order.opens_group, "point": points}).select(step).to_series()
        if width * len(steps) < 2**62 or steps.cast(pl.Float64).sum() < 2.0**62:
            return _Ruled(steps.cum_sum().alias(""), width)
    return _searched(order, pl.lit(width, pl.Int128), points.cast(pl.Int128))


def _searched(order: Arrangement, width: pl.Expr, points: pl.Series) -> Frames:
    """Frames over points that no 64-bit ruler holds."""
    point = pl.col("point")
    ties = (order.opens_group | points.ne_missing(points.shift())).cum_sum()
    frame = pl.DataFrame({"point": points, "group": order.group})
    passed = frame.select(point.search_sorted(point - width, "right").over("group")).to_series()
    # A float too large to notice the width is still in its own frame.
    starts = (order.group_start + passed).clip(upper_bound=ties.search_sorted(ties, "left"))
    return Spans(starts.alias(""), ties.search_sorted(ties, "right"))


def _running_total(values: pl.Series) -> pl.Series:
    return pl.concat([pl.Series([0]).cast(values.dtype), values]).cum_sum()
