"""Rows in pieces that are small enough to be turned into text at once."""

from collections.abc import Iterator

import polars as pl

import dale

_PIECE_BYTES = 16 << 20


def pieces(table: dale.Table) -> Iterator[pl.DataFrame]:
    """The rows in order. They never have to fit in memory together, and no piece is empty."""
    for batch in table.batches():
        names = sum(map(len, batch.names)) * batch.height
        yield from batch.frame.iter_slices(max(1, batch.height * _PIECE_BYTES // (batch.nbytes + names + 1)))
