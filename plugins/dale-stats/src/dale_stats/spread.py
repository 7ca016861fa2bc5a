"""Where each value lies in its field's spread: z-scores, min-max scaling and outliers."""

from typing import Literal

import polars as pl
from pydantic import Field

import dale
from dale_stats.measures import ddof
from dale_stats.samples import constant_error, numbers, read, require_rows


class SpreadParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldOrValue
    by: list[dale.GroupKey] = Field([])
    form: Literal["sample", "population"] = "sample"


class StandardizeParams(SpreadParams):
    as_: dale.NewField
    method: Literal["zscore", "minmax"] = "zscore"


class FlagOutliersParams(SpreadParams):
    as_: dale.NewField = "outlier"
    method: Literal["iqr", "zscore"] = "iqr"
    threshold: float | None = Field(None, ge=0)

    @property
    def limit(self) -> float:
        return {"iqr": 1.5, "zscore": 3.0}[self.method] if self.threshold is None else self.threshold


def _with_figures(
    table: dale.Table, params: SpreadParams, **figures: pl.Expr
) -> tuple[pl.Series, pl.DataFrame]:
    """The values, and the figures of each one's group. Without groups, one row stands for all."""
    query = dale.Query(table)
    rows = read(query, [numbers(params.field, query), *(key.term(query).keys() for key in params.by)])
    keys, rows = rows.columns[1:], rows.rename({"0": "x"})
    return rows["x"], rows.select(
        **{name: each.over(keys) if keys else each for name, each in figures.items()}
    )


def _scaled(table: dale.Table, params: SpreadParams, method: str) -> pl.Series:
    x = pl.col("x")
    centre, spread = (
        (x.mean(), x.std(ddof(params.form))) if method == "zscore" else (x.min(), x.max() - x.min())
    )
    values, rows = _with_figures(
        table, params, centre=centre, spread=spread, flat=x.min() == x.max(), n=x.count()
    )
    if rows["flat"].any():
        what = dale.quote(dale.in_words(params.field)) + " in one of its groups" * bool(params.by)
        require_rows(rows.filter("flat")["n"][0], 2, what, method)
        raise constant_error(what, method)
    if rows["spread"].min() == 0 or rows["spread"].max() == float("inf"):
        raise dale.NumberOverflowError("The values are too large or too small to scale. Multiply them first.")
    # Polars would multiply by an inexact reciprocal, and the greatest value might then miss 1.
    scaled = values.to_numpy() - rows["centre"].to_numpy()
    scaled /= rows["spread"].to_numpy()
    return pl.Series(scaled, nan_to_null=values.has_nulls())


def _within(params: SpreadParams) -> str:
    return f" within each {dale.in_words(params.by)}" if params.by else ""


def _says_scaled(params: StandardizeParams) -> str:
    how = f"{params.form} z-score" if params.method == "zscore" else "place from least (0) to greatest (1)"
    return f"add {params.as_} = the {how} of {dale.in_words(params.field)}{_within(params)}"


def _says_flagged(params: FlagOutliersParams) -> str:
    unit = {
        "iqr": "interquartile ranges outside the quartiles",
        "zscore": f"{params.form} standard deviations from the mean",
    }[params.method]
    subject = dale.in_words(params.field)
    return f"add {params.as_} = whether {subject} is over {params.limit:g} {unit}{_within(params)}"


@dale.primitive(
    "standardize",
    StandardizeParams,
    bounded_by_input=True,
    creates_handle=True,
    decimals=True,
    needs="carried",
    says=_says_scaled,
    keywords="z-score zscore normalize normalise normalization scale scaling min-max standardise",
    example=dale.Example(
        data={"marks": [{"mark": 1}, {"mark": 3}, {"mark": 5}]},
        params={"handle": "marks", "field": "mark", "as": "z"},
        gives=[{"mark": 1, "z": -1.0}, {"mark": 3, "z": 0.0}, {"mark": 5, "z": 1.0}],
    ),
)
def standardize(registry: dale.DataRegistry, params: StandardizeParams) -> dale.Table:
    """Add a field's z-score, or its min-max scaling to 0..1.

    The `sample` form agrees with pandas, and `population` with SciPy and scikit-learn. A field already
    called `as` is replaced.
    """
    table = registry.data(params.handle)
    return table.with_columns(dale.Column(params.as_, _scaled(table, params, params.method)), overwrite=True)


@dale.primitive(
    "flag_outliers",
    FlagOutliersParams,
    bounded_by_input=True,
    creates_handle=True,
    decimals=True,
    needs="carried",
    says=_says_flagged,
    keywords="outlier anomaly unusual extreme iqr interquartile z-score zscore tukey fences",
    example=dale.Example(
        data={"waits": [{"wait": wait} for wait in (1, 2, 3, 4, 90)]},
        params={"handle": "waits", "field": "wait"},
        gives=[{"wait": wait, "outlier": wait == 90} for wait in (1, 2, 3, 4, 90)],
    ),
)
def flag_outliers(registry: dale.DataRegistry, params: FlagOutliersParams) -> dale.Table:
    """Add true where a value is over `threshold` IQRs (1.5) outside the quartiles, or its |z| is (3).

    Quartiles are interpolated linearly. A value on the limit is no outlier, and nor is a missing one.
    """
    table, x = registry.data(params.handle), pl.col("x")
    if params.method == "zscore":
        flags = _scaled(table, params, "zscore").abs() > params.limit
    else:
        values, rows = _with_figures(
            table, params, low=x.quantile(0.25, "linear"), high=x.quantile(0.75, "linear")
        )
        reach = (rows["high"] - rows["low"]) * params.limit
        flags = (values < rows["low"] - reach) | (values > rows["high"] + reach)
    return table.with_columns(dale.Column(params.as_, flags.fill_null(False)))
