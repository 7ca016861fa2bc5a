"""Measures of spread, shape and association."""

import polars as pl

import dale

_FORM = {"form": dale.one_of("sample", "population")}
_CONSTANT = "is constant, so the figure is undefined. Leave those rows out with a filter or a 'where'."


def ddof(form: str) -> int:
    """What a form takes off the count before dividing."""
    return 1 if form == "sample" else 0


def _too_few(sample: int) -> dale.Fault:
    def when(x: dale.Term, *others: dale.Term, form: str = "sample") -> pl.Expr | None:
        return x.expr.count().is_between(1, sample - 1) if form == "sample" else None

    return dale.Fault(f"has too few values: at least {sample} are needed. Filter out small groups.", when)


def _constant(argument: int = 0) -> dale.Fault:
    return dale.Fault(
        _CONSTANT,
        lambda *terms, **options: terms[argument].expr.min() == terms[argument].expr.max(),
        argument=argument,
    )


def _spearman(a: dale.Term, b: dale.Term) -> pl.Expr:
    return pl.when(a.expr.count() > 1).then(pl.corr(a.expr.rank(), b.expr.rank()).clip(-1, 1))


def _covariance(a: dale.Term, b: dale.Term, form: str = "sample") -> pl.Expr:
    return pl.when(a.expr.count() > ddof(form)).then(pl.cov(a.expr, b.expr, ddof=ddof(form)))


def _mode(x: dale.Term) -> pl.Expr:
    if x.kind in ("list", "record", "tuple", "mixed"):
        raise x.mismatch("single values of one type", "Convert it with to_text.")
    return x.expr.first() if x.kind == "null" else x.expr.mode().sort().first()


def _weighted_mean(x: dale.Term, weight: dale.Term) -> pl.Expr:
    return pl.when(weight.expr.sum() != 0).then((x.expr * weight.expr).sum() / weight.expr.sum())


MEASURES = [
    dale.MeasureFunction(
        "variance(field, form?)",
        "form is 'sample' (default) or 'population'",
        lambda x, form="sample": x.expr.var(ddof(form)),
        "float",
        "float",
        _FORM,
        keywords="var spread dispersion",
        example=([[1, 3, 5]], 4.0),
    ),
    dale.MeasureFunction(
        "stddev(field, form?)",
        "std, in either form",
        lambda x, form="sample": x.expr.std(ddof(form)),
        "float",
        "float",
        _FORM,
        keywords="population standard deviation",
        example=([[1, 5], "population"], 2.0),
    ),
    dale.MeasureFunction(
        "skewness(field, form?)",
        "'sample' as pandas, 'population' as SciPy",
        lambda x, form="sample": x.expr.skew(bias=form != "sample"),
        "float",
        "float",
        _FORM,
        [_too_few(3), _constant()],
        keywords="skew skewed asymmetry distribution shape",
        example=([[1, 2, 3]], 0.0),
    ),
    dale.MeasureFunction(
        "kurtosis(field, form?)",
        "excess (normal is 0); forms as skewness",
        lambda x, form="sample": x.expr.kurtosis(bias=form != "sample"),
        "float",
        "float",
        _FORM,
        [_too_few(4), _constant()],
        keywords="fisher tails peaked distribution shape",
        example=([[1, 3], "population"], -2.0),
    ),
    dale.MeasureFunction(
        "mode(field)",
        "the commonest value; the least if tied",
        _mode,
        "any",
        "same",
        keeps=True,
        keywords="most common frequent popular",
        example=([[4, 1, 4]], 4),
    ),
    dale.MeasureFunction(
        "covariance(field, with, form?)",
        "over the rows that have both",
        _covariance,
        "float",
        "float",
        _FORM,
        keywords="cov",
        example=([[1, 2, 3], [2, 4, 6]], 2.0),
    ),
    dale.MeasureFunction(
        "spearman(field, with)",
        "the correlation of ranks",
        _spearman,
        "float",
        "float",
        faults=[_too_few(2), _constant(), _constant(1)],
        keywords="rho rank monotonic",
        example=([[1, 2, 3], [1, 10, 100]], 1.0),
    ),
    dale.MeasureFunction(
        "weighted_mean(field, with)",
        "with is the weight",
        _weighted_mean,
        "float",
        "float",
        faults=[
            dale.Fault(
                "adds up to 0, so it cannot weight a mean. Leave those rows out with a 'where'.",
                lambda x, weight: (weight.expr.count() > 0) & (weight.expr.sum() == 0),
                dale.DivisionByZeroError,
                argument=1,
            )
        ],
        keywords="weighted average",
        example=([[10, 20], [3, 1]], 12.5),
    ),
]
