"""Distances between dates, and steps on an empty list."""

from datetime import date

import polars as pl
import pytest

import dale
from dale.testing import call, run

DAYS = [{"day": date(2024, 1, day)} for day in (1, 2, 4)]


@pytest.mark.parametrize(
    ("primitive", "params"),
    [
        ("sessionize", {"time_field": "day", "gap": 1}),
        ("window_flag", {"window_field": "day", "window_size": 7, "threshold": 2}),
        ("window_compute", {"order_by": [{"field": "day"}], "fn": "count", "frame": {"range": 7}}),
    ],
)
def test_a_number_of_days_is_not_taken_for_seconds(primitive, params):
    with pytest.raises(dale.InvalidParamsError, match="86400 for each day"):
        run(primitive, handle=DAYS, as_="found", **params)


def test_a_day_in_seconds_finds_streaks():
    streaks = run("sessionize", handle=DAYS, time_field="day", gap=86_400, as_="streak")
    assert [row["streak"] for row in streaks] == [1, 1, 2]


def test_a_step_on_an_empty_list_leaves_its_other_fields_usable():
    _, registry = call("sessionize", handle=[], time_field="at", gap=60, as_="visit")
    again = {"handle": "result", "fn": "sum", "field": "amount", "as": "total", "name": "totals"}
    assert dale.call_primitive(registry, "window_compute", again).handle.size == 0


@pytest.mark.parametrize("rows", [[], [None]])
def test_text_with_no_values_is_not_taken_for_dates(rows):
    blank = pl.DataFrame({"at": rows}, schema={"at": pl.String})
    flags = run("window_flag", handle=blank, window_field="at", window_size=60, threshold=1)
    assert flags == [{"at": None, "flagged": False, "flagged_count": 0}] * len(rows)
    visits = run("sessionize", handle=blank, time_field="at", gap=60, as_="visit")
    assert visits == [{"at": None, "visit": None}] * len(rows)
