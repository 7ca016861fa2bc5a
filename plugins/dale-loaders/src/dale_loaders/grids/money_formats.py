"""Currencies that an .xlsx workbook shows only in the number formats of its cells."""

import re
from collections.abc import Mapping
from xml.etree.ElementTree import Element

import polars as pl

from dale_loaders.grids.numbers import may_be_one_currency
from dale_loaders.grids.options import column_number
from dale_loaders.grids.shapes import CURRENCY

# `[$€-407]` is a euro in German style, and `[$-407]` only the style.
_STYLED = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


def signs_by_style(styles: Element) -> dict[str, str]:
    """The currency sign of each cell style that has one, if they are not all the same."""
    signs = {}
    for each in styles.iterfind("{*}numFmts/{*}numFmt"):
        shown = re.sub(r'[_*].|["\\]', " ", _STYLED.sub(r" \1 ", each.get("formatCode", "")))
        if sign := re.search(CURRENCY, shown):
            signs[each.get("numFmtId")] = sign[0]
    formats = (each.get("numFmtId") for each in styles.iterfind("{*}cellXfs/{*}xf"))
    found = {str(style): signs[number] for style, number in enumerate(formats) if number in signs}
    return found if len(set(found.values())) > 1 else {}


def signed_cells(tags: pl.Series, signs: Mapping[str, str]) -> pl.DataFrame:
    """The `column`, `row` and `sign` of those of these cells' start tags that have such a style."""
    tag = pl.col("tag")
    style = tag.str.extract(r"""\ss=["']([0-9]+)""")
    return (
        tags.to_frame("tag")
        .select(
            column=tag.str.extract(r"""\sr=["']([A-Z]+)"""),
            row=tag.str.extract(r"""\sr=["'][A-Z]+([0-9]+)""").cast(pl.Int64, strict=False),
            sign=style.replace_strict(signs, default=None, return_dtype=pl.String),
        )
        .drop_nulls()
    )


def with_mixed_signs(cells: pl.DataFrame, signed: pl.DataFrame) -> pl.DataFrame:
    """The cells, with their signs written out in each column that mixes currencies."""
    for (letters,), own in signed.filter(pl.col("row").is_between(1, cells.height)).group_by("column"):
        signs, place = own["sign"].unique().to_list(), column_number(letters) - 1
        if len(signs) > 1 and not may_be_one_currency(signs) and place < cells.width:
            text, rows = cells.to_series(place), own["row"] - 1
            written = text.gather(rows)
            is_number = written.str.contains("^-?[0-9][0-9.,]*$").fill_null(False)
            shown = (own["sign"] + " " + written).zip_with(is_number, written)
            cells = cells.with_columns(text.clone().scatter(rows, shown))
    return cells
