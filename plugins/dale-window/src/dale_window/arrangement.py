"""Lays each group's rows side by side in order, and puts results back where the rows came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

import dale


@dataclass(frozen=True, eq=False)
class Arrangement:
    """`rows` are the table's row numbers, group after group, and `sizes` the groups' lengths."""

    rows: pl.Series
    sizes: pl.Series
    height: int

    @cached_property
    def opens_group(self) -> pl.Series:
        """Whether each position is the first of its group."""
        nowhere = pl.zeros(len(self.rows), pl.Boolean, eager=True).alias("")
        return nowhere.scatter(self.sizes.cum_sum() - self.sizes, True) if len(self.rows) else nowhere

    @cached_property
    def group(self) -> pl.Series:
        """The number of each position's group."""
        return self.opens_group.cum_sum() - 1

    @cached_property
    def group_start(self) -> pl.Series:
        """The position at which each position's group starts."""
        return (self.sizes.cum_sum() - self.sizes)[self.group]

    @cached_property
    def group_end(self) -> pl.Series:
        """The position just past the end of each position's group."""
        return self.sizes.cum_sum()[self.group]

    def arranged(self, values: pl.Series) -> pl.Series:
        """A field's values in this order."""
        return values.rechunk()[self.rows]

    def restored(self, values: pl.Series) -> pl.Series:
        """Arranged values in the table's order. Rows that were left out get a missing value."""
        return values.rechunk()[self._places]

    def numbered(self, steps: pl.Series) -> pl.Series:
        """1 at the start of each group, and one more at each later position where `steps` is true."""
        total = steps.fill_null(False).cum_sum()
        return total - total[self.group_start] + 1

    @cached_property
    def _places(self) -> pl.Series:
        count = len(self.rows)
        blank = pl.repeat(None if count < self.height else 0, self.height, dtype=pl.UInt32, eager=True)
        return blank.scatter(self.rows, dale.row_numbers(count))


def arrange(
    table: dale.Table,
    group_by: Sequence[dale.Value | str],
    keys: Sequence[pl.Series],
    descending: Sequence[bool] | bool = False,
    *,
    skip_missing: bool = False,
) -> Arrangement:
    """Group the rows and sort each group by `keys`: stably, with missing values last or else left out."""
    groups = dale.key_frame([dale.evaluate(key, table) for key in _each_once(group_by)])
    sorting = {f"s{place}": key for place, key in enumerate(keys)}
    frame = pl.DataFrame({"row": dale.row_numbers(table.height), **groups.to_dict(), **sorting})
    if skip_missing and any(key.has_nulls() for key in keys):
        frame = frame.drop_nulls(list(sorting))
    rows = pl.col("row")
    if keys and not (len(keys) == 1 and _in_order(frame["s0"], descending)):
        rows = rows.sort_by(list(sorting), descending=descending, nulls_last=True, maintain_order=True)
    if not group_by:
        size = pl.Series([frame.height], dtype=pl.UInt32)
        return Arrangement(frame.select(rows).to_series().alias(""), size, table.height)
    members = frame.group_by(groups.columns, maintain_order=True).agg(rows)["row"].alias("").rechunk()
    return Arrangement(dale.list_items(members), members.list.len(), table.height)


def in_groups(group_by: Sequence[dale.Value | str]) -> str:
    """The grouping in words, to follow what a step adds."""
    return f", within each {dale.in_words(group_by)}" if group_by else ""


def _each_once(keys: Sequence[dale.Value | str]) -> list[dale.Value | str]:
    return list({key if isinstance(key, str) else id(key): key for key in keys}.values())


def _in_order(key: pl.Series, descending: Sequence[bool] | bool) -> bool:
    """Logs usually come sorted, and checking is far cheaper than sorting."""
    downward = descending if isinstance(descending, bool) else descending[0]
    return not key.dtype.is_nested() and not key.has_nulls() and key.is_sorted(descending=downward)
