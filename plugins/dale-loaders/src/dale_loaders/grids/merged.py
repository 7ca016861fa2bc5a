"""Cells merged down a column. A label holds for each of its rows, and an amount for one."""

import re
from collections import defaultdict
from dataclasses import replace

import polars as pl

import dale
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header, field_names
from dale_loaders.grids.options import Area, LoadExcelParams
from dale_loaders.grids.shapes import shape_of
from dale_loaders.source import stop

_NAMES_A_KEY = re.compile(r"(?i:(?:^|[\W_])(?:id|no|nr|code|ref|year|quarter|month|week))\.?$|[a-z]Id$|#")
_YEAR_OR_CODE = re.compile(r"(?:19|20)[0-9]{2}|0[0-9]+")


def with_merged_labels(grid: Grid, header: Header, params: LoadExcelParams) -> Grid:
    """The rows below the header, with each merged label repeated in the rows that it covers."""
    lines, height = grid.lines(), grid.cells.height
    areas = defaultdict[int, list[Area]](list)
    for area in grid.merged if height else ():
        if lines[0] <= area.top < min(area.bottom, lines[-1]) and area.left <= grid.cells.width:
            areas[area.left - 1].append(area)
    names = field_names([*header.labels, *[""] * grid.cells.width][: grid.cells.width])[0]
    for name in params.fill_merged or ():
        if name not in names:
            raise dale.FieldNotFoundError(f"fill_merged names {dale.quote(name)}, which is no field.")
    used = [place for place, column in enumerate(grid.cells) if column.null_count() < height]
    cells = grid.cells
    for place in sorted(areas.keys() & set(used)):
        column, name = cells.to_series(place), dale.quote(names[place])
        tops = pl.Series([area.top - lines[0] for area in areas[place]])
        if params.fill_merged is None:
            leads = all(before in areas for before in used if before < place)
            fill = _is_label(column.gather(tops).drop_nulls(), names[place], params.file, leads=leads)
        else:
            fill = names[place] in params.fill_merged
        if fill:
            cells = cells.with_columns(_filled(grid, column, tops, areas[place]))
            grid = grid.note(f"{name}: a merged cell's value was given to each of its rows.")
        else:
            grid = grid.note(
                f"{name}: a merged cell's value is in its first row only, so that it counts once."
            )
    return replace(grid, cells=cells)


def _is_label(values: pl.Series, name: str, file: str, *, leads: bool) -> bool:
    """Whether merged cells name a group. `leads` says that every column before this one is merged too."""
    numbers = [cell for cell in values.head(200) if shape_of(cell) == "number" or _is_length(cell)]
    if not numbers:
        return True
    if not all(map(str.isdigit, numbers)):
        return False
    if _NAMES_A_KEY.search(name) or (leads and all(map(_YEAR_OR_CODE.fullmatch, numbers))):
        return True
    if not leads:
        return False
    problem = (
        f"has whole numbers merged over several rows in {dale.quote(name)}. Set fill_merged to the fields "
        "whose merged cells are labels, which each row then gets. Leave out amounts, which count once."
    )
    raise stop(file, problem, ["fill_merged"])


def _is_length(cell: str) -> bool:
    """Whether a cell is an amount with a unit, or hours."""
    return bool(re.fullmatch(r"-?[0-9][0-9.,]* ?[A-Za-z]{1,3}|-?[0-9]+:[0-9:.]+", cell)) and len(cell) > 2


def _filled(grid: Grid, column: pl.Series, tops: pl.Series, areas: list[Area]) -> pl.Series:
    rows = pl.int_range(len(column), eager=True)
    nothing = dale.missing(len(column), pl.Int64())
    first = nothing.clone().scatter(tops, tops).forward_fill()
    start = grid.lines()[0]
    last = (
        nothing.clone()
        .scatter(tops, [min(area.bottom - start, len(column)) for area in areas])
        .forward_fill()
    )
    # A row with nothing else in it is only there to make the merged cell taller.
    has_more = grid.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    return column.gather(first.zip_with(((rows <= last) & has_more).fill_null(False), rows))
