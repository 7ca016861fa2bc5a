"""Text to dates and times."""

import re
from typing import Literal, cast

import polars as pl

import dale
from dale_loaders.grids.layouts import FRILLS, layout_of
from dale_loaders.grids.reading import Reading, Signs, account_for, only, shown
from dale_loaders.grids.shapes import sample

_MAX_LAYOUTS = 12
_ROWS_WORTH_THREADS = 1_000_000
_DAY = 86_400_000_000
# In microseconds from 1970.
_YEAR_1, _YEAR_1000, _YEAR_10000 = -719_162 * _DAY, -354_285 * _DAY, 2_932_897 * _DAY
_ZEROS = str.maketrans("123456789", "0" * 9)
_ORDERS = {"day": ("%d", "%m"), "month": ("%m", "%d")}
_DAY_NUMBER = r"^ *[0-9]{2,5}(?:\.[0-9]+)? *$"
# A spreadsheet's day numbers from 1954 to 2064. Among dates, these are taken for dates unasked.
_LIKELY_DAYS = (20_000, 60_000)
_OFFSET = r" ?(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?)$"
_SHIFTED = r"[-+][0:]*[1-9][0-9:]*$"
_NORMAL = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}[-+][0-9]{2}:[0-9]{2}$"
_ISO_DAY = "%Y-%m-%d"
_ISO = "%Y-%m-%dT%H:%M:%S%.f"


def order_of(date_format: str | None) -> str | None:
    """Whether a format that puts the year last has the `day` or the `month` first."""
    for order, (first, second) in _ORDERS.items():
        if date_format and date_format.startswith(first) and second in date_format:
            return order
    return None


def fits_format(cells: list[str], date_format: str) -> float:
    """The share of these cells that are written in `date_format`."""
    return 1 - _parse(pl.Series(cells).str.strip_chars(), date_format).null_count() / len(cells)


def are_day_numbers(cells: list[str]) -> bool:
    """Whether all these could be a spreadsheet's numbers for days from 1954 to 2064."""
    first, last = _LIKELY_DAYS
    return bool(cells) and all(re.match(_DAY_NUMBER, cell) and first <= float(cell) <= last for cell in cells)


def format_for(cells: list[str], date_format: str | None) -> str | None:
    """The format to try first on a column that `cells` is a sample of."""
    packed = cells and all(re.fullmatch("[0-9]{8}", cell) for cell in cells)
    return "%Y%m%d" if packed and not (date_format and fits_format(cells, date_format)) else date_format


def possible_orders(cells: list[str], date_format: str | None) -> list[str]:
    """The orders of day and month that these cells do not rule out."""
    if cells and all(cell[:4].isdigit() for cell in cells):
        return list(_ORDERS)
    probe = pl.Series(cells, dtype=pl.String)
    unread = {order: read_dates(probe, cells, order, date_format).values.null_count() for order in _ORDERS}
    # Nobody writes 31.01.2024 with the month first.
    if cells and not unread["day"] and all("." in cell[:3] for cell in cells):
        return ["day"]
    return [order for order in _ORDERS if unread[order] == min(unread.values())]


def read_dates(
    text: pl.Series,
    cells: list[str],
    order: str,
    date_format: str | None,
    century: int | None = None,
    *,
    asked: bool = False,
) -> Reading:
    """The cells as dates or times: with the sample's formats, then with those of whatever cells are left."""
    fitting = date_format and cells and fits_format(cells, date_format)
    layouts = [date_format] if date_format and fitting else _layouts(cells)
    if layouts == [_ISO_DAY] and (usual := _iso_days(text)):
        return usual
    found = _Found(text, order, century)
    found.read(text, layouts)
    if "unread" in account_for(text, found.times):
        plain = only(text, found.times.is_null()).str.strip_chars()
        found.read(plain, [date_format] if date_format else [])
        found.read_day_numbers(plain, asked)
        for frill, replacement in FRILLS:
            plain = plain.str.replace_all(frill, replacement)
        tried: list[str] = []
        while len(tried) < _MAX_LAYOUTS:
            left = sample(only(plain, found.times.is_null()))
            if not (layouts := [layout for layout in _layouts(left) if layout not in tried]):
                break
            tried += layouts
            found.read(plain, layouts)
    return found.reading()


def as_iso(times: pl.Series) -> pl.Series:
    """Dates or times in UTC as the text that a column with offsets holds."""
    return times.cast(pl.Datetime("us")).dt.to_string(_ISO + "+00:00")


def _iso_days(text: pl.Series) -> Reading | None:
    """The usual case, by one parse."""
    days = text.str.to_date(_ISO_DAY, strict=False, cache=False)
    first, last = (cast(int, end or 0) * _DAY for end in (days.to_physical().min(), days.to_physical().max()))
    signs = account_for(text, days)
    return (
        Reading(days, signs) if "unread" not in signs and _YEAR_1000 <= first <= last < _YEAR_10000 else None
    )


