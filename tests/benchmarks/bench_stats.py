"""Times dale-stats beside the libraries called directly, from the same frame. Usage: bench_stats.py [ROWS]"""

import sys
import warnings

import numpy as np
import polars as pl
import statsmodels.api as sm
from scipy import stats
from sklearn.linear_model import LinearRegression
from timing import best_times, print_header, print_row

import dale


def compare(frame, jobs):
    """Print the time of each step beside that of the direct call."""
    registry = dale.DataRegistry(dale.RegistryLimits(max_tool_calls=None))
    registry.create("list", dale.Table(frame), name="rows")

    def step(primitive, params):
        dale.call_primitive(registry, primitive, {"handle": "rows", "name": "out", "confirm": True, **params})
        registry.release("out")

    print_header(f"{frame.height:,} rows", "DALE (s)", "direct (s)", "ratio")
    for title, primitive, params, direct in jobs:
        ours, theirs = best_times(lambda a=primitive, b=params: step(a, b), direct)
        print_row(title, ours, theirs, ours / theirs)


def main(count):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.normal(size=count) for name in "abcde"}).with_columns(
        arm=random.integers(2, size=count),
        town=random.integers(20, size=count),
        y=pl.sum_horizontal(*"abcde"),
    )
    frame = frame.with_columns(won=pl.col("y") + pl.col("e") > 0)
    a, b, column = frame["a"].to_numpy(), frame["b"].to_numpy(), pl.col("a")

    def groups(by):
        return [part["a"].to_numpy() for part in frame.select("a", by).partition_by(by)]

    def test(name, direct, **params):
        return name, "stat_test", {"test": name, "field": "a", **params}, direct

    def measure(fn, expr):
        params = {"by": ["town"], "measures": [{"fn": fn, "field": "a", "as": "v"}]}
        return fn, "aggregate", params, lambda: frame.group_by("town", maintain_order=True).agg(expr)

    def linear():
        x, y = frame.select(*"abcd").to_numpy(), frame["y"].to_numpy()
        return LinearRegression().fit(x, y).score(x, y)

    def logistic():
        return sm.Logit(frame["won"].to_numpy(), sm.add_constant(frame.select(*"abcd").to_numpy())).fit(
            disp=0
        )

    fit = {"features": list("abcd")}
    jobs = [
        test("shapiro", lambda: stats.shapiro(a)),
        test("welch", lambda: stats.ttest_ind(*groups("arm"), equal_var=False), by="arm"),
        test("mann_whitney", lambda: stats.mannwhitneyu(*groups("arm")), by="arm"),
        test("anova", lambda: stats.f_oneway(*groups("town")), by="town"),
        test("pearson", lambda: stats.pearsonr(a, b), with_="b"),
        test(
            "chi_square",
            lambda: stats.chi2_contingency(
                stats.contingency.crosstab(frame["arm"].to_numpy(), frame["town"].to_numpy()).count
            ),
            field="arm",
            by="town",
        ),
        measure("variance", column.var()),
        measure("skewness", column.skew(bias=False)),
        ("linear", "regression", {"target": "y", **fit}, linear),
        ("logistic", "regression", {"target": "won", "model": "logistic", **fit}, logistic),
        ("matrix", "correlation_matrix", {"fields": list("abcde")}, lambda: frame.select(*"abcde").corr()),
        ("z-score", "standardize", {"field": "a", "as": "z"}, lambda: stats.zscore(a, ddof=1)),
        (
            "bins",
            "bin_field",
            {"field": "a", "bins": 10, "method": "quantile"},
            lambda: np.digitize(a, np.quantile(a, np.linspace(0, 1, 11))),
        ),
    ]
    with warnings.catch_warnings(action="ignore"):
        compare(frame, jobs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
