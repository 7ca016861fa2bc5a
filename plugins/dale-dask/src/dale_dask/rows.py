"""Spread rows, as the driver's registry holds them."""

from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property

import polars as pl

import dale
from dale_dask.keys import count_groups
from dale_dask.moves import Moves
from dale_dask.spread import Spread


class SpreadRows(dale.RemoteRows):
    """Rows on the workers. They come to the driver only for the answer, or for a step that cannot split."""

    def __init__(self, moves: Moves, spread: Spread) -> None:
        super().__init__(spread.shape.schema, spread.rows, spread.counted, spread.widths)
        self.moves, self.spread = moves, spread

    def count(self) -> int:
        if not self.counted:
            self.max_rows, self.counted = self.moves.passes.count(self.spread.settled())[0], True
        return self.max_rows

    def measure(self) -> tuple[int, int]:
        self.spread = self.moves.stored(self.spread)
        return self.spread.rows, self.spread.size

    def fetch(self) -> Iterator[pl.DataFrame]:
        spread = self.moves.stored(self.spread)
        # What one task has stored is in order already.
        self.spread = spread if sum(map(len, spread.parts)) == 1 else self.moves.ordered(spread)
        return self.moves.fetch(self.spread)


class SpreadGroups(dale.Table):
    """A dict of groups. Its size is its number of keys, for which a plain table would fetch every row."""

    @classmethod
    def like(cls, table: dale.Table) -> "SpreadGroups":
        return cls(table.rows, **{each.name: getattr(table, each.name) for each in fields(table)[1:]})

    @cached_property
    def size(self) -> int:
        rows = self.rows
        if self.holds == "records" and isinstance(rows, SpreadRows) and not rows.is_built:
            return count_groups(rows.moves, rows.spread)
        return super().size
