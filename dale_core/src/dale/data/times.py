"""Dates and times to and from ISO 8601 text."""

import re
from datetime import datetime

import polars as pl

from dale.data.types import blank_where, cut_like

_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_ISO = "^" + _YEAR + r"-[0-9]{2}-[0-9]{2}(?:[T ][0-9]{2}:[0-9]{2}|$)"
OFFSET = r":[0-9.]+([Zz]|[+-][0-9:]+)$"
_MIDNIGHT = r"^.{10}[T ]00:00(?::00(?:[.]0+)?)?(?:[Zz+-]|$)"
_LOCAL_FORMATS = ("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d")
_ZONED_FORMATS = ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M%#z")


def parse_iso(text: pl.Series) -> pl.Series:
    """ISO 8601 text as dates, or as times if any cell has one. Other text becomes missing.

    If any cell has an offset the result is in UTC, and so are the cells that have none.
    """
    text = text.alias("")
    text = blank_where(text, ~text.str.contains(_ISO).fill_null(True))
    if not (text.str.len_bytes() > 10).any():
        return text.str.to_date("%Y-%m-%d", strict=False)
    text = text.str.replace(" ", "T", literal=True)
    times = pl.Series(dtype=pl.Datetime("us")).clear(len(text))
    zoned = False
    for layout in _likeliest_first(text):
        unread = times.null_count()
        if unread == text.null_count():
            break
        times = times.fill_null(_read(blank_where(text, times.is_not_null()), layout))
        zoned |= layout in _ZONED_FORMATS and times.null_count() < unread
    if not zoned:
        return times
    return blank_where(
        times, ~times.is_between(datetime.min, datetime.max).fill_null(True)
    ).dt.replace_time_zone("UTC")


def chronological(*texts: pl.Series) -> list[pl.Series]:
    """Fields of text as they are, or as times if they are ISO 8601 times that would be misordered as text.

    That is so wherever spellings differ: in the offset, the precision, or a space for the `T`.
    """
    if not all(map(_iso_sample, texts)) or all(map(_all_dates, texts)):
        return list(texts)
    sample, together = _iso_sample(texts[0]), pl.concat(texts)
    offset = found[1] if (found := re.search(OFFSET, sample)) else ""
    layout = re.sub("[0-9]", "[0-9]", pl.escape_regex(sample.removesuffix(offset))) + pl.escape_regex(offset)
    if together.str.contains(f"^{layout}$").all():
        return list(texts)
    times = parse_iso(together)
    if times.null_count() > together.null_count():
        return list(texts)
    return cut_like(times, texts)


def comparable_text(*texts: pl.Series) -> list[pl.Series]:
    """Like `chronological`, but beside a field of dates a time counts by its own clock, as it is written."""
    if not any(map(_all_dates, texts)):
        return chronological(*texts)
    # Text order is then right, except that midnight must equal its date.
    return [
        text if _all_dates(text) else text.str.head(10).zip_with(text.str.contains(_MIDNIGHT), text)
        for text in texts
    ]


def _iso_sample(text: pl.Series) -> str:
    """The first value if it looks like ISO 8601, or else empty text."""
    sample: str = next(iter(text.drop_nulls().head(1)), "")
    return sample if len(sample) < 40 and re.match(_ISO, sample) else ""


def _all_dates(text: pl.Series) -> bool:
    return len(_iso_sample(text)) == 10 and text.str.len_bytes().max() == 10


def _read(text: pl.Series, layout: str) -> pl.Series:
    # Times seldom repeat, so Polars' cache of parsed cells costs several times what it saves.
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)


def _likeliest_first(text: pl.Series) -> list[str]:
    """Every layout, led by the first cell's: failing to read a column is far slower than reading it."""
    layouts, sample = _LOCAL_FORMATS + _ZONED_FORMATS, text.drop_nulls().head(1)
    first = next((layout for layout in layouts if not _read(sample, layout).has_nulls()), None)
    return sorted(layouts, key=lambda layout: layout != first)


def in_zone(local: pl.Series, zone: str | None) -> pl.Series:
    """Wall-clock times as instants in `zone`, by the offset before the change if it repeats or skips them."""
    if zone is None:
        return local
    exact = local.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    if exact.null_count() == local.null_count():
        return exact
    before = local.dt.offset_by("-48h").dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return exact.fill_null(before.dt.offset_by("48h"))


def format_iso(times: pl.Series) -> pl.Series:
    """Dates, times and durations as ISO 8601 text, with fractions of a second only where there are any."""
    times, dtype = times.alias(""), times.dtype
    if isinstance(dtype, pl.Datetime):
        return times.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else ""))
    return times.dt.to_string("%H:%M:%S%.f" if dtype == pl.Time else "iso")
