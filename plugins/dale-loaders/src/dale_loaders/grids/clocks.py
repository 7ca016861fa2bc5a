"""Text to times of day and lengths of time."""

import re

import polars as pl

import dale
from dale_loaders.grids.reading import Reading, account_for, only, shown
from dale_loaders.grids.shapes import CLOCK

_PADDED = r"^(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?$"
_SIXTY_HOURS = 60 * 3600 * 10**6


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
    lengths = dale.read_durations(plain).to_physical()
    # Whoever counts in minutes and seconds goes on to hours at 60.
    signs = shown(pair=pairs, past_sixty=pairs & (lengths.abs() >= _SIXTY_HOURS))
    signs |= shown(triple=plain.str.contains(":..:"))
    if minutes:
        lengths = (lengths // 60).zip_with(pairs, lengths)
    return Reading(lengths.cast(pl.Duration("us")), signs | account_for(text, lengths))


def _is_length(cell: str) -> bool:
    return any(map(str.isdigit, cell)) and any(re.match(each, cell) for each in dale.DURATION_SPELLINGS)
