"""Decimals, durations, values in place of fields, and other plugins' measures."""

import statistics
from datetime import timedelta
from decimal import Decimal
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from window_reference import seeded

import dale
from dale.primitives.calls import parse_call
from dale.testing import call, run

cents = st.none() | st.integers(-(10**20), 10**20).map(lambda units: Decimal(units).scaleb(-2))
tenths = st.integers(0, 12).map(lambda units: Decimal(units).scaleb(-1))
FRAMES = ["all", "running", {"rows": 2}, {"range": 2}]
BY_T = {"order_by": ["t"], "as": "out"}


def added(rows, primitive="window_compute", **params):
    return [row["out"] for row in run(primitive, handle=rows, **{"as": "out"} | params)]


def frames_of(values, frame):
    width = len(values) if frame == "running" else 2
    spans = [values if frame == "all" else values[max(0, t - width + 1) : t + 1] for t in range(len(values))]
    return [[value for value in span if value is not None] for span in spans]


def timed(values):
    return [{"t": t, "x": x} for t, x in enumerate(values)]


@seeded(40)
@given(st.lists(cents, min_size=1, max_size=8), st.sampled_from(FRAMES))
def test_money_is_exact_over_every_frame(amounts, frame):
    for fn, figure in (("sum", sum), ("min", min), ("max", max)):
        expected = [figure(span) if span else None for span in frames_of(amounts, frame)]
        assert added(timed(amounts), fn=fn, field="x", frame=frame, **BY_T) == expected


@seeded(40)
@given(st.lists(tenths, min_size=1, max_size=8), st.sampled_from(["0.1", "0.2", "0.25", "0.3"]))
def test_distances_between_decimals_are_exact(points, width):
    rows, gap = [{"t": t} for t in points], Decimal(width)
    counts = [sum(t - gap < other <= t for other in points) for t in points]
    assert added(rows, fn="count", frame={"range": float(width)}, **BY_T) == counts
    ordered = sorted(points)
    visits = [1 + sum(b - a > gap for a, b in pairwise(ordered) if b <= t) for t in points]
    assert added(rows, "sessionize", time_field="t", gap=float(width)) == visits


def test_decimals_with_many_places_keep_long_distances():
    rows = pl.DataFrame({"t": [Decimal(0), Decimal(500), Decimal(1501)]}, schema={"t": pl.Decimal(38, 18)})
    assert added(rows, fn="count", frame={"range": 1000}, **BY_T) == [1, 2, 1]
    assert added(rows, "sessionize", time_field="t", gap=1000) == [1, 1, 2]


def test_a_sum_past_38_digits_is_an_overflow():
    with pytest.raises(dale.NumberOverflowError):
        added(timed([Decimal("9" * 36 + ".00")] * 2), fn="sum", field="x", **BY_T)


@pytest.mark.parametrize("frame", FRAMES)
def test_durations_add_up(frame):
    minutes = [30, None, 90, 15]
    rows = timed([count and timedelta(minutes=count) for count in minutes])
    for fn, figure in (("sum", sum), ("mean", statistics.mean), ("median", statistics.median), ("max", max)):
        expected = [timedelta(minutes=figure(span)) for span in frames_of(minutes, frame)]
        assert added(rows, fn=fn, field="x", frame=frame, **BY_T) == expected


@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.Decimal(38, 2), pl.Duration("us")], ids=str)
@pytest.mark.parametrize("fn", ["count", "sum", "mean", "median", "max", "first", "list"])
def test_the_type_is_the_same_for_any_frame_and_any_rows(fn, dtype):
    full = pl.DataFrame({"t": [1, 2], "x": [3, 4]}).cast({"x": dtype})
    types = {
        call("window_compute", handle=rows, fn=fn, field="x", frame=frame, **BY_T)[1]
        .data("result")
        .schema["out"]
        for rows in (full, full.clear(), full.clear(2))
        for frame in FRAMES
    }
    assert len(types) == 1


def test_a_value_stands_for_a_field():
    rows = [{"g": "A", "t": 1, "x": 2}, {"g": "a", "t": -2, "x": 3}, {"g": "b", "t": 0, "x": 5}]
    step = {
        "group_by": [{"fn": "lower", "args": [{"field": "g"}]}],
        "order_by": [{"field": {"fn": "abs", "args": [{"field": "t"}]}}],
        "field": {"fn": "multiply", "args": [{"field": "x"}, 10]},
    }
    assert added(rows, fn="sum", **step) == [20, 50, 50]
    assert added(rows, fn="lag", **step) == [None, 20, None]


def test_quantities_as_text_need_collate_unless_they_only_break_ties():
    rows = timed(["2.9", "2.10"])
    for step in ({"fn": "rank", "order_by": ["x"]}, {"fn": "max", "field": "x", "frame": "running"}):
        with pytest.raises(dale.TypeMismatchError, match="collate"):
            added(rows, **step)
    assert added(rows, fn="rank", order_by=[{"field": "x", "collate": "natural"}]) == [1, 2]
    assert added(rows, fn="rank", order_by=["t", "x"]) == [1, 2]
    assert added(rows, fn="max", field="x", frame="running", collate="natural") == ["2.9", "2.10"]
    assert added(rows, fn="max", field="x", frame="running", collate="text") == ["2.9", "2.9"]


@pytest.mark.parametrize("fn", ["lag", "sum", "max"])
def test_a_currency_is_kept(fn):
    table = dale.to_table(timed([Decimal("1.50")])).changed(traits={"x": dale.Traits(unit="$")})
    result = call("window_compute", handle=table, fn=fn, field="x", **BY_T)[1].data("result")
    assert result.traits["out"].unit == "$"


def test_adding_a_field_never_asks():
    limits = dale.RegistryLimits(max_result_rows=10, max_result_bytes=100)
    assert call("window_compute", handle=timed(range(99)), fn="sum", field="x", limits=limits, **BY_T)[
        0
    ].handle


def drift(x, times=1):
    return (x.expr.last() - x.expr.first()) * times


DRIFT = dale.MeasureFunction(
    "drift(field, times?)", "last less first", drift, "whole", "int", {"times": dale.whole_number(1, 9)}
)


def with_drift(rows, **step):
    registry = dale.DataRegistry(catalog=dale.DataRegistry().catalog.with_functions(DRIFT))
    registry.create("list", rows, name="rows")
    step = {"handle": "rows", "fn": "drift", "field": "x", "name": "result", **BY_T, **step}
    return dale.call_primitive(registry, "window_compute", step), registry


def test_a_step_declares_the_measure_that_it_uses():
    spec = dale.get_primitive("window_compute")
    call = parse_call(
        spec,
        {"handle": "h", "name": "n", "fn": "sum", "field": "x", **BY_T},
        dale.DataRegistry().catalog.records,
    )
    assert [record.name for record in call.references.records] == ["sum"]


@pytest.mark.parametrize("frame", FRAMES)
def test_a_plugins_measure_works_over_every_frame(frame):
    values = [None, 4, 9, 100, None, None, 1]
    where = {"field": "x", "op": "<", "value": 50}
    registry = with_drift(timed(values)[::-1], frame=frame, times=2, where=where)[1]
    spans = frames_of([None if x == 100 else x for x in values], frame)
    expected = [2 * (span[-1] - span[0]) if span else None for span in spans]
    assert registry.table("result")["out"].to_list() == expected[::-1]


def test_a_plugins_measure_over_huge_frames_is_priced_by_the_rows_it_reads():
    output = with_drift(pl.select(t=pl.int_range(20_000), x=1))[0]
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 20_000 * 20_001 // 2)
