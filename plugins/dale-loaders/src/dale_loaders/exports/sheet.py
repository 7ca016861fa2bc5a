"""The XML of one worksheet. Polars builds it, since the libraries loop over cells and round floats."""

from collections.abc import Iterator

import polars as pl

from dale_loaders.exports.sheet_cells import Cells, shown_widths
from dale_loaders.exports.workbook_parts import MAIN, TEXT_HEADER, VALUE_HEADER, XML, Styles

_BATCH_CELLS = 500_000
_TAGS = {
    "number": ("><v>", "</v></c>"),
    "bool": (' t="b"><v>', "</v></c>"),
    "text": (' t="inlineStr"><is><t xml:space="preserve">', "</t></is></c>"),
}


def sheet_xml(header: Cells, fields: list[Cells], height: int, styles: Styles) -> Iterator[str]:
    """A frozen header and the rows, in pieces."""
    letters = list(map(_letters, range(len(fields))))
    yield (
        f'{XML}<worksheet {MAIN}><dimension ref="A1:{letters[-1] if letters else "A"}{height + 1}"/>'
        '<sheetViews><sheetView workbookViewId="0">'
        '<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
    )
    if not fields:
        yield "<sheetData/></worksheet>"
        return
    yield "<cols>"
    for place, (name_width, cells) in enumerate(zip(shown_widths(header.content), fields, strict=True), 1):
        width = min(max(name_width, cells.width, 6), 60) + 3
        yield f'<col min="{place}" max="{place}" width="{width}" customWidth="1"/>'
    yield '</cols><sheetData><row r="1">'
    opening, closing = _TAGS["text"]
    for letter, name, cells in zip(letters, header.content, fields, strict=True):
        style = TEXT_HEADER if cells.kind == "text" else VALUE_HEADER
        yield f'<c r="{letter}1" s="{style}"{opening}{name}{closing}'
    yield "</row>"
    columns, xml = {"row": pl.int_range(2, height + 2, eager=True).cast(pl.String)}, []
    for letter, cells in zip(letters, fields, strict=True):
        xml.append(_cell(letter, cells, styles, columns))
    row = pl.concat_str(pl.lit('<row r="'), "row", pl.lit('">'), *xml, pl.lit("</row>"), ignore_nulls=True)
    for rows in pl.DataFrame(columns).iter_slices(max(1, _BATCH_CELLS // len(fields))):
        yield rows.select(row.str.join("")).item()
    yield "</sheetData></worksheet>"


def _cell(letter: str, cells: Cells, styles: Styles, columns: dict[str, pl.Series]) -> pl.Expr:
    """The XML of a field's cells, from the `columns` that this adds."""
    columns[letter] = cells.content
    if isinstance(cells.layout, str):
        style = pl.lit(str(styles.number_of(cells.layout)))
    else:
        numbers = {
            layout: str(styles.number_of(layout)) for layout in cells.layout.unique(maintain_order=True)
        }
        columns[f"{letter} style"], style = cells.layout.replace(numbers), pl.col(f"{letter} style")
    content, (opening, closing) = pl.col(letter), _TAGS[cells.kind]
    place = [pl.lit(f'<c r="{letter}'), pl.col("row")]
    plain = pl.concat_str(*place, pl.lit('" s="'), style, pl.lit('"' + opening), content, pl.lit(closing))
    if cells.formulas is None:
        return plain
    columns[f"{letter} formula"] = cells.formulas
    formula = pl.concat_str(*place, pl.lit('"><f>'), content.str.slice(1), pl.lit("</f></c>"))
    return pl.when(f"{letter} formula").then(formula).otherwise(plain)


def _letters(place: int) -> str:
    """A column's name: A for 0, AA for 26."""
    before, last = divmod(place, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)
