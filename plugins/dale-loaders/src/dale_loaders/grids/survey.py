"""What must be known of a workbook's sheets before they are parsed, and what the parser does not tell."""

import io
import posixpath
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import polars as pl

import dale
from dale_loaders.grids.cell_formats import BUILT_IN, LOOKS, look_of
from dale_loaders.grids.indents import MAX_ROWS
from dale_loaders.grids.options import Area, column_number
from dale_loaders.source import load_error

DAMAGED = "is a damaged workbook, or one with a password. Save it again as .xlsx, without one."
_FAULTS = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    ExpatError,
    struct.error,
    EOFError,
    OSError,
)
_CHUNK = 1 << 22
_TAG = r"(?:[A-Za-z0-9_.-]+:)?"
_PLACE = r"""\sr\s*=\s*["'](?P<column>[A-Za-z]+)(?P<row>[0-9]+)"""
_FILLED = rf"<{_TAG}c(?:\s[^<>]*[^<>/]|\s)?>"
_FORMULA = rf"{_FILLED}\s*<{_TAG}f\b[^<]*(?:</{_TAG}f>\s*)?(?:<{_TAG}v\b[^<]*(?:</{_TAG}v>)?\s*)?</{_TAG}c>"
_SHARED = rf"""\st=["']s["'][^<>]*>\s*<{_TAG}v>[0-9]+"""
# The parser sets aside 32 bytes for each cell of a sheet's rectangle, and the text made of it takes as much.
_CELL_BYTES = 64


@dataclass
class Survey:
    """A sheet's extent, and what its values leave out.

    Attributes:
        text_bytes: The length of its text, with every repeat counted.
        formulas: The `column` and `row`, from 1, of formulas whose saved value is absent or a stand-in.
        merged: Its merged cells, or None if the parser is to be asked for them.
        lengths: The columns, from 0, formatted as lengths of time, where the parser does not tell.
        from_1904: Whether its day numbers count from 1904.
        styled: The cells whose format has a look, in frames of `LOOKS`.
        styled_areas: The same, where they are found one by one, each with its width and height.
        aligned: In a short sheet, the cells whose format indents them. Their look is the number of steps.
    """

    width: int = 0
    height: int = 0
    text_bytes: int = 0
    formulas: list[tuple[int, int]] = field(default_factory=list)
    merged: list[Area] | None = None
    lengths: set[int] = field(default_factory=set)
    from_1904: bool = False
    styled: list[pl.DataFrame] = field(default_factory=list)
    styled_areas: list[tuple[int, int, str, int, int]] = field(default_factory=list)
    aligned: pl.DataFrame | None = None

    def looks(self) -> pl.DataFrame:
        """Every cell whose format has a look."""
        areas = pl.DataFrame(self.styled_areas, {**LOOKS, "wide": pl.Int64, "high": pl.Int64}, orient="row")
        for start, count in (("column", "wide"), ("line", "high")) if self.styled_areas else ():
            areas = areas.with_columns(pl.int_ranges(start, pl.col(start) + pl.col(count))).explode(start)
        return pl.concat([*self.styled, areas.select(*LOOKS)])

    @property
    def price(self) -> int:
        """The bytes needed to read the sheet."""
        return self.width * self.height * _CELL_BYTES + 2 * self.text_bytes


@contextmanager
def intact(file: str) -> Iterator[None]:
    """Report a fault in an archive or its XML as damage to the file."""
    try:
        yield
    except (*_FAULTS, ArithmeticError, LookupError, RuntimeError, ValueError):
        raise load_error(file, DAMAGED) from None


