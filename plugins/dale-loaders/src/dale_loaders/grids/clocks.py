"""Text to times of day and lengths of time."""

import re

import polars as pl

import dale
from dale_loaders.grids.reading import Reading, account_for, only, shown
from dale_loaders.grids.shapes import CLOCK

_PADDED = r"^(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?$"
_AMOUNT = r"[0-9]{1,7}(?:\.[0-9]+)?"
_COLONS = (
    r"^(?P<minus>-)?(?:(?P<d>[0-9]{1,5}) days?,? )?(?P<h>[0-9]{1,7}):(?P<m>[0-5][0-9])"
    r"(?::(?P<s>[0-5][0-9](?:\.[0-9]+)?))?$"
)
_UNITS = (
    rf"(?i)^(?P<minus>-)?(?:(?P<d>{_AMOUNT}) ?d(?:ays?)?,? ?)?(?:(?P<h>{_AMOUNT}) ?h(?:(?:ou)?rs?)?,? ?)?"
    rf"(?:(?P<m>{_AMOUNT}) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<s>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?$"
)
_ISO = (
    rf"^(?P<minus>-)?P(?:(?P<d>{_AMOUNT})D)?"
    rf"(?:T(?:(?P<h>{_AMOUNT})H)?(?:(?P<m>{_AMOUNT})M)?(?:(?P<s>{_AMOUNT})S)?)?$"
)
_MICROSECONDS = {"d": 86_400 * 10**6, "h": 3600 * 10**6, "m": 60 * 10**6, "s": 10**6}


def are_lengths(cells: list[str]) -> bool:
    """Whether most of these are lengths of time, and some could be nothing else, as `45m` and `09:30` can."""
    fits = [cell for cell in map(str.strip, cells) if _is_length(cell)]
    certain = any(re.search(r"^-?PT|[dhmsy],? ?[0-9]|^-?[0-9]+:", c) and not re.match(CLOCK, c) for c in fits)
    units = {unit.lower() for cell in fits for unit in re.findall("[0-9] ?([dhmsDHMS])", cell)}
    return 2 * len(fits) > len(cells) and (certain or {"h", "m"} <= units)


def read_clocks(text: pl.Series) -> Reading:
    """Times of day. They stay text if they are all like `09:30`, which orders rightly as it is."""
    padded = only(text, text.str.contains(_PADDED))
    if "unread" in (signs := account_for(text, padded)):
        clocks = as_clocks(text)
        return Reading(clocks, account_for(text, clocks))
    seconds = padded.str.len_bytes() > len("00:00")
    return Reading(padded, signs | shown(seconds=seconds, no_seconds=~seconds))


def as_clocks(text: pl.Series) -> pl.Series:
    """The cells that are times of day, by the 12-hour or the 24-hour clock."""
    plain = text.str.strip_chars()
    plain = only(plain, plain.str.contains(CLOCK))
    clocks = dale.missing(len(text), pl.Time())
    for layout in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"):
        if clocks.null_count() > plain.null_count():
            clocks = clocks.fill_null(plain.str.to_time(layout, strict=False))
    return clocks


def read_lengths(text: pl.Series, *, minutes: bool) -> Reading:
    """Lengths of time. With `minutes`, `25:30` is minutes and seconds, and otherwise hours and minutes."""
    plain = text.str.strip_chars()
    pairs = plain.str.contains("^-?[0-9]+:[0-9]{2}$").fill_null(False)
    lengths = dale.missing(len(text), pl.Int64())
    for pattern in (_COLONS, _UNITS, _ISO):
        if lengths.null_count() > plain.null_count():
            lengths = lengths.fill_null(_microseconds(plain, pattern))
    # Whoever counts in minutes and seconds goes on to hours at 60.
    signs = shown(pair=pairs, past_sixty=pairs & (lengths.abs() >= 60 * _MICROSECONDS["h"]))
    signs |= shown(triple=plain.str.contains(":..:"))
    if minutes:
        lengths = (lengths // 60).zip_with(pairs, lengths)
    return Reading(lengths.cast(pl.Duration("us")), signs | account_for(text, lengths))


def _is_length(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and any(re.match(each, cell) for each in (_COLONS, _UNITS, _ISO))


def _microseconds(text: pl.Series, pattern: str) -> pl.Series:
    parts = [
        (pl.col(unit).cast(pl.Float64) * size).round().cast(pl.Int64) for unit, size in _MICROSECONDS.items()
    ]
    total = pl.sum_horizontal(parts) * pl.when(pl.col("minus").is_null()).then(1).otherwise(-1)
    filled = pl.any_horizontal(pl.col(*_MICROSECONDS).is_not_null())
    # Python writes one hour below zero as `-1 day, 23:00:00`, where the minus is the day's alone.
    mixed = pl.col("minus").is_not_null() & pl.col("d").is_not_null() & (pattern == _COLONS)
    total = pl.when(mixed).then(total.abs() - 2 * parts[0]).otherwise(total)
    found = text.str.extract_groups(pattern).struct.unnest()
    return found.select(pl.when(filled).then(total)).to_series().alias("")
