"""filter_where, compute_field, sort_by and top_k."""

import operator
from datetime import date, time, timedelta
from decimal import Decimal

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from table_checks import (
    doubted,
    failure,
    grouped,
    many_rows,
    rows_of,
    seeded,
    small,
    sort_keys,
    sorted_by,
    words,
)

import dale
from dale.testing import run

OPERATIONS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}


def top(rows, k, keys, by):
    return [row for group in grouped(rows, by).values() for row in sorted_by(group, keys)[:k]]


@seeded
@given(rows_of(n=small, s=words), st.integers(0, 3))
def test_a_filter_and_its_negation_split_the_rows(rows, limit):
    over = {"field": "n", "op": ">", "value": limit}
    assert run("filter_where", handle=rows, predicate=over) == [r for r in rows if (r["n"] or 0) > limit]
    assert run("filter_where", handle=rows, predicate={"not": over}) == [
        r for r in rows if (r["n"] or 0) <= limit
    ]


@seeded
@given(rows_of(a=st.none() | st.integers(-999, 999), b=st.integers(1, 99)), st.sampled_from(list(OPERATIONS)))
def test_arithmetic_agrees_with_python(rows, op):
    assume(2 * sum(row["a"] is None for row in rows) <= len(rows))
    found = run("compute_field", handle=rows, as_="c", op=op, left={"field": "a"}, right={"field": "b"})
    assert found == [r | {"c": None if r["a"] is None else OPERATIONS[op](r["a"], r["b"])} for r in rows]


def test_a_computed_field_replaces_its_namesake_in_place():
    found = run(
        "compute_field", handle=[{"a": 2, "b": 0}], as_="a", op="add", left={"field": "a"}, right={"const": 1}
    )
    assert list(found[0].items()) == [("a", 3), ("b", 0)]


@pytest.mark.parametrize(
    ("value", "op", "error"),
    [
        (0, "divide", dale.DivisionByZeroError),
        ("x", "add", dale.TypeMismatchError),
        (2**62, "multiply", dale.NumberOverflowError),
    ],
)
def test_impossible_arithmetic_is_an_error(value, op, error):
    assert "'a'" in failure(
        error,
        "compute_field",
        handle=[{"a": value}],
        as_="b",
        op=op,
        left={"field": "a"},
        right={"field": "a"},
    )


@seeded
@given(rows_of(n=small, s=words, id=st.integers(0, 99)), sort_keys("n", "s"))
def test_sorting_is_stable_with_gaps_last(rows, keys):
    assert run("sort_by", handle=rows, keys=keys) == sorted_by(rows, keys)


@seeded
@given(
    rows_of(n=small, s=words, g=small, flag=st.none() | st.booleans(), id=st.integers(0, 99)),
    st.sampled_from([0, 1, 1, 2, 3, 10**30]),
    sort_keys("n", "s", "flag", min_size=0),
    st.sampled_from([[], ["g"], ["g", "flag"]]),
)
def test_top_k_is_the_head_of_each_sorted_group(rows, k, keys, by):
    assert run("top_k", handle=rows, k=k, keys=keys, by=by) == top(rows, k, keys, by)


@pytest.mark.parametrize("k", [1, 2])
@pytest.mark.parametrize("by", [[], ["g"]])
@pytest.mark.parametrize(
    "values",
    [
        [date(2024, 1, 2), date(2024, 1, 1), date(2024, 1, 3)],
        [time(2), time(1), time(3)],
        [timedelta(2), timedelta(1), timedelta(3)],
        [Decimal("0.2"), Decimal("0.1"), Decimal("0.3")],
        [0.5, -float("inf"), float("inf")],
        [(1, "b"), (1, "a"), (2, "a")],
    ],
)
def test_top_k_orders_every_ordered_type(values, by, k):
    rows, keys = [{"x": value, "g": 1} for value in values], [{"field": "x", "order": "desc"}]
    assert run("top_k", handle=rows, k=k, keys=keys, by=by) == [rows[2], rows[0]][:k]


def test_lists_of_bare_values_stay_bare():
    assert run("sort_by", handle=[3, 1, 2], keys=[{"field": "value"}]) == [1, 2, 3]
    assert run("filter_where", handle=[3, 1], predicate={"field": "value", "op": "<", "value": 2}) == [1]
    assert run("top_k", handle=[3, 1], k=1) == [3]


def test_a_doubted_field_is_not_ranked():
    table = doubted([{"day": "01/02/2024"}], "day")
    assert "told apart" in failure(
        dale.TypeMismatchError, "top_k", handle=table, k=1, keys=[{"field": "day"}]
    )


def test_many_rows_keep_their_order():
    rows, keys = many_rows(), [{"field": "n", "order": "desc"}]
    table = dale.to_table(rows)
    assert run("sort_by", handle=table, keys=keys) == sorted_by(rows, keys)
    for k, by in [(1, ["k"]), (3, ["k"]), (5_000, [])]:
        assert run("top_k", handle=table, k=k, keys=keys, by=by) == top(rows, k, keys, by)
    gaps = run("filter_where", handle=table, predicate={"field": "n", "op": "is_null"})
    assert gaps == [row for row in rows if row["n"] is None]
    tenths = run(
        "compute_field", handle=table, as_="x", op="divide", left={"field": "id"}, right={"const": 10}
    )
    assert [row["x"] for row in tenths] == [row["id"] / 10 for row in rows]
