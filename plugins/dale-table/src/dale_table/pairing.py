"""What `join` and `join_lookup` share: pricing pairs of rows, and laying them side by side."""

from dataclasses import dataclass
from typing import Self

import polars as pl

import dale
from dale_table.shapes import first_doubt, take

_NO_MATCH = "No row found a match. Check that the key fields hold the same values, spelt the same way."


@dataclass(frozen=True)
class Sides:
    """Two tables under the names that their fields have in the result, and how their rows match.

    A name that both have is one field, with the right's value wherever the left's is to give way.
    """

    left: dale.Table
    right: dale.Table
    matches: dale.Matches

    def sharing_types(self) -> Self:
        """These sides, with one type for each field that both have."""
        left, right = self.left, self.right
        for name in self.shared:
            both = [left.column(name), right.column(name)]
            a, b = (
                dale.Column(name, values, first_doubt(both)) for values in dale.unify(both, allow_mixed=True)
            )
            left, right = left.with_columns(a, overwrite=True), right.with_columns(b, overwrite=True)
        return type(self)(left, right, self.matches)

    @property
    def shared(self) -> list[str]:
        """The names that both sides have."""
        taken = set(self.left.names)
        return [name for name in self.right.names if name in taken]

    @property
    def warnings(self) -> list[str]:
        """A warning if there were rows to match and none did."""
        return [_NO_MATCH] if 0 < self.left.height == self.matches.group.null_count() else []

    def price(self, keep_unmatched: bool) -> dale.CostEstimate:
        """The exact rows of all the pairs, and a bound on their bytes."""
        matches = self.matches
        alone = matches.group.null_count() if keep_unmatched else 0
        size = alone * blank_row_bytes(self.right) + _total(matches.totals(dale.row_bytes(self.right.frame)))
        if matches.members is None:
            return dale.CostEstimate(matches.group.count() + alone, size + self.left.nbytes)
        copies = matches.counts.clip(lower_bound=1) if keep_unmatched else matches.counts
        size += _total(dale.row_bytes(self.left.frame).cast(pl.Float64) * copies)
        return dale.CostEstimate(_total(copies), size)

    def joined(self, lefts: pl.Series, rights: pl.Series, right_wins: pl.Series) -> dale.Table:
        """These pairs of rows as one table. `right_wins` marks where a shared field has the right's value."""
        left, right = take(self.left, lefts), take(self.right, rights)
        for name in () if right_wins.all() else self.shared:
            theirs = right.column(name)
            merged = theirs.values.zip_with(right_wins, left.column(name).values)
            right = right.with_columns(dale.Column(name, merged, theirs.doubt), overwrite=True)
        return left.with_columns(*right.columns(), overwrite=True).warn(*self.warnings)


def blank_row_bytes(table: dale.Table) -> int:
    """The size of a row of missing values."""
    return sum(map(dale.cell_width, table.frame.dtypes))


def _total(sizes: pl.Series) -> int:
    # As floats, sums cannot wrap, and they are exact far beyond any size that could be built.
    return int(sizes.cast(pl.Float64).sum())