class Archive:
    """A zip archive that is certain to fit when unpacked. Letter case and the kind of slash do not matter."""

    def __init__(self, registry: dale.DataRegistry, file: str, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._parts = {_plain(part.filename): part for part in self._zip.infolist()}
        size = sum(part.file_size for part in self._zip.infolist())
        registry.require_room(size, f"File {dale.quote(file)}, once decompressed,")
        # The sizes above are only claims. Reading holds each part to its own.
        if self._zip.testzip():
            raise load_error(file, DAMAGED)

    def __contains__(self, name: str) -> bool:
        return _plain(name) in self._parts

    def open(self, name: str) -> IO[bytes]:
        """One part's content."""
        return self._zip.open(self._parts[_plain(name)])

    def links(self, part: str) -> list[tuple[str, str, str]]:
        """The id, the kind and the target of each link from a part."""
        folder, name = posixpath.split(part)
        links = ElementTree.parse(self.open(posixpath.join(folder, "_rels", f"{name}.rels"))).getroot()
        return [
            (
                link.get("Id", ""),
                posixpath.basename(link.get("Type", "")),
                _plain(posixpath.join(folder, link.get("Target", "").replace("\\", "/"))),
            )
            for link in links
        ]

    def pieces(self, part: str, end: bytes) -> Iterator[pl.Series]:
        """A part's text, a few megabytes at a time, cut only after `end`."""
        with self.open(part) as stream:
            held: list[bytes] = []
            while chunk := stream.read(_CHUNK):
                whole, found, rest = chunk.rpartition(end)
                if found:
                    yield pl.Series([b"".join([*held, whole, found]).decode(errors="replace")])
                    held = []
                held.append(rest)
            yield pl.Series([b"".join(held).decode(errors="replace")])


class XlsxSurveyor:
    """Scans the XML of an .xlsx workbook's sheets."""

    def __init__(self, archive: Archive, file: str) -> None:
        roots = archive.links("") if "_rels/.rels" in archive else []
        main = next((target for _, kind, target in roots if kind == "officeDocument"), "xl/workbook.xml")
        book = ElementTree.parse(archive.open(main)) if main in archive and main.endswith(".xml") else None
        if book is None or not book.getroot().tag.endswith("workbook"):
            raise load_error(file, "is a zip archive, but not an .xlsx or .ods workbook. Save it as one.")
        links = archive.links(main)
        targets = {link: target for link, _, target in links}
        self._archive = archive
        self._strings = posixpath.join(posixpath.dirname(main), "sharedStrings.xml")
        styles = posixpath.join(posixpath.dirname(main), "styles.xml")
        root = (
            ElementTree.parse(archive.open(styles)).getroot()
            if styles in archive
            else ElementTree.Element("")
        )
        self._looks, self._indents = _looks(root), _indents(root)
        self._parts = {
            sheet.attrib["name"]: targets[link]
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
        # A program that cannot calculate saves 0 for each formula, and asks the next one to calculate.
        asks = (each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind(".//{*}calcPr"))
        self._stand_ins = any(asks)
        self._from_1904 = any(
            each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr")
        )

    def survey(self, sheet: str) -> Survey:
        """What one sheet holds."""
        survey, formulas, merges, unplaced = Survey(from_1904=self._from_1904), [], False, 0
        for xml in self._archive.pieces(self._parts[sheet], b"row>"):
            unplaced += _measure(survey, xml)
            merges |= xml.str.contains("mergeCell", literal=True).item()
            if len(self._sizes):
                used = _all(xml, _SHARED).str.extract("([0-9]+)$").cast(pl.Int64, strict=False)
                survey.text_bytes += int(self._sizes.gather(used.filter(used < len(self._sizes))).sum())
            if self._looks:
                survey.styled.append(_styled(xml, self._looks))
            if self._indents and survey.aligned is None and survey.height <= MAX_ROWS:
                survey.aligned = _styled(xml, self._indents)
            if xml.str.contains("[<:]f[ >/]").item():
                formulas.append(_formulas(xml))
        survey.height += unplaced
        survey.merged = None if merges else []
        if formulas:
            stand_in = (pl.col("value") == "0").all().over("column") & self._stand_ins
            unsaved = pl.concat(formulas).filter((pl.col("value") == "") | stand_in)
            numbers = {letters: column_number(letters) for letters in unsaved["column"].unique()}
            survey.formulas = [(numbers[letters], row) for letters, row, _ in unsaved.iter_rows()]
        return survey

    @cached_property
    def _sizes(self) -> pl.Series:
        """The length of each shared text. The parser copies it for every cell that uses it."""
        pieces = self._archive.pieces(self._strings, b"si>") if self._strings in self._archive else ()
        item = rf"(?s)<{_TAG}si\s*/>|(?:^|<{_TAG}si\b).*?</{_TAG}si>"
        sizes = [_all(xml, item).str.len_bytes().cast(pl.Int64) for xml in pieces]
        return pl.concat(sizes) if sizes else pl.Series(dtype=pl.Int64)


def _plain(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/")).lstrip("/").lower()


def _all(xml: pl.Series, pattern: str) -> pl.Series:
    return dale.list_items(xml.str.extract_all(pattern))


def _measure(survey: Survey, xml: pl.Series) -> int:
    """Widen the extent to every filled cell. Gives the number of rows that may lie further down."""
    cells = _all(xml, _FILLED)
    if cells.str.contains(r'^<c r="[A-Z]+[0-9]+"').all():
        places = cells.str.slice(len('<c r="')).str.splitn('"', 2).struct[0]
    else:
        places = cells.str.extract(_PLACE, 0).drop_nulls().str.strip_chars_start(" \t\r\nr=").str.slice(1)
    letters = places.str.strip_chars_end("0123456789").unique()
    rows = places.str.strip_chars_start("".join(set("".join(letters))))
    survey.width = max(survey.width, *map(column_number, letters), 0)
    if len(places) < len(cells):
        # A cell need not say where it is. It then follows the one before it, as a row does.
        widths = _all(xml, rf"(?s)<{_TAG}c\b.*?(?:</{_TAG}row>|$)").str.count_matches(rf"<{_TAG}c\b")
        placed = _all(xml, _PLACE).str.extract(_PLACE, 1).unique()
        survey.width = max(survey.width, max(map(column_number, placed), default=0) + max(widths))
        rows = _all(xml, r"""\sr\s*=\s*["'][A-Za-z]*[0-9]+""").str.extract("([0-9]+)$")
    furthest = rows.cast(pl.Float64, strict=False).drop_nulls().top_k(1)
    survey.height = max(survey.height, *(int(min(row, 2**40)) for row in furthest), 0)
    numberless = rf"""<{_TAG}row(?:\s+(?:[^r\s<>]|r[^=\s<>])[^\s<>]*)*\s*/?>"""
    return int(xml.str.count_matches(numberless).item())


def _looks(styles: ElementTree.Element) -> dict[str, str]:
    """The look of each cell style that has one."""
    codes = {str(number): code for number, code in BUILT_IN.items()}
    codes |= {
        each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")
    }
    looks = {number: look_of(code) for number, code in codes.items()}
    formats = (looks.get(each.get("numFmtId", "")) for each in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(style): look for style, look in enumerate(formats) if look}


def _indents(styles: ElementTree.Element) -> dict[str, str]:
    """The steps of indentation of each cell style that has some."""
    formats = enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
    steps = {
        str(style): own.get("indent", "") for style, each in formats for own in each.iterfind("{*}alignment")
    }
    return {style: count for style, count in steps.items() if re.fullmatch("[1-9][0-9]{0,2}", count)}


def _styled(xml: pl.Series, looks: dict[str, str]) -> pl.DataFrame:
    """The cells that have one of these styles."""
    styles = "|".join(looks) if len(looks) < 100 else "[0-9]+"
    tags = _all(xml, rf"""<{_TAG}c\s(?:[^<>]*\s)?s=["'](?:{styles})["'](?:[^<>]*[^<>/])?>""")
    letters = tags.str.extract(r"""\sr=["']([A-Z]+)""")
    numbers = {each: column_number(each) for each in letters.drop_nulls().unique()}
    cells = {
        "column": letters.replace_strict(numbers, default=None, return_dtype=pl.Int64),
        "line": tags.str.extract(r"""\sr=["'][A-Z]+([0-9]+)""").cast(pl.Int64, strict=False),
        "look": tags.str.extract(r"""\ss=["']([0-9]+)""").replace_strict(looks, default=None),
    }
    return pl.DataFrame(cells, LOOKS).drop_nulls()


def _formulas(xml: pl.Series) -> pl.DataFrame:
    """The column's letters, the row and the saved value of each formula."""
    cell = pl.col("cell")
    place = cell.str.extract_groups(_PLACE).struct
    found = _all(xml, _FORMULA).to_frame("cell")
    # A formula whose result is empty text has an empty value too.
    found = found.filter(~cell.str.contains(r"""^[^>]*\st=["'](?:str|inlineStr)["']"""))
    value = cell.str.extract(rf"<{_TAG}v\b[^<>]*>([^<]*)").str.strip_chars().fill_null("")
    return found.select(place["column"], place["row"].cast(pl.Int64, strict=False), value=value).drop_nulls()
