"""From one type to another. A value that cannot be converted is an error with its row, never a gap."""

from datetime import timedelta

import polars as pl

from dale.data.align import as_type
from dale.data.durations import DURATION, read_durations
from dale.data.term import Term
from dale.data.types import NUMBERS, OPEN_SCALE
from dale.errors import NumberOverflowError
from dale.grammar.built_in.numbers import true_divide
from dale.grammar.built_in.time_formats import (
    WRONG_EPOCH,
    century_number,
    reading_layout,
    to_text_in_format,
    to_time,
    writing_layout,
    zone_name,
)
from dale.grammar.options import one_of
from dale.grammar.records import Function

_OPEN_DECIMAL = pl.Decimal(38, OPEN_SCALE)


def _to_number(value: Term, decimal_mark: str | None = None, type: str | None = None) -> Term:
    if value.kind in NUMBERS or value.kind == "null":
        number = value.exact()
    elif value.kind == "bool":
        number = value.becomes(value.expr.cast(pl.Int64), pl.Int64())
    elif value.kind == "duration":
        number = value.becomes(true_divide(value.expr.dt.total_microseconds(), 1_000_000), pl.Float64())
    else:
        number = _read_number(value, decimal_mark, exact=type != "float")
    if type == "decimal" and number.kind == "float":
        return _read_number(number.as_text(), None, exact=True)
    if type == "decimal" and number.kind == "int":
        return as_type(number, pl.Decimal(38, 0))
    return number.whole() if type == "int" else number.floats() if type == "float" else number


def _read_number(value: Term, mark: str | None, exact: bool) -> Term:
    if value.kind not in ("str", "mixed"):
        raise value.mismatch("text or true and false", "For a time, use time_part or time_diff.")
    if not mark and value.doubt and "decimal" in value.doubt.settle:
        raise value.mismatch("a decimal mark")
    if mark and value.kind == "mixed":
        raise value.mismatch("text to read a decimal mark in", "Leave the mark out, or use to_text first.")
    text = _without_grouping(value.filled(), mark) if mark else value.filled()
    near = text.becomes(text.expr.cast(pl.Float64, strict=False), pl.Float64()).staged()
    problem = "is not a number. Strip symbols with replace, give a decimal_mark, or guard it with a case."
    near = value.checked(near, text.expr.is_not_null() & ~near.expr.is_finite().fill_null(False), problem)
    if not exact:
        return near
    number = text.becomes(text.expr.cast(_OPEN_DECIMAL, strict=False), _OPEN_DECIMAL).staged()
    altered = near.expr.is_not_null() & (number.expr.is_null() | _lost_digits(number.expr, near.expr))
    problem = "is too large or too fine for a decimal. Give to_number the type 'float', or keep it as text."
    return value.checked(number, altered, problem, NumberOverflowError)


def _lost_digits(number: pl.Expr, near: pl.Expr) -> pl.Expr:
    return (number.cast(pl.Float64) - near).abs() > near.abs() * 1e-12


def _without_grouping(text: Term, mark: str) -> Term:
    separator = "[ '\u00a0\u202f" + ("," if mark == "." else ".") + "]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{separator}[0-9]{{2}})*{separator}[0-9]{{3}})+"
    spelling = rf"^[+-]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    problem = f"is not a number with the decimal mark {mark!r}. Strip symbols with replace, or use a case."
    plain = text.becomes(text.expr.str.replace_all(separator, "").str.replace(mark, ".", literal=True))
    return text.checked(plain, ~text.expr.str.contains(spelling), problem)


def _to_duration(value: Term) -> Term:
    if value.kind == "time":
        return value.becomes((value.expr.to_physical() // 1000).cast(DURATION), DURATION)
    if value.kind in ("duration", "null"):
        return value.becomes(value.expr.cast(DURATION), DURATION)
    if value.doubt or value.kind not in ("str", "mixed"):
        raise value.mismatch("text or times of day", "Give a number its unit with concat, as in '90m'.")
    text = value.filled()
    problem = "is not a length of time like '37:15:00' or '9h 30m'. Tidy it with replace, or use a case."
    return text.converted(text.mapped(read_durations, DURATION).expr, DURATION, problem)


CONVERSIONS = [
    Function(
        "to_time(value, format?, zone?, century?)",
        "a date or time; format is 'iso', 'epoch', 'epoch_ms' or like '%d/%m/%Y %H:%M'; "
        "a zone like 'Europe/Paris' places local times and converts others",
        to_time,
        "any",
        "time",
        {"format": reading_layout, "zone": zone_name, "century": century_number},
        [WRONG_EPOCH],
    ),
    Function(
        "to_number(value, decimal_mark?, type?)",
        "a number; given '.' or ',' it also reads thousands separators; type is 'decimal', 'int' or 'float'",
        _to_number,
        "any",
        "number",
        {"decimal_mark": one_of(".", ","), "type": one_of("decimal", "int", "float")},
        example=(["1.200", ",", "int"], 1200),
    ),
    Function(
        "to_duration(value)",
        "a length of time, from text like '9h 30m' or '37:15' (hours and minutes), or since midnight",
        _to_duration,
        "any",
        "duration",
        example=(["1h 30m"], timedelta(minutes=90)),
    ),
    Function(
        "to_text(value, format?)",
        "as text; a time may take a format like '%Y-%m'",
        to_text_in_format,
        "any",
        "str",
        {"format": writing_layout},
        # No code of two characters gives more than ten bytes.
        size=lambda value, format=None: 5 * len(format.encode()) if format else value,
        example=([12], "12"),
    ),
    Function(
        "coalesce(a, b, ...)",
        "the first that is not null",
        lambda *choices: pl.coalesce(choice.expr for choice in choices),
        "alike",
        "same",
        keeps=True,
        until_found=True,
        example=([None, 0], 0),
    ),
]
