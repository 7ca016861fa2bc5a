"""How cells become dates and times, and when they do not."""

from datetime import UTC, date, datetime, time, timedelta

import pytest
from grid_files import column, load, rows, values

import dale

DAY = date(2025, 9, 23)


@pytest.mark.parametrize(
    "cell",
    [
        *("2025-09-23", "2025/9/23", "2025.09.23", "23/09/2025", "9/23/2025", "23-09-2025", "23.9.2025"),
        *("23/09/25", "23.09.25", "23 Sep 2025", "23-SEP-25", "23SEP2025", "Sep 23, 2025", " 2025-09-23 "),
        *("September 23 2025", "Tuesday, 23rd September 2025", "Sept. 23, 2025", "2025年9月23日"),
        *("23. 9. 2025", "2025. 9. 23.", "23SEP25", "Sep 23, 25", "23 Sep '25"),
    ],
)
def test_spellings_of_a_date(cell):
    assert values([cell, "", "n/a"]) == [DAY, None, None]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2025-09-23T14:05:09", datetime(2025, 9, 23, 14, 5, 9)),
        ("2025-09-23 14:05", datetime(2025, 9, 23, 14, 5)),
        ("2025-09-23 14:05:09,25", datetime(2025, 9, 23, 14, 5, 9, 250_000)),
        ("9/23/2025 2:05 PM", datetime(2025, 9, 23, 14, 5)),
        ("Sep 23, 2025, 12:05:09 am", datetime(2025, 9, 23, 0, 5, 9)),
        ("2025-09-23 2:05 p.m.", datetime(2025, 9, 23, 14, 5)),
        ("23-SEP-25 02.05.09.000000000 PM", datetime(2025, 9, 23, 14, 5, 9)),
        ("Tue Sep 23 14:05:09 2025", datetime(2025, 9, 23, 14, 5, 9)),
        ("Tue Sep 23 14:05:09 UTC 2025", datetime(2025, 9, 23, 14, 5, 9, tzinfo=UTC)),
        ("2025/09/23 2:05:09 PM GMT+2", "2025-09-23T14:05:09+02:00"),
        (
            "Tue Sep 23 2025 14:05:09 GMT-0400 (Eastern Daylight Time)",
            "2025-09-23T14:05:09-04:00",
        ),
        ("2025-09-23T14:05:09.5Z", datetime(2025, 9, 23, 14, 5, 9, 500_000, UTC)),
        ("2025-09-23T14:05:09+02:00[Europe/Oslo]", "2025-09-23T14:05:09+02:00"),
        ("2025-09-23 14:05:09+02", "2025-09-23T14:05:09+02:00"),
        ("Tue, 23 Sep 2025 14:05:09 GMT", datetime(2025, 9, 23, 14, 5, 9, tzinfo=UTC)),
        ("23/Sep/2025:14:05:09 -0100", "2025-09-23T14:05:09-01:00"),
    ],
)
def test_spellings_of_a_time(cell, moment):
    assert values([cell]) == [moment]


def test_spellings_may_mix_and_change_late():
    cells = ["2025-09-23"] * 300 + ["23 Sep 2025", "0001-01-01", "9999-12-31"]
    assert values(cells) == [DAY] * 301 + [date.min, date.max]
    assert values(["2025-09-23"] * 300 + ["2025-09-23 06:00"])[-2:] == [
        datetime(2025, 9, 23),
        datetime(2025, 9, 23, 6),
    ]
    assert values(["23/09/2025"] * 300 + ["23/09/25"]) == [DAY] * 301


@pytest.mark.parametrize(
    ("proof", "first"), [("23/09/2025", date(2025, 5, 4)), ("09/23/2025", date(2025, 4, 5))]
)
def test_one_cell_or_another_column_proves_the_order(proof, first):
    assert values(["04/05/2025"] * 300 + [proof]) == [first] * 300 + [DAY]
    assert rows(f"a,b\n04/05/2025,{proof}\n")[1] == [first, DAY]


def test_an_order_that_cannot_be_told():
    cells = ["03/03/2025", "04/05/2025"]
    with pytest.raises(dale.TypeMismatchError, match=r"line 3.*date_format"):
        column(cells).ordered()
    assert values(cells) == cells
    assert values(cells, date_format="%d/%m/%Y")[1] == date(2025, 5, 4)
    assert values(cells, date_format="%m/%d/%Y")[1] == date(2025, 4, 5)
    assert values(["04-05-25 10:00"], date_format="%y-%m-%d %H:%M") == [datetime(2004, 5, 25, 10)]
    assert values(["04/05/2025 10:00"], date_format="%m/%d/%Y") == [datetime(2025, 4, 5, 10)]
    assert values(["04.05.2025"]) == [date(2025, 5, 4)]


def test_a_given_order_is_never_turned_round():
    assert "line 3" in column(["04/05/2025", "09/23/2025"], date_format="%d/%m/%Y").doubt.reason
    assert column(["09/23/2025"], date_format="%d/%m/%Y").doubt


@pytest.mark.parametrize("odd", ["2025-02-30", "soon", "25-09-23", "09/23/2025"])
def test_one_cell_spoils_a_column(odd):
    cells = ["2025-09-23", "23/09/2025", odd]
    assert values(cells) == cells
    assert "line 4" in column(cells).doubt.reason
    if "/" not in odd:
        assert values(cells, types={"v": "date_or_missing"}) == [DAY, DAY, None]


def test_dates_that_must_be_asked_for():
    assert "date_format" in column(["Sep 2025"]).doubt.reason
    assert values(["Sep 2025"], date_format="%b %Y") == [date(2025, 9, 1)]
    assert values(["20250923"]) == [20250923]
    assert values(["20250923"], types={"v": "date"}) == [DAY]
    assert values(["45923"], types={"v": "date"}) == [DAY]
    assert values(["45923.25"], types={"v": "date"}) == [datetime(2025, 9, 23, 6)]


