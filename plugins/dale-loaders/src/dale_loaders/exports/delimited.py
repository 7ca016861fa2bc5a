"""Writing CSV."""

import io
from typing import IO, Any

import polars as pl

import dale
from dale_loaders.exports.formulas import formula_rows
from dale_loaders.exports.pieces import pieces
from dale_loaders.threads import ahead

_WRITTEN_BY_POLARS = ("int", "float", "bool", "date")


def write_csv(table: dale.Table, file: IO[bytes], *, separator: str, escape: bool) -> dict[str, Any]:
    """Write a header and the rows. With `escape`, an apostrophe goes before text that would be run."""
    if not table.names:
        return {"rows": 0}
    header, escaped = _cells(dale.Column("", pl.Series(table.names)), escape)
    file.write(_lines(pl.DataFrame([header.to_list()], orient="row"), separator))

    def render(batch: pl.DataFrame) -> tuple[bytes, int, int]:
        cells = [_cells(dale.Column("", values), escape) for values in batch]
        fields = pl.DataFrame({str(place): values for place, (values, _) in enumerate(cells)})
        return _lines(fields, separator), batch.height, sum(count for _, count in cells)

    rows = 0
    for lines, height, count in ahead(render, pieces(table)):
        file.write(lines)
        rows, escaped = rows + height, escaped + count
    return {"rows": rows, "escaped_formulas": escaped}


def _lines(rows: pl.DataFrame, separator: str) -> bytes:
    # Readers skip a blank line, which is what the only field's missing value would be.
    missing = '""' if rows.width == 1 else ""
    style: Any = "necessary"
    if rows.width == 1 or any(map(_is_padded, rows)):
        # Polars quotes neither spaces around text, which readers trim, nor a mark that a reader would take
        # for the delimiter of a lone field. Each cell decides for itself, however the rows are batched.
        marks = ",;|\t" if rows.width == 1 else separator
        text = pl.col(pl.String)
        quoted = '"' + text.str.replace_all('"', '""', literal=True) + '"'
        needs_quotes = text.str.contains(f'^$|^ | $|["\r\n{marks}]')
        rows, style = (
            rows.with_columns(pl.when(needs_quotes).then(quoted).otherwise(text).name.keep()),
            "never",
        )
    lines = io.BytesIO()
    rows.write_csv(lines, include_header=False, separator=separator, null_value=missing, quote_style=style)
    return lines.getvalue()


def _is_padded(values: pl.Series) -> bool:
    if values.dtype != pl.String:
        return False
    return values.str.starts_with(" ").any() or values.str.ends_with(" ").any()


def _cells(column: dale.Column, escape: bool) -> tuple[pl.Series, int]:
    plain_decimal = column.kind == "decimal" and dale.scale_of(column.dtype) <= dale.MAX_PLACES
    if column.kind in _WRITTEN_BY_POLARS or plain_decimal:
        return column.values, 0
    text = column.values if column.kind == "str" else dale.to_text(column.values)
    if not escape or column.kind not in ("str", "mixed", "duration"):
        return text, 0
    rows = formula_rows(text, or_escaped=True)
    return (text.clone().scatter(rows, "'" + text.gather(rows)) if len(rows) else text), len(rows)
