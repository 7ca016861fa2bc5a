"""Every primitive, on the tables that trip Polars up."""

from contextlib import suppress
from datetime import date, time
from decimal import Decimal

import polars as pl
import pytest
from table_checks import result_of

import dale
import dale_table
from dale.testing import call, run, run_example

CELLS = [
    None,
    True,
    2**63 - 1,
    10**40,
    1e308,
    "",
    "\ud800",
    date.max,
    time.min,
    Decimal("1.5"),
    [],
    [None],
    [[1]],
    {},
    {"*": 1},
    (1, None),
    b"x",
]
NAMES = [
    "*",
    "^a.*$",
    "",
    "a.b",
    "k0",
    "row",
    "rows",
    "left",
    "right",
    "group",
    "hash",
    "x",
    "count",
    "len",
    "$0",
]


def steps(data, field):
    keys, known = [{"field": field, "order": "desc"}], {"field": field, "op": "is_not_null"}
    pair = {"left_handle": data, "right_handle": data, "on": [{"left": field, "right": field}] * 2}
    yield "filter_where", {"handle": data, "predicate": known}
    yield (
        "compute_field",
        {"handle": data, "as": "new", "op": "add", "left": {"field": field}, "right": {"const": 1}},
    )
    yield "sort_by", {"handle": data, "keys": keys * 2}
    for k in (1, 2):
        yield "top_k", {"handle": data, "k": k, "keys": keys * 2, "by": [field] * 2}
    for name in ("index_by", "group_by", "dict_frequency"):
        yield name, {"handle": data, "key_fields": [field]}
    groups = result_of("group_by", handle=data, key_fields=[field])
    yield "join_lookup", {"base_handle": data, "index_handle": groups, "on": [field], "fields": [field] * 2}
    yield "join", pair | {"how": "full"}
    yield "join", pair | {"how": "anti", "where": known}
    yield "join", pair | {"how": "left", "on": [], "best": keys}
    yield "concat", {"handles": [data, data, [{}]], "source_field": "from"}
    yield "unpivot", {"handle": data, "keep": [field] * 2, "fields": [field] * 2}
    yield (
        "select_fields",
        {
            "handle": data,
            "add": [{"as": "new", "value": {"field": field}}],
            "keep": ["new", field, field],
            "drop": [field],
        },
    )
    yield (
        "aggregate",
        {"handle": data, "by": [field] * 2, "measures": [{"fn": "first", "field": field, "as": "new"}]},
    )
    yield "to_list", {"handle": groups}
    yield "peek", {"handle": groups, "n": 3}
    yield "peek", {"handle": data, "path": [field]}
    yield "describe", {"handle": data, "field": field}


@pytest.mark.parametrize("spec", dale_table.dale_primitives(), ids=lambda spec: spec.name)
def test_the_example_is_true(spec, tmp_path):
    assert run_example(spec, tmp_path) == spec.example.gives


@pytest.mark.parametrize("name", NAMES)
def test_a_name_is_only_a_name(name):
    def results(field):
        data = dale.to_table([{field: 2, "ab": 0}, {field: 1, "ab": 1}])
        return [
            result_of(step, **params).frame.drop("field", strict=False).rows()
            for step, params in steps(data, field)
            if step not in ("peek", "describe")
        ]

    assert results(name) == results("plain")
    assert run("peek", handle=[{name: 1, "ab": 2}], path=[name])["sample"] == [1]
    assert run("describe", handle=[{name: "x", "ab": 2}], field=name)["top_k"] == [{"value": "x", "count": 1}]


@pytest.mark.parametrize("cell", CELLS, ids=ascii)
def test_an_odd_value_gives_an_answer_or_a_users_error(cell):
    for cells in ([cell, cell], [cell, None]):
        table = dale.to_table([{"v": value} for value in cells])
        for data in (table, table.head(0)) if cells[1] is None else (table,):
            for step, params in steps(data, "v"):
                with suppress(dale.TypeMismatchError, dale.DuplicateKeyError, dale.NumberOverflowError):
                    output, registry = call(step, **params)
                    assert output.status == "ok"
                    assert (
                        not output.estimate
                        or output.estimate.estimated_bytes >= registry.data("result").nbytes
                    )


def test_an_empty_list_stays_open_to_any_field():
    for step, params in steps([], "v"):
        _, registry = call(step, **params)
        if step in ("compute_field", "join", "join_lookup", "unpivot", "top_k"):
            assert run("sort_by", handle=registry.data("result"), keys=[{"field": "other"}]) == []


def test_an_inner_join_with_an_empty_list_stays_open_to_its_fields():
    rows = [{"k": 1}]
    for table in (
        result_of("join", left_handle=rows, right_handle=[], on=["k"]),
        result_of("join_lookup", base_handle=rows, index_handle={}, on=["k"], how="inner"),
        result_of("concat", handles=[[], []], source_field="from"),
    ):
        assert run("sort_by", handle=table, keys=[{"field": "other"}]) == []


def test_rows_without_fields_are_still_rows():
    rows = pl.DataFrame(height=2)
    assert run("join", left_handle=rows, right_handle=rows, on=[]) == [{}] * 4
    assert run("concat", handles=[rows, rows]) == [{}] * 4
    assert run("top_k", handle=rows, k=1) == [{}]
    assert run("peek", handle=rows)["sample"] == [{}]
