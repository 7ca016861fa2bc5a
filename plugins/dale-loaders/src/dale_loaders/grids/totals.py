"""Rows that sum the others. One is skipped only on proof; a likeness alone is a warning."""

import re

import polars as pl

from dale_loaders.grids.grid import Grid
from dale_loaders.grids.numbers import read_numbers
from dale_loaders.grids.reading import first_true
from dale_loaders.grids.shapes import sample, shape_of, usual_shape

_TOTAL = (
    r"(?i)^\s*(?:(?:grand |sub-? ?)?totals?(?: général| general| geral|: .*)?|sum|(?:gesamt|zwischen)?summe"
    r"|gesamt(?:ergebnis)?|totaal|totale|totalt|suma?|summa|razem"
    r"|итого|всего|合計|合计|总计|총계|합계) ?:?\s*$"
)
# These also fit a name, such as a film's.
_SUBTOTAL = rf"{_TOTAL}|\b(?:sub)?total:?$|^(?:sub)?total\b"
_LAST_ROWS = 5
_COLUMNS_SUMMED = 20


def without_totals(grid: Grid) -> Grid:
    """The grid without a totals row at either end, and the subtotals that go with it."""
    height = grid.cells.height
    if height < 2 or grid.cells.width < 2:
        return grid
    if (judged := _judge_last(grid)) is not None:
        return judged
    if height > 2 and _is_labelled(grid, 0) and any(_sums(grid.cells.reverse(), _figures(grid, 0))):
        return grid.between(1, height).note(_skipped(grid, 0))
    for row in range(max(height - _LAST_ROWS, 2), height - 1):
        if _is_labelled(grid, row) and any(_sums(grid.cells[: row + 1], _figures(grid, row))):
            return _unsure(grid, row)
    return grid


def _judge_last(grid: Grid) -> Grid | None:
    """What to make of the last row, if anything in it suggests a total."""
    cells, last = grid.cells, grid.cells.height - 1
    filled = [(place, cell) for place, cell in enumerate(cells.row(last)) if cell]
    place, label = filled[0]
    if not re.search(_SUBTOTAL, label):
        bare = place and last > 1 and all(shape_of(cell) in ("number", "gap") for _, cell in filled)
        return _unsure(grid, last) if bare and any(_sums(cells, _figures(grid, last))) else None
    if not (figures := _figures(grid, last)):
        return None
    labels, plain = cells.to_series(place), _is_labelled(grid, last)
    subtotals = labels.str.contains(_SUBTOTAL).fill_null(False).scatter(last, False)
    parts = cells.filter(~subtotals) if subtotals.any() else cells
    sums = _sums(parts, figures)
    if plain and not subtotals.any() and usual_shape(labels[:last]) in ("number", "date"):
        return grid.between(0, last).note(_skipped(grid, last))
    # A word that the whole column shares, such as a currency, is no sign of a record.
    words = [at for at, cell in filled[1:] if shape_of(cell) not in ("number", "gap")]
    is_record = any(cells.to_series(at).n_unique() > 1 for at in words)
    if is_record or not (any(sums) if plain else all(sums) and parts.height > 2):
        likely = any(sums) or (not is_record and (plain or subtotals.any()))
        return _unsure(grid, last) if likely else None
    if (first := first_true(subtotals)) is None:
        return grid.between(0, last).note(_skipped(grid, last))
    note = f"Skipped subtotal rows, first on {grid.place(first)}."
    return grid.without(subtotals.scatter(last, True)).note(_skipped(grid, last), note)


def _is_labelled(grid: Grid, row: int) -> bool:
    return bool(re.search(_TOTAL, next(filter(None, grid.cells.row(row)), "")))


def _figures(grid: Grid, row: int) -> list[int]:
    return [place for place, cell in enumerate(grid.cells.row(row)) if cell and shape_of(cell) == "number"]


def _skipped(grid: Grid, row: int) -> str:
    return f"Skipped {grid.place(row)} as a totals row; set footer_rows to 0 to keep it."


def _unsure(grid: Grid, row: int) -> Grid:
    return grid.warn(
        f"There may be a totals row on {grid.place(row)}. "
        f"Set footer_rows to {grid.cells.height - row} to skip from there on, or to 0 to keep it."
    )


def _sums(cells: pl.DataFrame, places: list[int]) -> list[bool]:
    """For each of these columns, whether its last cell is the sum of the others."""
    return [_adds_up(cells.to_series(place)) for place in places[:_COLUMNS_SUMMED]]


def _adds_up(text: pl.Series) -> bool:
    for reading in read_numbers(text, sample(text), None, asked=True):
        values = reading.values.cast(pl.Float64)
        total, parts = values[-1], values[:-1]
        rounding = 0.0 if reading.values.dtype == pl.Int64 else 0.005 * len(values) ** 0.5
        if total and abs(parts.sum() - total) <= rounding + abs(total) * 1e-12:
            return True
    return False
