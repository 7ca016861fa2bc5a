"""Which arranged rows each row looks at. From one row to the next, neither end of a frame moves back."""

from functools import cached_property
from math import ceil

import polars as pl

from dale_window.arrangement import Arrangement, positions
from dale_window.timeline import Timeline


class Frames:
    """Each frame runs from its position in `starts` up to, but not including, that in `ends`."""

    def __init__(self, starts: pl.Series, ends: pl.Series, ruler: tuple[pl.Series, int] | None = None):
        self.starts, self.ends, self._ruler = starts, ends, ruler

    def totals(self, values: pl.Series) -> pl.Series:
        """The sum over each frame, of values whose running total is exact and has no gaps."""
        running = _running_total(values)
        return running.gather(self.ends) - running.gather(self.starts)

    def among(self, kept: pl.Series) -> "Frames":
        """The same frames, as positions among the kept rows alone."""
        if kept.all():
            return self
        before = _running_total(kept.cast(pl.Int64))
        return Frames(before.gather(self.starts), before.gather(self.ends))

    @cached_property
    def ruler(self) -> tuple[pl.Series, int]:
        """Whole-number marks and a width, such that a row's frame is the rows marked `(mark - width, mark]`.

        That is the form that Polars' rolling functions take, and it spares them a pass for each group.
        """
        if self._ruler is not None:
            return self._ruler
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


def whole_groups(order: Arrangement) -> Frames:
    """Every row of the group."""
    return Frames(order.group_start, order.group_end, (order.group.cast(pl.Int64), 1))


def last_rows(order: Arrangement, count: int) -> Frames:
    """This row and those just before it, `count` in all."""
    here, count = positions(len(order.rows)), max(1, min(count, len(order.rows)))
    starts = (here - (count - 1)).clip(lower_bound=order.group_start)
    return Frames(starts, here + 1, (here + order.group.cast(pl.Int64) * count, count))


def within(order: Arrangement, line: Timeline, distance: float) -> Frames:
    """The rows at `(point - distance, point]`. The arrangement must be sorted by the points."""
    points = order.arranged(line.points)
    if points.dtype == pl.Float64:
        return _searched(order, pl.lit(distance), points)
    width = min(ceil(line.ticks(distance)), 2**65)
    if points.dtype == pl.Int64 and width < 2**62:
        # A pause longer than the width might as well be the width, as might the step to the next group.
        steps = points.diff().clip(upper_bound=width).set(order.opens_group, width)
        if steps.cast(pl.Float64).sum() < 2.0**62:
            marks = steps.cum_sum().set_sorted()
            starts, ends = (marks.search_sorted(m, "right").cast(pl.Int64) for m in (marks - width, marks))
            return Frames(starts, ends, (marks, width))
    return _searched(order, pl.lit(width, pl.Int128), points.cast(pl.Int128))


def _searched(order: Arrangement, width: pl.Expr, points: pl.Series) -> Frames:
    """Frames over points that no 64-bit ruler holds."""
    point = pl.col("point")
    ties = (order.opens_group | points.ne_missing(points.shift())).cum_sum()
    frame = pl.DataFrame({"point": points, "group": order.group})
    passed = frame.select(point.search_sorted(point - width, "right").over("group")).to_series()
    # A float too large to notice the width is still in its own frame.
    starts = (order.group_start + passed).clip(upper_bound=ties.search_sorted(ties, "left"))
    return Frames(starts.alias(""), ties.search_sorted(ties, "right").cast(pl.Int64))


def _running_total(values: pl.Series) -> pl.Series:
    total = values.cum_sum()
    return pl.concat([pl.Series([0]).cast(total.dtype), total], rechunk=True)
