"""Small facts about tables that several primitives need."""

from collections.abc import Container, Iterable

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


def absent_from(rows: pl.Series, count: int) -> pl.Series:
    """The row numbers below `count` that are not among `rows`."""
    return pl.repeat(True, count, eager=True).alias("").scatter(rows.drop_nulls(), False).arg_true()


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, with as many underscores in front as it takes to be free."""
    while name in taken:
        name = f"_{name}"
    return name


def first_doubt(columns: Iterable[dale.Column]) -> dale.Doubt | None:
    """The doubt that a field made from these inherits."""
    return next((column.doubt for column in columns if column.doubt), None)
