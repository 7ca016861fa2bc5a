"""The tables of a web page or of Excel 2003 XML, which many programs save under the name .xls."""

import re
from dataclasses import dataclass, field
from html.parser import HTMLParser

import polars as pl

import dale
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.options import Area
from dale_loaders.grids.survey import Survey
from dale_loaders.source import load_error

IS_MARKUP = re.compile(rb"\s*<[A-Za-z!?]")
_MAX_SPAN = 1000


@dataclass
class _Table:
    """Cells by row and column from 1. `covered` gives the last row that a column is taken to."""

    cells: dict[tuple[int, int], list[str]] = field(default_factory=dict)
    merged: list[Area] = field(default_factory=list)
    covered: dict[int, int] = field(default_factory=dict)
    row: int = 0
    column: int = 0
    text: list[str] | None = None

    def add_cell(self, attributes: dict[str, str | None]) -> None:
        self.row = max(self.row, 1)
        self.column = max(self.column + 1, _number(attributes.get("ss:index")))
        while self.covered.get(self.column, 0) >= self.row:
            self.column += 1
        across = max(_number(attributes.get("colspan")), _number(attributes.get("ss:mergeacross")) + 1)
        down = max(_number(attributes.get("rowspan")), _number(attributes.get("ss:mergedown")) + 1)
        area = Area(self.row, self.column, self.row + down - 1, self.column + min(across, _MAX_SPAN) - 1)
        self.text = self.cells[self.row, self.column] = []
        if across * down > 1:
            self.merged.append(area)
        if down > 1:
            self.covered |= dict.fromkeys(range(area.left, area.right + 1), area.bottom)
        self.column = area.right


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.tables: list[_Table] = []
        self.open: list[_Table] = []
        self._unseen: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = tag.removeprefix("ss:")
        if tag in ("script", "style", "comment"):
            self._unseen = tag
        elif tag == "table":
            self.open.append(_Table())
            self.tables.append(self.open[-1])
        elif self.open and tag in ("tr", "row"):
            table = self.open[-1]
            table.row, table.column = max(table.row + 1, _number(dict(attrs).get("ss:index"))), 0
        elif self.open and tag in ("td", "th", "cell"):
            self.open[-1].add_cell(dict(attrs))
        elif tag in ("br", "p", "div", "li"):
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        tag = tag.removeprefix("ss:")
        if tag == self._unseen:
            self._unseen = None
        elif self.open and tag == "table":
            self.open.pop()
        elif self.open and tag in ("td", "th", "cell", "tr", "row"):
            self.open[-1].text = None

    def handle_data(self, data: str) -> None:
        if self.open and self.open[-1].text is not None and not self._unseen:
            self.open[-1].text.append(data)

    def unknown_decl(self, data: str) -> None:
        if data.startswith("CDATA["):
            self.handle_data(data.removeprefix("CDATA["))


def read_markup(registry: dale.DataRegistry, file: str, data: bytes) -> Grid:
    """The tables one below another, with an empty row between them."""
    what = f"File {dale.quote(file)}, as cells,"
    # While it is read, a cell is a few Python objects.
    registry.require_room(data.count(b"<") * 200, what)
    reader = _Reader()
    try:
        reader.feed(data.decode())
        reader.close()
    except AssertionError:
        raise load_error(file, "is HTML or XML that cannot be read. Save it as .xlsx.") from None
    if reader.open:
        raise load_error(file, "ends inside a table, so it seems to be cut short. Export it again.")
    cells, merged, top = dict[tuple[int, int], str](), list[Area](), 0
    for table in reader.tables:
        texts = {place: " ".join("".join(parts).split()) for place, parts in table.cells.items()}
        if any(texts.values()):
            cells |= {(top + row, column): text for (row, column), text in texts.items() if text}
            merged += [
                Area(top + a.top, a.left, top + min(a.bottom, table.row), a.right) for a in table.merged
            ]
            top += table.row + 1
    if not cells:
        raise load_error(file, "is a web page or XML with no table in it. Save the data as .xlsx or CSV.")
    height, width = top - 1, max(column for _, column in cells)
    registry.require_room(Survey(width, height).price, what)
    columns: list[list[str | None]] = [[None] * height for _ in range(width)]
    for (row, column), text in cells.items():
        columns[column - 1][row - 1] = text
    frame = pl.DataFrame([pl.Series(f"c{at}", column, pl.String) for at, column in enumerate(columns)])
    lines = pl.int_range(1, height + 1, eager=True)
    notes = ("The file is HTML or XML, and was read as that.",)
    return Grid(frame, lambda: lines, "row", notes, merged=tuple(merged))


def _number(text: str | None) -> int:
    return int(text) if text and re.fullmatch("[0-9]{1,9}", text) else 0
