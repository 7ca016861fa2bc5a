"""Two sides' rows lined up, with the leftovers of both."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

import dale
from dale_diff.loose import Match, as_matched, require_no_near_miss


def stable_order(keys: pl.Series) -> pl.Series:
    """The row numbers sorted by key, and then by row."""
    return keys.to_frame("key").select(pl.arg_sort_by("key", maintain_order=True)).to_series()


def group_sizes(groups: pl.Series, count: int) -> pl.Series:
    """How often each number below `count` is among `groups`."""
    sizes = groups.to_frame("group").group_by("group").len()
    return pl.zeros(count, pl.UInt32, eager=True).scatter(sizes["group"], sizes["len"])


def whole_key(parts: Sequence[dale.Column]) -> dale.Column:
    """Key fields as one, of tuples if there are several."""
    if len(parts) == 1:
        return parts[0]
    return dale.Column("key", dale.make_tuples([part.values for part in parts]), dale.first_doubt(parts))


@dataclass(frozen=True)
class Pairing:
    """One line for each left row, then one for each right row that has no partner.

    Attributes:
        partners: For each left row, its right row, or missing.
        leftovers: The right rows with no partner, in order.
    """

    partners: pl.Series
    leftovers: pl.Series

    @classmethod
    def of(cls, partners: pl.Series, right_height: int) -> Self:
        """The pairing that these partners make."""
        return cls(partners.alias(""), dale.absent_rows(partners, right_height))

    @classmethod
    def by_key(cls, left: Sequence[dale.Column], right: Sequence[dale.Column], match: Match) -> Self:
        """Pair rows whose keys are unique on each side. A missing key is a key like any other."""
        left, right = as_matched(left, right, match), as_matched(right, left, match)
        pairs = zip(left, right, strict=True)
        if match == "loose" or any(a.dtype != b.dtype or a.kind == "float" for a, b in pairs):
            # Distinct keys can become equal when they are matched, as two spellings of one time do.
            for side, keys in zip((left, right), dale.aligned_keys(left, right), strict=True):
                converted = [dale.Column(own.name, key) for own, key in zip(side, keys, strict=True)]
                dale.require_unique(converted, "Spell each key one way, and keep one row for each.")
        found = dale.Matches.on(left, right, missing_matches=True, right_unique=True)
        pairing = cls.of(found.pairs(keep_unmatched=True)[1], len(right[0].values))
        if match is None:
            pairing.require_no_near_miss(left, right)
        return pairing

    def require_no_near_miss(self, left: Sequence[dale.Column], right: Sequence[dale.Column]) -> None:
        """Stop if rows are left over on both sides whose keys differ only in case, spaces or Unicode form."""
        alone = self.partners.is_null().arg_true()
        require_no_near_miss([key.take(alone) for key in left], [key.take(self.leftovers) for key in right])

    @property
    def height(self) -> int:
        """The number of lines."""
        return len(self.partners) + len(self.leftovers)

    @property
    def unpaired(self) -> tuple[pl.Series, pl.Series]:
        """The lines that have only a left row, and those that have only a right one."""
        return self.partners.is_null().arg_true(), dale.row_numbers(self.height).slice(len(self.partners))

    def left(self, column: dale.Column) -> dale.Column:
        """A left field, line by line."""
        gaps = dale.missing(len(self.leftovers), column.values.dtype)
        return replace(column, values=pl.concat([column.values, gaps]))

    def right(self, column: dale.Column) -> dale.Column:
        """A right field, line by line."""
        return column.take(pl.concat([self.partners, self.leftovers], rechunk=True))

    def either(self, left: dale.Column, right: dale.Column) -> dale.Column:
        """A key field, line by line, from whichever side has the row."""
        traits = dale.shared_traits([left, right])
        values = dale.unify([left, right.take(self.leftovers)], allow_mixed=True)
        return dale.Column(left.name, pl.concat(values), dale.first_doubt([left, right]), traits)
