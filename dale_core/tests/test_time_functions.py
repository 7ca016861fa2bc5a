"""Functions of time against datetime and zoneinfo, above all around changes of the clocks."""

import calendar
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from grammar_support import A, B, fn, seeded, worked
from hypothesis import given
from hypothesis import strategies as st

import dale

CHANGES = [
    ("America/New_York", datetime(2024, 3, 10, 7, tzinfo=UTC)),
    ("America/New_York", datetime(2024, 11, 3, 6, tzinfo=UTC)),
    ("America/Sao_Paulo", datetime(2017, 10, 15, 3, tzinfo=UTC)),
    ("Australia/Lord_Howe", datetime(2023, 9, 30, 15, 30, tzinfo=UTC)),
    ("Asia/Kathmandu", datetime(1969, 12, 31, 18, tzinfo=UTC)),
    ("UTC", datetime(2024, 1, 31, tzinfo=UTC)),
]
minutes = st.builds(
    lambda days, rest: days * 1440 + rest, st.sampled_from([0, 1, -1, -30]), st.integers(-90, 90)
)


@st.composite
def instants(draw):
    zone, change = draw(st.sampled_from(CHANGES))
    return [(change + timedelta(minutes=draw(minutes))).astimezone(ZoneInfo(zone)) for _ in range(6)]


def stamps(times):
    return [t.timestamp() for t in times]


def months_later(t, months):
    year, month = divmod(t.year * 12 + t.month - 1 + months, 12)
    return t.replace(year=year, month=month + 1, day=min(t.day, calendar.monthrange(year, month + 1)[1]))


