"""join as an as-of lookup, and what its `where` says when it fails."""

import operator
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale.testing import call, run

OPS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
cells = st.sampled_from([None, 1, 2, 3])
rows = st.lists(st.tuples(cells, st.sampled_from([None, 1, 2, 2.5, 3]), cells), min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(rows, rows, st.sampled_from(list(OPS)), st.booleans(), st.booleans(), st.booleans())
def test_each_row_gets_the_nearest_on_the_right_side_of_it(left, right, op, keyed, mirrored, tie_break):
    where = {"field": "since", "op": op, "value": {"field": "at"}}
    if mirrored:
        where = {"field": "at", "op": MIRRORED[op], "value": {"field": "since"}}
    best = [{"field": "since", "order": "desc" if "<" in op else "asc"}, *[{"field": "tie"}] * tie_break]
    expected = []
    for key, at, _ in left:
        found = [
            (abs(since - at), tie_break and (tie is None, tie), row)
            for row, (other, since, tie) in enumerate(right)
            if None not in (at, since) and OPS[op](since, at) and (not keyed or key == other is not None)
        ]
        expected.append(min(found)[2] if found else None)
    joined = run(
        "join",
        left_handle=[{"k": key, "at": at} for key, at, _ in left],
        right_handle=[{"k": k, "since": s, "tie": tie, "row": row} for row, (k, s, tie) in enumerate(right)],
        on=["k"] * keyed,
        how="left",
        where=where,
        best=best,
    )
    assert [row["row"] for row in joined] == expected


def test_an_as_of_lookup_is_priced_by_its_rows():
    days = [date.fromordinal(739_000 + day) for day in range(300)]
    output, registry = call(
        "join",
        limits=dale.RegistryLimits(max_result_rows=1000),
        left_handle=[{"day": day.isoformat()} for day in days],
        right_handle=[{"since": day} for day in days[::2]],
        on=[],
        where={"field": "since", "op": "<=", "value": {"field": "day"}},
        best=[{"field": "since", "order": "desc"}],
    )
    assert output.estimate.estimated_rows == 300
    assert [row["since"] for row in registry.materialize("result")] == [days[n - n % 2] for n in range(300)]


def test_an_error_in_where_names_both_rows():
    share = {"fn": "divide", "args": [{"field": "a"}, {"field": "b"}]}
    with pytest.raises(dale.DivisionByZeroError, match="Left row 3 with right row 1: 'b' is zero") as caught:
        run(
            "join",
            left_handle=[{"k": 9, "a": 1}, {"k": 1, "a": 1}, {"k": 2, "a": 1}],
            right_handle=[{"k": 2, "b": 0}, {"k": 1, "b": 4}],
            on=["k"],
            where={"field": share, "op": ">", "value": 0},
        )
    assert caught.value.details == {"left_row": 3, "right_row": 1}


LATEST = {
    "on": [],
    "how": "left",
    "where": {"field": "since", "op": "<=", "value": {"field": "day"}},
    "best": [{"field": "since", "order": "desc"}],
}


@pytest.mark.parametrize(
    "times",
    [
        ["2024-03-01T00:00:00", "2024-03-10T00:00:00"],
        ["2024-03-09T09:00:00", "2024-03-09 10:00:00"],
        ["2024-03-09T12:00:00+09:00", "2024-03-09T10:00:00Z"],
    ],
)
def test_a_date_finds_the_latest_time_however_it_is_spelt(times):
    rates = [{"since": since} for since in times]
    assert (
        run("join", left_handle=[{"day": "2024-03-10"}], right_handle=rates, **LATEST)[0]["since"] == times[1]
    )


@pytest.mark.parametrize(("day", "since"), [(None, 1), (1, None), (None, None), (None, "a")])
def test_a_field_with_no_values_is_priced_by_rows_too(day, since):
    limits, days = dale.RegistryLimits(max_result_rows=100), [{"day": day}] * 50
    joined = run("join", limits=limits, left_handle=days, right_handle=[{"since": since}] * 50, **LATEST)
    assert joined == [{"day": day, "since": None}] * 50
