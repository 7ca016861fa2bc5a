"""Times read from text and written as text, in a format and a zone."""

import re
from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.text import to_text
from dale.data.times import OFFSET, in_zone, parse_iso
from dale.data.types import NESTED, NUMBERS, TIMES, blank_where, missing, zone_of
from dale.errors import InvalidParamsError, quote
from dale.grammar.functions.function import filled_text, some_text
from dale.grammar.functions.times import from_microseconds, scaled

_EPOCHS = {"epoch": 1_000_000, "epoch_ms": 1_000, "epoch_us": 1}
_CODE = re.compile(r"%\.?.?", re.DOTALL)
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S"}
_READABLE = "YymbBdejaAHIpMSfz%"
_WRITABLE = _READABLE + "GVuZ"


def _layout(value: Any, letters: str) -> str:
    """A strftime format that uses only these codes, with its shorthands spelt out."""
    layout = _CODE.sub(lambda code: _SHORTHANDS.get(code[0], code[0]), some_text(longest=100)(value))
    codes = _CODE.findall(layout)
    if not codes or any(len(code) != 2 or code[1] not in letters for code in codes):
        raise ValueError(f"must be like '%d/%m/%Y %H:%M', from the codes %{' %'.join(letters)}")
    return layout


def reading_layout(value: Any) -> str:
    if value == "iso" or value in _EPOCHS:
        return str(value)
    layout = _layout(value, _READABLE)
    letters = {code[1] for code in _CODE.findall(layout)}
    if not letters & set("Yy"):
        raise ValueError("needs a year. If the text has none, put one in front with concat")
    if ("I" in letters) != ("p" in letters):
        raise ValueError("needs %I and %p together, or %H")
    if "f" in letters and "%S.%f" not in layout and "%S,%f" not in layout:
        raise ValueError("takes %f only as %S.%f or %S,%f")
    if letters & set("MS") and not (letters & set("HI") and "M" in letters):
        raise ValueError("has part of a time of day. %m is the month, and %M the minute")
    return layout


def writing_layout(value: Any) -> str:
    return _layout(value, _WRITABLE)


def zone_name(value: Any) -> str:
    from zoneinfo import available_timezones

    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(some_text(longest=60)(value))
    except pl.exceptions.PolarsError:
        near = sorted(zone for zone in available_timezones() if value.lower() in zone.lower())
        example = near[0] if near else "America/New_York"
        raise ValueError(f"cannot be {quote(value)}. Give an IANA name such as {example!r}") from None
    return str(value)


def to_time(value: Column, format: str = "iso", zone: str | None = None) -> pl.Series:
    times = _read_time(value, format, zone)
    if zone_of(times):
        # A change of zone can carry the first or the last day off the calendar.
        for clock in (times, times.dt.replace_time_zone(None)):
            from_microseconds(value, clock.dt.epoch("us"))
    return times


def _read_time(value: Column, format: str, zone: str | None) -> pl.Series:
    if format in _EPOCHS:
        instants = from_microseconds(value, scaled(value, _EPOCHS[format])).dt.replace_time_zone("UTC")
        return instants.dt.convert_time_zone(zone or "UTC")
    if value.kind in TIMES or value.kind == "null":
        return _placed(value.times(), zone)
    if value.kind not in ("str", "mixed") and (format == "iso" or value.kind != "int"):
        raise value.mismatch(
            "text", "For a number, give the format 'epoch', 'epoch_ms' or one like '%Y%m%d'."
        )
    if value.doubt and value.doubt.looks_like == "date" and format == "iso" and zone is None:
        raise value.mismatch("a format")
    text = filled_text(value)
    times = parse_iso(text) if format == "iso" else _parse(value, text, format)
    problem = "is not a time in that format. Give one such as '%d/%m/%Y %H:%M', or guard it with a case."
    value.reject(times.is_null() & text.is_not_null(), problem)
    if zone and format == "iso" and zone_of(times):
        offset = text.str.contains(OFFSET).fill_null(True)
        local = blank_where(times.dt.replace_time_zone(None), offset)
        return times.dt.convert_time_zone(zone).zip_with(offset, in_zone(local, zone))
    return _placed(times, zone)


def _placed(times: pl.Series, zone: str | None) -> pl.Series:
    if zone is None:
        return times
    if zone_of(times):
        return times.dt.convert_time_zone(zone)
    return in_zone(times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times, zone)


def _parse(value: Column, text: pl.Series, layout: str) -> pl.Series:
    letters = {code[1] for code in _CODE.findall(layout)}
    if "%S,%f" in layout:
        text = text.str.replace(r"([0-9]{2}:?[0-9]{2}),([0-9])", "${1}.${2}")
    # Polars spells some codes its own way, and its %B reads short names too.
    layout = re.sub("%S[.,]%f", "%S%.f", layout)
    layout = _CODE.sub(lambda code: {"%z": "%#z", "%b": "%B", "%a": "%A"}.get(code[0], code[0]), layout)
    # Polars wants every part down to the minute, so those that the format lacks are supplied.
    for given, code, filler in (("mbBj", "%m", "1"), ("dej", "%d", "1"), ("HI", "%H", "0"), ("M", "%M", "0")):
        if not letters & set(given) and (code in ("%m", "%d") or letters & set("HIz")):
            text, layout = text + f"|{filler}", f"{layout}|{code}"
    try:
        if letters & set("HIz"):
            times = text.str.to_datetime(layout, time_unit="us", strict=False)
        else:
            times = text.str.to_date(layout, strict=False)
    except pl.exceptions.PolarsError:
        raise InvalidParamsError("The format of to_time does not describe a date or a time.") from None
    problem = "has no four-digit year. Use %y for a year of two digits."
    value.reject(~times.dt.year().is_between(1000, 9999), problem)
    return times


def to_text_in_format(value: Column, format: str | None = None) -> pl.Series:
    if format is None:
        return to_text(value.values)
    if value.kind in NUMBERS | NESTED:
        raise value.mismatch("a date or time to use a format", "Round a number instead.")
    times = value.times()
    if zone_of(times) is None and {"%z", "%Z"} & set(_CODE.findall(format)):
        if value.is_blank:
            return missing(len(times), pl.String())
        raise value.mismatch("a time zone for %z or %Z", "Give it one with to_time.")
    layout = _CODE.sub(lambda code: "%6f" if code[0] == "%f" else code[0], format)
    return (times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times).dt.to_string(layout)
