"""Spread rows, as the driver's registry holds them."""

from collections.abc import Iterator

import polars as pl

import dale
from dale_dask.moves import Moves
from dale_dask.spread import Spread


class SpreadRows(dale.RemoteRows):
    """Rows on the workers. They come to the driver only for the answer, or for a step that cannot split."""

    def __init__(self, moves: Moves, spread: Spread) -> None:
        super().__init__(spread.shape.schema, spread.rows, spread.counted, spread.widths)
        self._moves, self.spread = moves, spread

    def count(self) -> int:
        if not self.counted:
            self.max_rows, self.counted = self._moves.passes.count(self.spread.settled())[0], True
        return self.max_rows

    def measure(self) -> tuple[int, int]:
        self.spread = self._moves.stored(self.spread)
        return self.spread.rows, self.spread.size

    def fetch(self) -> Iterator[pl.DataFrame]:
        spread = self._moves.stored(self.spread)
        # What one task has stored is in order already.
        self.spread = spread if sum(map(len, spread.parts)) == 1 else self._moves.ordered(spread)
        return self._moves.fetch(self.spread)
