"""Writing CSV."""

from typing import IO, Any

import polars as pl

import dale
from dale_loaders.exports.formulas import formula_rows

_WRITTEN_BY_POLARS = ("int", "float", "decimal", "bool", "date")


def write_csv(table: dale.Table, file: IO[bytes], *, separator: str, escape: bool) -> dict[str, Any]:
    """Write a header and the rows. With `escape`, an apostrophe goes before text that would be run."""
    if not table.names:
        return {}
    header, escaped = _cells(dale.Column("", pl.Series(table.names)), escape)
    fields = {}
    for place, column in enumerate(table.columns()):
        fields[str(place)], count = _cells(column, escape)
        escaped += count
    # Readers skip a blank line, which is what the only field's missing value would be.
    missing = '""' if len(fields) == 1 else ""
    for rows in (pl.DataFrame([header.to_list()], orient="row"), pl.DataFrame(fields)):
        style: Any = "non_numeric" if any(map(_is_padded, rows)) or _seems_split(rows) else "necessary"
        rows.write_csv(file, include_header=False, separator=separator, null_value=missing, quote_style=style)
    return {"escaped_formulas": escaped}


def _is_padded(values: pl.Series) -> bool:
    """Whether any text has spaces around it, which readers keep only inside quotes."""
    if values.dtype != pl.String:
        return False
    return ((values >= " ") & (values < "!")).any() or values.str.ends_with(" ").any()


def _seems_split(rows: pl.DataFrame) -> bool:
    """Whether the only field holds a mark that a reader would take for the delimiter."""
    return rows.dtypes == [pl.String] and rows.to_series().str.contains("[,;|\t]").any()


def _cells(column: dale.Column, escape: bool) -> tuple[pl.Series, int]:
    if column.kind in _WRITTEN_BY_POLARS:
        return column.values, 0
    text = column.values if column.kind == "str" else dale.to_text(column.values)
    if not escape or column.kind not in ("str", "mixed", "duration") or not len(rows := formula_rows(text)):
        return text, 0
    return text.clone().scatter(rows, "'" + text.gather(rows)), len(rows)
