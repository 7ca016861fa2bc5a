"""The primitive that reads workbooks."""

from pathlib import Path

import dale
from dale_loaders.grids.options import LoadExcelParams


def _write_example(path: Path) -> None:
    import xlsxwriter  # type: ignore[import-untyped]

    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet("Stock")
        for place, row in enumerate([["Stock on Friday"], [], ["sku", "units"], ["A7", 3], ["B2", 4]]):
            sheet.write_row(place, 0, row)


@dale.primitive(
    "load_excel",
    LoadExcelParams,
    bounded_by_input=True,
    creates_handle=True,
    reads=(".xlsx", ".xlsm", ".xls"),
    keywords="read open import file workbook spreadsheet worksheet tab xlsx",
    example=dale.Example(
        files={"stock.xlsx": _write_example},
        params={"file": "stock", "sheet": "Stock"},
        gives=[{"sku": "A7", "units": 3}, {"sku": "B2", "units": 4}],
    ),
)
def load_excel(registry: dale.DataRegistry, params: LoadExcelParams) -> dale.Table:
    """Load one sheet of a workbook, by default the first with data.

    The header and the types are found as `load_csv` finds them. A formula gives the value that was saved
    with it, and is never run.
    """
    # Imported here, so that other runs do not wait for the workbook libraries.
    from dale_loaders.grids.workbook import read_workbook

    return read_workbook(registry, params)
