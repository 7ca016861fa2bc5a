"""Rows in pieces that are small enough to be turned into text at once."""

from collections.abc import Iterator

import polars as pl

import dale

_PIECE_BYTES = 4 << 20


def pieces(table: dale.Table) -> Iterator[pl.DataFrame]:
    """The rows in order. They never have to fit in memory together, and no piece is empty."""
    for batch in table.batches():
        names = sum(map(len, batch.names)) * batch.height
        # Each field of each piece has a fixed cost.
        size = _PIECE_BYTES * min(1 + len(batch.names) // 16, 4)
        yield from batch.frame.iter_slices(max(1, batch.height * size // (batch.nbytes + names + 1)))
