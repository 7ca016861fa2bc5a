"""A field as the cells of a worksheet. What Excel's own types would alter is written as text."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Literal

import polars as pl

import dale
from dale_loaders.exports.formulas import formula_rows, is_formula

Look = Literal["money", "percent", "number", "date", "text"]

_MAX_CELL_LENGTH = 32_767
# Excel keeps 15 digits, and its calendar has a 29 February 1900.
_MAX_DIGITS = 15
_FIRST_DAY, _LAST_DAY = date(1900, 3, 1), date(9999, 12, 31)
_DAYS_BEFORE_1970 = 25_569
_DAY_MS = 86_400_000
GENERAL, _DATE = "General", r"yyyy\-mm\-dd"
_DATETIME = rf"{_DATE}\ hh:mm:ss"
_OFFSET = r":[0-9.]+ ?([Zz]|[+-][0-9:]{2,5})\s*$"

_NOT_XML = [*range(9), 11, 12, *range(14, 32), 0xFFFE, 0xFFFF]
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"} | {
    chr(code): f"_x{code:04X}_" for code in _NOT_XML
}


@dataclass(frozen=True)
class Cells:
    """A column of cells.

    Attributes:
        content: Each cell's value, as XML.
        width: The characters that it takes to show them.
        layout: Their number format, or each one's.
        runnable: How many are text that would be a formula if it were typed in.
    """

    content: pl.Series
    width: int
    layout: str | pl.Series = GENERAL
    kind: Literal["number", "bool", "text"] = "number"
    runnable: int = 0
    formulas: pl.Series | None = None


def to_cells(column: dale.Column, look: Look | None, escape: bool) -> Cells:
    """The cells for a field. Without `escape`, text that is a formula becomes one."""
    if look in ("money", "percent", "number"):
        column = replace(column, values=column.exact())
    elif look == "date":
        column.times()
    typed = None if look == "text" else _typed_cells(column, look)
    return typed or text_cells(column, escape)


def text_cells(column: dale.Column, escape: bool = True) -> Cells:
    """The cells for a field's text, or `EXPORT_ERROR` if one is too long."""
    text = dale.to_text(column.values)
    if (text.str.len_bytes() > _MAX_CELL_LENGTH).any():
        # Excel counts in UTF-16, where an emoji is two.
        length = text.str.len_chars() + text.str.count_matches("[\U00010000-\U0010ffff]")
        problem = f"is longer than the {_MAX_CELL_LENGTH:,} characters of an Excel cell. Use another format."
        column.reject(length > _MAX_CELL_LENGTH, problem, dale.ExportError)
    content = text.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_${1}").str.replace_many(_ESCAPES)
    cells = Cells(content, _longest(shown_widths(text.head(1000))), kind="text")
    return (
        replace(cells, runnable=len(formula_rows(text)))
        if escape
        else replace(cells, formulas=is_formula(text))
    )


def shown_widths(text: pl.Series) -> pl.Series:
    """The room that each text takes. An East Asian character takes that of two."""
    return text.str.len_chars() + text.str.count_matches("[\u1100-\u115f\u2e80-\ud7a3\uff00-\uff60]")


