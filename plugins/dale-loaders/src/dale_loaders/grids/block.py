"""Rows below a header, and what the signs that a row is not data need to know about them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import and_, or_

import polars as pl

from dale_loaders.grids.row import Row
from dale_loaders.grids.shapes import GAPS, usual_shape

_COLUMNS_COMPARED = 60
_WORD = r"^[^0-9]*\pL[^0-9]*$"


def places(rows: Sequence[int] = ()) -> pl.Series:
    """Row numbers as a Series."""
    return pl.Series(rows, dtype=pl.Int64)


def where(mask: pl.Series) -> pl.Series:
    """The rows where `mask` is true."""
    return mask.arg_true().cast(pl.Int64)


def any_of(masks: Sequence[pl.Series], height: int) -> pl.Series:
    """Where any mask is true. A null counts as false."""
    return reduce(or_, masks, pl.repeat(False, height, eager=True)).fill_null(False)


def all_of(masks: Sequence[pl.Series], height: int) -> pl.Series:
    """Where every mask is true. A null counts as false."""
    return reduce(and_, masks, pl.repeat(True, height, eager=True)).fill_null(False)


def is_word(text: pl.Series) -> pl.Series:
    """Which cells have letters and no digit, and do not stand for a missing or infinite value."""
    no_words = [*GAPS, "inf", "-inf", "infinity", "-infinity"]
    return (text.str.contains(_WORD) & ~text.str.to_lowercase().is_in(no_words)).fill_null(False)


@dataclass(frozen=True, eq=False)
class Finding:
    """Rows, from 0, that are surely not data, and rows that may not be."""

    sure: pl.Series = field(default_factory=places)
    unsure: pl.Series = field(default_factory=places)

    def __bool__(self) -> bool:
        return bool(len(self.sure) or len(self.unsure))

    @property
    def rows(self) -> pl.Series:
        """Both kinds, in order."""
        return pl.concat([self.sure, self.unsure]).sort()

    def doubting(self, rows: pl.Series) -> "Finding":
        """This finding, with those of these rows that it lacks as unsure."""
        if rows.is_empty():
            return self
        rows = pl.concat([self.unsure, rows]).unique().sort()
        return Finding(self.sure, rows.filter(~rows.is_in(self.sure.implode())))


@dataclass(frozen=True, eq=False)
class Block:
    """A table's rows, or one batch of them, without the empty ones.

    Attributes:
        labels: The header's cells. There are none if there is no header.
        gaps: For each row, how many empty rows come anywhere before it. None if they mean nothing.
        first: Whether the table starts here.
        last: Whether it ends here.
        indents: How far each row's first cell was indented, where the cell itself no longer shows it.
    """

    cells: pl.DataFrame
    labels: Sequence[str]
    gaps: pl.Series | None = None
    first: bool = True
    last: bool = True
    indents: pl.Series | None = None

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.cells.height

    @cached_property
    def used(self) -> list[int]:
        """The first columns that have a label or a value. A sheet's table need not start in column A."""
        named = {place for place, label in enumerate(self.labels) if label}
        counts = enumerate(self.cells.null_count().row(0)) if self.cells.width else ()
        return [at for at, nulls in counts if at in named or nulls < self.height][:_COLUMNS_COMPARED]

    @cached_property
    def columns(self) -> list[pl.Series]:
        """The cells of the `used` columns."""
        return [self.cells.to_series(place) for place in self.used]

    @cached_property
    def shapes(self) -> list[str]:
        """What most of each of `columns` looks like."""
        return [usual_shape(column) for column in self.columns]

    @cached_property
    def values(self) -> list[pl.Series]:
        """The columns of numbers, dates and times."""
        pairs = zip(self.columns, self.shapes, strict=True)
        return [column for column, shape in pairs if shape not in ("word", "gap", "bool")]

    @cached_property
    def apart(self) -> pl.Series:
        """The rows that follow an empty row."""
        return places() if self.gaps is None else where(self.gaps.diff() > 0)

    @cached_property
    def lone(self) -> pl.Series:
        """The rows with a single cell, in a table of several columns."""
        sparse = [column for column in self.columns if column.null_count()]
        if len(self.columns) < 2 or len(sparse) < len(self.columns) - 1:
            return places()
        empty = pl.DataFrame(sparse).select(pl.sum_horizontal(pl.all().is_null())).to_series()
        return where(empty == len(self.columns) - 1)

    def other_than(self, rows: pl.Series) -> pl.Series:
        """A mask of all the rows but these."""
        return pl.repeat(True, self.height, eager=True).scatter(rows, False)

    def is_hollow(self, rows: pl.Series) -> pl.Series:
        """Which of these rows have no cell in a column that nearly all the other rows fill."""
        masks = []
        for column in self.columns:
            empty = column.gather(rows).is_null()
            if (column.null_count() - empty.sum()) * 10 <= self.height - len(rows):
                masks.append(empty)
        return any_of(masks, len(rows))

    def rows(self, start: int, count: int) -> list[Row]:
        """A few rows, each with its place here as its line."""
        cells = self.cells.slice(start, count).rows()
        return [Row(place, [cell or "" for cell in row]) for place, row in enumerate(cells, start)]

    def head(self, count: int) -> "Block":
        """The first rows."""
        gaps = None if self.gaps is None else self.gaps.head(count)
        return replace(self, cells=self.cells.head(count), gaps=gaps, indents=None)

    def kept(self, mask: pl.Series, cells: pl.DataFrame) -> "Block":
        """The rows where `mask` is true, whose cells the caller has already taken."""
        gaps = None if self.gaps is None else self.gaps.filter(mask)
        return replace(self, cells=cells, gaps=gaps, indents=None)


def block_of(
    cells: pl.DataFrame, labels: Sequence[str], *, first: bool = True, last: bool = True
) -> tuple[Block, pl.Series | None]:
    """The rows that hold something, and which rows are empty, if any are."""
    block = Block(cells, labels, None, first, last)
    if not cells.width or not all(cells.null_count().row(0)):
        return block, None
    empty = cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not empty.any():
        return block, None
    block = replace(block, gaps=empty.cum_sum().cast(pl.Int64)).kept(~empty, cells.filter(~empty))
    # Where an empty line follows most rows, it sets none apart.
    return replace(block, gaps=None) if len(block.apart) * 2 > block.height else block, empty
