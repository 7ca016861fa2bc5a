"""Z-scores, outliers, bins and the correlation matrix, and every primitive's schema."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from stats_checks import PEOPLE, ROWS, close, on_people

import dale
from dale.testing import call, run

Z = PEOPLE.z


def test_standardize():
    def scaled(**params):
        return list(on_people("standardize", field="z", as_="v", **params).v)

    assert scaled() == close(list((Z - Z.mean()) / Z.std()))
    assert scaled(form="population", by=["town"]) == close(
        list(Z.groupby(PEOPLE.town).transform(stats.zscore))
    )
    assert scaled(method="minmax") == list((Z - Z.min()) / (Z.max() - Z.min()))


def test_outliers():
    x = PEOPLE.gappy
    low, high = x.quantile([0.25, 0.75])
    expected = (x < low - 1.5 * (high - low)) | (x > high + 1.5 * (high - low))
    assert expected.any()
    assert list(on_people("flag_outliers", field="gappy").outlier) == list(expected)
    found = on_people("flag_outliers", field="gappy", method="zscore", threshold=2)
    assert list(found.outlier) == list(abs(x - x.mean()) / x.std() > 2)


@pytest.mark.parametrize("field", ["x", "gappy"])
@pytest.mark.parametrize(("method", "cut"), [("width", pd.cut), ("quantile", pd.qcut)])
@pytest.mark.parametrize("bins", [2, 3, 4, 5])
def test_bins_agree_with_pandas(field, method, cut, bins):
    found = on_people("bin_field", field=field, bins=bins, method=method)
    np.testing.assert_array_equal(found.bin, cut(PEOPLE[field], bins, labels=False) + 1)


def test_bins_closed_on_the_left_agree_with_numpy():
    found = on_people("bin_field", field="z", edges=[0, 5, 10, 99], labels=list("abc"), closed="left")
    assert list(found.bin.value_counts().sort_index()) == list(np.histogram(Z, [0, 5, 10, 99])[0])


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_the_correlation_matrix_agrees_with_pandas(method):
    expected = PEOPLE.corr(method, numeric_only=True)
    found = on_people("correlation_matrix", method=method).set_index("field")
    assert list(found.index) == list(found.columns) == list(expected.index)
    assert found.to_numpy() == close(expected.to_numpy())
    pairs = run("correlation_matrix", handle=ROWS, fields=["y", "gappy"], method=method, layout="pairs")
    assert pairs == [
        {"field": "y", "with": "gappy", "correlation": close(expected.y.gappy), "n": PEOPLE.gappy.count()}
    ]


@pytest.mark.parametrize(
    ("primitive", "params", "said"),
    [
        ("standardize", {"field": "flat", "as": "v"}, "constant"),
        ("standardize", {"field": "n", "as": "v", "by": ["n"]}, "Too few rows"),
        ("bin_field", {"field": "flat", "bins": 2}, "constant"),
        ("bin_field", {"field": "rare", "bins": 4, "method": "quantile"}, "too few different values"),
        ("bin_field", {"field": "n", "edges": [0, 3]}, "Row 5 of 'n' is outside"),
        ("correlation_matrix", {}, "'flat' is constant"),
    ],
)
def test_they_say_why_there_is_no_answer(primitive, params, said):
    with pytest.raises(dale.DaleError, match=said):
        run(primitive, handle=[{"n": n, "flat": 0.1, "rare": n // 5} for n in range(6)], **params)


@pytest.mark.parametrize(
    ("primitive", "params"),
    [
        ("stat_test", {"test": "welch", "field": "y", "by": "arm"}),
        ("stat_test", {"test": "pearson", "field": "y", "with": "x", "by": "town"}),
        ("correlation_matrix", {}),
        ("bin_field", {"field": "x", "bins": 2, "labels": ["low", "high"]}),
        ("standardize", {"field": "x", "as": "v", "by": ["town"]}),
        ("flag_outliers", {"field": "x"}),
        *(
            (
                "regression",
                {"target": target, "features": ["town"], "model": model, "output": output, "test_size": 9},
            )
            for target, model in [("y", "linear"), ("won", "logistic")]
            for output in ("scores", "coefficients", "predictions")
        ),
    ],
)
def test_a_dry_run_gives_the_same_types(primitive, params):
    registry, full = dale.DataRegistry(), call(primitive, handle=ROWS, **params)[1].data("result")
    registry.dry_run = True
    registry.create("list", dale.to_table(ROWS).head(0), name="rows")
    dale.call_primitive(registry, primitive, {"handle": "rows", "name": "result", **params})
    assert list(registry.data("result").schema.items()) == list(full.schema.items())


@pytest.mark.parametrize(
    ("primitive", "params"),
    [
        ("stat_test", {"test": "shapiro", "field": "y"}),
        ("stat_test", {"test": "welch", "field": "y", "by": "arm"}),
        ("correlation_matrix", {}),
        ("regression", {"target": "y", "features": ["x"]}),
    ],
)
def test_no_rows_are_too_few_in_a_real_run(primitive, params):
    with pytest.raises(dale.TypeMismatchError, match="Too few"):
        run(primitive, handle=dale.to_table(ROWS).head(0), **params)
