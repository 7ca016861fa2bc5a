"""concat and unpivot."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import combinations

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import (
    anything,
    doubted,
    failure,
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

KINDS = [
    None,
    True,
    7,
    -(2**63),
    -2.2250738585072014e-308,
    'say "é"\x01\\',
    Decimal("-1.25"),
    time(1, 2, 3, 4),
    timedelta(-99999, 1, 1),
    datetime(2024, 1, 1, 1, 1, 1, 1),
    datetime(2024, 1, 1, 1, 1, 1, 1, UTC),
    [1],
    ["a"],
    {"x": 1},
    (1, "a"),
    b"raw",
]
ragged = st.lists(st.dictionaries(st.sampled_from("abc"), anything), max_size=4)


@seeded
@given(st.lists(ragged, min_size=1, max_size=3))
def test_concat_lines_fields_up_by_name(tables):
    names = dict.fromkeys(name for rows in tables for row in rows for name in row)
    rows = [names | row | {"from": f"handles_{n}"} for n, rows in enumerate(tables, 1) for row in rows]
    types = dict.fromkeys(names, "mixed")
    assert priced("concat", exact_rows=True, handles=tables, source_field="from", types=types) == rows


def test_any_two_types_stack_unaltered_and_within_the_estimate():
    for a, b in combinations(KINDS, 2):
        assert priced("concat", handles=[[{"v": a}], [{"v": b}, {"v": None}]], types={"v": "mixed"}) == [
            {"v": a},
            {"v": b},
            {"v": None},
        ]


def test_types_widen_where_they_can():
    tables = [[{"n": 1, "at": date(2024, 1, 1)}], [{"n": 0.5, "at": datetime(2024, 1, 1, 9)}], [{"n": None}]]
    assert result_of("concat", handles=tables).types == {"n": "float", "at": "datetime"}


def test_bare_values_stay_bare():
    assert priced("concat", handles=[[1], [], [2]]) == [1, 2]


def test_stacking_a_handle_on_itself_is_priced_by_the_copies():
    registry = dale.DataRegistry()
    registry.create("list", [{"n": 1}] * 2000, name="rows")
    refused = dale.call_primitive(registry, "concat", {"handles": ["rows"] * 1000, "name": "all"})
    assert (refused.status, refused.estimate.estimated_rows) == ("cost_gate_exceeded", 2_000_000)
    assert (
        dale.call_primitive(registry, "concat", {"handles": ["rows"] * 2, "name": "two"}).handle.size == 4000
    )


@seeded
@given(rows_of(id=small, s=words, a=anything, b=anything), st.sampled_from([None, ["a"], ["b", "id", "b"]]))
def test_unpivot_gives_a_row_for_each_cell_in_row_order(rows, fields):
    names = dict.fromkeys(fields or ["a", "b"])
    cells = [
        {"id": row["id"], "s": row["s"], "field": name, "value": row[name]} for row in rows for name in names
    ]
    assert priced("unpivot", exact_rows=True, handle=rows, keep=["id", "s"], fields=fields) == cells


def test_a_long_unpivot_is_refused():
    frame = pl.select(n=pl.int_range(600_000), s=pl.lit("x"))
    assert call("unpivot", handle=frame, keep=[])[0].status == "cost_gate_exceeded"


def test_any_two_types_unpivot_unaltered():
    for a, b in [*combinations(KINDS, 2), *zip(KINDS, KINDS, strict=True)]:
        found = priced(
            "unpivot", handle=[{"a": a, "b": b}, {"a": None}], keep=[], name_as="*", value_as="^v$"
        )
        assert [row["^v$"] for row in found] == [a, b, None, None]


def test_many_rows_keep_their_order():
    rows = many_rows()
    table = dale.to_table(rows)
    assert priced("concat", handles=[table, table.head(5)]) == rows + rows[:5]
    cells = [{"k": row["k"], "field": name, "value": row[name]} for row in rows for name in ("id", "n")]
    assert priced("unpivot", handle=table, keep=["k"]) == cells


def test_doubts_survive():
    table = doubted([{"id": 1, "day": "01/02/2024"}], "day")
    assert list(result_of("concat", handles=[[{"day": "x"}], table]).doubts) == ["day"]
    assert list(result_of("unpivot", handle=table, keep=["id"]).doubts) == ["value"]


@pytest.mark.parametrize(
    ("primitive", "params", "error"),
    [
        ("concat", {"handles": [[{"a": 1}]], "source_field": "a"}, dale.FieldCollisionError),
        ("unpivot", {"handle": [{"a": 1, "b": 2}], "keep": ["a"], "name_as": "a"}, dale.FieldCollisionError),
        (
            "unpivot",
            {"handle": [{"a": 1}], "keep": [], "name_as": "a", "value_as": "a"},
            dale.FieldCollisionError,
        ),
    ],
)
def test_no_field_is_overwritten(primitive, params, error):
    assert "'a'" in failure(error, primitive, **params)


def test_keeping_every_field_leaves_nothing_to_unpivot():
    assert "'keep'" in failure(dale.InvalidParamsError, "unpivot", handle=[{"a": 1}], keep=["a"])