@seeded(40)
@given(instants())
def test_parts_and_periods_are_those_of_the_local_clock(times):
    for part, python in {
        **{
            name: lambda t, name=name: getattr(t, name) for name in ("year", "month", "day", "hour", "minute")
        },
        "quarter": lambda t: (t.month + 2) // 3,
        "week": lambda t: t.isocalendar().week,
        "week_year": lambda t: t.isocalendar().year,
        "weekday": datetime.isoweekday,
        "day_of_year": lambda t: t.timetuple().tm_yday,
        "epoch": datetime.timestamp,
    }.items():
        assert worked(fn("time_part", A, part), times) == list(map(python, times))
    for options, python in {
        ("day",): datetime.date,
        ("week",): lambda t: t.date() - timedelta(t.weekday()),
        ("quarter",): lambda t: date(t.year, t.month - (t.month - 1) % 3, 1),
        ("years", 100): lambda t: date(t.year // 100 * 100, 1, 1),
    }.items():
        assert worked(fn("truncate_time", A, *options), times) == list(map(python, times))
    fives = [t.replace(minute=t.minute // 5 * 5) for t in times]
    assert stamps(worked(fn("truncate_time", A, "minute", 5), times)) == stamps(fives)
    shifts = [t.replace(hour=t.hour // 6 * 6, minute=0, fold=0) for t in times]
    assert stamps(worked(fn("truncate_time", A, "hour", 6), times)) == stamps(shifts)


@seeded(60)
@given(instants(), st.sampled_from([-13, -1, 0, 1, 30]))
def test_days_follow_the_calendar_and_hours_the_stopwatch(times, n):
    assert stamps(worked(fn("add_time", A, n, "hour"), times)) == [t.timestamp() + n * 3600 for t in times]
    assert stamps(worked(fn("add_time", A, n, "day"), times)) == stamps(
        t + timedelta(n) if n else t for t in times
    )
    assert stamps(worked(fn("add_time", A, n, "month"), times)) == stamps(months_later(t, n) for t in times)
    pairs = list(zip(times, times[::-1], strict=True))
    hours = [(a.timestamp() - b.timestamp()) / 3600 for a, b in pairs]
    assert worked(fn("time_diff", A, B, "hour"), times, times[::-1]) == hours
    assert worked(fn("time_diff", A, B, "day"), times, times[::-1]) == [
        (a - b) / timedelta(1) for a, b in pairs
    ]


@seeded(40)
@given(instants(), st.sampled_from(["%d/%m/%Y %H:%M", "%a %b %d %Y %I:%M %p", "%Y%m%d %H%M%S.%f%z"]))
def test_formats_read_and_write_as_python_does(times, layout):
    texts, zone = [t.strftime(layout) for t in times], times[0].tzinfo
    assert worked(fn("to_text", A, layout), times) == texts
    read = [datetime.strptime(text, layout) for text in texts]
    expected = [t if t.tzinfo else t.replace(tzinfo=zone) for t in read]
    assert stamps(worked(fn("to_time", A, layout, zone.key), texts)) == stamps(expected)


def test_a_zone_places_local_times_and_converts_the_rest():
    texts = ["2024-07-01T12:00", "2024-07-01T12:00:00Z", "2024-07-01", "2024-03-31 02:30", " ", None]
    local = worked(fn("to_text", fn("to_time", A, "iso", "Europe/Paris"), "%d %H:%M %z"), texts)
    assert local == ["01 12:00 +0200", "01 14:00 +0200", "01 00:00 +0200", "31 03:30 +0200", None, None]


@pytest.mark.parametrize(
    ("cell", "layout", "expected"),
    [
        ("2024-03", "%Y-%m", date(2024, 3, 1)),
        (1994, "%Y", date(1994, 1, 1)),
        (20240305, "%Y%m%d", date(2024, 3, 5)),
        ("5 March 24", "%d %b %y", date(2024, 3, 5)),
        ("2024 Mar  5 06:07:08", "%Y %b %d %T", datetime(2024, 3, 5, 6, 7, 8)),
        ("2024-03-05 3 PM", "%F %I %p", datetime(2024, 3, 5, 15)),
        ("2024-03-05 06:07:08,250", "%F %T,%f", datetime(2024, 3, 5, 6, 7, 8, 250_000)),
        (1.5, "epoch", datetime(1970, 1, 1, 0, 0, 1, 500_000, UTC)),
        (-1000, "epoch_ms", datetime(1969, 12, 31, 23, 59, 59, 0, UTC)),
    ],
)
def test_to_time_reads_everyday_spellings(cell, layout, expected):
    assert worked(fn("to_time", A, layout), [cell, None]) == [expected, None]


def test_dates_stay_dates_and_differ_by_whole_days_months_and_years():
    days = [date(2024, 2, 29), date(2024, 2, 28), date(2023, 1, 1), None]
    assert repr(worked(fn("time_diff", A, "2024-02-01", "days"), days)) == "[28, 27, -396, None]"
    assert worked(fn("time_diff", A, "2024-01-31", "months"), days) == [1, 0, -12, None]
    assert worked(fn("time_diff", A, "2000-02-29", "years"), days) == [24, 23, 22, None]
    assert worked(fn("add_time", A, 1, "year"), days)[0] == date(2025, 2, 28)
    assert worked(fn("coalesce", A, "2030-01-01"), days)[3] == date(2030, 1, 1)


@pytest.mark.parametrize(
    ("value", "good", "bad"),
    [
        (fn("to_time", A), "2024-02-29", "2023-02-29"),
        (fn("to_time", A), "2024-02-29", "01/02/2024"),
        (fn("to_time", A, "%d/%m/%Y"), "01/02/2024", "01/02/24"),
        (fn("to_time", A, "%d/%m/%Y"), "01/02/2024", "01/13/2024"),
        (fn("to_time", A, "epoch"), 0, 1_700_000_000_000),
        (fn("to_time", A, "epoch"), 0.0, float("inf")),
        (fn("time_part", A, "year"), "2024-01-01", "soon"),
        (fn("add_time", "2024-01-01", A, "day"), 1, 1.5),
        *((fn("add_time", "2024-01-01", A, unit), 1, 2**63 - 1) for unit in ("second", "week", "year")),
    ],
)
def test_a_cell_that_is_no_time_is_an_error_with_its_row(value, good, bad):
    with pytest.raises((dale.TypeMismatchError, dale.NumberOverflowError), match="Row 2"):
        worked(value, [good, bad])


def test_times_with_and_without_a_zone_do_not_subtract():
    with pytest.raises(dale.TypeMismatchError, match="time zone"):
        worked(fn("time_diff", A, B, "hour"), [datetime(2024, 1, 1)], [datetime(2024, 1, 1, tzinfo=UTC)])


def test_a_two_digit_year_of_either_century_is_not_guessed():
    days = ["14/03/58", "22/07/85", "30/11/02"]
    with pytest.raises(dale.TypeMismatchError, match=r"Row 1 .* century"):
        worked(fn("to_time", A, "%d/%m/%y"), days)
    for century, years in ((1900, [1958, 1985, 2002]), (2000, [2058, 1985, 2002])):
        assert [day.year for day in worked(fn("to_time", A, "%d/%m/%y", None, century), days)] == years
