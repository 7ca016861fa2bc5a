"""What `join` and `join_lookup` share: pricing pairs of rows, and laying them side by side."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

import dale

_NO_MATCH = "No row found a match. Check that the key fields hold the same values, spelt the same way."
_NO_FIELDS = "No row found a match: the other side is empty. Any field that it might have had is missing."


@dataclass(frozen=True)
class Sides:
    """Two tables under the names that their fields have in the result, and how their rows match.

    A name that both have is one field, with the right's value wherever the left's is to give way.
    """

    left: dale.Table
    right: dale.Table
    matches: dale.Matches

    def find(self, name: str) -> tuple[str, dale.Column]:
        """The side, `left` or `right`, that has a field of the result, and the field."""
        tables = {"left": self.left, "right": self.right}

        def likelihood(side: str) -> tuple[bool, bool]:
            return name in tables[side], not (tables[side].open_ended or tables[side].is_shapeless)

        for side in sorted(tables, key=likelihood, reverse=True):
            with suppress(dale.FieldNotFoundError):
                return side, tables[side].column(name)
        choices = dale.suggest(name, [*self.left.names, *self.right.names])
        raise dale.FieldNotFoundError(f"No joined field {dale.quote(name)}. {choices}", {"field": name[:60]})

    def sharing_types(self) -> Self:
        """These sides, with one type for each field that both have."""
        left, right = self.left, self.right
        for name in self.shared:
            both = [left.column(name), right.column(name)]
            a, b = (
                dale.Column(name, values, dale.first_doubt(both))
                for values in dale.unify(both, allow_mixed=True)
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
        if not 0 < self.left.height == self.matches.group.null_count():
            return []
        return [_NO_FIELDS if self.right.open_ended and not self.right.height else _NO_MATCH]

    def price(self, keep_unmatched: bool) -> dale.CostEstimate:
        """The exact rows of all the pairs, and a bound on their bytes."""
        matches = self.matches
        alone = matches.group.null_count() if keep_unmatched else 0
        size = alone * dale.blank_row_bytes(self.right.frame) + _total(
            matches.totals(dale.row_bytes(self.right.frame))
        )
        if matches.members is None:
            return dale.CostEstimate(matches.group.count() + alone, size + self.left.nbytes)
        copies = matches.counts.clip(lower_bound=1) if keep_unmatched else matches.counts
        size += _total(dale.row_bytes(self.left.frame).cast(pl.Float64) * copies)
        return dale.CostEstimate(_total(copies), size)

    def joined(self, lefts: pl.Series, rights: pl.Series, right_wins: pl.Series) -> dale.Table:
        """These pairs of rows as one table. `right_wins` marks where a shared field has the right's value."""
        left, right = self.left.take(lefts), self.right.take(rights)
        for name in () if right_wins.all() else self.shared:
            theirs = right.column(name)
            merged = theirs.values.zip_with(right_wins, left.column(name).values)
            right = right.with_columns(dale.Column(name, merged, theirs.doubt), overwrite=True)
        joined = left.with_columns(*right.columns(), overwrite=True)
        return replace(joined, open_ended=left.open_ended or right.open_ended).warn(*self.warnings)


def _total(sizes: pl.Series) -> int:
    # As floats, sums cannot wrap, and they are exact far beyond any size that could be built.
    return int(sizes.cast(pl.Float64).sum())
