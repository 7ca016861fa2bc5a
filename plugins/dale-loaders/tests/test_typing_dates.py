"""How cells become dates and times, and when they do not."""

from datetime import UTC, date, datetime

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
        *("23. 9. 2025", "2025. 9. 23."),
    ],
)
def test_spellings_of_a_date(cell):
    assert values([cell, "", "n/a"]) == [DAY, None, None]


@pytest.mark.parametrize(
    ("cell", "time"),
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
        ("2025/09/23 2:05:09 PM GMT+2", datetime(2025, 9, 23, 12, 5, 9, tzinfo=UTC)),
        (
            "Tue Sep 23 2025 14:05:09 GMT-0400 (Eastern Daylight Time)",
            datetime(2025, 9, 23, 18, 5, 9, 0, UTC),
        ),
        ("2025-09-23T14:05:09.5Z", datetime(2025, 9, 23, 14, 5, 9, 500_000, UTC)),
        ("2025-09-23 14:05:09+02", datetime(2025, 9, 23, 12, 5, 9, tzinfo=UTC)),
        ("Tue, 23 Sep 2025 14:05:09 GMT", datetime(2025, 9, 23, 14, 5, 9, tzinfo=UTC)),
        ("23/Sep/2025:14:05:09 -0100", datetime(2025, 9, 23, 15, 5, 9, tzinfo=UTC)),
    ],
)
def test_spellings_of_a_time(cell, time):
    assert values([cell]) == [time]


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
    assert [time.hour for time in values(cells, types={"v": "date"})] == [10, 9]


def test_times_of_day_are_text_that_orders_rightly():
    assert values(["09:30", "14:00"]) == ["09:30", "14:00"]
    assert values(["9:30 AM", "2:00pm"]) == ["09:30", "14:00"]
    assert column(["9:30", "14:00"]).doubt
    assert values(["9:30", "14:00"], types={"v": "time"}) == ["09:30", "14:00"]


def test_a_format_that_fits_nothing_is_reported():
    assert load("a,b\nx,1\n", date_format="%d/%m/%Y").warnings == ("date_format fits no column.",)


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
