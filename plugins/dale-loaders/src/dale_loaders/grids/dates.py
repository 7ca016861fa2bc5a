"""Text to dates and times."""

from dataclasses import replace
from typing import Literal, cast

import polars as pl

import dale
from dale_loaders.grids.layouts import FRILLS, layout_of
from dale_loaders.grids.reading import Reading, account_for
from dale_loaders.grids.shapes import CLOCK, sample

_MAX_LAYOUTS = 12
_ROWS_WORTH_THREADS = 50_000
_DAY = 86_400_000_000
# In microseconds from 1970.
_YEAR_1, _YEAR_1000, _YEAR_10000 = -719_162 * _DAY, -354_285 * _DAY, 2_932_897 * _DAY
_ZEROS = str.maketrans("123456789", "0" * 9)
_ORDERS = {"day": ("%d", "%m"), "month": ("%m", "%d")}


def order_of(date_format: str | None) -> str | None:
    """Whether a format that puts the year last has the `day` or the `month` first."""
    for order, (first, second) in _ORDERS.items():
        if date_format and date_format.startswith(first) and second in date_format:
            return order
    return None


def read_dates(text: pl.Series, cells: list[str], date_format: str | None) -> list[Reading]:
    """The best readings of a column that `cells` is a sample of: two if day and month could swap."""
    order = order_of(date_format)
    readings = [_read(text, cells, order or "day", date_format)]
    if not order and (readings[0].convention or readings[0].spoiler is not None):
        if readings[0].spoiler is None and _dotted(cells):
            return readings
        # One cell that fails the other way round spares a second pass.
        probe = pl.Series(cells, dtype=pl.String)
        if readings[0].spoiler is None and _read(probe, cells, "month", date_format).spoiler is not None:
            return readings
        readings.append(_read(text, cells, "month", date_format))
    fewest = min(reading.values.null_count() for reading in readings)
    readings = [reading for reading in readings if reading.values.null_count() == fewest]
    if len(readings) > 1 and readings[0].values.equals(readings[1].values):
        return [replace(readings[0], convention=None)]
    return readings


def fits_format(cells: list[str], date_format: str) -> float:
    """The share of these cells that are written in `date_format`."""
    return 1 - _parse(pl.Series(cells).str.strip_chars(), date_format).null_count() / len(cells)


def read_serials(text: pl.Series) -> Reading:
    """A spreadsheet's day numbers as dates, or as times if any has a fraction."""
    days = text.cast(pl.Float64, strict=False)
    # Spreadsheets count a 29 February 1900, so earlier days are not to be trusted.
    days = dale.blank_where(days, ~days.is_between(61, 2_958_465).fill_null(True))
    times = (((days - 25_569) * 86_400_000).round().cast(pl.Int64) * 1000).cast(pl.Datetime("us"))
    values = times.cast(pl.Date) if (days == days.floor()).all() else times
    notes, spoiler = account_for(text, values)
    return Reading(values, (*notes, "read as a spreadsheet's day numbers"), spoiler)


def read_clocks(text: pl.Series) -> Reading:
    """Times of day as 24-hour text with two digits for the hour, which orders and compares rightly."""
    plain = text.str.strip_chars()
    plain = dale.blank_where(plain, ~plain.str.contains(CLOCK).fill_null(True))
    halves = plain.str.contains("[Mm]$").any()
    uneven = plain.str.contains("^[0-9]:").any() and plain.str.contains("^[0-9]{2}:").any()
    clocks = dale.missing(len(text), pl.Time())
    for layout in ("%H:%M:%S", "%H:%M", "%I:%M:%S %p", "%I:%M %p"):
        clocks = clocks.fill_null(plain.str.to_time(layout, strict=False))
    values = clocks.dt.to_string("%H:%M:%S" if plain.str.contains(":..:").any() else "%H:%M")
    notes, spoiler = account_for(text, values)
    caveat = (
        "its hours have one digit or two. If they are times of day, set" if uneven and not halves else None
    )
    return Reading(values, (*notes, "written as 24-hour times"), spoiler, caveat)


def _dotted(cells: list[str]) -> bool:
    """Whether these are written as 31.01.2024, which nobody does with the month first."""
    return all("." in cell[:3] for cell in cells)


