"""pivot."""

from datetime import date
from decimal import Decimal

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import failure, grouped, priced, rows_of, seeded, small, words

import dale
from dale.testing import call

COUNT = {"fn": "count"}
cents = st.integers(-999, 999).map(lambda units: Decimal(units).scaleb(-2))


@seeded
@given(rows_of(k=words, c=small, x=cents), st.sampled_from([[], ["k"]]))
def test_each_cell_is_the_measure_of_its_rows(rows, by):
    labels = sorted({row["c"] for row in rows}, key=lambda c: (c is None, c))
    for fn, figure in (("sum", lambda xs: sum(xs) if xs else None), ("count", len)):
        expected = [
            {name: group[0][name] for name in by}
            | {
                "(missing)" if c is None else str(c): figure([r["x"] for r in group if r["c"] == c])
                for c in labels
            }
            for group in grouped(rows, by).values()
        ]
        found = priced("pivot", handle=rows, by=by, columns="c", measure={"fn": fn, "field": "x"})
        assert [list(row.items()) for row in found] == [list(row.items()) for row in expected]


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (["Jan", "Feb", ""], ["Jan", "Feb", "(blank)"]),
        (["week 10", "week 9"], ["week 9", "week 10"]),
        ([date(2025, 2, 1), date(2025, 1, 1)], ["2025-01-01", "2025-02-01"]),
        (["^a$", "*"], ["^a$", "*"]),
    ],
)
def test_the_names_and_order_of_the_fields(labels, names):
    assert list(priced("pivot", handle=[{"c": c} for c in labels], columns="c", measure=COUNT)[0]) == names


def test_a_value_cannot_overwrite_a_key():
    step = {"handle": [{"k": 1, "c": "k"}], "by": ["k"], "columns": "c", "measure": COUNT}
    assert "'k'" in failure(dale.FieldCollisionError, "pivot", **step)


def test_a_grid_that_is_mostly_gaps_is_priced_before_it_is_built():
    frame = pl.select(k=pl.int_range(15_000), c=pl.int_range(15_000))
    assert call("pivot", handle=frame, by=["k"], columns="c", measure=COUNT)[0].status == "cost_gate_exceeded"
    frame = pl.select(c=pl.int_range(30_000))
    assert "fewer values" in failure(
        dale.RegistryLimitError, "pivot", handle=frame, columns="c", measure=COUNT
    )
