"""Chooses a workbook's sheet and reads it as a table."""

import re
from collections.abc import Iterator

import fastexcel

import dale
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import HEAD_ROWS
from dale_loaders.grids.options import LoadExcelParams
from dale_loaders.grids.pick import find_table
from dale_loaders.grids.sheets import read_sheet
from dale_loaders.grids.survey import DAMAGED, Survey, sheet_parts, survey_sheet
from dale_loaders.grids.table import listed, require_shape, to_table
from dale_loaders.source import load_error, read_bytes, require_content

_XLSX, _XLS = b"PK", b"\xd0\xcf\x11\xe0"
_COVER = re.compile(r"(?i)read ?me|cover(?: ?(?:page|sheet))?|about|instructions|contents")

_Sheet = tuple[str, Grid, Survey]


def read_workbook(registry: dale.DataRegistry, params: LoadExcelParams) -> dale.Table:
    """The table on the chosen sheet."""
    data = require_content(params.file, read_bytes(registry, params.file)).data
    if not data.startswith((_XLSX, _XLS)):
        raise load_error(params.file, "is not an Excel workbook. If it is text, read it with load_csv.")
    parts = sheet_parts(registry, params.file, data) if data.startswith(_XLSX) else {}
    try:
        book = fastexcel.read_excel(data)
        sheet, grid, survey = _choose(_filled_sheets(registry, params, data, book, parts), params.file)
    except fastexcel.FastExcelError:
        raise load_error(params.file, DAMAGED) from None
    header, grid = find_table(grid, params)
    grid = _described(grid, sheet, book.sheet_names, survey if parts else None)
    return to_table(grid, header, params, usual_mark=".")


def _filled_sheets(
    registry: dale.DataRegistry,
    params: LoadExcelParams,
    data: bytes,
    book: fastexcel.ExcelReader,
    parts: dict[str, str],
) -> Iterator[_Sheet]:
    for name in _sheets_to_try(book, params):
        survey = survey_sheet(params.file, data, parts.get(name, "")) if parts else Survey()
        require_shape(registry, params.file, survey.width, survey.height)
        if params.sheet is not None or len(book.sheet_names) == 1 or _is_visible(book, name):
            grid = read_sheet(book, name, survey.errors, params.decimal)
            if any(column.null_count() < len(column) for column in grid.cells):
                yield name, grid, survey


def _is_visible(book: fastexcel.ExcelReader, name: str) -> bool:
    return book.load_sheet(name, n_rows=0, dtypes="string").visible == "visible"


def _choose(sheets: Iterator[_Sheet], file: str) -> _Sheet:
    """The first sheet that is not a cover page; if all of them are, the first."""
    covers = []
    for sheet in sheets:
        name, cells = sheet[0], sheet[1].cells
        filled = [column.drop_nulls() for column in cells if column.null_count() < len(column)]
        prose = len(filled) == 1 and filled[0].str.contains(r"\S \S+ \S").head(2).all()
        if cells.height > HEAD_ROWS or not (prose or _COVER.fullmatch(name)):
            return sheet
        covers.append(sheet)
    if not covers:
        raise load_error(file, "has no values where they were looked for. Set sheet to another one.")
    return covers[0]


def _sheets_to_try(book: fastexcel.ExcelReader, params: LoadExcelParams) -> list[str]:
    names, wanted = book.sheet_names, params.sheet
    if wanted is None:
        return names
    if isinstance(wanted, int) and 1 <= wanted <= len(names):
        return [names[wanted - 1]]
    # Sheet names are distinct whatever their case.
    if found := [name for name in names if name.strip().casefold() == str(wanted).strip().casefold()]:
        return found[:1]
    raise load_error(params.file, f"has no sheet {dale.quote(wanted)}. {dale.suggest(str(wanted), names)}")


def _described(grid: Grid, sheet: str, sheets: list[str], survey: Survey | None) -> Grid:
    if others := [name for name in sheets if name != sheet]:
        grid = grid.note(f"Read sheet {dale.quote(sheet)}; the workbook also has {listed(others)}.")
    if any((text.str.starts_with(" ") | text.str.ends_with(" ")).any() for text in grid.cells):
        grid = grid.note("Some text has spaces around it, which were kept. Use trim before comparing it.")
    if survey is None:
        return grid.note("In an .xls file, cells that show an error are read as missing.")
    if survey.merged:
        grid = grid.note("A merged cell's value is in its first cell only.")
    if survey.hidden:
        grid = grid.note("Hidden rows and columns were read too.")
    if survey.uncomputed:
        return grid.warn(
            f"Formulas with no saved value are missing, first in {survey.uncomputed}. "
            "Open the workbook in a spreadsheet and save it."
        )
    return grid
