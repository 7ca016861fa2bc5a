"""Measures against the statistics module."""

import os
import statistics
import subprocess
import sys
from decimal import Decimal

import pytest
from grammar_support import seeded
from hypothesis import given
from hypothesis import strategies as st

import dale

PYTHON = {
    "sum": sum,
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "std": lambda values: statistics.stdev(values) if values[1:] else None,
    "quantile": lambda values: statistics.quantiles(values * (1 if values[1:] else 2), method="inclusive")[0],
}
ALWAYS = {"count": len, "count_distinct": lambda values: len(set(values)), "list": list}
row = st.fixed_dictionaries(
    {
        "*": st.sampled_from(["a", "a longer key", None]),
        "mixed": st.sampled_from([1, 1.0, "1"]),
        "x0": st.none() | st.integers(-5, 5),
    }
)


def measure(fn, **more):
    return dale.Measure.model_validate({"fn": fn, "field": "x0", "as": fn, **more})


def figure(fn, values, **more):
    table = dale.to_table([{"x0": x, "y": y} for y, x in enumerate(values)])
    return dale.summarise(table, [], [measure(fn, **more)]).to_python()[0][fn]


@seeded(80)
@given(st.lists(row, max_size=12), st.sampled_from([[], ["*"], ["mixed", "*", "*"]]), st.booleans())
def test_every_measure_agrees_with_python(rows, by, filtered):
    where = {"field": "x0", "op": "!=", "value": 0} if filtered else None
    measures = [measure(fn, where=where, q=0.25 if fn == "quantile" else None) for fn in PYTHON | ALWAYS]
    groups = {} if by else {(): []}
    for row in rows:
        values = groups.setdefault(tuple(row[name] for name in by), [])
        if row["x0"] is not None and (row["x0"] or not filtered):
            values.append(row["x0"])
    expected = [
        dict(zip(by, key, strict=True))
        | {fn: pytest.approx(python(values)) if values else None for fn, python in PYTHON.items()}
        | {fn: python(values) for fn, python in ALWAYS.items()}
        for key, values in groups.items()
    ]
    table = dale.to_table(rows)
    summary = dale.summarise(table, by, measures)
    assert summary.to_python() == expected
    assert (
        summary.nbytes
        <= dale.summary_bytes(table, by, measures, 0)
        <= dale.summary_bytes(table, by, measures)
    )


def test_correlation_takes_complete_pairs_and_needs_both_sides_to_vary():
    expected = statistics.correlation([1, 4, 2], [0, 2, 3])
    assert figure("corr", [1, None, 4, 2], **{"with": "y"}) == pytest.approx(expected)
    assert figure("corr", [0.1, 0.1, 0.1], **{"with": "y"}) is None


def test_a_large_offset_costs_the_spread_no_accuracy():
    values = [1e12 + n for n in (0, 1, 2, 3)]
    assert figure("std", values) == pytest.approx(statistics.stdev(values))
    assert figure("corr", values, **{"with": "y"}) == pytest.approx(1)


def test_a_sum_is_exact_or_an_overflow():
    assert figure("sum", [2**63 - 1, 5, -6]) == 2**63 - 2
    assert figure("sum", [Decimal("0.1"), Decimal("0.2")]) == Decimal("0.3")
    for values in ([2**63 - 1, 1], [1e308, 1e308], [Decimal("9" * 38)] * 2):
        with pytest.raises(dale.NumberOverflowError):
            figure("sum", values)


@pytest.mark.parametrize(
    ("fn", "values"), [("sum", ["1"]), ("mean", [True]), ("max", [1, "a"]), ("min", [[1]])]
)
def test_a_field_of_the_wrong_type_is_refused(fn, values):
    with pytest.raises(dale.TypeMismatchError):
        figure(fn, values)


def test_a_picked_value_is_still_in_doubt():
    column = dale.Column("x0", dale.to_series(["01/02/2024"]), dale.Doubt("date", "the day may be first"))
    summary = dale.summarise(dale.Table.of([column]), ["x0"], [measure("first"), measure("count")])
    assert summary.doubts == {"x0": column.doubt, "first": column.doubt}


FIGURES = """
import dale, polars as pl
n = pl.int_range(200_000)
frame = pl.select(k=n % 3, x=(n * 7919 % 10007).sqrt() * 1e6 - 5e7)
step = 200_000 // pl.thread_pool_size()
table = dale.Table(pl.concat(frame.iter_slices(step), rechunk=False))
measures = [dale.Measure(fn=fn, field="x", as_=fn) for fn in ("sum", "mean", "std")]
for by in ([], ["k"]):
    print(dale.summarise(table, by, measures).to_python())
    print([dale.summarise_in_place(table, by, measure).cell(0) for measure in measures])
"""


def test_float_figures_do_not_depend_on_the_number_of_threads():
    def printed(threads):
        environment = os.environ | {"POLARS_MAX_THREADS": threads}
        return subprocess.run(
            [sys.executable, "-c", FIGURES], env=environment, capture_output=True, check=True
        )

    assert printed("1").stdout == printed("7").stdout


def test_many_measures_are_worked_out_together():
    table = dale.to_table([{"g": n % 2, "n": n} for n in range(20, 0, -1)])
    counts = [
        dale.Measure(fn="count", where={"field": "n", "op": "<=", "value": top}, as_=f"to{top}")
        for top in range(20)
    ]
    expected = [{"g": g} | {f"to{top}": (top + g) // 2 for top in range(20)} for g in (0, 1)]
    assert dale.summarise(table, ["g"], counts).to_python() == expected


def test_values_stand_for_fields_and_measures_combine_in_place():
    table = dale.to_table(
        [{"g": "a", "n": -1, "d": 3}, {"g": "A", "n": 3, "d": 4}, {"g": "b", "n": 5, "d": 2}]
    )
    by = [dale.Computed.model_validate({"fn": "lower", "args": ["g"], "as": "group"})]
    size = {"fn": "sum", "field": {"fn": "abs", "args": ["n"]}}
    ratio = {
        "fn": "round",
        "args": [{"fn": "divide", "args": [size, {"fn": "sum", "field": "d"}]}, 2],
        "as": "ratio",
    }
    twice = {"fn": "multiply", "args": ["ratio", 2], "as": "twice"}
    assert dale.summarise(table, by, list(map(dale.Measure.model_validate, [ratio, twice]))).to_python() == [
        {"group": "a", "ratio": 0.57, "twice": 1.14},
        {"group": "b", "ratio": 2.5, "twice": 5.0},
    ]


@pytest.mark.parametrize("offset", [0, -(10**9), 10**11, 10**15])
@pytest.mark.parametrize("unit", [1, Decimal("0.01")])
def test_a_deviation_keeps_its_digits_far_from_zero(offset, unit):
    values = [offset + n * unit * (1 + abs(offset) // 10**9) for n in (1, 2, 4, 9, 30)]
    step = {"primitive": "aggregate", "handle": "rows", "measures": [{"fn": "std", "field": "x", "as": "s"}]}
    found = dale.run_plan({"version": 1, "steps": [step]}, rows=[{"x": x} for x in values]).value
    assert found == [
        {"s": pytest.approx(float(statistics.stdev(values)), rel=1e-12 if offset < 10**15 else 1e-5)}
    ]
