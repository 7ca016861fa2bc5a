"""select_fields and aggregate."""

import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import (
    doubted,
    failure,
    grouped,
    many_rows,
    priced,
    result_of,
    rows_of,
    seeded,
    small,
    words,
)

import dale
from dale.testing import call

FIGURES = {"sum": sum, "min": min, "max": max, "median": statistics.median, "first": lambda values: values[0]}
MEASURES = [
    *({"fn": fn, "field": "n", "as": fn} for fn in FIGURES),
    {"fn": "list", "field": "k", "as": "list"},
    {"fn": "count", "as": "gaps", "where": {"field": "n", "op": "is_null"}},
]


def twice(field):
    return {"fn": "concat", "args": [{"field": field}, {"field": field}]}


def summary(rows, by):
    for group in grouped(rows, by).values():
        numbers = [row["n"] for row in group if row["n"] is not None]
        yield (
            {field: group[0][field] for field in by}
            | {fn: figure(numbers) if numbers else None for fn, figure in FIGURES.items()}
            | {"list": [row["k"] for row in group if row["k"] is not None], "gaps": len(group) - len(numbers)}
        )


@seeded
@given(rows_of(n=st.integers(-9, 9), s=st.text(max_size=20), spare=small))
def test_fields_are_added_renamed_kept_and_dropped_in_that_order(rows):
    found = priced(
        "select_fields",
        exact_rows=True,
        handle=rows,
        add=[{"as": "s", "value": twice("s")}, {"as": "long", "value": twice("s")}],
        rename={"n": "s", "s": "n"},
        keep=["long", "spare", "s", "n"],
        drop=["spare"],
    )
    assert [list(row.items()) for row in found] == [
        [("long", r["s"] * 4), ("s", r["n"]), ("n", r["s"] * 2)] for r in rows
    ]


def test_a_dotted_name_lifts_a_nested_field():
    rows = [{"who": {"name": "Ann", "town": "Ayr"}}]
    found = priced(
        "select_fields",
        handle=rows,
        add=[{"as": "copy", "value": {"field": "who"}}],
        rename={"copy.name": "name"},
        keep=["name", "who.town", "copy"],
    )
    assert found == [{"name": "Ann", "who.town": "Ayr", "copy": rows[0]["who"]}]


def test_rows_outlive_their_last_field():
    assert priced("select_fields", handle=[{"a": 1}] * 2, drop=["a", "a"]) == [{}, {}]
    assert (
        priced("select_fields", handle=[{}] * 2, add=[{"as": "a", "value": {"const": 1}}]) == [{"a": 1}] * 2
    )


def test_doubling_text_is_refused_even_if_the_result_is_dropped():
    add = [{"as": "s", "value": twice("s")}] * 40
    output, _ = call("select_fields", handle=[{"s": "ab", "n": 1}], add=add, keep=["n"])
    assert output.status == "cost_gate_exceeded"


def test_a_doubt_follows_its_field():
    table = doubted([{"day": "01/02/2024"}], "day")
    copy = [{"as": "copy", "value": {"field": "day"}}]
    assert set(result_of("select_fields", handle=table, add=copy, rename={"day": "on"}).doubts) == {
        "on",
        "copy",
    }


@pytest.mark.parametrize(
    ("params", "error", "words"),
    [
        ({"rename": {"price": "r"}}, dale.FieldCollisionError, "'r'"),
        ({"rename": {"prize": "p"}}, dale.FieldNotFoundError, "'price'"),
        ({"rename": {"price": "cost"}, "keep": ["price"]}, dale.FieldNotFoundError, "'cost'"),
        ({"drop": ["prize"]}, dale.FieldNotFoundError, "'price'"),
        ({"drop": ["r.x"]}, dale.InvalidParamsError, "'keep'"),
        ({"add": [{"as": "a", "value": {"field": "prize"}}]}, dale.FieldNotFoundError, "'price'"),
    ],
)
def test_mistakes_name_their_repair(params, error, words):
    assert words in failure(error, "select_fields", handle=[{"price": 1, "r": {"x": 1}}], **params)


@seeded
@given(rows_of(k=words, g=small, n=small), st.sampled_from([[], ["k"], ["g", "k"]]))
def test_aggregate_measures_each_group(rows, by):
    assert priced("aggregate", handle=rows, by=by, measures=MEASURES) == list(summary(rows, by))


def test_a_grouped_dict_is_measured_by_its_key():
    rows = [{"k": "a", "g": 1, "n": 1}, {"k": "b", "g": 1, "n": 2}, {"k": "a", "g": 2, "n": 3}]
    groups = result_of("group_by", handle=rows, key_fields=["k"])
    assert priced("aggregate", handle=groups, measures=MEASURES) == list(summary(rows, ["k"]))
    assert priced("aggregate", handle=groups, by=["g", "k"], measures=MEASURES) == list(
        summary(rows, ["k", "g"])
    )


def test_no_measures_gives_the_distinct_keys():
    assert priced("aggregate", handle=[{"k": 2}, {"k": 1}, {"k": 2}], by=["k"]) == [{"k": 2}, {"k": 1}]


def test_no_rows_still_have_a_count():
    assert priced("aggregate", handle=[], measures=[{"fn": "count", "as": "n"}]) == [{"n": 0}]


def test_aggregate_needs_groups_or_measures():
    assert "'measures'" in failure(dale.InvalidParamsError, "aggregate", handle=[{"k": 1}])
    assert "to_list" in failure(dale.TypeMismatchError, "aggregate", handle={"a": 1}, by=["key"])


def test_many_rows_keep_their_order():
    rows = many_rows()
    assert priced("aggregate", handle=rows, by=["k"], measures=MEASURES) == list(summary(rows, ["k"]))
    found = priced("select_fields", handle=rows, add=[{"as": "k", "value": twice("k")}], keep=["k"])
    assert found == [{"k": row["k"] * 2} for row in rows]
