"""Small facts about tables that several primitives need."""

import polars as pl

import dale


def is_shapeless(table: dale.Table) -> bool:
    """Whether this is an empty list of unknown fields. Adding some would make all the others misspellings."""
    return table.frame.shape == (0, 0)


def row_numbers(count: int) -> pl.Series:
    """The numbers from 0 to `count - 1`."""
    return pl.int_range(count, dtype=pl.UInt32, eager=True).alias("")


def take(table: dale.Table, rows: pl.Series) -> dale.Table:
    """`table.take(rows)`, without the copy if that is every row in order."""
    whole = len(rows) == table.height and rows.equals(row_numbers(table.height))
    return table.head(table.height) if whole else table.take(rows)
