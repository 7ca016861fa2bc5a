"""Writing an xlsx workbook of one sheet.

The XML is built by Polars, since the libraries for this loop over cells and round floats to 16 digits.
"""

import zipfile
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

import dale
from dale_loaders.exports.sheet_cells import HEADER_STYLE, Cells, fits_excel, text_cells, to_cells

_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384
_BATCH_CELLS = 500_000

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_LINKS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_PARTS = {
    "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
    '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="xml" ContentType="application/xml"/>'
    f'<Override PartName="/xl/workbook.xml" ContentType="{_TYPE}.sheet.main+xml"/>'
    f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{_TYPE}.worksheet+xml"/>'
    f'<Override PartName="/xl/styles.xml" ContentType="{_TYPE}.styles+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_LINKS}/officeDocument" Target="xl/workbook.xml"/></Relationships>',
    "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_LINKS}"><bookViews><workbookView/></bookViews>'
    '<sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>',
    "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
    f'<Relationship Id="rId1" Type="{_LINKS}/worksheet" Target="worksheets/sheet1.xml"/>'
    f'<Relationship Id="rId2" Type="{_LINKS}/styles" Target="styles.xml"/></Relationships>',
    "xl/styles.xml": f'<styleSheet {_MAIN}><numFmts count="2">'
    '<numFmt numFmtId="164" formatCode="yyyy\\-mm\\-dd"/>'
    '<numFmt numFmtId="165" formatCode="yyyy\\-mm\\-dd\\ hh:mm:ss"/></numFmts>'
    '<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font>'
    '<font><b/><sz val="11"/><name val="Calibri"/></font></fonts>'
    '<fills count="2"><fill><patternFill patternType="none"/></fill>'
    '<fill><patternFill patternType="gray125"/></fill></fills>'
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>'
    '<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>'
    '<cellXfs count="5">'
    + "".join(
        f'<xf numFmtId="{layout}" fontId="{font}" fillId="0" borderId="0" xfId="0" '
        'applyNumberFormat="1" applyFont="1"/>'
        for layout, font in [(0, 0), (0, 1), (164, 0), (165, 0), (1, 0)]
    )
    + '</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
    "</styleSheet>",
}


def write_xlsx(table: dale.Table, file: IO[bytes], *, escape: bool) -> dict[str, Any]:
    """Write a header and the rows. Without `escape`, text that starts with `=` becomes a formula."""
    if table.height >= _MAX_ROWS or len(table.names) > _MAX_COLUMNS:
        raise dale.ExportError(
            f"An Excel sheet ends at row {_MAX_ROWS:,} and column {_MAX_COLUMNS:,}. Use CSV or Parquet."
        )
    columns = table.columns()
    header = text_cells(dale.Column("header", pl.Series(table.names, dtype=pl.String)), HEADER_STYLE)
    fields = list(map(to_cells, columns))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        # Opening a part by name gives it a fixed date, so that the same rows give the same bytes.
        for name, content in _PARTS.items():
            with archive.open(name, "w") as part:
                part.write((_XML + content).encode())
        most_bytes = sum(dale.size_of(cells.content) + 120 * table.height for cells in fields)
        with archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=most_bytes >= 1 << 31) as part:
            for text in _sheet(header, fields, table.height, escape):
                part.write(text.encode())
    formulas = sum(len(cells.formulas) for cells in [header, *fields] if cells.formulas is not None)
    as_text = [column.name for column in columns if column.kind != "str" and not fits_excel(column)]
    return {"escaped_formulas": formulas if escape else 0, "written_as_text": as_text}


def _sheet(header: Cells, fields: list[Cells], height: int, escape: bool) -> Iterator[str]:
    letters = list(map(_letters, range(len(fields))))
    yield (
        f'{_XML}<worksheet {_MAIN}><dimension ref="A1:{letters[-1] if letters else "A"}{height + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
    )
    if not fields:
        yield "<sheetData/></worksheet>"
        return
    yield "<cols>"
    for place, (name, cells) in enumerate(zip(header.content, fields, strict=True), 1):
        width = max(min(len(name), 60), cells.width) + 4
        yield f'<col min="{place}" max="{place}" width="{width}" customWidth="1"/>'
    yield '</cols><sheetData><row r="1">'
    for letter, name in zip(letters, header.content, strict=True):
        yield f'<c r="{letter}1"{header.opening}{name}{header.closing}'
    yield "</row>"
    count = max(1, _BATCH_CELLS // len(fields))
    for start in range(0, height, count):
        rows = pl.DataFrame(
            {letter: cells.content.slice(start, count) for letter, cells in zip(letters, fields, strict=True)}
        )
        rows = rows.with_columns(row=(pl.int_range(pl.len()) + start + 2).cast(pl.String))
        xml = [_cell(letter, cells, escape) for letter, cells in zip(letters, fields, strict=True)]
        row = pl.concat_str(
            pl.lit('<row r="'), "row", pl.lit('">'), *xml, pl.lit("</row>"), ignore_nulls=True
        )
        yield rows.select(row.str.join("")).item()
    yield "</sheetData></worksheet>"


def _cell(letter: str, cells: Cells, escape: bool) -> pl.Expr:
    content, place = pl.col(letter), [pl.lit(f'<c r="{letter}'), pl.col("row")]
    plain = pl.concat_str(*place, pl.lit('"' + cells.opening), content, pl.lit(cells.closing))
    if escape or cells.formulas is None:
        return plain
    formula = pl.concat_str(*place, pl.lit('"><f>'), content.str.slice(1), pl.lit("</f></c>"))
    return pl.when(content.str.contains("^=[^=]")).then(formula).otherwise(plain)


def _letters(place: int) -> str:
    """A column's name: A for 0, AA for 26."""
    before, last = divmod(place, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