def _typed_cells(column: dale.Column, look: Look | None) -> Cells | None:
    """The cells, if one of Excel's types other than text holds every value exactly."""
    values = column.values
    if column.kind in ("int", "float", "decimal"):
        return _numbers(column, look) if _has_few_digits(values) else None
    if column.kind in ("bool", "null"):
        return Cells(values.cast(pl.Int8).cast(pl.String), 5, kind="bool")
    if column.kind in ("time", "duration"):
        spans = values.cast(pl.Duration("ns")) if column.kind == "time" else values
        micros = spans.dt.total_microseconds()
        if (micros < 0).any() or (micros % 1000 != 0).any():
            return None
        layout = "hh:mm:ss" if column.kind == "time" else "[h]:mm:ss"
        return Cells(
            _days(micros // 1000),
            _longest(spans.dt.total_hours().cast(pl.String).str.len_bytes()) + 7,
            layout,
        )
    if column.kind in ("date", "datetime"):
        if not getattr(values.dtype, "time_zone", None):
            return _times(values, None, look)
        return _times(values.dt.replace_time_zone(None), values.dt.to_string("%:z"), look)
    if column.kind == "str" and column.traits.time is not None:
        return _iso_text(values, column.traits.time, look)
    return None


def _has_few_digits(values: pl.Series) -> bool:
    if values.dtype == pl.Int64:
        return values.is_between(-(10**_MAX_DIGITS), 10**_MAX_DIGITS, closed="none").all()
    if values.dtype == pl.Float64:
        return values.is_finite().all()
    digits = values.cast(pl.String).str.replace(".", "", literal=True).str.strip_chars("-0")
    return (digits.str.len_bytes() <= _MAX_DIGITS).all()


def _numbers(column: dale.Column, look: Look | None) -> Cells:
    content, scale = dale.to_text(column.values), dale.scale_of(column.dtype)
    unit = (column.traits.unit or "").replace('"', "")
    look = look or ("percent" if unit == "%" else "money" if unit else None)
    is_open = column.kind == "float" or scale > dale.MAX_PLACES
    if is_open and look is None:
        return Cells(content, min(_longest(content.str.len_bytes()), 12))
    places = 2 if is_open else scale
    digits = len(f"{_longest(column.values.cast(pl.Float64).abs()):,}") + 1
    if look == "percent":
        places = 1 if is_open else max(scale - 2, 0)
        return Cells(content, digits + places + 4, f"0{_fraction(places)}%")
    if look is None and not places:
        # The general format would show a long whole number as 1.23E+11, and an id needs no commas.
        return Cells(content, digits, "0")
    places = max(places, 2) if look == "money" and (places or not unit) else places
    layout = f"#,##0{_fraction(places)}"
    if look == "money" and unit not in ("", "%"):
        layout = f'{layout}\\ "{unit}"' if unit.isalpha() else f'"{unit}"{layout}'
    return Cells(content, digits + places + len(unit) + 2, layout)


def _iso_text(text: pl.Series, read_as: pl.DataType, look: Look | None) -> Cells | None:
    offsets = text.str.extract(_OFFSET).str.replace("^[Zz]$", "+00:00")
    local = dale.Column("", text.str.replace(r"(:[0-9.]+) ?(?:[Zz]|[+-][0-9:]+)\s*$", "$1"))
    try:
        times = replace(
            local, traits=dale.Traits(pl.Date() if read_as == pl.Date else pl.Datetime("us"))
        ).times()
    except dale.TypeMismatchError:
        return None
    if times.null_count() > text.null_count():
        return None
    return _times(times, offsets if offsets.count() else None, look)


def _times(local: pl.Series, offsets: pl.Series | None, look: Look | None) -> Cells | None:
    """Excel has no zones, so a cell holds the time on the local clock and its format shows the offset."""
    is_date = local.dtype == pl.Date
    if not (local if is_date else local.dt.date()).is_between(_FIRST_DAY, _LAST_DAY).all():
        return None
    if is_date:
        return Cells((local.cast(pl.Int64) + _DAYS_BEFORE_1970).cast(pl.String), 10, _DATE)
    if (local.dt.nanosecond() % 1_000_000 != 0).any():
        return None
    days = _days(local.dt.epoch("ms") + _DAYS_BEFORE_1970 * _DAY_MS)
    if look == "date":
        return Cells(days, 10, _DATE)
    if offsets is None:
        return Cells(days, 19, _DATETIME)
    return Cells(days, 26, (f'{_DATETIME}\\ "' + offsets + '"').fill_null(_DATETIME))


def _days(milliseconds: pl.Series) -> pl.Series:
    return (milliseconds / _DAY_MS).cast(pl.String)


def _fraction(places: int) -> str:
    return "." + "0" * places if places else ""


def _longest(sizes: pl.Series) -> int:
    most = sizes.max()
    return int(most) if isinstance(most, int | float) else 0
