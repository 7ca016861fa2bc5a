"""Keys that are one thing written in two ways match, or stop until `match` says which is meant."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from table_checks import doubted

import dale
from dale.testing import run


def partners(ours, theirs, **params):
    left, right = [{"k": key} for key in ours], [{"k": key, "n": n} for n, key in enumerate(theirs)]
    step = {"on": ["k"], "how": "left", **params}
    return [row["n"] for row in run("join", left_handle=left, right_handle=right, **step)]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("O’Neil", "O'Neil"),
        ("A–1", "A-1"),
        ("007", "7"),
        ("7.0", "7"),
        ("İzmir", "izmir"),
        (7, "7"),
        ("ZÃ¼rich", "Zürich"),
    ],
)
def test_a_respelt_key_stops_until_match_settles_it(ours, theirs):
    keys = [ours, "x"], [theirs, "x"]
    with pytest.raises(dale.TypeMismatchError, match="match"):
        partners(*keys)
    assert partners(*keys, match="loose") == [0, 1]
    assert partners(*keys, match="exact") == [None, 1]


def test_different_codes_do_not_stop():
    assert partners(["070", "1.10", "007"], ["007", "700", "1.1"]) == [None, None, 0]


def test_a_blank_part_of_a_key_matches_its_like():
    sides = {"left_handle": [{"k": "a", "m": ""}], "right_handle": [{"k": "A", "m": ""}], "on": ["k", "m"]}
    with pytest.raises(dale.TypeMismatchError, match="letter case"):
        run("join", **sides)
    assert len(run("join", **sides, match="loose")) == 1


def test_blank_keys_do_not_pair_off_unasked():
    with pytest.raises(dale.TypeMismatchError, match="blank"):
        partners(["", "x"], ["", "", "x"])
    assert partners(["", "x"], ["", "", "x"], match="loose") == [None, 2]
    assert partners(["", "x"], ["", "", "x"], match="exact") == [0, 1, 2]
    assert partners(["", "x"], ["x"]) == [None, 0]


@pytest.mark.parametrize("as_day", [str, date.fromisoformat])
@pytest.mark.parametrize("as_time", [str, datetime.fromisoformat])
def test_a_time_matches_its_day(as_day, as_time):
    days = [as_day("2025-01-05"), as_day("2025-01-06")]
    times = [as_time("2025-01-06 23:59"), as_time("2025-01-05 00:00"), as_time("2025-01-07 00:00")]
    assert partners(times, days) == [1, 0, None]
    assert partners(days, times) == [1, 0]


def test_the_latest_time_up_to_a_date_may_be_on_that_day():
    times = [datetime(2025, 1, 5, 9), datetime(2025, 1, 5, 17), datetime(2025, 1, 6), datetime(2025, 1, 4)]
    latest = {"where": ["k_right", "<=", {"field": "k"}], "best": [{"field": "k_right", "order": "desc"}]}
    assert partners([date(2025, 1, 5), date(2025, 1, 3)], times, on=[], **latest) == [1, None]


@pytest.mark.parametrize("theirs", [[0.3, 3.0], [Decimal("0.3"), Decimal(3)]])
def test_float_keys_match_despite_rounding_error(theirs):
    assert partners([0.1 + 0.2, 2.9999999999999996, 0.3000001], theirs) == [0, 1, None]


def test_large_whole_floats_stay_apart():
    assert partners([4e15 + 1, 4e15], [4e15]) == [None, 0]


def test_dates_left_as_text_do_not_miss_iso_dates():
    left = doubted([{"k": "01/02/2024"}], "k")
    with pytest.raises(dale.TypeMismatchError, match="day and month"):
        run("join", left_handle=left, right_handle=[{"k": "2024-02-01"}], on=["k"])


def test_a_lookup_finds_both_float_keys_that_only_rounding_separates():
    index = {0.3: {"v": 1}, 0.1 + 0.2: {"v": 2}}
    found = run("join_lookup", base_handle=[{"k": 0.3}], index_handle=index, on=["k"])
    assert found == [{"k": 0.3, "v": 1}, {"k": 0.3, "v": 2}]
