import pandas as pd
import pytest
from scipy import stats
from stats_checks import PEOPLE, ROWS, close, on_people
from statsmodels.stats.diagnostic import lilliefors, normal_ad

import dale
from dale.testing import run

X, Y, GAPPY, WHOLE = PEOPLE.x, PEOPLE.y, PEOPLE.gappy.dropna(), PEOPLE.dropna()
A, B = (group.y for _, group in PEOPLE.groupby("arm"))
EAST, NORTH, WEST = TOWNS = [group.y for _, group in PEOPLE.groupby("town")]
CASES = [
    ("shapiro", {"field": "gappy"}, stats.shapiro(GAPPY)),
    ("normaltest", {}, stats.normaltest(Y)),
    ("anderson", {}, normal_ad(Y)),
    ("anderson", {"field": "x"}, normal_ad(X)),
    ("anderson", {"field": "gappy"}, normal_ad(GAPPY)),
    ("ks", {"mean": 50, "std": 10}, stats.kstest(Y, "norm", (50, 10))),
    ("ks", {"by": "arm"}, stats.ks_2samp(A, B)),
    ("one_sample_t", {"mean": 50, "alternative": "greater"}, stats.ttest_1samp(Y, 50, alternative="greater")),
    ("t_test", {"mean": 50}, stats.ttest_1samp(Y, 50)),
    ("t_test", {"by": ["arm"]}, stats.ttest_ind(A, B)),
    ("welch", {"by": "arm"}, stats.ttest_ind(A, B, equal_var=False)),
    ("welch", {"with": "gappy"}, stats.ttest_ind(Y, GAPPY, equal_var=False)),
    (
        "t_test",
        {"by": "town", "groups": ["west", "east"], "alternative": "less"},
        stats.ttest_ind(WEST, EAST, alternative="less"),
    ),
    ("paired_t", {"with": "gappy"}, stats.ttest_rel(WHOLE.y, WHOLE.gappy)),
    ("wilcoxon", {"with": "x"}, stats.wilcoxon(Y, X)),
    ("mann_whitney", {"by": "arm"}, stats.mannwhitneyu(A, B)),
    ("anova", {"by": "town"}, stats.f_oneway(*TOWNS)),
    ("kruskal", {"by": "town"}, stats.kruskal(*TOWNS)),
    ("levene", {"by": "town"}, stats.levene(*TOWNS)),
    ("pearson", {"with": "gappy"}, stats.pearsonr(WHOLE.y, WHOLE.gappy)),
    ("pearson", {"field": {"fn": "sqrt", "args": ["x"]}, "with": "y"}, stats.pearsonr(X**0.5, Y)),
    ("spearman", {"with": "z"}, stats.spearmanr(Y, PEOPLE.z)),
    ("kendall", {"with": "z"}, stats.kendalltau(Y, PEOPLE.z)),
    ("chi_square", {"field": "town"}, stats.chisquare(PEOPLE.town.value_counts())),
    (
        "chi_square",
        {"field": "won", "by": "town"},
        stats.chi2_contingency(pd.crosstab(PEOPLE.won, PEOPLE.town)),
    ),
    (
        "chi_square",
        {"field": "won", "with": "arm"},
        stats.chi2_contingency(pd.crosstab(PEOPLE.won, PEOPLE.arm)),
    ),
    (
        "chi_square",
        {"field": "won", "with": "arm", "correction": False},
        stats.chi2_contingency(pd.crosstab(PEOPLE.won, PEOPLE.arm), correction=False),
    ),
]


@pytest.mark.parametrize(("test", "params", "expected"), CASES)
def test_it_agrees_with_the_libraries(test, params, expected):
    [row] = run("stat_test", handle=ROWS, test=test, **{"field": "y", **params})
    assert [row["statistic"], row["p_value"]] == close([expected[0], expected[1]])


def test_two_groups_are_named_in_the_order_compared():
    [row] = run("stat_test", handle=ROWS, test="t_test", field="y", by="arm")
    assert (row["group_1"], row["group_2"], row["df"], row["n"]) == ("a", "b", len(ROWS) - 2, len(ROWS))


def test_a_test_of_one_sample_is_made_in_each_group():
    found = on_people("stat_test", test="shapiro", field="y", by="town")
    assert list(found.group) == ["east", "north", "west"]
    assert list(found.p_value) == close([stats.shapiro(town).pvalue for town in TOWNS])


@pytest.mark.parametrize(
    ("cells", "params", "said"),
    [
        ([1, 2, None], {"test": "shapiro"}, "Too few rows"),
        ([None, None], {"test": "shapiro", "by": "g"}, "Too few rows"),
        ([0.1] * 4, {"test": "shapiro"}, "constant"),
        ([0.1, 0.3] * 3, {"test": "welch", "by": "g"}, "constant"),
        ([2] * 4, {"test": "kruskal", "by": "g"}, "constant"),
        ([2] * 4, {"test": "pearson", "with": "n"}, "'x' is constant"),
        ([0.1, 1.1, 2.1, 3.1], {"test": "paired_t", "with": "n"}, "difference .* constant"),
        ([1, None, 2, None], {"test": "anova", "by": "g"}, "Too few groups"),
        ([1, 2, 3], {"test": "welch", "by": "n"}, "more than two groups"),
        ([1, 2, 3], {"test": "welch", "by": "g", "groups": [0, 7]}, "group 7"),
        ([1, 2, 3], {"test": "welch", "by": "g", "alternative": "less"}, "needs 'groups'"),
        ([1, 2, 3], {"test": "shapiro", "mean": 1}, "takes no 'mean'"),
        ([1, 2, 3], {"test": "t_test"}, "the 'mean' to test"),
    ],
)
def test_it_says_why_there_is_no_answer(cells, params, said):
    with pytest.raises(dale.DaleError, match=said):
        run(
            "stat_test",
            handle=[{"x": x, "n": n, "g": n % 2} for n, x in enumerate(cells)],
            field="x",
            **params,
        )


@pytest.mark.parametrize("count", [8, 30, 200])
def test_ks_allows_for_a_curve_that_was_fitted_to_the_sample(count):
    for start in range(0, 50, 10):
        values = stats.norm.rvs(size=count, random_state=start)
        (found,) = run("stat_test", handle=[{"v": float(v)} for v in values], test="ks", field="v")
        assert (found["statistic"], found["p_value"]) == pytest.approx(lilliefors(values), abs=0.03)
    with pytest.raises(dale.InvalidParamsError, match="both 'mean' and 'std'"):
        run("stat_test", handle=ROWS, test="ks", field="y", mean=50)
