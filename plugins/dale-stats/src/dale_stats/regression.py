"""Linear and logistic regression."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_stats.features import Encoding, feature_terms
from dale_stats.samples import (
    categories,
    constant_error,
    is_constant,
    numbers,
    read,
    require_rows,
)

if TYPE_CHECKING:
    from dale_stats.fits import Fit

_SCORES = {
    "linear": ("r2", "adjusted_r2", "mse", "rmse", "mae"),
    "logistic": ("accuracy", "precision", "recall", "f1", "roc_auc", "log_loss"),
}
_COEFFICIENTS = {
    "term": pl.String(),
    **dict.fromkeys(("coefficient", "std_error", "statistic", "p_value"), pl.Float64()),
}
# The copies of the features that a fit holds at once.
_COPIES = 4
_ADS = [(0, 100), (0, 102), (2, 102), (2, 104)]


class RegressionParams(dale.NewHandleParams):
    handle: dale.ListHandle
    target: dale.FieldOrValue
    features: list[dale.FieldOrValue] = Field(min_length=1, max_length=200)
    model: Literal["linear", "logistic"] = "linear"
    output: Literal["scores", "coefficients", "predictions"] = "scores"
    test_size: float | None = Field(None, gt=0)
    seed: int = Field(42, ge=0, lt=2**32)
    l2: float = Field(0, ge=0, le=1e12)
    apply_to: dale.ListHandle | None = None

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if self.test_size and self.test_size > 1 and self.test_size % 1:
            raise ValueError("'test_size' is a share below 1, or a whole number of rows")
        if self.apply_to and self.output != "predictions":
            raise ValueError("'apply_to' needs 'output' to be predictions")
        if self.target in self.features:
            raise ValueError("the target cannot be one of the features")
        return self


@dataclass(frozen=True)
class _Model:
    """A fit and the complete rows behind it. `held` marks those that it did not see."""

    fit: "Fit"
    encoding: Encoding
    classes: pl.Series | None
    x: Any
    y: Any
    held: Any


def _fitted(
    registry: dale.DataRegistry, rows: pl.DataFrame, names: list[str], params: RegressionParams
) -> _Model:
    from dale_stats import fits

    target, what, classes = rows[:, -1], dale.quote(names[-1]), None
    require_rows(rows.height, len(names) + 1, f"{what} and every feature", "this regression")
    if params.model == "logistic":
        classes = target.unique().sort()
        if len(classes) > 2:
            raise dale.TypeMismatchError(f"{what} has more than two classes. Make it two with a case.")
        target = (target == classes.tail(1)).cast(pl.Float64)
    held = fits.hold_out(rows.height, params.test_size, params.seed) if params.test_size else None
    encoding = Encoding.of(rows, names[:-1])
    registry.require_room(8 * _COPIES * rows.height * len(encoding.columns), "The regression")
    x, y = encoding.matrix(rows), target.to_numpy()
    seen = slice(None) if held is None else ~held
    require_rows(
        len(y[seen]), x.shape[1] + 2, f"{what} and every feature, besides any held out", "this regression"
    )
    if is_constant(pl.Series(y[seen])):
        raise constant_error(f"In the rows that are fitted, {what}", "a regression")
    fit = fits.fit(x[seen], y[seen], [name for name, _ in encoding.columns], params.l2, classes is not None)
    return _Model(fit, encoding, classes, x, y, held)


def _scores(model: _Model) -> list[Any]:
    from dale_stats import fits

    x, y = (model.x, model.y) if model.held is None else (model.x[model.held], model.y[model.held])
    tested, fitted = 0 if model.held is None else len(y), model.fit.predict(x)
    if model.classes is None:
        figures = fits.linear_scores(y, fitted, None if tested else model.fit.df)
    else:
        figures = fits.logistic_scores(y, fitted)
    return [*figures, len(model.y) - tested, tested]


def _coefficients(model: _Model) -> pl.DataFrame:
    terms = [name if level is None else f"{name}={level}" for name, level in model.encoding.columns]
    columns = [pl.Series(["intercept", *terms]), *map(pl.Series, model.fit.coefficients())]
    return pl.DataFrame(dict(zip(_COEFFICIENTS, columns, strict=True))).fill_nan(None)


def _predictions(
    model: _Model | None, rows: pl.DataFrame, target: dale.Term, logistic: bool
) -> list[dale.Column]:
    from dale_stats import fits

    if model is None:
        predicted, chance = (dale.missing(rows.height, dtype) for dtype in (target.dtype, pl.Float64()))
    else:
        fitted = model.fit.predict(model.encoding.matrix(rows))
        predicted, chance = pl.Series(fitted).fill_nan(None), pl.Series(fits.chances(fitted)).fill_nan(None)
        if model.classes is not None:
            predicted = model.classes.gather((predicted > 0).cast(pl.UInt32))
    if not logistic:
        return [dale.Column("predicted", predicted)]
    return [
        dale.Column("predicted", predicted, target.doubt, target.traits),
        dale.Column("probability", chance),
    ]


def _other_rows(table: dale.Table, terms: list[dale.Term], params: RegressionParams) -> pl.DataFrame:
    query = dale.Query(table)
    others = [dale.term_of(source, query) for source in params.features]
    read_alike = [
        other.text() if term.kind == "str" else numbers(source, query)
        for source, other, term in zip(params.features, others, terms, strict=True)
    ]
    return read(query, read_alike)


def _held_out(rows: pl.DataFrame, model: _Model | None) -> dale.Column:
    held = dale.missing(rows.height, pl.Boolean())
    if model is not None:
        complete = rows.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
        held = held.scatter(complete.arg_true(), pl.Series(model.held))
    return dale.Column("held_out", held)


def _says(params: RegressionParams) -> str:
    text = f"the {params.output} of a {params.model} regression of {dale.in_words(params.target)}"
    text += f" on {dale.in_words(params.features)}" + f", with an L2 penalty of {params.l2:g}" * bool(
        params.l2
    )
    if params.test_size:
        text += f", holding out {params.test_size:g} of the rows with seed {params.seed}"
    return text + (f", for the rows of {params.apply_to}" if params.apply_to else "")


@dale.primitive(
    "regression",
    RegressionParams,
    bounded_by_input=True,
    creates_handle=True,
    decimals=True,
    needs=lambda params: "carried" if params.output == "predictions" else "named",
    says=_says,
    keywords="linear logistic model fit predict prediction classifier machine learning train test split "
    "slope intercept coefficient trend r-squared r2 mse rmse accuracy residual ols ridge",
    example=dale.Example(
        data={"ads": [{"spend": spend, "sales": sales} for spend, sales in _ADS]},
        params={"handle": "ads", "target": "sales", "features": ["spend"], "output": "predictions"},
        gives=[{"spend": spend, "sales": sales, "predicted": 101.0 + spend} for spend, sales in _ADS],
    ),
)
def regression(registry: dale.DataRegistry, params: RegressionParams) -> dale.Table:
    """Fit on complete rows, text one-hot. Gives {r2, mse, rmse, mae} or {accuracy, f1}; {term, coefficient,
    p_value}; or rows + `predicted`. Splits as scikit-learn, whose logistic default is l2=1.

    With `test_size`, scores are of the rows held out, and predictions gain `held_out`. A logistic target has
    two classes, and `probability` is that of the greater. `l2` is a ridge penalty: scikit-learn's `alpha`,
    or 1 / `C`. `apply_to` predicts for another handle's rows.
    """
    query, logistic = dale.Query(registry.data(params.handle)), params.model == "logistic"
    target = (categories if logistic else numbers)(params.target, query)
    terms = feature_terms(params.features, query)
    rows = read(query, [*terms, target])
    complete, names = rows.drop_nulls(), [term.name for term in (*terms, target)]
    model = None if registry.dry_run else _fitted(registry, complete, names, params)
    if params.output == "predictions":
        table = registry.data(params.apply_to) if params.apply_to else query.table
        given = _other_rows(table, terms, params) if params.apply_to else rows
        held = [_held_out(rows, model)] if params.test_size and not params.apply_to else []
        result = table.with_columns(*_predictions(model, given, target, logistic), *held)
    elif params.output == "coefficients":
        result = dale.Table(_coefficients(model) if model else pl.DataFrame(schema=_COEFFICIENTS))
    else:
        counts = dict.fromkeys(("n_train", "n_test"), pl.Int64())
        schema = {**dict.fromkeys(_SCORES[params.model], pl.Float64()), **counts}
        result = dale.Table(pl.DataFrame([_scores(model)] if model else [], schema, orient="row"))
    left_out = rows.height - complete.height
    return replace(
        result, notes=(f"Rows left out of the fit for a missing value: {left_out:,}.",) * bool(left_out)
    )
