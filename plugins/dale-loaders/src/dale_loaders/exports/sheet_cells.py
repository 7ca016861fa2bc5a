"""A field as the cells of a worksheet. What Excel's own types would alter is written as text."""

from dataclasses import dataclass
from datetime import date

import polars as pl

import dale
from dale_loaders.exports.formulas import formula_rows

_MAX_CELL_LENGTH = 32_767
# Excel keeps 15 digits, and its calendar has a 29 February 1900.
_MAX_DIGITS = 15
_FIRST_DAY, _LAST_DAY = date(1900, 3, 1), date(9999, 12, 31)
_DAYS_BEFORE_1970 = 25_569
_DAY_MS = 86_400_000
# Places in the workbook's list of styles.
HEADER_STYLE, _DATE_STYLE, _DATETIME_STYLE, _WHOLE_STYLE = 1, 2, 3, 4

_NOT_XML = [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"} | {
    chr(code): f"_x{code:04X}_" for code in _NOT_XML
}


@dataclass(frozen=True)
class Cells:
    """Each cell's XML is `<c r="A1"`, `opening`, its `content` and `closing`."""

    content: pl.Series
    opening: str = "><v>"
    closing: str = "</v></c>"
    # Text that would be a formula if it were typed in, by row.
    formulas: pl.Series | None = None

    @property
    def width(self) -> int:
        """A column width that shows the content."""
        longest = self.content.head(1000).str.len_chars().max()
        return min(max(longest if isinstance(longest, int) else 0, 8), 60)


def to_cells(column: dale.Column) -> Cells:
    """The cells for a field."""
    values = column.values
    if not fits_excel(column):
        return text_cells(column)
    if column.kind == "bool":
        return Cells(values.cast(pl.Int8).cast(pl.String), ' t="b"><v>')
    if column.kind == "date":
        days = values.cast(pl.Int64) + _DAYS_BEFORE_1970
        return Cells(days.cast(pl.String), f' s="{_DATE_STYLE}"><v>')
    if column.kind == "datetime":
        days = (values.dt.epoch("ms") + _DAYS_BEFORE_1970 * _DAY_MS) / _DAY_MS
        return Cells(days.cast(pl.String), f' s="{_DATETIME_STYLE}"><v>')
    # The general format would show a long whole number as 1.23E+11.
    return Cells(values.cast(pl.String), f' s="{_WHOLE_STYLE}"><v>' if column.kind == "int" else "><v>")


def fits_excel(column: dale.Column) -> bool:
    """Whether one of Excel's types, other than text, holds every value of the field exactly."""
    values = column.values
    if column.kind == "int":
        return values.is_between(-(10**_MAX_DIGITS), 10**_MAX_DIGITS, closed="none").all()
    if column.kind == "float":
        return values.is_finite().all()
    if column.kind == "decimal":
        digits = values.cast(pl.String).str.replace(".", "", literal=True).str.strip_chars("-0")
        return (digits.str.len_bytes() <= _MAX_DIGITS).all()
    if isinstance(values.dtype, pl.Datetime):
        if values.dtype.time_zone or (values.dt.nanosecond() % 1_000_000 != 0).any():
            return False
        values = values.dt.date()
    if values.dtype == pl.Date:
        return values.is_between(_FIRST_DAY, _LAST_DAY).all()
    return column.kind in ("bool", "null")


def text_cells(column: dale.Column, style: int = 0) -> Cells:
    """The cells for a field's text, or `EXPORT_ERROR` if one is too long."""
    text = dale.to_text(column.values)
    if (text.str.len_bytes() > _MAX_CELL_LENGTH).any():
        # Excel counts in UTF-16, where an emoji is two.
        length = text.str.len_chars() + text.str.count_matches("[\U00010000-\U0010ffff]")
        problem = f"is longer than the {_MAX_CELL_LENGTH:,} characters of an Excel cell. Use another format."
        column.reject(length > _MAX_CELL_LENGTH, problem, dale.ExportError)
    content = text.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
    opening = f' s="{style}" t="inlineStr"><is><t xml:space="preserve">'
    return Cells(content, opening, "</t></is></c>", formula_rows(text))
