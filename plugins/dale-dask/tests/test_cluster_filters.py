"""A filter that is written after a join runs ahead of it, and nothing else changes."""

import re
from functools import partial

import polars as pl
import pytest
from cluster_cases import join, measures, step

import dale

COUNT = 1_200
TABLES = {
    "sales": pl.select(id=pl.int_range(COUNT).shuffle(1)).with_columns(
        order=pl.col("id") * 7 % 500, shop=pl.col("id") % 9, size=pl.col("id") - 777
    ),
    "orders": pl.select(order_id=pl.int_range(30, 530).shuffle(2)).with_columns(state=pl.col("order_id") % 4),
    "shops": pl.select(shop_id=pl.int_range(8)).with_columns(staff=pl.col("shop_id") * 2),
}
LARGE = join(right="orders", on=[["order", "order_id"]])
SMALL = join(on=[["shop", "shop_id"]])
FEW = {"and": [["id", "<", 60], ["state", "!=", 1]]}


def where(handle, predicate):
    return step("filter_where", handle, predicate=predicate)


PLANS = {
    "both sides": [LARGE, where("s1", FEW)],
    "the smaller side first": [join("orders", "sales", on=[["order_id", "order"]]), where("s1", FEW)],
    "through a lookup": [LARGE, {**SMALL, "left_handle": "s1"}, where("s2", FEW)],
    "after a lookup": [SMALL, {**LARGE, "left_handle": "s1"}, where("s2", {"and": [FEW, ["staff", ">", 2]]})],
    "the unmatched rows of a left join": [{**LARGE, "how": "left"}, where("s1", FEW)],
    "then a total": [
        LARGE,
        where("s1", FEW),
        step("aggregate", "s2", by=["state"], measures=measures("first", "sum", field="size")),
    ],
}
RATIO = step("select_fields", "s1", add=[{"as": "x", "value": {"fn": "divide", "args": [1, "size"]}}])
STOPS = {
    "a row of the join": [LARGE, RATIO, where("s2", {"and": [["id", ">", 700], ["x", "<", 1]]})],
    "a row of a lookup": [SMALL, RATIO],
    "repeats in rows that the filter drops": [
        join(right="orders", on=[["shop", "state"]]),
        where("s1", ["order_id", "==", 31]),
    ],
}


@pytest.fixture(autouse=True)
def as_if_large(monkeypatch):
    monkeypatch.setattr("dale.data.rows.SMALL_BYTES", 0)
    monkeypatch.setattr("dale_dask.sides.FEW_ROWS", 10)


def tables_for(steps):
    return {name: rows for name, rows in TABLES.items() if f"'{name}'" in repr(steps)}


def shuffled(answer):
    return int(re.search(r"shuffled ([\d,]+)", answer.log.notes[-1])[1].replace(",", ""))


@pytest.mark.parametrize("name", PLANS)
def test_the_dropped_rows_never_move(name, spread, whole):
    steps = PLANS[name]
    found = spread(*steps, **tables_for(steps))
    assert found.table.height
    assert found.table.equals(whole(*steps, **tables_for(steps)).table)
    assert shuffled(found) < dale.size_of(TABLES["sales"]) / 2


@pytest.mark.parametrize("name", STOPS)
def test_a_stop_counts_the_dropped_rows(name, assert_same_stop):
    assert_same_stop(*STOPS[name], **tables_for(STOPS[name]))


def test_the_log_counts_what_each_step_would_have_made(spread, whole, tmp_path):
    for name, rows in TABLES.items():
        rows.with_columns(**{f"{name}_code": pl.format("x{}", pl.first())}).write_parquet(
            tmp_path / f"{name}.parquet"
        )
    files = {name: tmp_path / f"{name}.parquet" for name in TABLES}
    sevens = {"fn": "extract", "args": [{"field": "sales_code"}, "x7{}"]}
    steps = [*PLANS["through a lookup"], step("select_fields", "s3", add=[{"as": "x", "value": sevens}])]
    logs = [
        [
            (entry.handle.size, entry.notes())
            for entry in run(*steps, log_file=tmp_path / "log", **files).log.entries
        ]
        for run in (partial(spread, piece_bytes=150_000), whole)
    ]
    assert logs[0] == logs[1]
    assert [len(notes) for _, notes in logs[0][3:]] == [2, 1, 0, 1]


@pytest.mark.parametrize(
    "steps",
    [
        [SMALL],
        [LARGE, where("s1", FEW)],
        [{**LARGE, "how": "full"}],
        [where("orders", ["order_id", "<", 60]), join("s1", "sales", on=[["order_id", "order"]])],
    ],
    ids=["copied", "put off", "by key", "sifted"],
)
def test_the_log_has_what_a_join_assumed(steps, spread, whole, tmp_path):
    found, expected = (
        [
            each.handle.decisions
            for each in run(*steps, log_file=tmp_path / "log", **tables_for(steps)).log.entries
        ]
        for run in (spread, whole)
    )
    assert found == expected
    assert any(found)
