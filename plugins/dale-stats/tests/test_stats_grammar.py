import math
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats
from stats_checks import PEOPLE, ROWS, close, computed, measured

import dale


@pytest.mark.parametrize(
    ("fn", "args", "oracle"),
    [
        ("sqrt", [], math.sqrt),
        ("cbrt", [], math.cbrt),
        ("exp", [], math.exp),
        ("ln", [], math.log),
        ("log", [], math.log),
        ("log", [2], math.log2),
        ("log10", [], math.log10),
        ("power", [-1.5], lambda x: x**-1.5),
    ],
)
def test_functions_agree_with_python(fn, args, oracle):
    cells = [0.001, 1, 2.5, 700]
    assert computed([*cells, None], fn, *args) == [*(close(oracle(cell)) for cell in cells), None]


def test_the_logarithm_of_a_whole_power_is_whole():
    assert computed([10**n for n in range(16)], "log10") == list(range(16))
    assert computed([125, 243], "log", 5)[0] == 3


def test_sign():
    assert computed([-2.5, 0, 3, None], "sign") == [-1, 0, 1, None]


@pytest.mark.parametrize(
    ("cell", "call", "said"),
    [
        (-1, ["sqrt"], "negative"),
        (0, ["ln"], "not above 0"),
        (-8, ["power", 0.5], "fractional"),
        (0, ["power", -1], "negative power"),
        (1000, ["exp"], "too large"),
    ],
)
def test_input_without_an_answer_stops_at_its_row(cell, call, said):
    with pytest.raises(dale.DaleError, match=f"Row 2 of 'x' .*{said}"):
        computed([1, cell], *call)


@pytest.mark.parametrize(
    ("fn", "params", "oracle"),
    [
        ("variance", {}, lambda g: g.gappy.var()),
        ("variance", {"form": "population"}, lambda g: np.nanvar(g.gappy)),
        ("stddev", {"form": "population"}, lambda g: np.nanstd(g.gappy)),
        ("skewness", {}, lambda g: g.gappy.skew()),
        ("skewness", {"form": "population"}, lambda g: stats.skew(g.gappy.dropna())),
        ("kurtosis", {}, lambda g: g.gappy.kurt()),
        ("kurtosis", {"form": "population"}, lambda g: stats.kurtosis(g.gappy.dropna())),
        ("mode", {}, lambda g: g.gappy.mode()[0]),
        ("covariance", {"with": "y"}, lambda g: g.gappy.cov(g.y)),
        ("covariance", {"with": "y", "form": "population"}, lambda g: g.dropna().gappy.cov(g.y, ddof=0)),
        ("spearman", {"with": "y"}, lambda g: g.gappy.corr(g.y, method="spearman")),
        ("weighted_mean", {"with": "y"}, lambda g: np.average(g.dropna().gappy, weights=g.dropna().y)),
    ],
)
def test_measures_agree_with_pandas_and_scipy(fn, params, oracle):
    expected = [oracle(group) for _, group in PEOPLE.groupby("town", sort=False)]
    assert measured(ROWS, fn, ["town"], field="gappy", **params) == close(expected)
    assert measured(ROWS, fn, field="gappy", **params) == close([oracle(PEOPLE)])
    assert measured([{"gappy": None, "y": 1}], fn, field="gappy", **params) == [None]


@pytest.mark.parametrize("low, high", [("a", "b"), (False, True), (Decimal("1.5"), Decimal("2.5"))])
def test_a_tied_mode_is_the_least(low, high):
    assert measured([{"x": x} for x in (high, None, None, None, low, high, low)], "mode", field="x") == [low]


@pytest.mark.parametrize(
    ("cells", "fn", "params", "said"),
    [
        ([1, 2], "skewness", {}, "too few"),
        ([1, 2, 4], "kurtosis", {}, "too few"),
        ([0.1] * 5, "skewness", {}, "constant"),
        ([3, 3], "spearman", {"with": "x"}, "constant"),
        ([1, -1], "weighted_mean", {"with": "x"}, "adds up to 0"),
    ],
)
def test_an_undefined_measure_stops(cells, fn, params, said):
    with pytest.raises(dale.DaleError, match=said):
        measured([{"x": x} for x in cells], fn, field="x", **params)
