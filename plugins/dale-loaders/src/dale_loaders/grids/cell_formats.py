"""What a workbook shows only in the formats of its cells: a currency, a percent sign or leading zeros."""

import re
from collections.abc import Iterable
from functools import cache

import polars as pl

from dale_loaders.grids.shapes import CURRENCY
from dale_loaders.grids.typist import type_columns

# Each cell's place from 1, and its look: a sign, or as many zeros as it is padded to.
LOOKS = pl.Schema({"column": pl.Int64, "line": pl.Int64, "look": pl.String})
# Formats that every workbook has, by their number.
BUILT_IN = {9: "0%", 10: "0.00%"}
# `[$€-407]` is a euro in German style, and `[$-407]` only the style.
_STYLED = re.compile(r"\[\$([^\]-]*)[^\]]*\]")


def look_of(code: str) -> str | None:
    """What a number format adds to the meaning of a number, if anything."""
    if re.fullmatch(r'0[0"\\-]*0', code) and code.count("0") > 2:
        return "0" * code.count("0")
    if named := next(filter(None, _STYLED.findall(code)), None):
        return str(named).strip() or None
    if sign := re.search(CURRENCY, re.sub(r'[_*].|["\\]', " ", _STYLED.sub("", code))):
        return sign[0]
    return "%" if "%" in re.sub(r'"[^"]*"|[_*\\].', "", code) else None


def padded(cells: pl.DataFrame, looks: pl.DataFrame) -> pl.DataFrame:
    """A sheet's cells, with the zeros that their formats put in front, as for the postcode 00501."""
    zeros = looks.filter(pl.col("look").str.starts_with("0"), pl.col("line").is_between(1, cells.height))
    for (column,), own in zeros.filter(pl.col("column").is_between(1, cells.width)).group_by("column"):
        text, rows = cells.to_series(column - 1), own["line"] - 1
        written = text.gather(rows)
        shown = written.str.zfill(own["look"].str.len_bytes())
        is_whole = written.str.contains("^[0-9]+$").fill_null(False)
        cells = cells.with_columns(text.clone().scatter(rows, shown.zip_with(is_whole, written)))
    return cells


def signs_of(text: pl.Series, lines: pl.Series, looks: pl.DataFrame, place: int) -> pl.Series:
    """The sign that each bare number in the column at `place` is shown with."""
    own = looks.filter(pl.col("column") == place + 1, ~pl.col("look").str.starts_with("0")).unique("line")
    if own.is_empty():
        return pl.repeat(None, len(text), dtype=pl.String, eager=True)
    signs = lines.replace_strict(own["line"], own["look"], default=None)
    return signs.set(~text.str.contains("^-?[0-9][0-9.,]*$").fill_null(False), None)


def shared_unit(signs: Iterable[str]) -> str | None:
    """The one unit that these signs stand for, as a CSV file would give it, if they do."""
    units = set(map(_unit, signs))
    return units.pop() if len(units) == 1 else None


@cache
def _unit(sign: str) -> str:
    return type_columns(pl.DataFrame({"cell": [f"1 {sign}"]})).column("cell").traits.unit or sign