def _read(text: pl.Series, cells: list[str], order: str, date_format: str | None) -> Reading:
    """Read with the sample's formats, then with those of whatever cells are left."""
    layouts = [date_format] if date_format and cells and fits_format(cells, date_format) else _layouts(cells)
    used: list[str] = []
    times = _fill(dale.missing(len(text), pl.Datetime("us")), text, layouts, order, used)
    plain = text
    if account_for(text, times)[1] is not None:
        plain = dale.blank_where(text, times.is_not_null()).str.strip_chars()
        times = _fill(times, plain, [date_format] if date_format else [], order, used)
        for frill, replacement in FRILLS:
            plain = plain.str.replace_all(frill, replacement)
        tried: list[str] = []
        while len(tried) < _MAX_LAYOUTS:
            left = sample(dale.blank_where(plain, times.is_not_null()))
            if not (layouts := [layout for layout in _layouts(left) if layout not in tried]):
                break
            tried += layouts
            times = _fill(times, plain, layouts, order, used)
    return _described(text, times, used, order)


def _layouts(cells: list[str]) -> list[str]:
    unlike = dict.fromkeys(cell.translate(_ZEROS) for cell in cells)
    return list(dict.fromkeys(filter(None, map(layout_of, unlike))))[:_MAX_LAYOUTS]


def _fill(times: pl.Series, text: pl.Series, layouts: list[str], order: str, used: list[str]) -> pl.Series:
    """`times` with its gaps filled from `text`. The layouts that gave anything are added to `used`."""
    first, second = _ORDERS[order]
    for layout in layouts:
        unread = times.null_count()
        left = text if unread == len(text) else dale.blank_where(text, times.is_not_null())
        parsed = _parse(left, layout.replace("%1", first).replace("%2", second))
        times = parsed if unread == len(text) else times.fill_null(parsed)
        if times.null_count() < unread:
            used.append(layout)
    return times


def _parse(text: pl.Series, layout: str) -> pl.Series:
    # Days repeat far more often than times do, which makes a cache worth its cost.
    parse = pl.first().str.to_datetime(layout, time_unit="us", strict=False, cache="%M" not in layout)
    # Only the streaming engine parses one column on several threads.
    engine: Literal["streaming", "in-memory"] = (
        "streaming" if len(text) > _ROWS_WORTH_THREADS else "in-memory"
    )
    instants = text.to_frame().lazy().select(parse).collect(engine=engine).to_series().to_physical()
    if not _YEAR_1000 <= cast(int, instants.min() or 0) <= cast(int, instants.max() or 0) < _YEAR_10000:
        # %Y also takes 24, as the year 24.
        real = instants.is_between(_YEAR_1, _YEAR_10000 - 1) & text.str.contains("[0-9]{4}")
        real &= (instants >= _YEAR_1000) | text.str.contains(r"(?:^|[-/. ])0[0-9]{3}\b")
        instants = dale.blank_where(instants, ~real.fill_null(True))
    return instants.cast(pl.Datetime("us"))


def _short_year_caveat(text: pl.Series, times: pl.Series, used: list[str]) -> str | None:
    if "%1.%2.%y" in used and text.str.contains(r"^[0-9]+\.[0-9]+\.[0-9]$|^[0-9]\.[0-9]+\.[0-9]{2}$").any():
        return "it could hold version numbers. If they are dates, set"
    if (times.dt.year().is_between(2040, 2069) & ~text.str.contains("20[4-6][0-9]")).any():
        return "years such as 65 could be in either century. Write them in full or, for 2065, set"
    return None


def _described(text: pl.Series, times: pl.Series, used: list[str], order: str) -> Reading:
    notes, spoiler = account_for(text, times)
    clocks = [layout for layout in used if "%M" in layout]
    zoned = [layout for layout in clocks if layout.endswith("z")]
    ordered = any("%1" in layout for layout in used)
    caveat = None
    if ordered:
        notes += (f"dates were read with the {order} first",)
    elif not all(layout.startswith("%Y-%m-%d") for layout in used):
        notes += ("read as dates",)
    if any("%y" in layout for layout in used):
        notes += ("two-digit years were read as 1970 to 2069",)
        caveat = _short_year_caveat(text, times, used)
    if any("%.f" in layout for layout in used) and text.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]").any():
        notes += ("times were cut to microseconds",)
    if zoned:
        times, notes = times.dt.replace_time_zone("UTC"), (*notes, "times were converted to UTC")
        if zoned != clocks:
            caveat = "only some of its times have a zone. To read the others as UTC, set"
    return Reading(
        times if clocks else times.cast(pl.Date), notes, spoiler, caveat, order if ordered else None
    )
