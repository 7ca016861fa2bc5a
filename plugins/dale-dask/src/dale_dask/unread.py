"""Stand-ins for rows, which show whether a step can be planned without reading them."""

from collections.abc import Iterator, Mapping

import polars as pl

import dale


class UnreadError(dale.DaleError):
    """Rows were asked for where only their shape and size were on offer."""


class _Unreadable(dale.RemoteRows):
    def measure(self) -> tuple[int, int]:
        raise UnreadError("The rows are not at hand.")

    def fetch(self) -> Iterator[pl.DataFrame]:
        raise UnreadError("The rows are not at hand.")


def unreadable(shape: dale.Table, rows: int, counted: bool, widths: Mapping[str, float]) -> dale.Table:
    """A table of this shape and size, which raises `UnreadError` if it is read."""
    return shape.with_rows(_Unreadable(shape.schema, rows, counted, widths))
