"""Rows below the header that are not data: empty ones, units, the header again, totals and remarks."""

import re
from collections.abc import Sequence

import polars as pl

from dale_loaders.grids.grid import Grid
from dale_loaders.grids.numbers import read_numbers
from dale_loaders.grids.reading import first_true
from dale_loaders.grids.shapes import CURRENCY, Shape, sample, shape_of

_TOTAL = (
    r"(?i)^\s*(?:(?:grand |sub-? ?)?totals?(?: général| general| geral)?|sum|(?:gesamt|zwischen)?summe"
    r"|gesamt(?:ergebnis)?|totaal|totale|totalt|suma?|summa|razem"
    r"|итого|всего|合計|合计|总计|총계|합계) ?:?\s*$"
)
_SUBTOTAL = rf"{_TOTAL}|\b(?:sub)?total:?$|^(?:sub)?total\b"
_UNIT = (
    rf"\(\D+\)|\[\D+\]|-|%|°[CF]|{CURRENCY}"
    r"|[kmcµ]?[gmlsWV](?:[23²³]|/[a-z]+)?|h|min|sec|kWh|lbs?|pcs|units|days"
)
_MAX_FOOTER = 10
_COLUMNS_SUMMED = 20


def data_rows(grid: Grid, labels: Sequence[str], footer_rows: int | None) -> Grid:
    """The grid without the rows that are not data."""
    rows = _without_units(_without_headers(_without_empty(grid), labels))
    if footer_rows is None:
        rows = _without_totals(_without_remarks(rows))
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
    repeats = named[0][0] == named[0][1]
    for column, label in named[1:]:
        if not repeats.any():
            return grid
        repeats &= column == label
    if (row := first_true(repeats)) is None:
        return grid
    return grid.without(repeats).note(f"Skipped repeats of the header, first on {grid.place(row)}.")


def _without_units(grid: Grid) -> Grid:
    if grid.cells.height < 2 or grid.cells.width < 2:
        return grid
    filled = [(place, cell) for place, cell in enumerate(grid.cells.row(0)) if cell]
    if not all(re.fullmatch(_UNIT, cell) for _, cell in filled):
        return grid
    shapes = [_usual_shape(grid.cells.to_series(place)[1:]) for place, _ in filled[:_COLUMNS_SUMMED]]
    if "number" not in shapes or any(
        shape == "word" and cell[0] not in "-([" for shape, (_, cell) in zip(shapes, filled, strict=False)
    ):
        return grid
    return grid.between(1, grid.cells.height).note(f"Skipped {grid.place(0)} as a row of units.")


def _without_remarks(grid: Grid) -> Grid:
    """Drop last rows that hold one piece of text, where that cannot be a row with empty cells."""
    cells, end = grid.cells, grid.cells.height
    lowest = max(end - _MAX_FOOTER, 1)
    start = end
    while start > lowest and _is_lone_text(cells.row(start - 1)):
        start -= 1
    if start == end:
        return grid
    among_values = cells.width > 1 and _usual_shape(cells.to_series()[:start]) in ("number", "date")
    for row in range(start, end):
        cell = cells.item(row, 0)
        sentence = " " in cell and cells.width > 1
        set_apart = sentence and grid.lines()[row] > grid.lines()[row - 1] + 1 and _is_compact(grid, row)
        counts_rows = re.fullmatch(r"\([0-9]+ rows?(?: affected)?\)", cell)
        if cell == "```" or counts_rows or set_apart or (sentence and among_values):
            note = f"Skipped {grid.place(row)} and below as remarks; set footer_rows to 0 to keep them."
            return grid.between(0, row).note(note)
    return grid


def _is_compact(grid: Grid, row: int) -> bool:
    """Whether the rows just above have no empty line between them, so that one after them means something."""
    first = max(row - 3, 0)
    return row > 1 and bool(grid.lines()[row - 1] - grid.lines()[first] == row - 1 - first)


def _is_lone_text(row: Sequence[str | None]) -> bool:
    return bool(row[0]) and not any(row[1:]) and shape_of(row[0] or "") == "word"


def _without_totals(grid: Grid) -> Grid:
    last = grid.cells.height - 1
    if last < 1 or grid.cells.width < 2:
        return grid
    row, above = grid.cells.row(last), grid.cells[:last]
    filled = [(place, cell) for place, cell in enumerate(row) if cell]
    place, label = filled[0]
    if not re.search(_SUBTOTAL, label) and (row[0] or last < 3):
        return grid
    figures = [at for at, cell in filled if shape_of(cell) == "number"]
    others = [cell for at, cell in filled[1:] if shape_of(cell) not in ("number", "gap")]
    if not figures or others:
        return grid
    where, labelled = grid.place(last), re.search(_TOTAL, label)
    skipped = f"Skipped {where} as a totals row; set footer_rows to 0 to keep it."
    warning = f"The last row, {where}, may be a totals row. Set footer_rows to 1 to skip it, or 0 to keep it."
    if place in figures:
        return grid.warn(warning) if _adds_up(grid.cells, figures) else grid
    subtotals = grid.cells.to_series(place).str.contains(_SUBTOTAL).fill_null(False).scatter(last, False)
    if subtotals.any() and _adds_up(grid.cells.filter(~subtotals), figures):
        note = f"Skipped subtotal rows, first on {grid.place(first_true(subtotals) or 0)}."
        return grid.without(subtotals.scatter(last, True)).note(skipped, note)
    among_values = labelled and _usual_shape(above.to_series(place)) in ("number", "date")
    if not subtotals.any() and (among_values or _adds_up(grid.cells, figures)):
        return grid.between(0, last).note(skipped)
    return grid.warn(warning) if labelled else grid


def _adds_up(cells: pl.DataFrame, places: list[int]) -> bool:
    """Whether the last row holds the sum of the others in any of these columns, give or take rounding."""
    for text in map(cells.to_series, places[:_COLUMNS_SUMMED]):
        for reading in read_numbers(text, sample(text), None, asked=True):
            values = reading.values.cast(pl.Float64)
            total, parts = values[-1], values[:-1]
            slack = 0.0 if reading.values.dtype == pl.Int64 else 0.005 * len(values) ** 0.5
            if total and abs(parts.sum() - total) <= slack + abs(total) * 1e-12:
                return True
    return False


def _usual_shape(text: pl.Series) -> Shape:
    shapes = [shape_of(cell) for cell in sample(text)]
    return max(sorted(set(shapes)), key=shapes.count, default="gap")
