"""The right rows that each left row could be paired with, counted without listing them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from dale_diff.nearness import Scale
from dale_diff.pairing import group_sizes


@dataclass(frozen=True)
class Candidates:
    """For each `left` row, a run from `start` up to `end` in `rights`, which are sorted by group."""

    runs: pl.DataFrame
    rights: pl.Series

    @classmethod
    def of(cls, left_groups: pl.Series, right_groups: pl.Series, scales: Sequence[Scale]) -> Self:
        """Rows in one group; if those are many, the ones that are near on the most selective scale."""
        lefts = _usable(left_groups, [scale.left for scale in scales])
        rights = _usable(right_groups, [scale.right for scale in scales])
        counts = group_sizes(rights["group"], len(right_groups))
        ends = counts.cum_sum()
        whole = pl.DataFrame(
            {
                "left": lefts["row"],
                "start": (ends - counts).gather(lefts["group"]),
                "end": ends.gather(lefts["group"]),
            }
        )
        best = cls(whole, rights.sort("group")["row"])
        for scale in scales:
            if best.count <= len(left_groups) + len(right_groups):
                break
            narrowed = cls(*_narrowed(whole, rights, scale))
            best = narrowed if narrowed.count < best.count else best
        return best

    @property
    def count(self) -> int:
        """The number of pairs."""
        return int((self.runs["end"] - self.runs["start"]).cast(pl.Int64).sum())

    def pairs(self) -> pl.DataFrame:
        """The row numbers `left` and `right` of every pair."""
        places = self.runs.select("left", place=pl.int_ranges("start", "end", dtype=pl.UInt32))
        places = places.explode("place", empty_as_null=False)
        return places.select("left", right=self.rights.gather(places["place"]))


def _usable(groups: pl.Series, values: Sequence[pl.Series]) -> pl.DataFrame:
    rows = groups.to_frame("group").with_row_index("row")
    return rows.filter(*(side.is_not_null() for side in (groups, *values)))


def _narrowed(runs: pl.DataFrame, rights: pl.DataFrame, scale: Scale) -> tuple[pl.DataFrame, pl.Series]:
    ordered = rights.with_columns(value=scale.right.gather(rights["row"])).sort("group", "value")
    own, values = scale.left.gather(runs["left"]), ordered["value"]
    start = _first(runs["start"], runs["end"], values, lambda other: (other >= own) | scale.near(own, other))
    end = _first(start, runs["end"], values, lambda other: (other > own) & ~scale.near(own, other))
    return runs.with_columns(start=start, end=end), ordered["row"]


def _first(
    low: pl.Series, high: pl.Series, values: pl.Series, holds: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """A binary search in every run at once: the first place at which a test, false and then true, holds."""
    while (searching := low < high).any():
        middle = low + (high - low) // 2
        found = holds(values.gather(middle.clip(upper_bound=len(values) - 1)))
        low, high = (middle + 1).zip_with(searching & ~found, low), middle.zip_with(found, high)
    return low
