"""The primitive that reads delimited text."""

from typing import Annotated

from pydantic import AfterValidator

import dale
from dale_loaders.grids.csv_body import read_body
from dale_loaders.grids.csv_head import Head, one_column, read_head
from dale_loaders.grids.header import Header, find_header
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.table import require_shape, to_table
from dale_loaders.source import load_error, read_text


def _one_character(delimiter: str) -> str:
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n':
        raise ValueError("give one ASCII character such as ';', and not a letter, digit, quote or line end")
    return delimiter


class LoadCsvParams(GridParams):
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = None
    encoding: str | None = None


@dale.primitive(
    "load_csv",
    LoadCsvParams,
    bounded_by_input=True,
    creates_handle=True,
    reads=(".csv", ".tsv", ".tab", ".psv", ".csv.gz", ".tsv.gz"),
    keywords="read open import file tsv delimited separated export statement",
    example=dale.Example(
        files={"costs.csv": "item;amount\nrent;1.200,50\nfood;80,25\n"},
        params={"file": "costs"},
        gives=[{"item": "rent", "amount": 1200.5}, {"item": "food", "amount": 80.25}],
    ),
)
def load_csv(registry: dale.DataRegistry, params: LoadCsvParams) -> dale.Table:
    """Load delimited text, detecting whatever is not set.

    The encoding, the delimiter, the header and each column's type are found from the file, and every
    decision is in the handle's notes. A column that could be misread stays text, and a step that orders
    it or computes on it fails with the reason and the override to use.
    """
    source = read_text(registry, params.file, params.encoding)
    head, header = _find_table(registry, source.data, params)
    grid = read_body(registry, params.file, source.data, head, header).note(*source.notes)
    # The file's bytes are no longer needed, and typing needs the room.
    del source
    if head.delimiter != ",":
        grid = grid.note(f"Cells are separated by {dale.quote(head.delimiter)}.")
    return to_table(grid, header, params, usual_mark="." if head.delimiter == "," else None)


def _find_table(registry: dale.DataRegistry, data: bytes, params: LoadCsvParams) -> tuple[Head, Header]:
    head = read_head(data, params.delimiter, params.header_row)
    if not head.rows and not params.header_row:
        raise load_error(params.file, "is empty: it has no header and no rows. Export it again.")
    require_shape(registry, params.file, max((len(row.cells) for row in head.rows[:1]), default=0))
    header = find_header(head.rows, params.header_row, "line")
    if len(header.row.cells) == 1 and not params.delimiter:
        head = one_column(data, head, header.row)
    if any(cell.startswith('"') and cell.count('"') % 2 for cell in header.row.cells) and not header.is_data:
        start, end = head.spans[header.row.line]
        if data.count(b'"', start, end) % 2:
            raise load_error(params.file, "opens a quote that never closes. Close it.", header.row.line)
    return head, header
