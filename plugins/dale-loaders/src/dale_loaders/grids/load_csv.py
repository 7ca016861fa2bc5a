"""The primitive that reads delimited text."""

import codecs
import io
import re
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

import dale
from dale_loaders.grids.csv_blocks import NotUtf8Error
from dale_loaders.grids.csv_body import read_body
from dale_loaders.grids.csv_head import Head, absent_delimiter, read_head
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header, find_header
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.shapes import RULE
from dale_loaders.grids.table import require_shape, to_table
from dale_loaders.source import load_error, read_text

_TOP_BYTES = 1 << 19
_OTHER_FORMAT = re.compile(rb'\s*+(?:(\[?\s*+\{\s*+"[^"\n]*+"\s*+:)|(?i:<!doctype|<html|<\?xml|<table))')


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
    decimals=True,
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
    head, header, grid = _read_as_it_lies(registry, params) or _read_decoded(registry, params)
    if head.delimiter != ",":
        grid = grid.note(f"Cells are separated by {dale.quote(head.delimiter)}.")
    return to_table(grid, header, params, usual_mark="." if head.delimiter == "," else None)


def _read_as_it_lies(registry: dale.DataRegistry, params: LoadCsvParams) -> tuple[Head, Header, Grid] | None:
    """A large file straight from the disk, if it proves to be UTF-8 and its top holds its head."""
    if params.encoding or registry.files.size(params.file) <= _TOP_BYTES:
        return None
    with registry.files.open(params.file) as stream:
        top = stream.read(_TOP_BYTES)
        try:
            # Archives, workbooks and UTF-16 all have NULs.
            if b"\0" in top or not codecs.utf_8_decode(top)[1]:
                return None
            head = read_head(top, params.delimiter, params.header_row)
            if not head.rows or head.spans[head.rows[-1].line][1] * 2 > len(top):
                return None
            head, header = _find_table(registry, top, head, params)
            return head, header, read_body(registry, params.file, stream, head, header)
        except (UnicodeDecodeError, NotUtf8Error):
            return None


def _read_decoded(registry: dale.DataRegistry, params: LoadCsvParams) -> tuple[Head, Header, Grid]:
    source = read_text(registry, params.file, params.encoding)
    head = read_head(source.data, params.delimiter, params.header_row)
    head, header = _find_table(registry, source.data, head, params)
    grid = read_body(registry, params.file, io.BytesIO(source.data), head, header)
    return head, header, grid.note(*source.notes)


def _find_table(
    registry: dale.DataRegistry, data: bytes, head: Head, params: LoadCsvParams
) -> tuple[Head, Header]:
    if not head.rows and not params.header_row:
        raise load_error(params.file, "is empty: it has no header and no rows. Export it again.")
    require_shape(registry, params.file, max((len(row.cells) for row in head.rows[:1]), default=0))
    if not params.delimiter and (other := _OTHER_FORMAT.match(data)):
        problem = "JSON. Use load_json or load_jsonl" if other[1] else "HTML or XML. Export it as CSV"
        raise load_error(params.file, f"is not delimited text: it is {problem}.")
    rules = {row.line for row in head.rows if all(re.fullmatch(f"{RULE}|--", cell) for cell in row.filled)}
    rows = [row for row in head.rows if row.line not in rules or row.line == params.header_row]
    header = find_header(rows or head.rows, params, "line")
    if len(header.row.cells) == 1 and not params.delimiter and len(head.rows) > 1:
        delimiter = absent_delimiter(head, header.row)
        if delimiter != head.delimiter:
            head = read_head(data, delimiter, params.header_row)
            return _find_table(registry, data, head, params.model_copy(update={"delimiter": delimiter}))
    if any(cell.startswith('"') and cell.count('"') % 2 for cell in header.row.cells) and not header.is_data:
        start, end = head.spans[header.row.line]
        if data.count(b'"', start, end) % 2:
            raise load_error(params.file, "opens a quote that never closes. Close it.", header.row.line)
    return _past_rule(head, header, rules)


def _past_rule(head: Head, header: Header, rules: set[int]) -> tuple[Head, Header]:
    """Take a line drawn under the header as part of it."""
    line = header.row.line
    rule = next((row for row in head.rows if row.line == line + 1 and row.line in rules), None)
    if header.is_data or rule is None or "---" not in " ".join(rule.cells):
        return head, header
    spans = head.spans | {line: (head.spans[line][0], head.spans[rule.line][1])}
    notes = (*header.notes, f"Skipped line {rule.line}, which underlines the header.")
    return replace(head, spans=spans), replace(header, notes=notes)
