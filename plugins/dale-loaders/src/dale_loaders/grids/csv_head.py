"""The first rows of delimited text, and the delimiter that they show."""

import codecs
import re
from collections import Counter
from dataclasses import dataclass

import dale
from dale_loaders.grids.header import HEAD_ROWS, Row
from dale_loaders.grids.shapes import marks_of

# A comma comes last, since it also turns up in amounts and in prose.
_DELIMITERS = "\t;|,"
_HEAD_BYTES = 32_768
_DECLARED = re.compile(rb'"?sep=([ -!#-~\t])"?[,;\t]*(?:\r\n?|\n|\Z)', re.IGNORECASE)
_LINE_END = re.compile(rb"\r\n?|\n")
_UNQUOTED_LINE = re.compile(rb'([^"\r\n]*+)(?:\r\n?|\n|\Z)')
QUOTED = r'(?:"[^"]*")+'
# Python's matcher uses memory for each repeat, so their number is capped.
_QUOTED_IN_HEAD = QUOTED.removesuffix("+") + "{1,100000}"


@dataclass(frozen=True)
class Head:
    """The first rows that are not empty, and where the row on each line starts and ends in the file."""

    delimiter: str
    rows: list[Row]
    spans: dict[int, tuple[int, int]]


def literal(delimiter: str) -> str:
    """The delimiter as both Python and Polars read it in a pattern."""
    return f"\\x{ord(delimiter):02x}"


def cell_pattern(delimiter: str, quoted: str = QUOTED, end: str = "") -> str:
    """One cell with whatever ends it. A cell that is not properly quoted runs to the next delimiter."""
    mark, pad = literal(delimiter), "" if delimiter == " " else " *"
    return rf"(?:{pad}{quoted}{pad}|[^{mark}\r\n]*)(?:{mark}|\r\n?|\n{end})"


def count_lines(text: bytes) -> int:
    """The number of line ends."""
    return text.count(b"\n") + (text.count(b"\r") - text.count(b"\r\n") if b"\r" in text else 0)


def read_head(data: bytes, delimiter: str | None, header_row: int | None) -> Head:
    """The first rows from `header_row` on, split by the delimiter that is given, declared or likeliest."""
    start, line = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8), 1
    if declared := _DECLARED.match(data, start):
        start, line, delimiter = declared.end(), 2, delimiter or declared[1].decode()
    while line < (header_row or 0) and (end := _LINE_END.search(data, start)):
        start, line = end.end(), line + 1
    if delimiter:
        return _split(data, start, line, delimiter)
    top = data[start : start + _HEAD_BYTES]
    heads = [_split(data, start, line, mark) for mark in _DELIMITERS if mark == "," or mark.encode() in top]
    best = max(heads, key=_score)
    return best if _score(best)[0] else heads[-1]


def absent_delimiter(head: Head, header: Row) -> str:
    """The delimiter for a file whose header is one cell, so that the one found is only part of its text."""
    below = [",".join(row.cells) for row in head.rows if row.line > header.line and len(row.cells) > 1]
    return ";" if head.delimiter == "," and below and all(map(marks_of, below)) else ","


def _score(head: Head) -> tuple[int, int]:
    """The longest run of rows that the delimiter splits, then how many of those agree on their width."""
    longest = run = 0
    widths = Counter[int]()
    for row in head.rows:
        splits = len(row.cells) > 1 and not any(cell[:1] == '"' and cell.count('"') % 2 for cell in row.cells)
        run = run + 1 if splits else 0
        longest = max(longest, run)
        widths[len(row.cells)] += splits
    return longest, max(widths.values(), default=0)


def _split(data: bytes, start: int, line: int, delimiter: str) -> Head:
    cell = re.compile(cell_pattern(delimiter, _QUOTED_IN_HEAD, end="|$").encode())
    empty = re.compile(rf"[ {literal(delimiter)}\r\n]*[\r\n]".encode())
    # Very wide rows are slow to split, and a few of them show enough.
    head, limit, spare = Head(delimiter, [], {}), start + _HEAD_BYTES, 4
    while len(head.rows) < HEAD_ROWS and spare:
        if skipped := empty.match(data, start):
            start, line = skipped.end(), line + count_lines(skipped[0])
        if start == len(data):
            break
        cells, end = _row(data, start, cell, delimiter.encode())
        if any(cells):
            head.rows.append(Row(line, cells))
            head.spans[line] = start, end
            spare -= end > limit
        start, line = end, line + count_lines(data[start:end])
    return head


def _row(data: bytes, start: int, cell: re.Pattern[bytes], delimiter: bytes) -> tuple[list[str], int]:
    line = _UNQUOTED_LINE.match(data, start)
    if line:
        parts = line[1].decode().split(delimiter.decode(), dale.MAX_FIELDS)
        return [part.strip(" ") for part in parts], line.end()
    cells = []
    for found in cell.finditer(data, start):
        text = found[0].rstrip(b"\r\n").removesuffix(delimiter).strip(b" ").decode()
        cells.append(
            text[1:-1].replace('""', '"') if text[:1] == '"' and re.fullmatch(_QUOTED_IN_HEAD, text) else text
        )
        if not found[0].endswith(delimiter) or len(cells) > dale.MAX_FIELDS:
            return cells, found.end()
    return cells, len(data)
