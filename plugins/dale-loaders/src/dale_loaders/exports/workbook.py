"""Writing one sheet of an xlsx workbook, beside those that earlier steps wrote."""

import gzip
import io
import shutil
import zipfile
from collections.abc import Mapping
from typing import IO, Any
from xml.etree import ElementTree

import polars as pl

import dale
from dale_loaders.exports.sheet import sheet_xml
from dale_loaders.exports.sheet_cells import Look, text_cells, to_cells
from dale_loaders.exports.workbook_parts import XML, Styles, index_parts, sheet_part

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384


def write_xlsx(
    table: dale.Table,
    file: IO[bytes],
    *,
    escape: bool,
    sheet: str | None = None,
    earlier: bytes | None = None,
    looks: Mapping[str, Look] | None = None,
) -> dict[str, Any]:
    """Write the `earlier` workbook again, with the rows as `sheet`."""
    table, sheet, looks = table.head(_MAX_ROWS), sheet or "Sheet1", looks or {}
    if len(table.names) > _MAX_COLUMNS or table.frame.height >= _MAX_ROWS:
        raise dale.ExportError(
            f"An Excel sheet ends at row {_MAX_ROWS:,} and column {_MAX_COLUMNS:,}. Use CSV or Parquet."
        )
    if table.nbytes > table.rows.room():
        raise dale.RegistryLimitError("The sheet does not fit in max_total_bytes. Use CSV or Parquet.")
    columns = table.columns()
    header = text_cells(dale.Column("header", pl.Series(table.names, dtype=pl.String)))
    fields = [to_cells(column, looks.get(column.name), escape) for column in columns]
    if earlier and earlier.startswith(b"\x1f\x8b"):
        earlier = gzip.decompress(earlier)
    old = zipfile.ZipFile(io.BytesIO(earlier)) if earlier else None
    names = _attributes(old, "xl/workbook.xml", "sheet", "name")
    place = [*map(str.casefold, names), sheet.casefold()].index(sheet.casefold())
    names[place : place + 1] = [sheet]
    styles = Styles(_attributes(old, "xl/styles.xml", "numFmt", "formatCode"))
    most_bytes = sum(dale.size_of(cells.content) + 120 * table.height for cells in fields)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        for name, content in index_parts(names).items():
            _add(archive, name, content)
        for number in range(1, len(names) + 1):
            if old and number != place + 1:
                _copy(old, archive, sheet_part(number))
                continue
            with archive.open(sheet_part(number), "w", force_zip64=most_bytes >= 1 << 31) as part:
                part.writelines(map(str.encode, sheet_xml(header, fields, table.height, styles)))
        _add(archive, "xl/styles.xml", styles.xml())
    as_text = [
        column.name
        for column, cells in zip(columns, fields, strict=True)
        if cells.kind == "text" and column.kind != "str" and looks.get(column.name) != "text"
    ]
    formulas = sum(cells.runnable for cells in [header, *fields]) if escape else 0
    return {"rows": table.height, "escaped_formulas": formulas, "written_as_text": as_text}


def _attributes(archive: zipfile.ZipFile | None, part: str, tag: str, attribute: str) -> list[str]:
    found = ElementTree.fromstring(archive.read(part)).iterfind(f".//{{*}}{tag}") if archive else ()
    return [element.attrib[attribute] for element in found]


def _add(archive: zipfile.ZipFile, name: str, content: str) -> None:
    # Opening a part by name gives it a fixed date, so that the same rows give the same bytes.
    with archive.open(name, "w") as part:
        part.write((XML + content).encode())


def _copy(old: zipfile.ZipFile, new: zipfile.ZipFile, name: str) -> None:
    is_large = old.getinfo(name).file_size >= 1 << 30
    with old.open(name) as source, new.open(name, "w", force_zip64=is_large) as part:
        shutil.copyfileobj(source, part)