def test_a_zone_on_some_times_only():
    cells = ["2025-09-23 10:00", "2025-09-23 10:00+01:00"]
    assert "zone" in column(cells).doubt.reason
    assert values(cells, types={"v": "date"}) == ["2025-09-23T10:00:00+00:00", "2025-09-23T10:00:00+01:00"]


def test_times_with_offsets_keep_their_day_and_agree_with_python_data():
    cells = ["2025-03-31 21:30:00.5 -0400", "2025-04-01T00:10:00Z", "", "1 Apr 2025 05:00 +0530"]
    written = [
        "2025-03-31T21:30:00.500-04:00",
        "2025-04-01T00:10:00+00:00",
        None,
        "2025-04-01T05:00:00+05:30",
    ]
    read = column(cells)
    assert read.values.to_list() == written
    assert read.traits == dale.settle_traits(read.values)
    assert read.times().to_list() == [cell and datetime.fromisoformat(cell) for cell in written]


def test_two_digit_years_from_30_to_69_need_a_century():
    cells = ["14/03/36", "22/07/85", "30/11/02", "29/02/68"]
    assert values(["14/03/29", "22/07/70"]) == [date(2029, 3, 14), date(1970, 7, 22)]
    assert "line 2" in column(cells).doubt.reason
    assert column(cells).doubt.settle == column(cells, date_format="%d/%m/%y").doubt.settle == ("century",)
    with pytest.raises(dale.LoadError, match="century"):
        column(cells, types={"v": "date"})
    assert [day.year for day in values(cells, century=1900)] == [1936, 1985, 2002, 1968]
    assert [day.year for day in values(cells, century=2000)] == [2036, 1985, 2002, 2068]
    assert values(["14/03/36 23:00 -0500"], century=1900) == ["1936-03-14T23:00:00-05:00"]
    assert values(["14/03/2036", "14/03/02"]) == [date(2036, 3, 14), date(2002, 3, 14)]


def test_day_numbers_among_dates():
    assert values(["2025-09-23", "45730", "23 Sep 2025"]) == [DAY, date(2025, 3, 14), DAY]
    for odd in ("7", "99999", "12345", "20250923"):
        assert "line 3" in column(["2025-09-23", odd, "2025-09-23"]).doubt.reason


def test_times_of_day():
    assert values(["09:30", "14:00"]) == values(["09:30", "14:00"] * 2)[:2] == ["09:30", "14:00"]
    assert values(["09:30:05", "NA"]) == ["09:30:05", None]
    assert values(["9:30 AM", "2:00pm"]) == values(["9:30", "14:00"]) == [time(9, 30), time(14)]
    assert values(["09:30", "09:30:05"]) == [time(9, 30), time(9, 30, 5)]
    assert values(["09:30"], types={"v": "time"}) == [time(9, 30)]


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["166:45:00", "0:30:00", "-1:00:30"], [10_005, 30, -60.5]),
        (["08:00:00"] * 300 + ["25:00:00"] + ["08:00:00"] * 7, [480] * 300 + [1500] + [480] * 7),
        (["166:45", "8:15"], [10_005, 495]),
        (["9h 30m", "45m", "1d 2h", "1.5h", "2 hours, 5 minutes", "30s"], [570, 45, 1560, 90, 125, 0.5]),
        (["2h", "45m"], [120, 45]),
        (["PT1H30M", "P1DT30S", "-PT5M"], [90, 1440.5, -5]),
        (["1 day, 2:00:00", "-1 day, 23:00:00", "0 days 00:05:00"], [1560, -60, 5]),
    ],
)
def test_lengths_of_time(cells, minutes):
    assert values(cells) == [timedelta(minutes=each) for each in minutes]


def test_lengths_that_must_be_asked_for():
    assert values(["45m", "100m"]) == ["45m", "100m"]
    assert values(["45m", "01:30"], types={"v": "duration"}) == [timedelta(minutes=45), timedelta(minutes=90)]
    cells = ["37:30", "8:15"]
    assert '"duration"' in column(cells).doubt.reason
    assert '"mm:ss"' in column(["75:30", "1:02:03"]).doubt.reason
    assert values(cells, types={"v": "duration"}) == [timedelta(hours=37.5), timedelta(hours=8.25)]
    assert values([*cells, "1:00:00"], types={"v": "mm:ss"}) == [
        timedelta(minutes=n) for n in (37.5, 8.25, 60)
    ]


def test_a_format_that_fits_nothing_stops():
    with pytest.raises(dale.LoadError, match="date_format fits no column"):
        load("a,b\nx,1\n", date_format="%d/%m/%Y")
    assert load("a,b\nx,\n", date_format="%d/%m/%Y").height == 1


@pytest.mark.parametrize(
    "cells",
    [
        ["1.2.3", "10.11.12"],
        ["15/03/65", "20/04/88"],
        ["Jan 2, 2025 10:00:00 AM PST"],
        ["Thu Jan 02 10:00:00 CET 2025"],
        ["14.11.2025 14.05"],
        ["2 de enero de 2025"],
    ],
)
def test_what_may_be_misread_as_a_date_is_in_doubt(cells):
    assert values(cells) == cells
    assert column(cells).doubt


def test_short_dotted_dates_when_asked_for():
    cells, days = ["2.1.25", "14.11.25"], [date(2025, 1, 2), date(2025, 11, 14)]
    assert values(cells, date_format="%d.%m.%y") == values(cells, types={"v": "date"}) == days
