"""Which right rows each left row matches, held so that pairs can be priced before any is built."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import polars as pl

import dale
from dale_table.shapes import row_numbers

NO_MATCH = "No row found a match. Check that the key fields hold the same values, spelt the same way."


@dataclass(frozen=True)
class Matches:
    """Each left row's `group` of right rows, missing if it has none.

    `members` lists each group's rows. Without it no right key repeats, and a group is its row's number.
    """

    group: pl.Series
    members: pl.Series | None = None

    @classmethod
    def on(cls, left: Sequence[dale.Column], right: Sequence[dale.Column]) -> Self:
        """Match rows whose keys are equal."""
        a, b = dale.aligned_keys(left, right)
        groups = b.with_row_index("rows").group_by(b.columns).agg("rows")
        found = a.join(
            groups.drop("rows").with_row_index("group"), on=a.columns, how="left", maintain_order="left"
        )
        return cls(found["group"].alias(""), groups["rows"].alias(""))

    @cached_property
    def counts(self) -> pl.Series:
        """The number of matches of each left row."""
        if self.members is None:
            return self.group.is_not_null().cast(pl.Int64)
        return self.members.list.len().gather(self.group).fill_null(0).cast(pl.Int64)

    @property
    def unmatched(self) -> int:
        """The number of left rows with no match."""
        return self.group.null_count()

    def price(self, left: dale.Table, right: dale.Table, keep_unmatched: bool) -> tuple[int, int]:
        """The rows and bytes of the pairs, side by side."""
        alone = self.unmatched if keep_unmatched else 0
        rows = int(self.counts.sum()) + alone
        copies = self.counts.clip(lower_bound=1) if keep_unmatched else self.counts
        size = _total(dale.row_bytes(left.frame).cast(pl.Int128) * copies)
        weights = dale.row_bytes(right.frame)
        if self.members is not None:
            weights = dale.make_lists(
                weights.gather(dale.list_items(self.members)), self.members.list.len()
            ).list.sum()
        return rows, size + _total(weights.gather(self.group)) + alone * sum(
            map(dale.cell_width, right.frame.dtypes)
        )

    def pairs(self, keep_unmatched: bool) -> tuple[pl.Series, pl.Series]:
        """The left and right row numbers of each pair, in order. An unmatched row has a missing partner."""
        pairs = pl.DataFrame({"left": row_numbers(len(self.group)), "right": self.group})
        if not keep_unmatched:
            pairs = pairs.drop_nulls("right")
        if self.members is not None:
            pairs = pairs.with_columns(right=self.members.gather(pairs["right"])).explode("right")
        return pairs["left"].alias(""), pairs["right"].alias("")


def _total(sizes: pl.Series) -> int:
    return int(sizes.cast(pl.Int128).sum())
