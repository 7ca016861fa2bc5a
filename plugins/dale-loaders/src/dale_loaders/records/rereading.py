"""Rows that are too many to hold, and are read from their files again whenever they are used."""

from collections.abc import Callable, Iterator, Mapping

import polars as pl
from polars.io.plugins import register_io_source

import dale

# Gives the named fields of all the rows, some rows at a time.
Frames = Callable[[list[str]], Iterator[pl.DataFrame]]


def reread(
    frames: Frames, schema: Mapping[str, pl.DataType], height: int, sizes: Mapping[str, int]
) -> dale.Table:
    """The unbuilt table of `height` rows, whose fields would take `sizes` bytes."""

    def source(
        names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        left = height if limit is None else limit
        for frame in frames(list(schema) if names is None else names):
            yield frame.head(left) if predicate is None else frame.head(left).filter(predicate)
            if (left := left - frame.height) <= 0:
                return

    widths = {name: size / max(height, 1) for name, size in sizes.items()}
    return dale.Table.scan(
        register_io_source(source, schema=dict(schema), is_pure=True), height, widths=widths
    )


def with_plan(table: dale.Table, plan: pl.LazyFrame) -> dale.Table:
    """An unbuilt table with another query for the same rows, which still count as a file's own."""
    widths = {name: table.rows.width(name) for name in table.names}
    return table.changed(
        frame=dale.Rows(plan, table.max_rows, counted=True, widths=widths, checks=table.rows.checks)
    )
