"""Hypothesis tests."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field, model_validator

import dale
from dale_stats.procedures import ALIASES, PROCEDURES, TWO_SAMPLE_KS, Procedure
from dale_stats.samples import (
    categories,
    constant_error,
    is_constant,
    numbers,
    read,
    require_rows,
)

if TYPE_CHECKING:
    TestName = str
else:
    TestName = Literal[tuple(PROCEDURES)]

_MAX_GROUPS = 10_000
_FIGURES = {"statistic": pl.Float64(), "p_value": pl.Float64(), "df": pl.Float64(), "n": pl.Int64()}
# A sample, and what to call it in an error.
Sample = tuple[pl.Series, str]


def _unlisted(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


class StatTestParams(dale.NewHandleParams):
    handle: dale.ListHandle
    test: Annotated[TestName, BeforeValidator(lambda name: ALIASES.get(str(name), name))]
    field: dale.FieldOrValue
    by: Annotated[dale.FieldOrValue | None, BeforeValidator(_unlisted)] = None
    with_: dale.FieldOrValue | None = None
    groups: list[dale.Scalar] | None = Field(None, min_length=1, max_length=100)
    mean: float | None = None
    std: float | None = Field(None, gt=0)
    alternative: Literal["two-sided", "less", "greater"] | None = None
    correction: bool | None = None

    @property
    def procedure(self) -> Procedure:
        compares = self.by is not None or self.with_ is not None
        if self.test == "ks" and compares:
            return TWO_SAMPLE_KS
        return PROCEDURES["one_sample_t" if self.test == "t_test" and not compares else self.test]

    @property
    def options(self) -> dict[str, Any]:
        given = self.model_dump(include={"mean", "std", "alternative", "correction"}, exclude_none=True)
        return {name: option for name, option in given.items() if option != "two-sided"}

    @model_validator(mode="after")
    def _validate(self) -> Self:
        design, grouped, second = self.procedure.design, self.by is not None, self.with_ is not None
        for name in self.options:
            if name not in self.procedure.options:
                raise ValueError(f"{self.procedure.title} takes no '{name}'")
        if self.procedure is PROCEDURES["one_sample_t"] and self.mean is None:
            raise ValueError("give the 'mean' to test against, or compare two samples with 'by' or 'with'")
        if self.procedure is PROCEDURES["ks"] and self.options and None in (self.mean, self.std):
            raise ValueError(
                "give 'ks' both 'mean' and 'std', or no option at all to test for any normal curve"
            )
        if design == "one" and second:
            raise ValueError(f"'{self.test}' tests one field, and takes no 'with'")
        if design == "paired" and not second:
            raise ValueError(f"'{self.test}' needs a second field in 'with'")
        if design in ("two", "many") and grouped == second:
            raise ValueError(
                f"'{self.test}' needs either a field of groups in 'by' or a second field in 'with'"
            )
        if self.groups and (not grouped or None in self.groups or len(set(self.groups)) < len(self.groups)):
            raise ValueError("'groups' lists different values of the field in 'by', and no null")
        if design == "two" and grouped and "alternative" in self.options and not self.groups:
            raise ValueError("a one-sided test needs 'groups', to say which comes first")
        return self


def _figures(samples: Sequence[Sample], params: StatTestParams) -> tuple[Any, ...]:
    procedure, values = params.procedure, [sample for sample, _ in samples]
    for sample, what in samples:
        require_rows(len(sample), procedure.least, what, procedure.title)
        if procedure.each_varies and is_constant(sample):
            raise constant_error(what, procedure.title)
    # Rounding in a mean can make a statistic of constant values look like a number.
    if params.test in ("t_test", "welch", "anova") and all(map(is_constant, values)):
        require_rows(max(map(len, values)), 2, samples[0][1], procedure.title)
        raise constant_error(f"Like each other sample, {samples[0][1]}", procedure.title)
    if params.test == "paired_t" and _differ_by_a_constant(*values):
        raise constant_error(f"The difference of {samples[0][1]} and {samples[1][1]}", procedure.title)
    tied = all(is_constant(sample) and sample[0] == values[0][0] for sample in values)
    if tied or (params.test == "wilcoxon" and values[0].equals(values[1])):
        raise constant_error(f"Across the samples, {samples[0][1]}", procedure.title)
    statistic, p_value, df = procedure.figures(values, params.options)
    if not (math.isfinite(statistic) and math.isfinite(p_value)):
        raise dale.TypeMismatchError(
            f"{samples[0][1]} has too few values that differ, or too large ones, for {procedure.title}."
        )
    count = sum(map(len, values)) if procedure.design in ("two", "many") else len(values[0])
    return statistic, p_value, df, count


def _differ_by_a_constant(a: pl.Series, b: pl.Series) -> bool:
    gaps, size = (a - b).to_numpy(), abs(a.to_numpy()).max()
    return bool(gaps.max() - gaps.min() <= 1e-15 * size)


def _samples(rows: pl.DataFrame, terms: Sequence[dale.Term], paired: bool, where: str = "") -> list[Sample]:
    rows = rows.drop_nulls() if paired and any(values.has_nulls() for values in rows) else rows
    return [(rows[str(n)].drop_nulls(), dale.quote(term.name) + where) for n, term in enumerate(terms)]


def _place_among_groups(params: StatTestParams, query: dale.Query) -> dale.Term:
    """Each row's place in `groups`, or else its group itself."""
    assert params.by is not None
    if not params.groups:
        return categories(params.by, query).keys()
    tests = (dale.Comparison(field=params.by, op="==", value=group) for group in params.groups)
    places = pl.coalesce(pl.when(dale.mask_of(test, query)).then(n) for n, test in enumerate(tests))
    return dale.Term("group", places.cast(pl.Int64), pl.Int64(), query.stages)


