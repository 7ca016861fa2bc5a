"""Rows of text under a header, as either kind of file gives them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

import polars as pl

from dale_loaders.grids.options import Area

# Stands where a formula has no value, so that a row of formulas does not pass for an empty one.
UNSAVED = "#N/A"


@dataclass(frozen=True, eq=False)
class Grid:
    """The cells below the header.

    Attributes:
        cells: Text, missing where a cell is empty, under scratch names.
        lines: Gives each row's line in the file. Only a message needs them, so they are found late.
        unit: What the file's owner calls a line.
        uneven: The rows, as the file was read, with fewer or more cells than the others.
        pointed: The columns, from 0, with fractions that a workbook stores as numbers: their mark is a point.
        lengths: The columns that a workbook formats as lengths of time.
        merged: A workbook's merged cells. Each has its value in its first cell only.
        unsaved: The `column` and `line`, from 1, of a workbook's formulas that were never calculated.
        looks: The `column` and `line` of a workbook's cells whose format has a `look`, such as a currency.
        aligned: The same for cells whose format indents them. Their `look` is the number of steps.
        indents: By line, how far a row's first cell was indented, where the cell itself does not show it.
    """

    cells: pl.DataFrame
    lines: Callable[[], pl.Series]
    unit: str = "line"
    notes: tuple[str, ...] = ()
    uneven: pl.Series | None = None
    pointed: frozenset[int] = frozenset()
    lengths: frozenset[int] = frozenset()
    merged: tuple[Area, ...] = ()
    unsaved: pl.DataFrame | None = None
    looks: pl.DataFrame | None = None
    aligned: pl.DataFrame | None = None
    indents: Mapping[int, int] = field(default_factory=dict)

    def place(self, row: int) -> str:
        """Where a row is, such as `line 7`."""
        return f"{self.unit} {self.lines()[row]}"

    def without(self, unwanted: pl.Series) -> "Grid":
        """The rows where `unwanted` is not true."""
        kept, lines = ~unwanted.fill_null(False), self.lines
        return replace(self, cells=self.cells.filter(kept), lines=cache(lambda: lines().filter(kept)))

    def between(self, start: int, end: int) -> "Grid":
        """The rows from `start` up to `end`."""
        lines = self.lines
        return replace(self, cells=self.cells[start:end], lines=lambda: lines()[start:end])

    def note(self, *notes: str) -> "Grid":
        """This grid, with decisions added."""
        return replace(self, notes=self.notes + notes)
