"""Times written as ISO 8601 text are ordered as times, however they are spelt."""

import operator
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import TypeAdapter

import dale

MISLEADING = [
    ["2024-10-27T02:40:00+02:00", "2024-10-27T02:10:00+01:00"],
    ["2024-03-09T10:00:00Z", "2024-03-09T10:00:00.5Z"],
    ["2024-03-09T09:00:00", "2024-03-09 10:00:00"],
]


def table_of(values):
    return dale.to_table([{"at": value} for value in values])


def holds(values, op, value):
    predicate = TypeAdapter(dale.Predicate).validate_python({"field": "at", "op": op, "value": value})
    return dale.matches(predicate, table_of(values)).to_list()


def call(values, fn, *args):
    value = TypeAdapter(dale.Value).validate_python({"fn": fn, "args": [{"field": "at"}, *args]})
    return dale.evaluate(value, table_of(values)).cell(0)


@pytest.mark.parametrize(("earlier", "later"), MISLEADING)
def test_every_way_of_ordering_follows_the_clock(earlier, later):
    assert later < earlier
    table = table_of([later, None, earlier])
    assert dale.sort_order(table, [dale.SortKey(field="at")]).to_list() == [2, 0, 1]
    assert holds([earlier], "<", later) == [True]
    latest = dale.summarise(table, [], [dale.Measure(fn="max", field="at", as_="at")]).column("at")
    assert latest.cell(0) == call([earlier], "greatest", {"const": later}) == later


def test_a_cell_that_is_no_time_stops_and_changes_nothing_for_the_others():
    earlier, later = MISLEADING[0]
    assert holds([earlier, "", None], "<", later) == [True, False, False]
    with pytest.raises(dale.TypeMismatchError, match="Row 3 of 'at'"):
        holds([earlier, later, "n/a"], "<", later)


def test_a_time_with_an_offset_keeps_its_own_day():
    evening = ["2025-03-31T21:30:00-04:00"]
    assert call(evening, "time_part", "month") == 3
    assert call(evening, "to_text", "%d %H:%M") == "31 21:30"
    assert holds(evening, "between", ["2025-03-01", "2025-03-31"]) == [True]
    in_utc = {"fn": "to_time", "args": ["at", "iso", "UTC"]}
    month = TypeAdapter(dale.Value).validate_python({"fn": "time_part", "args": [in_utc, "month"]})
    assert dale.evaluate(month, table_of(evening)).cell(0) == 4


def test_each_listed_time_is_read_by_its_own_offset():
    tokyo = [datetime(2024, 1, day, 9, tzinfo=ZoneInfo("Asia/Tokyo")) for day in (1, 2, 3)]
    assert holds(tokyo, "in", ["2024-01-01T09:00:00", "2024-01-02T00:00:00Z"]) == [True, True, False]


def test_an_offset_is_not_compared_with_a_time_that_has_no_zone():
    with pytest.raises(dale.TypeMismatchError, match="time zone"):
        holds([datetime(2024, 1, 1, 9)], "<", "2024-01-01T10:00:00+02:00")


@pytest.mark.parametrize(
    ("text", "zone"),
    [("0000-01-01", None), ("9999-12-31T23:00:00-05:00", None), ("9999-12-31T23:00:00Z", "Asia/Tokyo")],
)
def test_a_time_off_the_calendar_is_refused_with_its_row(text, zone):
    with pytest.raises(dale.DaleError, match="Row 2 of 'at'"):
        call(["2024-01-01T00:00:00Z", text], "to_time", "iso", zone)


def test_the_ends_of_the_calendar_are_read():
    assert call(["0001-01-01T00:00:00Z"], "to_time") == datetime.min.replace(tzinfo=UTC)
    assert call(["9999-12-31T23:59:59.999999Z"], "to_time") == datetime.max.replace(tzinfo=UTC)


def test_a_date_in_the_first_row_does_not_hide_the_times():
    earlier, later = MISLEADING[0]
    table = table_of(["2024-01-01", later, earlier])
    assert dale.sort_order(table, [dale.SortKey(field="at")]).to_list() == [0, 2, 1]


@pytest.mark.parametrize("op", ["<", "<=", ">", ">="])
def test_beside_a_date_a_time_counts_by_its_own_clock(op):
    compare = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}[op]
    clocks = [
        "T00:00",
        " 00:00:00",
        "T00:00:00.000Z",
        "T00:00:00-05:00",
        "T00:00:00.5",
        "T23:30:00-05:00",
        "",
    ]
    times = [day + clock for day in ("2024-03-08", "2024-03-09") for clock in clocks]
    local, midnight = [datetime.fromisoformat(t).replace(tzinfo=None) for t in times], datetime(2024, 3, 9)
    assert holds(times, op, "2024-03-09") == [compare(time.date(), midnight.date()) for time in local]
    # A time of day that the plan itself gives is meant.
    assert [holds(["2024-03-09"], op, t)[0] for t in times] == [compare(midnight, time) for time in local]


def test_text_with_no_values_may_or_may_not_have_had_a_zone():
    table = dale.to_table([{"at": "2024-01-01T00:00:00Z", "due": datetime(2024, 1, 1, tzinfo=UTC)}]).head(0)
    later = {"fn": "add_time", "args": [{"field": "at"}, 1, "hour"]}
    for predicate in (
        {"field": later, "op": "<", "value": {"field": "due"}},
        {"field": later, "op": "<", "value": "2024-01-01T10:00:00+02:00"},
        {"field": {"fn": "to_text", "args": [later, "%H%z"]}, "op": "==", "value": "01+0000"},
    ):
        assert dale.matches(TypeAdapter(dale.Predicate).validate_python(predicate), table).is_empty()
