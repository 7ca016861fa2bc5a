"""An open workbook. Each sheet is priced before it is parsed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

import dale
from dale_loaders.grids.cell_formats import padded
from dale_loaders.grids.grid import UNSAVED, Grid
from dale_loaders.grids.ods_survey import survey_ods
from dale_loaders.grids.options import Area, LoadExcelParams
from dale_loaders.grids.sheets import read_sheet
from dale_loaders.grids.survey import DAMAGED, Archive, Survey, XlsxSurveyor, intact
from dale_loaders.grids.xls_survey import survey_xls
from dale_loaders.source import load_error

_ZIP, _XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(data: bytes) -> bool:
    """Whether these bytes start as an .xlsx, .ods or .xls file does."""
    return data.startswith((_ZIP, _XLS))


class Book:
    """A workbook's sheets. `names` has them all, and `visible` those of cells that a person sees."""

    def __init__(self, registry: dale.DataRegistry, file: str, data: bytes) -> None:
        self._registry, self._file = registry, file
        self._xlsx, self._surveys = None, dict[str, Survey]()
        # Opening an .xls or .ods file parses all its sheets.
        with intact(file):
            if data.startswith(_XLS):
                in_order = survey_xls(data)
                self._require_room(*in_order)
            elif "content.xml" in (archive := Archive(registry, file, data)):
                self._surveys = survey_ods(archive)
                self._require_room(*self._surveys.values())
            else:
                self._xlsx = XlsxSurveyor(archive, file)
        with self._parsing():
            self._book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = self._book.sheets_metadata
        self.names = [sheet.name for sheet in sheets]
        if data.startswith(_XLS):
            of_cells = [sheet.name for sheet in sheets if sheet.typ == SheetTypeEnum.WorkSheet]
            self._surveys = dict(zip(of_cells, in_order, strict=False))
        self.visible = [
            sheet.name
            for sheet in sheets
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
        ]

    def read(self, name: str, params: LoadExcelParams) -> Grid:
        """One sheet, from A1."""
        survey = self._surveyed(name)
        with self._parsing():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=survey.merged is None)
            rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
            margin = sheet.start[1] if sheet.start else 0
            grid = read_sheet(rows, margin, comma=params.decimal == ",", from_1904=survey.from_1904)
            merged = survey.merged
            if merged is None:
                merged = [Area(a + 1, b + 1, c + 1, d + 1) for (a, b), (c, d) in sheet.merged_cell_ranges]
        grid = replace(
            grid, merged=tuple(merged), lengths=grid.lengths | survey.lengths, aligned=survey.aligned
        )
        if (looks := survey.looks()).height:
            grid = replace(grid, cells=padded(grid.cells, looks), looks=looks)
        return (
            _with_formulas(grid, survey, params) if survey.formulas and params.formulas != "saved" else grid
        )

    def first_rows(self, name: str, count: int) -> list[list[str | None]]:
        """The top of a sheet as text, for less than it costs to read it all."""
        self._surveyed(name)
        with self._parsing():
            sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
            rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
            top = islice(rows, count + (sheet.start[0] if sheet.start else 0))
            return list(map(list, read_sheet(top, 0, comma=False, from_1904=False).cells.rows()))

    def _surveyed(self, name: str) -> Survey:
        with intact(self._file):
            survey = self._xlsx.survey(name) if self._xlsx else self._surveys.get(name, Survey())
        self._require_room(survey)
        return survey

    def _require_room(self, *surveys: Survey) -> None:
        price = sum(survey.price for survey in surveys)
        self._registry.require_room(price, f"File {dale.quote(self._file)}, as cells,")
        if any(survey.width > dale.MAX_FIELDS for survey in surveys):
            raise load_error(self._file, f"has more than {dale.MAX_FIELDS:,} columns. Split it.")

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # A panic in the parser is no Exception, and its class cannot be imported.
            faults = (CalamineError, OSError, OverflowError, ValueError)
            if isinstance(error, faults) or type(error).__name__ == "PanicException":
                raise load_error(self._file, DAMAGED) from None
            raise


def _with_formulas(grid: Grid, survey: Survey, params: LoadExcelParams) -> Grid:
    """The grid with formulas that were never calculated made missing or, by default, marked."""
    height, width = max(survey.height, grid.cells.height), max(survey.width, grid.cells.width)
    unsaved = pl.DataFrame(survey.formulas, {"column": pl.Int64, "line": pl.Int64}, orient="row")
    unsaved = unsaved.filter(pl.col("column") <= width, pl.col("line").is_between(1, height))
    columns = [column.extend_constant(None, height - len(column)) for column in grid.cells]
    columns += [dale.missing(height, pl.String()) for _ in range(width - len(columns))]
    for (column,), own in unsaved.group_by("column"):
        columns[column - 1] = columns[column - 1].scatter(
            own["line"] - 1, None if params.formulas else UNSAVED
        )
    cells = pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)})
    lines = pl.int_range(1, height + 1, eager=True)
    return replace(grid, cells=cells, lines=lambda: lines, unsaved=None if params.formulas else unsaved)
