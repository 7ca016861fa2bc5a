"""Dates and times to and from ISO 8601 text."""

import re
from datetime import datetime

import polars as pl

from dale.data.quantities import NO_VALUE
from dale.data.typed import PLAIN, Traits
from dale.data.types import contains_kind, kind_of, list_items, record_parts, zone_of

LOCAL, UTC = pl.Datetime("us"), pl.Datetime("us", "UTC")
_YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
_ISO = rf"^\s*{_YEAR}-[0-9]{{2}}-[0-9]{{2}}(?:[T ][0-9]{{2}}:[0-9]{{2}}|\s*$)"
OFFSET = r"(:[0-9.]+) ?(?:[Zz]|[+-][0-9:]+)$"
SHIFTED = r":[0-9.]+ ?[+-][0:]*[1-9][0-9:]*$"
_FORMATS = ("%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M:%S%.f%#z", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M%#z", "%F")
_SAMPLE = 61


def settle_traits(values: pl.Series) -> Traits:
    """Whether a field, or any part of it, is ISO 8601 text. It is if most of its filled cells are."""
    kind = kind_of(values.dtype)
    if not contains_kind(values.dtype, "str") or kind == "tuple":
        return PLAIN
    if kind == "list":
        return settle_traits(list_items(values))
    if kind == "record":
        parts = {name: settle_traits(part) for name, part in record_parts(values).items()}
        return Traits(parts={name: traits for name, traits in parts.items() if traits != PLAIN})
    text = values.alias("").drop_nulls()
    # Most text is nothing of the kind, and cells from all over the field show that at once.
    sample = text.gather_every(len(text) // _SAMPLE + 1).to_list()
    if any(sample) and all(re.match(NO_VALUE, cell) for cell in sample) and text.str.contains(NO_VALUE).all():
        return Traits(vacant=True)
    if any(sample) and not any(re.match(_ISO, cell) for cell in sample):
        return PLAIN
    times = text.filter(text.str.contains(_ISO))
    if 2 * len(times) < (text != "").sum() or times.is_empty():
        return PLAIN
    if not times.str.contains(":", literal=True).any():
        return Traits(pl.Date())
    if not times.str.contains(OFFSET).any():
        return Traits(LOCAL)
    return Traits(UTC, times.str.contains(SHIFTED).any())


def read_iso(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """ISO 8601 text as `dtype`, and any other text as missing. A time with an offset is moved to UTC."""
    if dtype == pl.Date:
        return pl.when(text.str.contains(_ISO)).then(text.str.strip_chars().str.to_date("%F", strict=False))
    return text.map_batches(_read_times, LOCAL, is_elementwise=True).dt.replace_time_zone(zone_of(dtype))


def _read_times(text: pl.Series) -> pl.Series:
    # Failing to read a column is far slower than reading it, so formats are tried only while cells remain.
    text = text.alias("").str.strip_chars()
    text = text.set(~text.str.contains(_ISO).fill_null(True), None).str.replace(" ", "T", literal=True)
    times, first = pl.Series(dtype=LOCAL).clear(len(text)), text.drop_nulls().head(1)
    likeliest = next((layout for layout in _FORMATS if not _read(first, layout).has_nulls()), None)
    for layout in sorted(_FORMATS, key=lambda layout: layout != likeliest):
        if times.null_count() > text.null_count():
            times = times.fill_null(_read(text.set(times.is_not_null(), None), layout))
    return times.set(~times.is_between(datetime.min, datetime.max).fill_null(True), None)


def _read(text: pl.Series, layout: str) -> pl.Series:
    # Times seldom repeat, so Polars' cache of parsed cells costs several times what it saves.
    return text.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)


def in_zone(local: pl.Expr, zone: str | None) -> pl.Expr:
    """Wall-clock times as instants in `zone`, by the offset before the change if it repeats or skips them."""
    if zone is None:
        return local

    def placed(times: pl.Expr) -> pl.Expr:
        return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

    skipped = pl.when(placed(local).is_null()).then(local)
    return placed(local).fill_null(placed(skipped.dt.offset_by("-48h")).dt.offset_by("48h"))


def iso_layout(dtype: pl.DataType) -> str:
    """The format that writes a date, time or duration as ISO 8601, with fractions only if there are any."""
    if isinstance(dtype, pl.Datetime):
        return "%Y-%m-%dT%H:%M:%S%.f" + ("%:z" if dtype.time_zone else "")
    return "%H:%M:%S%.f" if dtype == pl.Time else "iso"
