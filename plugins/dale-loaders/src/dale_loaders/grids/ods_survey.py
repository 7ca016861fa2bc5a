"""The survey of an OpenDocument spreadsheet, whose rows and cells may each stand for many."""

import re
from bisect import bisect_right
from xml.parsers import expat

from dale_loaders.grids.cell_formats import look_of
from dale_loaders.grids.options import Area
from dale_loaders.grids.shapes import CURRENCY
from dale_loaders.grids.survey import Archive, Survey

_LENGTH = "length of time"
_MAX_ZEROS = 30
_CELLS = ("table:table-cell", "table:covered-table-cell")


def survey_ods(archive: Archive) -> dict[str, Survey]:
    """Every sheet's survey, by name."""
    walk = _Walk()
    for part in ("styles.xml", "content.xml"):
        if part in archive:
            parser = expat.ParserCreate()
            parser.StartElementHandler, parser.CharacterDataHandler = walk.start, walk.text
            parser.ParseFile(archive.open(part))
    return walk.sheets


class _Walk:
    """Follows the elements in order. The parser knows them by these prefixes too."""

    def __init__(self) -> None:
        self.sheets: dict[str, Survey] = {}
        self._sheet = Survey(merged=[])
        self._row = self._rows = self._column = self._copies = 0
        self._looks: dict[str | None, str] = {}
        # The last element to start, and the last number style.
        self._tag = self._style = ""
        self._column_ends, self._column_styles = [0], [""]

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        get, self._tag = attributes.get, tag
        if tag in _CELLS:
            self._cell(attributes)
        elif tag == "table:table-row":
            self._row, self._column = self._row + self._rows, 0
            self._rows = _count(attributes, "table:number-rows-repeated")
        elif tag == "text:s":
            self._sheet.text_bytes += _count(attributes, "text:c") * max(self._copies, 1)
        elif tag == "table:table-column":
            self._column_ends.append(
                self._column_ends[-1] + _count(attributes, "table:number-columns-repeated")
            )
            self._column_styles.insert(-1, get("table:default-cell-style-name", ""))
        elif tag == "table:table":
            self._sheet = self.sheets.setdefault(get("table:name", ""), Survey(merged=[]))
            self._row = self._rows = 0
            self._column_ends, self._column_styles = [0], [""]
        elif tag == "style:style" and (look := self._looks.get(get("style:data-style-name"))):
            self._looks[get("style:name", "")] = look
        elif tag.startswith("number:"):
            self._number_style(tag, attributes)

    def text(self, text: str) -> None:
        self._sheet.text_bytes += len(text) * self._copies
        if self._tag == "number:currency-symbol" and text.strip():
            self._looks[self._style] = text.strip()
        elif self._tag == "number:text" and (sign := re.search(CURRENCY, text)):
            self._looks[self._style] = sign[0]

    def _number_style(self, tag: str, attributes: dict[str, str]) -> None:
        self._style = attributes.get("style:name", self._style)
        digits = min(_count(attributes, "number:min-integer-digits"), _MAX_ZEROS)
        if tag == "number:time-style" and attributes.get("number:truncate-on-overflow") == "false":
            self._looks[self._style] = _LENGTH
        elif tag == "number:percentage-style":
            self._looks[self._style] = "%"
        elif attributes.get("number:decimal-places", "0") == "0" and (look := look_of("0" * digits)):
            self._looks.setdefault(self._style, look)

    def _cell(self, attributes: dict[str, str]) -> None:
        sheet, left, top = self._sheet, self._column + 1, self._row + 1
        repeats = _count(attributes, "table:number-columns-repeated")
        self._column += repeats
        kind = attributes.get("office:value-type")
        if kind is None and not any(name.endswith(("value", "formula")) for name in attributes):
            self._copies = 0
            return
        self._copies = repeats * self._rows
        sheet.width, sheet.height = max(sheet.width, self._column), max(sheet.height, self._row + self._rows)
        sheet.text_bytes += len(attributes.get("office:string-value", "")) * self._copies
        if kind is None and "table:formula" in attributes:
            sheet.formulas.append((left, top))
        usual = self._column_styles[bisect_right(self._column_ends, left - 1) - 1]
        look = self._looks.get(attributes.get("table:style-name", usual))
        if kind == "time" and look == _LENGTH:
            sheet.lengths.add(left - 1)
        elif look and look != _LENGTH and kind != "string":
            # Repeats are spelt out only once the sheet is known to fit.
            sheet.styled_areas.append((left, top, look, repeats, self._rows))
        down, across = (_count(attributes, f"table:number-{way}-spanned") for way in ("rows", "columns"))
        if down * across > 1 and sheet.merged is not None:
            sheet.merged.append(Area(top, left, top + down - 1, left + across - 1))


def _count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)
