"""Functions of dates and times. Days and longer follow the calendar; hours and shorter, elapsed time."""

from collections.abc import Callable
from datetime import datetime, timedelta

import polars as pl

from dale.data.column import Column
from dale.data.compare import comparable
from dale.data.times import in_zone
from dale.data.types import zone_of
from dale.errors import NumberOverflowError
from dale.grammar.functions.function import Function, one_of, whole_number, whole_numbers
from dale.grammar.functions.numbers import true_divide

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DAYS = {"week": 7, "day": 1}
_MICROSECONDS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000, "millisecond": 1_000}
_DAY = 24 * _MICROSECONDS["hour"]
_UNIT = one_of(*_MONTHS, *_DAYS, *_MICROSECONDS)
_FIRST, _LAST = ((end - datetime(1970, 1, 1)) // timedelta.resolution for end in (datetime.min, datetime.max))


def from_microseconds(source: Column, microseconds: pl.Series) -> pl.Series:
    """Times with no zone, from microseconds since 1970, or `OVERFLOW` at the row of `source`."""
    outside = ~microseconds.is_between(_FIRST, _LAST)
    source.reject(outside, "gives a time outside the years 1 to 9999. Check the unit.", NumberOverflowError)
    return microseconds.cast(pl.Int64).cast(pl.Datetime("us"))


def scaled(source: Column, factor: int) -> pl.Series:
    """Numbers times `factor`, to the nearest whole. Huge ones are cut, but still leave the calendar."""
    reach = 2 * (_LAST - _FIRST) // factor
    numbers = source.numbers().clip(-reach, reach)
    if numbers.dtype == pl.Int64:
        return numbers * factor
    whole = numbers.floor()
    return whole.cast(pl.Int64) * factor + ((numbers - whole) * factor).round().cast(pl.Int64)


def _wall(times: pl.Series) -> pl.Series:
    """What the clock on the wall read, with no zone."""
    return (times.dt.replace_time_zone(None) if zone_of(times) else times).cast(pl.Datetime("us"))


def _month_number(wall: pl.Series) -> pl.Series:
    return wall.dt.year().cast(pl.Int64) * 12 + wall.dt.month() - 1


def _month_start(source: Column, number: pl.Series) -> pl.Series:
    outside = ~number.is_between(12, 10_000 * 12 - 1)
    source.reject(outside, "gives a date outside the years 1 to 9999. Check the unit.", NumberOverflowError)
    return pl.select(pl.date(pl.lit(number // 12), pl.lit(number % 12 + 1), 1)).to_series()


def _add_months(source: Column, wall: pl.Series, months: pl.Series) -> pl.Series:
    start = _month_start(source, _month_number(wall) + months)
    day = wall.dt.day().clip(upper_bound=start.dt.days_in_month()).cast(pl.Int64)
    return (start.to_physical() + day - 1) * _DAY + wall.to_physical() % _DAY


def _truncate_time(time: Column, unit: str, count: int = 1) -> pl.Series:
    times = time.times()
    wall = _wall(times)
    if unit in _MONTHS:
        number = _month_number(wall)
        return _month_start(time, number - number % (count * _MONTHS[unit]))
    size = count * (_DAYS[unit] * _DAY if unit in _DAYS else _MICROSECONDS[unit])
    # 1970 began on a Thursday, and weeks begin on Monday.
    excess = (wall.to_physical() + (3 * _DAY if unit == "week" else 0)) % size
    start = from_microseconds(time, wall.to_physical() - excess)
    if unit in _DAYS or zone_of(times) is None:
        return start.dt.date() if unit in _DAYS else start
    # Stepping back keeps apart the two passes through a repeated hour, but is wrong across a change.
    back = (times.dt.epoch("us") - excess).cast(pl.Datetime("us", zone_of(times)))
    crossed = (_wall(back) != start).fill_null(False)
    return in_zone(start, zone_of(times)).zip_with(crossed, back) if crossed.any() else back


_PARTS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "year": lambda times: times.dt.year(),
    "quarter": lambda times: times.dt.quarter(),
    "month": lambda times: times.dt.month(),
    "week": lambda times: times.dt.week(),
    "week_year": lambda times: times.dt.iso_year(),
    "day": lambda times: times.dt.day(),
    "weekday": lambda times: times.dt.weekday(),
    "day_of_year": lambda times: times.dt.ordinal_day(),
    "hour": lambda times: times.dt.hour(),
    "minute": lambda times: times.dt.minute(),
    "second": lambda times: times.dt.second(),
    "epoch": lambda times: times.dt.epoch("s"),
}


def _time_part(time: Column, part: str) -> pl.Series:
    if part not in _MICROSECONDS:
        times = time.times()
    else:
        times = time.values if time.kind == "time" else _wall(time.times())
    return _PARTS[part](times).cast(pl.Int64)


def _time_diff(end: Column, start: Column, unit: str) -> pl.Series:
    a, b = comparable(Column(end.name, end.times()), Column(start.name, start.times()))
    if unit in _MICROSECONDS:
        return true_divide(a.dt.epoch("us") - b.dt.epoch("us"), _MICROSECONDS[unit])
    if unit == "day" and a.dtype == pl.Date:
        return a.to_physical().cast(pl.Int64) - b.to_physical()
    a, b = _wall(a), _wall(b)
    if unit in _DAYS:
        return true_divide(a.to_physical() - b.to_physical(), _DAYS[unit] * _DAY)
    forward = a >= b
    later, earlier = a.zip_with(forward, b), b.zip_with(forward, a)
    months = _month_number(later) - _month_number(earlier)
    months -= (_add_months(end, earlier, months) > later.to_physical()).cast(pl.Int64)
    return months // _MONTHS[unit] * (forward.cast(pl.Int64) * 2 - 1)


def _add_time(time: Column, amount: Column, unit: str) -> pl.Series:
    times = time.times()
    if unit in _MICROSECONDS:
        moved = from_microseconds(time, times.dt.epoch("us") + scaled(amount, _MICROSECONDS[unit]))
        return moved.to_physical().cast(pl.Datetime("us", zone_of(times)))
    steps = Column(amount.name, whole_numbers(amount))
    if unit in _DAYS:
        microseconds = _wall(times).to_physical() + scaled(steps, _DAYS[unit] * _DAY)
    else:
        microseconds = _add_months(time, _wall(times), scaled(steps, _MONTHS[unit]))
    moved = from_microseconds(time, microseconds)
    if zone_of(times) is None:
        return moved.dt.date() if times.dtype == pl.Date else moved
    # Adding nothing must not turn the second pass through a repeated hour into the first.
    return times.dt.cast_time_unit("us").zip_with(steps.values == 0, in_zone(moved, zone_of(times)))


TIME_FUNCTIONS = [
    Function(
        "truncate_time(time, unit, count?)",
        "the start of its year, quarter, month, week, day, hour, minute or second, or of count (1) of them",
        _truncate_time,
        {"unit": _UNIT, "count": whole_number(1, 100_000)},
    ),
    Function(
        "time_part(time, part)",
        "its " + ", ".join(_PARTS).replace("weekday", "weekday (Monday is 1)") + " (seconds since 1970)",
        _time_part,
        {"part": one_of(*_PARTS)},
    ),
    Function(
        "time_diff(end, start, unit)",
        "end minus start; months and years are whole ones completed",
        _time_diff,
        {"unit": _UNIT},
    ),
    Function("add_time(time, amount, unit)", "later, or earlier if amount < 0", _add_time, {"unit": _UNIT}),
]
