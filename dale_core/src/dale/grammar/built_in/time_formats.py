"""Times read from text and written as text, in a format and a zone."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from dale.data.align import as_type
from dale.data.term import Term
from dale.data.times import LOCAL, OFFSET, UTC, in_zone, read_iso
from dale.data.typed import PLAIN, Traits
from dale.data.types import NESTED, NUMBERS, TIMES, zone_of
from dale.errors import InvalidParamsError, NumberOverflowError, quote
from dale.grammar.built_in.times import OFF_THE_CALENDAR, from_microseconds, scaled
from dale.grammar.options import some_text
from dale.grammar.records import Fault

_UNREAD = "is not a time in that format. Give one such as '%d/%m/%Y %H:%M', or guard it with a case."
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
    layout = _layout(value, _WRITABLE)
    letters = {code[1] for code in _CODE.findall(layout)}
    if "V" in letters and letters & set("Yy") and not letters & set("Gdej"):
        raise ValueError("needs %G for the year of a week, since 30 December can be in week 1 of the next")
    return layout


def century_number(value: Any) -> int:
    if value not in (1900, 2000):
        raise ValueError("must be 1900 or 2000")
    return int(value)


def zone_name(value: Any) -> str:
    from zoneinfo import available_timezones

    try:
        pl.Series(dtype=pl.Datetime).dt.replace_time_zone(some_text(longest=60)(value))
    except pl.exceptions.PolarsError:
        near = sorted(zone for zone in available_timezones() if value.lower() in zone.lower())
        example = near[0] if near else "America/New_York"
        raise ValueError(f"cannot be {quote(value)}. Give an IANA name such as {example!r}") from None
    return str(value)


def to_time(value: Term, format: str = "iso", zone: str | None = None, century: int | None = None) -> Term:
    """Times from text or numbers, placed in `zone` or converted to it."""
    times = _read_time(value, format, zone, century)
    if zone is None:
        return times
    times = replace(as_type(times, pl.Datetime("us", zone)), traits=PLAIN, written=None).staged()
    # A change of zone can carry the first or the last day off the calendar.
    clocks = (times.expr, times.expr.dt.replace_time_zone(None))
    outside = pl.any_horizontal(from_microseconds(times, clock.dt.epoch("us")).is_null() for clock in clocks)
    return value.checked(times, outside & times.expr.is_not_null(), OFF_THE_CALENDAR, NumberOverflowError)


def _counted_in_larger_units(value: Term, format: str = "iso", **_: Any) -> pl.Expr | None:
    """Seconds that are read as milliseconds fall in the first four months of 1970."""
    if format == "epoch" or format not in _EPOCHS:
        return None
    return value.floats().expr.is_between(1e8, 1e13 / _EPOCHS[format])


WRONG_EPOCH = Fault(
    "the time would be early in 1970. Give the format 'epoch' for seconds, or 'epoch_ms' for milliseconds. "
    "If 1970 is right, divide the number into seconds and give 'epoch'.",
    _counted_in_larger_units,
    most=True,
)


def _read_time(value: Term, format: str, zone: str | None, century: int | None) -> Term:
    if format in _EPOCHS:
        instants = from_microseconds(value, scaled(value, _EPOCHS[format])).dt.replace_time_zone("UTC")
        return value.converted(instants, UTC, OFF_THE_CALENDAR, NumberOverflowError)
    if value.kind in TIMES or value.kind == "null":
        return value.times()
    if value.kind not in ("str", "mixed") and (format == "iso" or value.kind != "int"):
        raise value.mismatch(
            "text", "For a number, give the format 'epoch', 'epoch_ms' or one like '%Y%m%d'."
        )
    if value.doubt and value.doubt.looks_like == "date" and format == "iso" and zone is None:
        raise value.mismatch("a format")
    text = replace(value.filled(), doubt=None)
    if format != "iso":
        return _parse(text, format, century)
    if zone is None:
        return text.times()
    clock = text.converted(read_iso(text.expr, LOCAL), LOCAL, _UNREAD)
    instants = clock.expr.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    placed = pl.when(text.expr.str.contains(OFFSET)).then(instants).otherwise(in_zone(clock.expr, zone))
    return clock.becomes(placed, pl.Datetime("us", zone))


def _parse(text: Term, layout: str, century: int | None) -> Term:
    letters, cells = {code[1] for code in _CODE.findall(layout)}, text.expr
    if "%S,%f" in layout:
        cells = cells.str.replace(r"([0-9]{2}:?[0-9]{2}),([0-9])", "${1}.${2}")
    # Polars spells some codes its own way, and its %B reads short names too.
    layout = re.sub("%S[.,]%f", "%S%.f", layout)
    layout = _CODE.sub(lambda code: {"%z": "%#z", "%b": "%B", "%a": "%A"}.get(code[0], code[0]), layout)
    # Polars wants every part down to the minute, so those that the format lacks are supplied.
    for given, code, filler in (("mbBj", "%m", "1"), ("dej", "%d", "1"), ("HI", "%H", "0"), ("M", "%M", "0")):
        if not letters & set(given) and (code in ("%m", "%d") or letters & set("HIz")):
            cells, layout = cells + f"|{filler}", f"{layout}|{code}"
    dtype = UTC if "z" in letters else LOCAL if letters & set("HI") else pl.Date()
    try:
        pl.Series([""]).str.strptime(dtype, layout, strict=False)
    except pl.exceptions.PolarsError:
        raise InvalidParamsError("The format of to_time does not describe a date or a time.") from None
    times = text.converted(cells.str.strptime(dtype, layout, strict=False), dtype, _UNREAD)
    year = times.expr.dt.year()
    times = text.checked(
        times, ~year.is_between(1000, 9999), "has no four-digit year. Use %y for a year of two digits."
    )
    if "y" in letters and century is None:
        problem = "has a two-digit year from 30 to 69. Give to_time the century, 1900 or 2000."
        times = text.checked(times, year.is_between(2030, 2069), problem)
    back = pl.when(year.is_between(2030, 2069)).then(pl.lit("-100y")).otherwise(pl.lit("0d"))
    moved = "y" in letters and century == 1900
    times = times.becomes(times.expr.dt.offset_by(back)) if moved else times
    if "z" not in letters:
        return replace(times, traits=PLAIN)
    # With its offset set to zero, a time reads as its own clock showed it.
    own_clock = cells.str.replace(r"[+-][0-9]{2}:?[0-9]{2}(\D*)$", "+0000$1").str.strptime(
        UTC, layout, strict=False
    )
    own_clock = own_clock.dt.offset_by(back) if moved else own_clock
    return replace(times, traits=Traits(shifted=True), written=own_clock.dt.replace_time_zone(None))


def to_text_in_format(value: Term, format: str | None = None) -> pl.Expr:
    """Any value as text, or a time in a format."""
    if format is None:
        return value.as_text().expr
    if value.kind in NUMBERS | NESTED:
        raise value.mismatch("a date or time to use a format", "Round a number instead.")
    with_zone = {"%z", "%Z"} & set(_CODE.findall(format))
    times = value.times() if with_zone else value.local()
    if with_zone and zone_of(times.dtype) is None:
        if value.kind == "null":
            return value.expr
        raise value.mismatch("a time zone for %z or %Z", "Give it one with to_time.")
    layout = _CODE.sub(lambda code: "%6f" if code[0] == "%f" else code[0], format)
    return (times.expr.cast(LOCAL) if times.kind == "date" else times.expr).dt.to_string(layout)
