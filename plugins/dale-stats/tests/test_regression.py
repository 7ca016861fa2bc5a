import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import train_test_split
from stats_checks import PEOPLE, ROWS, close, on_people

import dale
from dale.testing import run

FEATURES, WHOLE = ["x", "gappy", "town"], PEOPLE.dropna()
X = pd.get_dummies(WHOLE[FEATURES], drop_first=True, dtype=float)
LOGISTIC = {"target": "won", "features": FEATURES, "model": "logistic"}
LINEAR = {"target": "y", "features": FEATURES}


@pytest.mark.parametrize(
    ("params", "model"),
    [
        (LINEAR, sm.OLS(WHOLE.y, sm.add_constant(X))),
        (LOGISTIC, sm.Logit(WHOLE.won == "yes", sm.add_constant(X))),
    ],
)
def test_coefficients_agree_with_statsmodels(params, model):
    found, fit = on_people("regression", output="coefficients", **params), model.fit(disp=0)
    assert list(found.term) == ["intercept", "x", "gappy", "town=north", "town=west"]
    expected = np.array([fit.params, fit.bse, fit.tvalues, fit.pvalues]).T
    assert found.drop(columns="term").to_numpy() == close(expected, 1e-9 if params is LINEAR else 1e-6)


def test_scores_without_a_hold_out_are_of_the_fitted_rows():
    [row], fit = run("regression", handle=ROWS, **LINEAR), sm.OLS(WHOLE.y, sm.add_constant(X)).fit()
    assert [row["r2"], row["adjusted_r2"], row["n_train"]] == close([fit.rsquared, fit.rsquared_adj, len(X)])


@pytest.mark.parametrize(("size", "seed", "l2"), [(0.2, 42, 0), (0.33, 0, 0), (17, 5, 30)])
def test_linear_scores_agree_with_scikit_learn(size, seed, l2):
    train, test, known, truth = train_test_split(X, WHOLE.y, test_size=size, random_state=seed)
    said = (Ridge(l2) if l2 else LinearRegression()).fit(train, known).predict(test)
    params = {"test_size": size, "seed": seed, "l2": l2, **LINEAR}
    [row] = run("regression", handle=ROWS, **params)
    scores = [
        metrics.r2_score,
        metrics.mean_squared_error,
        metrics.root_mean_squared_error,
        metrics.mean_absolute_error,
    ]
    assert [row[name] for name in ("r2", "mse", "rmse", "mae")] == close([f(truth, said) for f in scores])
    rows = on_people("regression", output="predictions", **params)
    assert list(rows.index[rows.held_out.eq(True)]) == sorted(test.index)
    assert list(rows.predicted[test.index]) == close(list(said))
    assert list(rows.predicted.isna()) == list(PEOPLE.gappy.isna())


def test_logistic_scores_agree_with_scikit_learn():
    train, test, known, truth = train_test_split(X, WHOLE.won == "yes", test_size=0.3, random_state=42)
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(train, known)
    said, chance = model.predict(test), model.predict_proba(test)[:, 1]
    [row] = run("regression", handle=ROWS, test_size=0.3, l2=1, **LOGISTIC)
    counted = [metrics.accuracy_score, metrics.precision_score, metrics.recall_score, metrics.f1_score]
    expected = [
        *(f(truth, said) for f in counted),
        metrics.roc_auc_score(truth, chance),
        metrics.log_loss(truth, chance),
    ]
    assert list(row.values()) == close([*expected, len(train), len(test)], 1e-6)
    rows = on_people("regression", test_size=0.3, l2=1, output="predictions", **LOGISTIC).loc[test.index]
    assert list(rows.probability) == close(list(chance), 1e-6)
    assert list(rows.predicted == "yes") == list(said)


def test_it_predicts_a_missing_target_and_other_rows():
    rows = [{"x": x, "y": y} for x, y in [(1, 3), (2, 5), (3, 7), (10, None)]]
    params = {"handle": rows, "target": "y", "features": ["x"], "output": "predictions"}
    assert run("regression", **params)[-1]["predicted"] == close(21)
    assert run("regression", apply_to=[{"x": 5}], **params) == [{"x": 5, "predicted": close(11)}]


def test_a_category_that_was_not_fitted_is_not_taken_for_the_first():
    with pytest.raises(dale.DaleError, match="Row 1 of 'town' is a category"):
        on_people(
            "regression", target="y", features=["town"], output="predictions", apply_to=[{"town": "south"}]
        )


@pytest.mark.parametrize(
    ("params", "said"),
    [
        ({"features": ["flat"]}, "'flat' is constant"),
        ({"target": "flat"}, "'flat' is constant"),
        ({"features": ["x", "twice"]}, "'twice' is constant, lacks .* or follows"),
        ({"test_size": 0.9}, "Too few rows"),
        ({"model": "logistic"}, "more than two classes"),
        ({"model": "logistic", "target": "high"}, "separate the two classes"),
        ({"model": "logistic", "target": "odd", "features": ["one"]}, "separate the two classes"),
    ],
)
def test_it_says_why_there_is_no_fit(params, said):
    rows = [
        {"x": n, "y": n * n, "flat": 0.1, "twice": 2 * n, "high": n > 4, "odd": n % 2, "one": n == 1}
        for n in range(10)
    ]
    with pytest.raises(dale.DaleError, match=said):
        run("regression", handle=rows, **{"target": "y", "features": ["x"], **params})
