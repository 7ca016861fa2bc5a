"""Cuts one table out of a grid of a whole sheet or file."""

from dataclasses import replace

import polars as pl

from dale_loaders.grids.block import block_of, where
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import HEAD_ROWS, Header, find_header
from dale_loaders.grids.options import LayoutParams, area_of
from dale_loaders.grids.row import Row
from dale_loaders.grids.tables import later_tables
from dale_loaders.source import load_error, stop


def find_table(grid: Grid, params: LayoutParams) -> tuple[Header, Grid]:
    """The header of the table that `range` and `table` pick, and the rows below it."""
    if params.range is not None:
        grid = _inside(grid, params.range)
    if params.picks_part:
        # The tables of one file need not be equally wide.
        grid = replace(grid, uneven=None)
    if isinstance(params.table, int):
        grid = _numbered(grid, params.table, params)
    rows = _first_rows(grid, params)
    header = find_header(rows, params, grid.unit)
    return header, _below(grid, header)


def _inside(grid: Grid, cells: str) -> Grid:
    area, lines = area_of(cells), grid.lines()
    top, bottom = (int((lines < line).sum()) for line in (area.top, area.bottom + 1))
    grid = grid.between(top, bottom)
    # Columns keep their places, so that those outside become empty and are dropped.
    outside = [name for at, name in enumerate(grid.cells.columns, 1) if not area.left <= at <= area.right]
    emptied = grid.cells.with_columns(pl.lit(None, pl.String).alias(name) for name in outside)
    return replace(grid, cells=emptied)


def _numbered(grid: Grid, wanted: int, params: LayoutParams) -> Grid:
    """The rows of one table, with its title."""
    anywhere = params.model_copy(update={"header_row": None})
    for number in range(1, wanted + 1):
        header = find_header(_first_rows(grid, anywhere), anywhere, grid.unit, strict=False)
        below = _below(grid, header)
        block, empty = block_of(below.cells, header.labels)
        heads = later_tables(block) if block.height else []
        if not heads:
            if number < wanted:
                problem = f"has no table {wanted}: only {number} could be told apart. Set range instead."
                raise stop(params.file, problem, ["table", "range"])
            break
        start = heads[0].start if empty is None else where(~empty)[heads[0].start]
        start += grid.cells.height - below.cells.height
        grid = grid.between(0, start) if number == wanted else grid.between(start, grid.cells.height)
    return grid


def _first_rows(grid: Grid, params: LayoutParams) -> list[Row]:
    cells, lines = grid.cells, grid.lines()
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    if not filled.any():
        raise load_error(params.file, "has no values in that range. Check range and sheet.")
    chosen = where(filled & (lines >= (params.header_row or 0))).head(HEAD_ROWS)
    spans: dict[int, dict[int, int]] = {line: {} for line in lines.gather(chosen)}
    for area in grid.merged:
        if area.top in spans:
            spans[area.top][area.left - 1] = area.right - 1
    return [
        Row(line, [cell or "" for cell in row], spans[line])
        for line, row in zip(spans, cells[chosen].rows(), strict=True)
    ]


def _below(grid: Grid, header: Header) -> Grid:
    start = int((grid.lines() < header.row.line + (not header.is_data)).sum())
    return grid.between(start, grid.cells.height)
