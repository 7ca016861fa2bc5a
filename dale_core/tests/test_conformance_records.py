"""The kit's checks on functions and measures, each shown one record with that fault."""

import itertools
import os
from dataclasses import replace
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import dale
from dale.grammar.built_in import BUILT_IN
from dale.testing import check, run_function, run_measure

ROOT = dale.Function(
    "root(number)",
    "the square root",
    lambda x: x.expr.sqrt(),
    "float",
    "float",
    faults=[dale.Fault("is negative.", lambda x: x.expr < 0)],
    example=([9], 3.0),
)
TWICE = dale.Function(
    "twice(text, between?)",
    "the text, and the text again",
    lambda text, between="": text.expr + between + text.expr,
    "text",
    "str",
    {"between": dale.some_text(0)},
    size=lambda text, between="": 2 * text + len(between.encode()),
    example=(["ab"], "abab"),
)
SPREAD = dale.MeasureFunction(
    "spread(field)",
    "the greatest less the least",
    lambda x: x.expr.max() - x.expr.min(),
    "float",
    "float",
    streamed=lambda x: x.expr.max() - x.expr.min(),
    any_order=True,
    example=([[1, None, 4]], 3.0),
)
CALLS = itertools.count()


def test_one_line_runs_a_record_or_a_name():
    assert (run_function(ROOT, 16), run_function(ROOT, None)) == (4.0, None)
    assert run_function(TWICE, "a", "-") == "a-a"
    assert run_function("round", 2.675, 2) == Decimal("2.68")
    assert run_function("add_time", date(2024, 2, 28), 2, "day") == date(2024, 3, 1)
    assert run_function("coalesce", None, None, "c") == "c"
    assert (run_measure(SPREAD, [2, 9, None]), run_measure("count", [])) == (7.0, 0)
    assert run_measure("quantile", [1, 2, 3], 0.75) == 2.5
    assert run_measure("corr", [1, 2, 3], [3, 2, 1]) == pytest.approx(-1)
    with pytest.raises(dale.TypeMismatchError, match="Row 1 of 'number' is negative"):
        run_function(ROOT, -1)
    with pytest.raises(dale.InvalidParamsError, match="Did you mean 'round'"):
        run_function("roundd", 1)


@pytest.mark.parametrize(
    "record", [ROOT, TWICE, SPREAD, *map(BUILT_IN.get, ["sum", "first", "coalesce"])], ids=lambda r: r.name
)
def test_a_sound_record_passes(record):
    report = check(record)
    assert report.passed and report.cases[record.name] > 20, report


def in_python(change):
    return lambda text: text.mapped(change, pl.String())


def refuse_long_text(cells):
    if (cells.str.len_bytes() > 100).any():
        raise dale.TypeMismatchError(f"{cells.drop_nulls()[0][:6]} is too long.")
    return cells + cells


def positive(x):
    return pl.when(x.expr >= 0).then(x.expr.sqrt())


def total(x):
    return x.expr.sum()


@pytest.mark.parametrize(
    ("sound", "changes", "name", "said"),
    [
        (ROOT, {"example": None}, "example", "no example"),
        (ROOT, {"example": ([9], 4.0)}, "example", "not [{'value': 4.0}]"),
        (SPREAD, {"example": ([1, 4], 3.0)}, "example", "cannot be set up"),
        (ROOT, {"expr": positive, "faults": []}, "missing", "leaves a gap"),
        (ROOT, {"expr": lambda x: x.expr.sqrt().fill_null(0)}, "missing", "all missing"),
        (ROOT, {"expr": lambda x: 27 / x.expr, "keeps": True}, "numbers", "an infinity"),
        (ROOT, {"expr": lambda x: x.expr * 2 - 15, "takes": "whole", "gives": "int"}, "numbers", "wraps"),
        (ROOT, {"expr": lambda x: x.expr.sqrt().cum_max()}, "claims", "depends on the other rows"),
        (ROOT, {"expr": lambda x: x.expr.sqrt() + next(CALLS) % 5 * 1e-13}, "repeatable", "Two runs"),
        (ROOT, {"expr": lambda x: x.expr.sqrt() + float(os.getenv("BIAS", 0))}, "isolation", "records.py:"),
        (TWICE, {"size": None}, "estimates", "Give `size`"),
        (TWICE, {"size": lambda text, between="": 2 * text}, "estimates", "between="),
        (TWICE, {"takes": "any"}, "errors", "Declare what it `takes`"),
        (TWICE, {"expr": lambda text: text.expr + text.expr}, "errors", "between="),
        (TWICE, {"expr": lambda text, **_: in_python(refuse_long_text)(text)}, "privacy", "in an error"),
        (SPREAD, {"streamed": lambda x: x.expr.max() - x.expr.fill_null(0).min()}, "example", "4.0"),
        (SPREAD, {"streamed": lambda x: x.expr.max() - x.expr.abs().min()}, "claims", "and `expr`"),
        (SPREAD, {"expr": total, "streamed": total, "example": ([[1, 2]], 3.0)}, "claims", "other bits"),
        (SPREAD, {"faults": [dale.Fault("is odd.")]}, "claims", "never raised"),
        (BUILT_IN["max"], {"merges": BUILT_IN["min"].merges}, "splits", "Make `merges`"),
        (BUILT_IN["first"], {"any_order": True}, "claims", "Take out any_order"),
    ],
)
def test_a_fault_is_caught(sound, changes, name, said):
    report = check(replace(sound, **changes))
    assert name in report.failed and said in str(report), report


def test_a_gap_may_be_declared():
    assert check(replace(ROOT, expr=positive, faults=[], may_miss=True)).passed
