"""The primitive that reads workbooks."""

from pathlib import Path

import dale
from dale_loaders.grids.options import LoadExcelParams

_STOCK = [{"sku": "A7", "units": 3}, {"sku": "B2", "units": 4}]


def _write_example(path: Path) -> None:
    from dale_loaders.exports.workbook import write_xlsx

    with path.open("wb") as file:
        write_xlsx(dale.to_table(_STOCK), file, sheet="Sheet1", earlier=None, looks={}, escape=True)


def _sheets(registry: dale.DataRegistry, file: str) -> list[dale.SourceTable]:
    from dale_loaders.grids.workbook import visible_sheets

    return [dale.SourceTable(sheet, {"sheet": sheet}) for sheet in visible_sheets(registry, file)]


@dale.primitive(
    "load_excel",
    LoadExcelParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    says=lambda params: f"read the workbook {params.file}{params.in_words()}",
    reads=(".xlsx", ".xlsm", ".xls", ".ods"),
    contents=_sheets,
    keywords="read open import file workbook spreadsheet worksheet tab xlsx ods",
    example=dale.Example(
        files={"stock.xlsx": _write_example},
        params={"file": "stock", "sheet": "Sheet1"},
        gives=_STOCK,
    ),
)
def load_excel(registry: dale.DataRegistry, params: LoadExcelParams) -> dale.Table:
    """Load one sheet of a workbook, by default the first with data, unless others have its columns.

    The header and the types are found as `load_csv` finds them. A formula gives the value that was saved
    with it, and is never run. A merged label fills its rows, and a merged amount counts once.
    """
    # Imported here, so that other runs do not wait for the workbook libraries.
    from dale_loaders.grids.workbook import read_workbook

    return read_workbook(registry, params)
