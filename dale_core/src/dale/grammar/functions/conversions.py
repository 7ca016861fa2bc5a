"""From one type to another. A value that cannot be converted is an error with its row, never a gap."""

from functools import reduce

import polars as pl

from dale.data.column import Column
from dale.data.types import NUMBERS
from dale.errors import NumberOverflowError
from dale.grammar.functions.function import Function, exact_floats, filled_text, one_of, one_type
from dale.grammar.functions.numbers import true_divide
from dale.grammar.functions.time_formats import (
    reading_layout,
    to_text_in_format,
    to_time,
    writing_layout,
    zone_name,
)


def _to_number(value: Column, decimal_mark: str | None = None) -> pl.Series:
    if value.kind in NUMBERS or value.kind == "null":
        return value.numbers()
    if value.kind == "bool":
        return value.values.cast(pl.Int64)
    if value.kind == "duration":
        return true_divide(value.values.dt.total_microseconds(), 1_000_000)
    if value.kind not in ("str", "mixed"):
        raise value.mismatch("text or true and false", "For a time, use time_part or time_diff.")
    if decimal_mark and value.kind == "mixed":
        raise value.mismatch("text to read a decimal mark in", "Leave the mark out, or use to_text first.")
    text = _without_grouping(value, decimal_mark) if decimal_mark else filled_text(value)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count():
        return whole
    numbers = text.cast(pl.Float64, strict=False)
    problem = "is not a number. Strip symbols with replace, give a decimal_mark, or guard it with a case."
    value.reject(text.is_not_null() & ~numbers.is_finite().fill_null(False), problem)
    too_long = whole.is_null() & (numbers.abs() >= 2.0**63)
    if too_long.any():
        problem = "is a whole number too large to hold. Keep it as text."
        value.reject(too_long & ~text.str.contains("[.eE]"), problem, NumberOverflowError)
    exact_floats(value, whole)
    return numbers


def _without_grouping(value: Column, mark: str) -> pl.Series:
    text, separator = filled_text(value), "[ '\u00a0\u202f" + ("," if mark == "." else ".") + "]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{separator}[0-9]{{2}})*{separator}[0-9]{{3}})+"
    spelling = rf"^[+-]?(?:{grouped}|[0-9]*)(?:[{mark}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"
    problem = f"is not a number with the decimal mark {mark!r}. Strip symbols with replace, or use a case."
    value.reject(~text.str.contains(spelling), problem)
    return text.str.replace_all(separator, "").str.replace(mark, ".", literal=True)


def _coalesce(*choices: Column) -> pl.Series:
    return reduce(lambda first, second: second.zip_with(first.is_null(), first), one_type(choices))


CONVERSIONS = [
    Function(
        "to_time(value, format?, zone?)",
        "a date or time; format is 'iso', 'epoch', 'epoch_ms' or like '%d/%m/%Y %H:%M'; "
        "a zone like 'Europe/Paris' places local times and converts others",
        to_time,
        {"format": reading_layout, "zone": zone_name},
    ),
    Function(
        "to_number(value, decimal_mark?)",
        "a number; given '.' or ',' it also reads thousands separators",
        _to_number,
        {"decimal_mark": one_of(".", ",")},
    ),
    Function(
        "to_text(value, format?)",
        "as text; a time may take a format like '%Y-%m'",
        to_text_in_format,
        {"format": writing_layout},
    ),
    Function("coalesce(a, b, ...)", "the first that is not null", _coalesce),
]
