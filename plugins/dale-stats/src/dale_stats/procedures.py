"""The statistical tests: what each one is given, and how SciPy works it out."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

import dale

# One sample; two or more independent ones; two fields of the same rows; or a table of counts.
Design = Literal["one", "two", "many", "paired", "counts"]
Figures = tuple[float, float, float | None]
_MAX_CELLS = 1_000_000
# Stephens' scaled distance and its p-value, from 100,000 simulated normal samples of 100 values.
_LILLIEFORS_POINTS = (
    *((0.317, 1.0), (0.364, 0.99), (0.417, 0.95), (0.45, 0.9), (0.496, 0.8), (0.534, 0.7), (0.569, 0.6)),
    *((0.604, 0.5), (0.642, 0.4), (0.687, 0.3), (0.742, 0.2), (0.778, 0.15), (0.824, 0.1)),
)


@dataclass(frozen=True)
class Procedure:
    """A test.

    Attributes:
        run: Takes `scipy.stats`, the samples and the options, and gives a result of SciPy's or `Figures`.
        least: The fewest values that a sample may have.
        options: The step's optional parameters that mean something to it.
        each_varies: Whether every sample must vary. If not, it is enough that the statistic is a number.
    """

    title: str
    design: Design
    run: Callable[..., Any]
    least: int = 2
    options: Sequence[str] = ()
    each_varies: bool = False

    def figures(self, samples: Sequence[pl.Series], options: dict[str, Any]) -> Figures:
        """The statistic, the p-value and the degrees of freedom."""
        from scipy import stats  # type: ignore[import-untyped]

        given = samples if self.design == "counts" else [sample.to_numpy() for sample in samples]
        # SciPy warns of what the caller checks for, and its warnings would reach the terminal.
        with warnings.catch_warnings(action="ignore"):
            result = self.run(stats, *given, **options)
        if not hasattr(result, "pvalue"):
            return result[0], result[1], result[2]
        df = getattr(result, "df", getattr(result, "dof", None))
        return float(result.statistic), float(result.pvalue), None if df is None else float(df)


def _scipy(name: str, **fixed: Any) -> Callable[..., Any]:
    return lambda stats, *samples, **options: getattr(stats, name)(*samples, **fixed, **options)


def _between_groups(name: str) -> Callable[..., Figures]:
    def run(stats: Any, *samples: Any) -> Figures:
        statistic, p_value = getattr(stats, name)(*samples)
        return float(statistic), float(p_value), len(samples) - 1.0

    return run


def _anderson(stats: Any, x: Any) -> Figures:
    """SciPy's p-value stops at the ends of a table, so this one is D'Agostino and Stephens' formula."""
    statistic = float(stats.anderson(x, method="interpolate").statistic)
    a = statistic * (1 + 0.75 / len(x) + 2.25 / len(x) ** 2)
    if a < 0.2:
        p = 1 - math.exp(-13.436 + 101.14 * a - 223.73 * a**2)
    elif a < 0.34:
        p = 1 - math.exp(-8.318 + 42.796 * a - 59.938 * a**2)
    elif a < 0.6:
        p = math.exp(0.9177 - 4.279 * a - 1.38 * a**2)
    else:
        p = math.exp(1.2937 - 5.709 * a + 0.0186 * a**2) if a <= 13 else 0.0
    return statistic, p, None


def _ks(stats: Any, x: Any, mean: float | None = None, std: float | None = None, **options: Any) -> Any:
    if mean is not None:
        return stats.kstest(x, "norm", args=(mean, std), **options)
    distance = float(stats.kstest(x, "norm", args=(x.mean(), x.std(ddof=1))).statistic)
    return distance, _lilliefors(distance, len(x)), None


