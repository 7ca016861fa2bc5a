"""Functions of dates and times. Days and longer follow the calendar; hours and shorter, elapsed time."""

from collections.abc import Callable
from datetime import datetime, timedelta

import polars as pl

from dale.data.align import one_type
from dale.data.durations import DURATION, read_durations
from dale.data.term import Term
from dale.data.times import LOCAL, in_zone
from dale.data.types import zone_of
from dale.errors import NumberOverflowError
from dale.grammar.built_in.numbers import true_divide
from dale.grammar.options import one_of, whole_number
from dale.grammar.records import Fault, Function, may_be_clock

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_DAYS = {"week": 7, "day": 1}
_MICROSECONDS = {"hour": 3_600_000_000, "minute": 60_000_000, "second": 1_000_000, "millisecond": 1_000}
_DAY = 24 * _MICROSECONDS["hour"]
_CLOCK = "^(?:[01]?[0-9]|2[0-4]):[0-5][0-9](?::[0-5][0-9])?$"
_UNIT = one_of(*_MONTHS, *_DAYS, *_MICROSECONDS)
_FIRST, _LAST = ((end - datetime(1970, 1, 1)) // timedelta.resolution for end in (datetime.min, datetime.max))
OFF_THE_CALENDAR = "gives a time outside the years 1 to 9999. Check the unit."
_OVERFLOW = Fault(OFF_THE_CALENDAR, error=NumberOverflowError)


def from_microseconds(source: Term, microseconds: pl.Expr) -> pl.Expr:
    """Times with no zone, from microseconds since 1970. One that is off the calendar is missing."""
    count = source.becomes(microseconds, pl.Int64()).staged().expr
    return (
        source.becomes(pl.when(count.is_between(_FIRST, _LAST)).then(count).cast(LOCAL), LOCAL).staged().expr
    )


def scaled(source: Term, factor: int) -> pl.Expr:
    """Numbers times `factor`, to the nearest whole. Huge ones are cut, but still leave the calendar."""
    reach = 2 * (_LAST - _FIRST) // factor
    if source.exact().kind == "int":
        return source.exact().expr.clip(-reach, reach) * factor
    numbers = source.floats().expr.clip(-reach, reach)
    return numbers.floor().cast(pl.Int64) * factor + ((numbers - numbers.floor()) * factor).round().cast(
        pl.Int64
    )


def _wall(times: Term) -> pl.Expr:
    """What the clock on the wall read, with no zone."""
    clock = times.expr.dt.replace_time_zone(None) if zone_of(times.dtype) else times.expr
    return times.becomes(clock.cast(LOCAL), LOCAL).staged().expr


def _month_number(wall: pl.Expr) -> pl.Expr:
    return wall.dt.year().cast(pl.Int64) * 12 + wall.dt.month() - 1


def _month_start(source: Term, number: pl.Expr) -> pl.Expr:
    number = source.becomes(number, pl.Int64()).staged().expr
    number = pl.when(number.is_between(12, 10_000 * 12 - 1)).then(number)
    return source.becomes(pl.date(number // 12, number % 12 + 1, 1), pl.Date()).staged().expr


def _add_months(source: Term, wall: pl.Expr, months: pl.Expr) -> pl.Expr:
    start = _month_start(source, _month_number(wall) + months)
    day = pl.min_horizontal(wall.dt.day(), start.dt.days_in_month()).cast(pl.Int64)
    return (start.to_physical() + day - 1) * _DAY + wall.to_physical() % _DAY


def _truncate_time(time: Term, unit: str, count: int = 1) -> Term:
    time = time.local()
    wall, zone = _wall(time), zone_of(time.dtype)
    if count == 1 and unit in ("month", "year"):
        # Stepping back is ten times as quick as putting a date together.
        day = time.becomes(wall.dt.date(), pl.Date()).staged().expr
        passed = (day.dt.day() if unit == "month" else day.dt.ordinal_day()) - 1
        return time.becomes((day.to_physical() - passed).cast(pl.Date), pl.Date())
    if unit in _MONTHS:
        number = _month_number(wall)
        return time.becomes(_month_start(time, number - number % (count * _MONTHS[unit])), pl.Date())
    size = count * (_DAYS[unit] * _DAY if unit in _DAYS else _MICROSECONDS[unit])
    # 1970 began on a Thursday, and weeks begin on Monday.
    excess = (wall.to_physical() + (3 * _DAY if unit == "week" else 0)) % size
    start = from_microseconds(time, wall.to_physical() - excess)
    if unit in _DAYS or zone is None:
        return time.becomes(start.dt.date(), pl.Date()) if unit in _DAYS else time.becomes(start, LOCAL)
    # Stepping back keeps apart the two passes through a repeated hour, but is wrong across a change.
    back = time.becomes(
        (time.expr.dt.epoch("us") - excess).cast(pl.Datetime("us", zone)), pl.Datetime("us", zone)
    )
    return back.becomes(pl.when(_wall(back) == start).then(back.expr).otherwise(in_zone(start, zone)))


_PARTS: dict[str, Callable[[pl.Expr], pl.Expr]] = {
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


def _time_part(time: Term, part: str) -> pl.Expr:
    if part in _MICROSECONDS:
        return _PARTS[part](time.expr if time.kind == "time" else _wall(time.local()))
    return _PARTS[part]((time.times() if part == "epoch" else time.local()).expr)


def _time_diff(end: Term, start: Term, unit: str) -> Term:
    if unit not in _MICROSECONDS or not (may_be_clock(end) and may_be_clock(start)):
        return _between_times(end.times(), start.times(), unit)
    a, b = _since_midnight(end), _since_midnight(start)
    problem = (
        "is earlier in the day than the start. If it is the next day, put the dates in front with concat."
    )
    elapsed = end.becomes(true_divide(a - b, _MICROSECONDS[unit]), pl.Float64())
    elapsed = end.checked(elapsed, a < b, problem)
    rest = [term.becomes(pl.when(own.is_null()).then(term.expr)) for term, own in ((end, a), (start, b))]
    for term, clock, other in zip((end, start), (a, b), reversed(rest), strict=True):
        if other.kind == "str":
            lone = clock.is_not_null() & other.filled().expr.is_not_null()
            elapsed = term.checked(
                elapsed, lone, "is a time of day, but the other time is not one like '14:30'."
            )
    if not end.kind == start.kind == "str":
        return elapsed
    # Text that a step computed may just as well be ISO 8601.
    return elapsed.becomes(
        pl.coalesce(elapsed.expr, _between_times(rest[0].times(), rest[1].times(), unit).expr)
    )


def _since_midnight(term: Term) -> pl.Expr:
    """The microseconds of each time of day, and nothing for any other cell."""
    if term.kind == "time":
        return term.expr.to_physical() // 1000
    text = term.filled()
    clocks = text.becomes(pl.when(text.expr.str.contains(_CLOCK)).then(text.expr))
    return clocks.mapped(read_durations, DURATION).staged().expr.to_physical()


def _between_times(end: Term, start: Term, unit: str) -> Term:
    instants = unit in _MICROSECONDS and "date" not in (end.kind, start.kind)
    both_zoned = zone_of(end.dtype) and zone_of(start.dtype)
    a, b = one_type([end, start] if instants or both_zoned else [end.local(), start.local()])
    if unit in _MICROSECONDS:
        elapsed = a.expr.dt.epoch("us") - b.expr.dt.epoch("us")
        return a.becomes(true_divide(elapsed, _MICROSECONDS[unit]), pl.Float64())
    if unit == "day" and a.kind == "date":
        return a.becomes(a.expr.to_physical().cast(pl.Int64) - b.expr.to_physical(), pl.Int64())
    x, y = _wall(a), _wall(b)
    if unit in _DAYS:
        return a.becomes(true_divide(x.to_physical() - y.to_physical(), _DAYS[unit] * _DAY), pl.Float64())
    later, earlier = pl.when(x >= y).then(x).otherwise(y), pl.when(x >= y).then(y).otherwise(x)
    months = _month_number(later) - _month_number(earlier)
    months -= (_add_months(a, earlier, months) > later.to_physical()).cast(pl.Int64)
    return a.becomes(months // _MONTHS[unit] * ((x >= y).cast(pl.Int64) * 2 - 1), pl.Int64())


def _add_time(time: Term, amount: Term, unit: str) -> Term:
    zone, shifted = zone_of(time.dtype), pl.Datetime("us", zone_of(time.dtype))
    if unit in _MICROSECONDS:
        moved = from_microseconds(time, time.expr.dt.epoch("us") + scaled(amount, _MICROSECONDS[unit]))
        return time.becomes(moved.to_physical().cast(shifted), shifted, written=None)
    steps, own = amount.whole(), time.local()
    wall = _wall(own)
    if unit in _DAYS:
        moved = from_microseconds(own, wall.to_physical() + scaled(steps, _DAYS[unit] * _DAY))
    else:
        moved = from_microseconds(own, _add_months(own, wall, scaled(steps, _MONTHS[unit])))
    if time.traits.shifted:
        return time.becomes(time.expr + (moved - wall), written=moved)
    if zone is None:
        return time.becomes(moved.dt.date()) if time.kind == "date" else time.becomes(moved, LOCAL)
    # Adding nothing must not turn the second pass through a repeated hour into the first.
    same = time.expr.dt.cast_time_unit("us")
    return time.becomes(pl.when(steps.expr == 0).then(same).otherwise(in_zone(moved, zone)), shifted)


TIME_FUNCTIONS = [
    Function(
        "truncate_time(time, unit, count?)",
        "the start of its year, quarter, month, week, day, hour, minute or second, or of count (1) of them",
        _truncate_time,
        "time",
        "time",
        {"unit": _UNIT, "count": whole_number(1, 100_000)},
        [_OVERFLOW],
    ),
    Function(
        "time_part(time, part)",
        "its " + ", ".join(_PARTS).replace("weekday", "weekday (Monday is 1)") + " (seconds since 1970)",
        _time_part,
        "any",
        "int",
        {"part": one_of(*_PARTS)},
        example=(["2024-03-09", "month"], 3),
    ),
    Function(
        "time_diff(end, start, unit)",
        "end minus start; months and years are whole ones completed",
        _time_diff,
        "clock",
        "number",
        {"unit": _UNIT},
        example=(["2024-03-09", "2024-03-01", "day"], 8),
    ),
    Function(
        "add_time(time, amount, unit)",
        "later, or earlier if amount < 0",
        _add_time,
        ["time", "number"],
        "time",
        {"unit": _UNIT},
        [_OVERFLOW],
    ),
]