class _Found:
    """The times read so far from some cells, in UTC if they have a zone."""

    def __init__(self, text: pl.Series, order: str, century: int | None) -> None:
        self.text, self.order, self.century = text, order, century
        self.times = dale.missing(len(text), pl.Datetime("us"))
        self.shifted: list[pl.Series] = []
        self.signs: Signs = {}

    def read(self, text: pl.Series, layouts: list[str]) -> None:
        """Fill the gaps from `text`, by each layout in turn."""
        first, second = _ORDERS[self.order]
        for layout in layouts:
            unread = self.times.null_count()
            left = text if unread == len(text) else only(text, self.times.is_null())
            exact = layout.replace("%1", first).replace("%2", second)
            times = _parse(left, exact)
            if times.null_count() == len(text):
                continue
            self._see(_signs_of(layout, left, times))
            walls = (
                _parse(left.str.replace(_OFFSET, ""), _zoneless(exact)) if _is_shifted(layout, left) else None
            )
            if "%y" in layout:
                times, walls = self._in_century(times, walls)
            if walls is not None:
                self.shifted.append(_with_offsets(left, walls, times))
            self.times = times if unread == len(text) else self.times.fill_null(times)

    def read_day_numbers(self, text: pl.Series, asked: bool) -> None:
        """Fill the gaps from a spreadsheet's day numbers."""
        days = only(text, text.str.contains(_DAY_NUMBER)).cast(pl.Float64, strict=False)
        days = only(
            days, days.is_between(*((10_000, 99_999) if asked else _LIKELY_DAYS)) & self.times.is_null()
        )
        times = (((days - 25_569) * 86_400_000).round().cast(pl.Int64) * 1000).cast(pl.Datetime("us"))
        timed = days != days.floor()
        self._see(shown(day_number=days.is_not_null(), clock=timed, unzoned=timed))
        self.times = self.times.fill_null(times)

    def reading(self) -> Reading:
        """Dates, times, or text that keeps each offset, since UTC's calendar day may not be the writer's."""
        signs = self.signs | account_for(self.text, self.times)
        if self.shifted:
            shifted = pl.select(pl.coalesce(map(pl.lit, self.shifted))).to_series().alias("")
            return Reading(shifted.fill_null(as_iso(only(self.times, shifted.is_null()))), signs)
        if "zoned" in signs:
            return Reading(self.times.dt.replace_time_zone("UTC"), signs)
        return Reading(self.times if "clock" in signs else self.times.cast(pl.Date), signs)

    def _see(self, signs: Signs) -> None:
        self.signs |= {sign: min(row, self.signs.get(sign, row)) for sign, row in signs.items()}

    def _in_century(self, times: pl.Series, walls: pl.Series | None) -> tuple[pl.Series, pl.Series | None]:
        open_years = (times if walls is None else walls).dt.year().is_between(2030, 2069).fill_null(False)
        self._see(shown(century=open_years))
        if self.century != 1900:
            return times, walls
        if walls is None:
            return times.dt.offset_by("-100y").zip_with(open_years, times), None
        earlier = walls.dt.offset_by("-100y").zip_with(open_years, walls)
        return times + (earlier - walls), earlier


def _signs_of(layout: str, text: pl.Series, times: pl.Series) -> Signs:
    row = times.is_not_null().arg_true()[0] if times.has_nulls() else 0
    clock, zoned = "%M" in layout, layout.endswith("z")
    facts = {
        "marked": "%1" in layout,
        "respelt": not layout.startswith("%Y-%m-%d"),
        "short_year": "%y" in layout,
        "clock": clock,
        "zoned": zoned,
        "unzoned": clock and not zoned,
    }
    signs = {sign: row for sign, holds in facts.items() if holds}
    if "%.f" in layout:
        signs |= shown(cut=text.str.contains(r":[0-9]{2}[.,][0-9]{6}0*[1-9]"))
    if layout == "%1.%2.%y":
        signs |= shown(version=text.str.contains(r"^[0-9]+\.[0-9]+\.[0-9]$|^[0-9]\.[0-9]+\.[0-9]{2}$"))
    return signs


def _is_shifted(layout: str, text: pl.Series) -> bool:
    return layout.endswith("z") and text.str.contains(_SHIFTED).any()


def _zoneless(layout: str) -> str:
    return re.sub(" ?%[:#]?z$", "", layout)


def _with_offsets(text: pl.Series, walls: pl.Series, instants: pl.Series) -> pl.Series:
    """Times as ISO 8601 text, by their own clock and with their own offset."""
    if text.str.contains(_NORMAL).all():
        return only(text, instants.is_not_null())
    minutes = (walls - instants).dt.total_minutes()
    offsets = {
        each: f"{'-' if each < 0 else '+'}{abs(each) // 60:02}:{abs(each) % 60:02}"
        for each in minutes.drop_nulls().unique()
    }
    return walls.dt.to_string(_ISO) + minutes.replace_strict(offsets, default=None, return_dtype=pl.String)


def _layouts(cells: list[str]) -> list[str]:
    unlike = dict.fromkeys(cell.translate(_ZEROS) for cell in cells)
    return list(dict.fromkeys(filter(None, map(layout_of, unlike))))[:_MAX_LAYOUTS]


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