def _lilliefors(distance: float, count: int) -> float:
    """A curve that was fitted to the sample lies closer to it, so Kolmogorov's p-value would be too high."""
    import numpy as np

    # Dallal and Wilkinson's formula holds below 0.1. Above that, simulated points are interpolated.
    d, n = distance * max(count / 100, 1) ** 0.49, min(count, 100)
    tail = -7.01256 * d**2 * (n + 2.78019) + 2.99587 * d * math.sqrt(n + 2.78019) - 0.122119
    p = math.exp(tail + 0.974598 / math.sqrt(n) + 1.67997 / n)
    scaled = distance * (math.sqrt(count) - 0.01 + 0.85 / math.sqrt(count))
    distances, shares = zip(*_LILLIEFORS_POINTS, strict=True)
    return p if p <= 0.1 else float(np.interp(scaled, distances, shares))


def _one_sample_t(stats: Any, x: Any, mean: float, **options: Any) -> Any:
    return stats.ttest_1samp(x, mean, **options)


def _chi_square(stats: Any, a: pl.Series, b: pl.Series | None = None, correction: bool = True) -> Any:
    import numpy as np

    if b is None:
        counts = np.sort(a.unique_counts().to_numpy())
        return (*map(float, stats.chisquare(counts)), len(counts) - 1.0)
    cells = pl.DataFrame({"a": a, "b": b}).group_by("a", "b").len()
    rows, columns = (cells[side].rank("dense").to_numpy().astype(int) for side in "ab")
    if rows.max() * columns.max() > _MAX_CELLS:
        raise dale.RegistryLimitError(
            f"The table of counts would have over {_MAX_CELLS:,} cells. Put numbers into bins first."
        )
    observed = np.zeros((rows.max(), columns.max()))
    observed[rows - 1, columns - 1] = cells["len"].to_numpy()
    return stats.chi2_contingency(observed, correction=correction)


_SIDED = ("alternative",)
TWO_SAMPLE_KS = Procedure("the Kolmogorov-Smirnov test", "two", _scipy("ks_2samp"), 1, _SIDED)
PROCEDURES = {
    "shapiro": Procedure("the Shapiro-Wilk test", "one", _scipy("shapiro"), 3, (), True),
    "dagostino": Procedure("D'Agostino's test", "one", _scipy("normaltest"), 8, (), True),
    "anderson": Procedure("the Anderson-Darling test", "one", _anderson, 3, (), True),
    "ks": Procedure("the Kolmogorov-Smirnov test", "one", _ks, 2, (*_SIDED, "mean", "std"), True),
    "one_sample_t": Procedure("the one-sample t-test", "one", _one_sample_t, 2, (*_SIDED, "mean"), True),
    "t_test": Procedure("Student's t-test", "two", _scipy("ttest_ind"), 2, _SIDED),
    "welch": Procedure("Welch's t-test", "two", _scipy("ttest_ind", equal_var=False), 2, _SIDED),
    "paired_t": Procedure("the paired t-test", "paired", _scipy("ttest_rel"), 2, _SIDED),
    "mann_whitney": Procedure("the Mann-Whitney test", "two", _scipy("mannwhitneyu"), 1, _SIDED),
    "wilcoxon": Procedure("the Wilcoxon signed-rank test", "paired", _scipy("wilcoxon"), 2, _SIDED),
    "anova": Procedure("one-way ANOVA", "many", _between_groups("f_oneway"), 1),
    "kruskal": Procedure("the Kruskal-Wallis test", "many", _between_groups("kruskal"), 1),
    "levene": Procedure("Levene's test", "many", _between_groups("levene")),
    "chi_square": Procedure("the chi-square test", "counts", _chi_square, 2, ("correction",), True),
    "pearson": Procedure("Pearson's correlation", "paired", _scipy("pearsonr"), 3, _SIDED, True),
    "spearman": Procedure("Spearman's correlation", "paired", _scipy("spearmanr"), 3, _SIDED, True),
    "kendall": Procedure("Kendall's correlation", "paired", _scipy("kendalltau"), 3, _SIDED, True),
}
ALIASES = {
    "shapiro_wilk": "shapiro",
    "normaltest": "dagostino",
    "d_agostino": "dagostino",
    "anderson_darling": "anderson",
    "kolmogorov_smirnov": "ks",
    "t": "t_test",
    "ttest": "t_test",
    "student": "t_test",
    "kruskal_wallis": "kruskal",
    "chi2": "chi_square",
}
