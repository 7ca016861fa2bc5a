"""One file of delimited text: its bytes, its header, and how its rows are cut."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Annotated

import polars as pl
from pydantic import AfterValidator

import dale
from dale_loaders.exports.formulas import unescaped
from dale_loaders.grids.csv_blocks import Layout
from dale_loaders.grids.csv_head import Head, absent_delimiter, count_lines, read_head
from dale_loaders.grids.header import Header, find_header
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.shapes import RULE
from dale_loaders.grids.table import require_shape
from dale_loaders.source import load_error
from dale_loaders.text import Text, on_disk, open_text

# Past this size, the small files of a folder are read from the disk again rather than held.
_HELD_BYTES = 1 << 26
_OTHER_FORMAT = re.compile(rb'\s*+(?:(\[?\s*+\{\s*+"[^"\n]*+"\s*+:)|(?i:<!doctype|<html|<\?xml|<table))')


def _one_character(delimiter: str) -> str:
    delimiter = "\t" if delimiter in ("tab", "\\t") else delimiter
    if len(delimiter) != 1 or not delimiter.isascii() or delimiter.isalnum() or delimiter in '"\r\n':
        raise ValueError("give one ASCII character such as ';', and not a letter, digit, quote or line end")
    return delimiter


class CsvParams(GridParams):
    delimiter: Annotated[str, AfterValidator(_one_character)] | None = None
    encoding: str | None = None


@dataclass(frozen=True, eq=False)
class CsvFile:
    """A file whose rows begin at the byte `start`, on `first_line`."""

    text: Text
    header: Header
    layout: Layout
    start: int
    first_line: int

    @property
    def notes(self) -> tuple[str, ...]:
        """How the bytes were read."""
        delimiter = self.layout.delimiter
        return self.text.notes + (f"Cells are separated by {dale.quote(delimiter)}.",) * (delimiter != ",")


def open_files(registry: dale.DataRegistry, params: CsvParams, *, decode: bool) -> list[CsvFile]:
    """Each file of the input. Without `decode`, a large one that starts as UTF-8 is left on the disk."""
    files: list[CsvFile] = []
    held, room, top = 0, registry.free_bytes, b""
    for member in registry.files.members(params.file):
        text, data = open_text(registry, member, params.encoding, decode=decode)
        # The files of one export start alike, and what was found for one holds for the next.
        if top and data.startswith(top):
            before = files[-1]
            file = CsvFile(text, before.header, before.layout, before.start, before.first_line)
        else:
            own = params.model_copy(update={"file": member})
            if (found := _described(registry, text, data, own)) is None:
                text, data = open_text(registry, member, params.encoding, decode=True)
                found = _described(registry, text, data, own)
            assert found is not None
            file, top = found, data[: found.start]
            top = top if top.endswith(b"\n") and not found.header.is_data and not params.picks_part else b""
        if (
            text.data is not None
            and held > min(_HELD_BYTES, room // 8)
            and (lying := on_disk(registry, member)).size == text.size
        ):
            file = replace(file, text=lying if lying.read(0, lying.size) == data else text)
        held += len(file.text.data or b"")
        if held > room:
            registry.require_room(held, f"File {dale.quote(params.file)}")
        files.append(file)
    return files


def _described(registry: dale.DataRegistry, text: Text, data: bytes, params: CsvParams) -> CsvFile | None:
    """The file with its header, unless `data` is too little of it to tell."""
    head = read_head(data, params.delimiter, None if params.picks_part else params.header_row)
    if len(data) < text.size and (not head.rows or head.spans[head.rows[-1].line][1] * 2 > len(data)):
        return None
    if params.picks_part and head.rows:
        # The table is cut out later, from a grid of every line.
        header, width = Header(head.rows[0], is_data=True), max(len(row.cells) for row in head.rows)
        layout = Layout(head.delimiter, 1, width, width)
    else:
        head, header = _find_table(registry, data, head, params)
        layout = _layout(head, header)
    require_shape(registry, params.file, layout.usual)
    start, end = head.spans[header.row.line]
    if header.is_data:
        return CsvFile(text, header, layout, start, header.row.line)
    if any(label.startswith("'") for label in header.labels):
        header = replace(header, row=replace(header.row, cells=unescaped(pl.Series(header.labels)).to_list()))
    return CsvFile(text, header, layout, end, header.row.line + count_lines(data[start:end]))


def _layout(head: Head, header: Header) -> Layout:
    below = [len(row.cells) for row in head.rows if row.line > header.row.line]
    usual = Counter(below).most_common(1)[0][0] if below else 0
    width = max(len(header.row.cells), usual if header.is_data else 0)
    return Layout(head.delimiter, width if header.is_data else header.row.extent, width, max(usual, width))


def _find_table(
    registry: dale.DataRegistry, data: bytes, head: Head, params: CsvParams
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