def _grouped(
    query: dale.Query, terms: list[dale.Term], params: StatTestParams
) -> list[tuple[Any, pl.DataFrame]]:
    """The label and the complete rows of each group, in order."""
    assert params.by is not None
    label, place = categories(params.by, query), _place_among_groups(params, query)
    rows = read(query, [*terms, label] if place.expr.meta.eq(label.expr) else [*terms, label, place])
    rows = rows.drop_nulls() if any(values.has_nulls() for values in rows) else rows
    key, shown, values = rows.columns[-1], str(len(terms)), rows.columns[: len(terms)]
    groups = rows.group_by(key).agg(*values, label=pl.col(shown).first())
    if groups.height > _MAX_GROUPS:
        raise dale.RegistryLimitError(f"{dale.quote(label.name)} has over {_MAX_GROUPS:,} groups. Use bins.")
    for n, group in enumerate(params.groups or ()):
        if n not in groups[key]:
            raise dale.TypeMismatchError(
                f"Too few rows: none with a value is in the group {dale.quote(group)}."
            )
    return [
        (groups["label"][n], pl.DataFrame({name: groups[name][n] for name in values}))
        for n in groups[key].arg_sort()
    ]


def _between_groups(
    query: dale.Query, term: dale.Term, label: dale.Term, params: StatTestParams
) -> list[Any]:
    groups, procedure = _grouped(query, [term], params), params.procedure
    if len(groups) < 2:
        raise dale.TypeMismatchError(
            f"Too few groups: {dale.quote(label.name)} is constant or empty in the rows that have "
            f"{dale.quote(term.name)}, and {procedure.title} compares at least two."
        )
    if procedure.design == "two" and len(groups) > 2:
        raise dale.InvalidParamsError(
            f"{dale.quote(label.name)} has more than two groups. Name two in 'groups', or use anova.",
            {"settle": ["groups"]},
        )
    samples = [(rows["0"], f"{dale.quote(term.name)} of group {n}") for n, (_, rows) in enumerate(groups, 1)]
    labels = [name for name, _ in groups if procedure.design == "two"]
    return [(*_figures(samples, params), *labels)]


def _says(params: StatTestParams) -> str:
    second = "" if params.with_ is None else f" with {dale.in_words(params.with_)}"
    by = "" if params.by is None else f" by {dale.in_words(params.by)}"
    groups = f" ({', '.join(map(dale.quote, params.groups))})" if params.groups else ""
    options = "".join(f", {name} {option}" for name, option in params.options.items())
    return f"{params.procedure.title} of {dale.in_words(params.field)}{second}{by}{groups}{options}"


@dale.primitive(
    "stat_test",
    StatTestParams,
    bounded_by_input=True,
    creates_handle=True,
    decimals=True,
    needs="named",
    says=_says,
    keywords="hypothesis relationship association significant significance "
    "p-value normal normality distributed shapiro anderson "
    "kolmogorov t-test welch whitney anova kruskal chi-square independence pearson spearman correlation",
    example=dale.Example(
        data={"trial": [{"arm": arm, "score": n} for arm, n in [("a", 1), ("b", 2), ("b", 3), ("a", 4)]]},
        params={"handle": "trial", "test": "t_test", "field": "score", "by": "arm"},
        gives=[{"statistic": 0.0, "p_value": 1.0, "df": 2.0, "n": 4, "group_1": "a", "group_2": "b"}],
    ),
)
def stat_test(registry: dale.DataRegistry, params: StatTestParams) -> dale.Table:
    """Give {statistic, p_value, df, n}, comparing `by` groups or `with` a field. Pearson's statistic is r.

    Missing values are left out. Groups are taken in ascending order, or as `groups` lists them. A test that
    does not compare groups gives a row for each `by` group. `mean` is what one_sample_t tests against. `ks`
    on one field tests against a normal curve with `mean` and `std`, or without them is Lilliefors' test.
    `correction` is Yates', which a 2 x 2 chi_square has by default.
    """
    query, design = dale.Query(registry.data(params.handle)), params.procedure.design
    sources, by = [source for source in (params.field, params.with_) if source is not None], params.by
    if design == "counts" and by is not None and params.with_ is None:
        terms = [categories(params.field, query).keys(), _place_among_groups(params, query)]
        by = None
    else:
        terms = [categories(s, query).keys() if design == "counts" else numbers(s, query) for s in sources]
    label, compares = None if by is None else categories(by, query), design in ("two", "many")
    labels = {"two": ["group_1", "group_2"], "many": []}.get(design, ["group"])
    schema = {**_FIGURES, **(dict.fromkeys(labels, label.dtype) if label else {})}
    if registry.dry_run:
        found = []
    elif label is None:
        found = [_figures(_samples(read(query, terms), terms, not compares), params)]
    elif compares:
        found = _between_groups(query, terms[0], label, params)
    else:
        groups = _grouped(query, terms, params)
        require_rows(len(groups), 1, dale.quote(terms[0].name), params.procedure.title)
        found = [
            (*_figures(_samples(rows, terms, True, f" of group {n}"), params), name)
            for n, (name, rows) in enumerate(groups, 1)
        ]
    traits = dict.fromkeys(labels, label.traits) if label else {}
    return dale.Table(pl.DataFrame(found, schema=schema, orient="row"), traits=traits)
