"""Least squares and logistic fits. Only a running step imports this, since NumPy and SciPy load slowly."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special  # type: ignore[import-untyped]

import dale

Floats = NDArray[np.float64]
# The share of a feature's length that must be left once the features before it are taken out.
_INDEPENDENT = 1e-9
_CONVERGED = 1e-8


@dataclass(frozen=True)
class Fit:
    """A fitted model. Its weights are for centred and scaled features, after the intercept.

    Attributes:
        root: A matrix whose product with its transpose is the weights' covariance. A penalised fit has none.
        df: The degrees of freedom of a linear fit's residuals.
    """

    centre: Floats
    scale: Floats
    weights: Floats
    root: Floats | None
    df: int | None = None

    def predict(self, x: Floats) -> Floats:
        """The fitted values, which for a logistic fit are log odds."""
        found: Floats = (x - self.centre) @ (self.weights[1:] / self.scale) + self.weights[0]
        return found

    def coefficients(self) -> list[Any]:
        """The coefficients in the features' own units, and their errors, statistics and p-values."""
        back = np.diag(np.r_[1, 1 / self.scale])
        back[0, 1:] = -self.centre / self.scale
        found = back @ self.weights
        if self.root is None:
            return [found, *[np.full(len(found), np.nan)] * 3]
        errors = np.linalg.norm(back @ self.root, axis=1)
        statistic = found / np.where(errors > 0, errors, np.nan)
        tail = special.stdtr(self.df, -abs(statistic)) if self.df else special.ndtr(-abs(statistic))
        return [found, errors, statistic, 2 * tail]


def hold_out(count: int, size: float, seed: int) -> NDArray[np.bool_]:
    """Which rows scikit-learn's `train_test_split` puts in the test set."""
    held = np.zeros(count, dtype=bool)
    held[np.random.RandomState(seed).permutation(count)[: ceil(size * count if size < 1 else size)]] = True
    return held


def fit(x: Floats, y: Floats, owners: Sequence[str], l2: float, logistic: bool) -> Fit:
    """Fit `y` to the columns of `x`, each of which comes from the feature that `owners` names."""
    centre = x.mean(axis=0)
    rows = np.empty((len(y), x.shape[1] + 2), order="F")
    features = rows[:, 1:-1]
    np.subtract(x, centre, out=features)
    scale = np.sqrt(np.einsum("ij,ij->j", features, features) / len(y))
    if not (np.isfinite(scale).all() and np.isfinite(y @ y)):
        raise dale.NumberOverflowError("The values are too large to fit. Divide them first.")
    scale[scale == 0] = 1
    features /= scale
    level = 0 if logistic else y.mean()
    rows[:, 0], rows[:, -1] = 1, y - level
    penalty = np.r_[0, l2 / scale**2]
    triangle = linalg.qr(rows, mode="raw", overwrite_a=not logistic, check_finite=False)[1]
    weak = np.flatnonzero(abs(np.diag(triangle)[1:-1]) < _INDEPENDENT * np.sqrt(len(y)))
    if len(weak) and not l2:
        raise dale.InvalidParamsError(
            f"In the rows that are fitted, {dale.quote(owners[weak[0]])} is constant, lacks one of its "
            "categories, or follows from the features before it. Leave it out, or give a penalty in 'l2'.",
            {"settle": ["features", "l2"]},
        )
    if logistic:
        weights, curvature = _newton(rows[:, :-1], y, penalty)
        return Fit(centre, scale, weights, None if l2 else np.linalg.inv(np.linalg.cholesky(curvature)).T)
    if l2:
        triangle = np.linalg.qr(np.r_[triangle, np.c_[np.diag(np.sqrt(penalty)), 0 * penalty]], mode="r")
    inverse, df = np.linalg.inv(triangle[:-1, :-1]), len(y) - len(penalty)
    root = None if l2 else inverse * abs(triangle[-1, -1]) / np.sqrt(df)
    weights = inverse @ triangle[:-1, -1]
    weights[0] += level
    return Fit(centre, scale, weights, root, df)


def _newton(x: Floats, y: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """The weights of greatest likelihood, and the curvature there."""
    weights, odds, loss = np.zeros(x.shape[1]), np.zeros(len(y)), np.inf
    # With separated classes the log odds grow at each step, and after 35 rounding would pass for convergence.
    for _ in range(200 if penalty.any() else 30):
        chance = special.expit(odds)
        curvature = (x.T * (chance * (1 - chance))) @ x + np.diag(penalty)
        try:
            step = linalg.cho_solve(linalg.cho_factor(curvature), x.T @ (y - chance) - penalty * weights)
        except linalg.LinAlgError:
            break
        if abs(step).max() < _CONVERGED * max(1, abs(weights).max()):
            return weights + step, curvature
        for _ in range(30):
            tried = weights + step
            odds = x @ tried
            new_loss = _log_losses(odds, y).sum() + penalty @ tried**2 / 2
            if new_loss <= loss * (1 + 1e-12):
                break
            step /= 2
        weights, loss = tried, new_loss
    raise dale.InvalidParamsError(
        "The features separate the two classes, at least in part, so the coefficients have no finite best "
        "value. Give a penalty in 'l2' (scikit-learn's default is 1), or use fewer features.",
        {"settle": ["l2", "features"]},
    )


def _log_losses(odds: Floats, y: Floats) -> Floats:
    losses: Floats = np.log1p(np.exp(-abs(odds))) + np.maximum(odds * (1 - 2 * y), 0)
    return losses


def chances(odds: Floats) -> Floats:
    """Log odds as probabilities."""
    found: Floats = special.expit(odds)
    return found


def linear_scores(y: Floats, fitted: Floats, df: int | None) -> list[float | None]:
    """R², adjusted R² (given the fit's own rows and `df`), MSE, RMSE and MAE."""
    misses = y - fitted
    mse = float(misses @ misses / len(y))
    r2 = 1 - mse / float(y.var()) if y.min() < y.max() else None
    adjusted = 1 - (1 - r2) * (len(y) - 1) / df if df and r2 is not None else None
    return [r2, adjusted, mse, mse**0.5, float(abs(misses).mean())]


def logistic_scores(y: Floats, odds: Floats) -> list[float | None]:
    """Accuracy, precision, recall, F1, the area under the ROC curve, and log loss."""
    said, true = odds > 0, y == 1
    hits, yes, no = (said & true).sum(), np.sort(odds[true]), np.sort(odds[~true])
    wins = (np.searchsorted(no, yes, "left").sum() + np.searchsorted(no, yes, "right").sum()) / 2
    ratios = [
        ((said == true).sum(), len(y)),
        (hits, said.sum()),
        (hits, len(yes)),
        (2 * hits, said.sum() + len(yes)),
        (wins, len(yes) * len(no)),
        (_log_losses(odds, y).sum(), len(y)),
    ]
    return [float(part / whole) if whole else None for part, whole in ratios]
