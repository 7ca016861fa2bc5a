"""Steps that read a table without building it."""

from decimal import Decimal

import polars as pl
import pytest

import dale

ROWS = 200_000
EVERY_ID = {"field": "id", "op": ">=", "value": 0}


def stepped(primitive, **params):
    registry = dale.DataRegistry()
    frame = pl.select(id=pl.int_range(ROWS)).with_columns(
        price=(pl.col("id") % 4).cast(pl.Decimal(38, 2)) + Decimal("0.10"),
        kind=(pl.col("id") % 2).cast(pl.String),
    )
    table = dale.Table.scan(frame.lazy(), ROWS)
    registry.create("list", table, name="big")
    output = dale.run_step(
        registry, {"primitive": primitive, **params}, dale.ActionLog(), later=dale.Later()
    ).output
    assert not table.rows.is_built
    return output, registry


def test_peek_reads_only_what_it_shows():
    assert [row["id"] for row in stepped("peek", handle="big", n=2)[0].result["sample"]] == [0, 1]
    assert stepped("peek", handle="big", path=[-1, "id"])[0].result["sample"] == ROWS - 1


def test_describe_streams():
    found = stepped("describe", handle="big", field="price")[0].result
    assert found == {"count": ROWS, "min": 0.1, "max": 3.1, "mean": 1.6, "null_rate": 0}
    found = stepped("describe", handle="big", field="kind")[0].result
    assert found["top_k"] == [{"value": kind, "count": ROWS // 2} for kind in "01"]


@pytest.mark.parametrize(
    ("primitive", "params", "height"),
    [
        ("concat", {"handles": ["big", "big"]}, 2 * ROWS),
        ("unpivot", {"handle": "big", "keep": ["kind"]}, 2 * ROWS),
        ("distinct", {"handle": "big", "by": ["price"]}, 4),
        ("require_rows", {"handle": "big", "predicate": EVERY_ID, "unique": ["id"], "min_rows": 5}, ROWS),
    ],
)
def test_rows_are_passed_on_unbuilt(primitive, params, height):
    result = stepped(primitive, name="out", **params)[1].stored("out")
    assert not result.rows.is_built
    assert result.frame.height == height
