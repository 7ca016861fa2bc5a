"""What must be known of an .xlsx sheet before it is parsed, and what its parser does not tell."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

import polars as pl

import dale
from dale_loaders.source import load_error

DAMAGED = "is a damaged workbook, or one with a password. Save it again as .xlsx, without one."
_CHUNK = 1 << 22
_TAG = r"(?:[A-Za-z0-9]+:)?"
_REFERENCE = r"""\sr=["'][A-Za-z]*[0-9]+["']"""
_ERROR = re.compile(
    rf"""<{_TAG}c\b([^<>]*\st=["']e["'][^<>/]*)>(?:<{_TAG}f\b[^<]*(?:</{_TAG}f>)?)?<{_TAG}v>([^<]*)"""
)
_UNCOMPUTED = (
    rf"<{_TAG}c\b[^<>]*><{_TAG}f\b[^<]*(?:</{_TAG}f>)?(?:<{_TAG}v ?/>|<{_TAG}v></{_TAG}v>)?</{_TAG}c>"
)
_PLACE = re.compile(r"""\sr=["']([A-Z]+)([0-9]+)""")


@dataclass
class Survey:
    """A sheet's extent, its error cells by column and row from 0, and what else its values leave out."""

    width: int = 0
    height: int = 0
    errors: dict[int, dict[int, str]] = field(default_factory=dict)
    uncomputed: str | None = None
    merged: bool = False
    hidden: bool = False


def sheet_parts(registry: dale.DataRegistry, file: str, data: bytes) -> dict[str, str]:
    """Where each sheet lies in the archive, once it is certain that all of it fits when unpacked."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(part.file_size for part in archive.infolist())
            registry.require_room(size, f"File {dale.quote(file)}, once decompressed,")
            if "xl/workbook.xml" not in archive.namelist():
                raise load_error(file, "is a zip archive, but not an .xlsx workbook. Save it as .xlsx.")
            # The sizes above are only claims. Reading holds each part to its own.
            if archive.testzip():
                raise load_error(file, DAMAGED)
            links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        targets = {
            link.get("Id"): link.get("Target", "").removeprefix("/").removeprefix("xl/") for link in links
        }
        return {
            sheet.attrib["name"]: "xl/" + targets[link]
            for sheet in book.iterfind(".//{*}sheet")
            for key, link in sheet.items()
            if key.endswith("}id")
        }
    except (
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        LookupError,
        EOFError,
        RuntimeError,
        ValueError,
        OSError,
    ):
        raise load_error(file, DAMAGED) from None


def survey_sheet(file: str, data: bytes, part: str) -> Survey:
    """Scan one sheet's XML."""
    survey = Survey()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if part not in archive.namelist():
            raise load_error(file, DAMAGED)
        for xml in _whole_rows(archive, part):
            text = pl.Series([xml])
            _measure(survey, text)
            survey.merged |= "mergeCell " in xml
            survey.hidden |= ' hidden="1"' in xml or ' hidden="true"' in xml
            for attributes, error in _ERROR.findall(xml) if 't="e"' in xml or "t='e'" in xml else ():
                if place := _PLACE.search(attributes):
                    survey.errors.setdefault(_column(place[1]) - 1, {})[int(place[2]) - 1] = error
            if survey.uncomputed is None and "f>" in xml:
                cells = dale.list_items(text.str.extract_all(_UNCOMPUTED))
                # A formula whose result is empty text has an empty value too.
                cells = cells.filter(~cells.str.contains('t="str"', literal=True))
                if len(cells) and (place := _PLACE.search(cells[0])):
                    survey.uncomputed = place[1][:3] + place[2][:7]
    return survey


def _whole_rows(archive: zipfile.ZipFile, part: str) -> Iterator[str]:
    with archive.open(part) as stream:
        held: list[bytes] = []
        while chunk := stream.read(_CHUNK):
            rows, end, rest = chunk.rpartition(b"row>")
            if end:
                yield b"".join([*held, rows, end]).decode(errors="replace")
                held = []
            held.append(rest)
        yield b"".join(held).decode(errors="replace")


def _measure(survey: Survey, xml: pl.Series) -> None:
    """Widen the extent to every filled cell: the parser sets aside room for the whole rectangle."""
    cells = dale.list_items(xml.str.extract_all(rf"{_REFERENCE}(?:[^<>]*[^<>/])?>"))
    places = cells.str.slice(len(' r="')).str.replace_all("'", '"', literal=True).str.splitn('"', 2).struct[0]
    # A row's own number has no letters, and a row may be formatted without holding anything.
    places = places.filter(places >= "A")
    letters = places.str.strip_chars_end("0123456789").unique()
    rows = places.str.strip_chars_start("".join(set("".join(letters)))).cast(pl.Float64, strict=False)
    survey.width = max(survey.width, *map(_column, letters), 0)
    survey.height = max(survey.height, *(int(min(row, 2**40)) for row in rows.drop_nulls().top_k(1)), 0)


def _column(letters: str) -> int:
    """A column's number, from 1."""
    number = 0
    for letter in letters[:8].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number
