"""Money against Python's `decimal`, and sums that are the same on any number of threads."""

import math
import operator
import os
import subprocess
import sys
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal, localcontext

import polars as pl
import pytest
from grammar_support import A, B, fn, seeded, worked
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

import dale
from dale.testing import run

amounts = st.integers(0, 6).flatmap(
    lambda places: st.lists(
        st.integers(-(10**12), 10**12).map(lambda n: Decimal(n).scaleb(-places)), min_size=4, max_size=4
    )
)


def total(values, *others, name="sum"):
    measures = [dale.Measure(fn=each, field="v", as_=each) for each in (name, *others)]
    return (
        dale.summarise(dale.to_table([{"g": 1, "v": v} for v in values]), ["g"], measures)
        .column(name)
        .cell(0)
    )


@seeded(40)
@given(amounts, amounts)
def test_arithmetic_comparisons_and_sums_are_exact(a, b):
    table = dale.to_table([{"a": x, "b": y} for x, y in zip(a, b, strict=True)])
    with localcontext(prec=80):
        for name, python in {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}.items():
            assert worked(fn(name, A, B), a, b) == list(map(python, a, b))
        assert worked(fn("multiply", A, 0.07), a) == [x * Decimal("0.07") for x in a]
        assert total(a) == sum(a)
    less = TypeAdapter(dale.Predicate).validate_python({"field": "a", "op": "<", "value": B})
    assert dale.matches(less, table).to_list() == list(map(operator.lt, a, b))


@seeded(40)
@given(amounts, st.integers(-2, 7))
def test_rounding_takes_halves_away_from_zero_or_to_even(a, digits):
    a = [*a, Decimal("2.675"), Decimal("-0.5"), Decimal(250)]
    for halves, rule in (("away", ROUND_HALF_UP), ("even", ROUND_HALF_EVEN)):
        assert worked(fn("round", A, digits, halves), a) == [
            x.quantize(Decimal(1).scaleb(-digits), rule) for x in a
        ]


def test_a_quotient_of_decimals_is_the_nearest_float():
    assert worked(fn("divide", A, B), [Decimal("0.3")], [Decimal("0.1")]) == [3.0]


def test_text_becomes_exact_numbers_whatever_it_holds():
    assert worked(fn("to_text", fn("add", fn("to_number", A), 0.2)), ["0.1", "12", "99.8"]) == [
        "0.3",
        "12.2",
        "100",
    ]


def test_places_are_kept():
    assert worked(fn("to_text", fn("round", A, 2)), [Decimal("14.5")]) == ["14.50"]


def test_overflow_is_an_error():
    huge = [Decimal(1), Decimal("9" * 36 + ".00")]
    for name in ("add", "multiply"):
        with pytest.raises(dale.NumberOverflowError, match="Row 2"):
            worked(fn(name, A, A), huge)
    with pytest.raises(dale.NumberOverflowError):
        total(huge * 4)


class ScaleParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName


def test_a_primitive_that_does_not_declare_decimals_gets_floats_and_loses_none():
    def tax(registry, params):
        return registry.table(params.handle).with_columns(tax=pl.col(params.field) * pl.col("rate")).reverse()

    spec = dale.Primitive("tax", tax, ScaleParams, bounded_by_input=True, creates_handle=True)
    rows = [{"net": Decimal("2.50"), "rate": Decimal(rate)} for rate in ("0.05", "0.10")]
    assert repr(run(spec, handle=rows, field="net")[1]) == repr(
        {"net": 2.5, "rate": Decimal("0.05"), "tax": 0.125}
    )


@seeded(60)
@given(st.lists(st.floats(-1e12, 1e12) | st.floats(-1e300, 1e300), min_size=1, max_size=6))
def test_a_float_sum_does_not_depend_on_its_neighbours(values):
    assert total(values) == total(values, "median", "max")
    assert math.isclose(total(values), math.fsum(values), abs_tol=1e-14 * max(map(abs, values)))


_FIGURES = """
import random, dale, polars as pl
draw = random.Random(0)
rows = [(draw.randrange(3), draw.random() * 1e6) for _ in range(250_000)]
frame = pl.DataFrame(rows, ["g", "x"], orient="row")
table = dale.Table(frame.with_columns(tiny=pl.col("x") * 1e-40))
names = [(fn, field) for fn in ("sum", "mean", "std") for field in ("x", "tiny")]
measures = [dale.Measure(fn=fn, field=field, as_=fn + field) for fn, field in names]
print([dale.summarise(table, by, measures).to_python() for by in ([], ["g"])])
"""


def test_float_figures_are_the_same_on_any_number_of_threads():
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", _FIGURES], env=os.environ | {"POLARS_MAX_THREADS": threads}
        )
        for threads in "125"
    }
    assert len(outputs) == 1
