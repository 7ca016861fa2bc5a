"""Rows below the header that are not data: empty ones, units, the header again, totals and remarks."""

import re
from collections.abc import Sequence

import polars as pl

from dale_loaders.grids.grid import Grid
from dale_loaders.grids.reading import first_true
from dale_loaders.grids.shapes import CURRENCY, RULE, sample, shape_of, usual_shape
from dale_loaders.grids.totals import without_totals

_UNIT = (
    rf"\(\D+\)|\[\D+\]|-|%|°[CF]|{CURRENCY}"
    r"|[kmcµ]?[gmlsWV](?:[23²³]|/[a-z]+)?|h|min|sec|kWh|lbs?|pcs|units|days"
)
_CLOSING = rf"```|{RULE}|\([0-9]+ rows?(?: affected)?\)"
_MAX_FOOTER = 10
_COLUMNS_COMPARED = 20


def data_rows(grid: Grid, labels: Sequence[str], footer_rows: int | None) -> Grid:
    """The grid without the rows that are not data."""
    rows = _without_units(_without_headers(_without_empty(grid), labels))
    if footer_rows is None:
        rows = without_totals(_without_remarks(rows))
    else:
        rows = rows.between(0, max(rows.cells.height - footer_rows, 0))
    if grid.uneven is None or not rows.cells.height or grid.lines()[grid.uneven] > rows.lines()[-1]:
        return rows
    return rows.warn(
        f"Some rows have fewer or more cells than the header, first on {grid.place(grid.uneven)}. "
        "Cells were taken from the left, and absent ones are missing."
    )


def _without_empty(grid: Grid) -> Grid:
    if not all(column.null_count() for column in grid.cells):
        return grid
    empty = grid.cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    count = int(empty.sum())
    if not count:
        return grid
    if empty.tail(count).all():
        return grid.between(0, len(empty) - count)
    return grid.without(empty).note("Skipped empty rows.")


def _without_headers(grid: Grid, labels: Sequence[str]) -> Grid:
    """Exports that were joined end to end repeat their header."""
    named = [(column, label) for column, label in zip(grid.cells, labels, strict=False) if label]
    if len(named) < 2:
        return grid
    column, label = named.pop()
    repeats = column == label
    for column, label in named:
        if not repeats.any():
            return grid
        # Each export may bring its byte-order mark, which also hides a quote.
        repeats &= column.is_in([label, f"\ufeff{label}", f'\ufeff"{label}"'])
    if (row := first_true(repeats)) is None:
        return grid
    return grid.without(repeats).note(f"Skipped repeats of the header, first on {grid.place(row)}.")


def _without_units(grid: Grid) -> Grid:
    if grid.cells.height < 2 or grid.cells.width < 2:
        return grid
    filled = [(place, cell) for place, cell in enumerate(grid.cells.row(0)) if cell]
    if not all(re.fullmatch(_UNIT, cell) for _, cell in filled):
        return grid
    pairs = [(cell, usual_shape(grid.cells.to_series(at)[1:])) for at, cell in filled[:_COLUMNS_COMPARED]]
    if not any(shape == "number" and cell != "-" for cell, shape in pairs) or any(
        shape == "word" and cell[0] not in "-([" for cell, shape in pairs
    ):
        return grid
    return grid.between(1, grid.cells.height).note(f"Skipped {grid.place(0)} as a row of units.")


def _without_remarks(grid: Grid) -> Grid:
    """Drop last rows that hold one piece of text, where that cannot be a row with empty cells."""
    cells, end = grid.cells, grid.cells.height
    # A sheet's table need not start in its first column.
    first = next((place for place, column in enumerate(cells) if column.null_count() < end), 0)
    start = end
    while start > max(end - _MAX_FOOTER, 1) and _is_lone_text(cells.row(start - 1)[first:]):
        start -= 1
    if start == end:
        return grid
    column, wide = cells.to_series(first), cells.width > first + 1
    among_values = usual_shape(column[:start]) in ("number", "date")
    spaces = 0 if among_values else max((cell.count(" ") for cell in sample(column[:start])), default=0)
    for row in range(start, end):
        set_apart = grid.lines()[row] > grid.lines()[row - 1] + 1 and _is_compact(grid, row)
        suspect = wide and " " in column[row] and (set_apart or among_values)
        prose = suspect and any(cell.count(" ") > spaces + 1 or ": " in cell for cell in column[row:])
        if prose or re.fullmatch(_CLOSING, column[row]):
            note = f"Skipped {grid.place(row)} and below as remarks; set footer_rows to 0 to keep them."
            return grid.between(0, row).note(note)
        if suspect:
            return grid.warn(
                f"There may be remarks from {grid.place(row)} on. "
                f"Set footer_rows to {end - row} to skip them, or to 0 to keep them."
            )
    return grid


def _is_compact(grid: Grid, row: int) -> bool:
    """Whether the rows just above have no empty line between them, so that one after them means something."""
    first = max(row - 3, 0)
    return row > 1 and bool(grid.lines()[row - 1] - grid.lines()[first] == row - 1 - first)


def _is_lone_text(row: Sequence[str | None]) -> bool:
    return bool(row[0]) and not any(row[1:]) and shape_of(row[0] or "") == "word"
