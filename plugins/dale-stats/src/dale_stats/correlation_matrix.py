"""The correlation of every two fields."""

from itertools import combinations
from typing import Literal

import polars as pl
from pydantic import Field

import dale
from dale_stats.samples import constant_error, is_constant, numbers, read, require_rows

_MAX_FIELDS = 200
_PAIRS = {"field": pl.String(), "with": pl.String(), "correlation": pl.Float64(), "n": pl.Int64()}


class CorrelationMatrixParams(dale.NewHandleParams):
    handle: dale.ListHandle
    fields: list[dale.FieldName] | None = Field(None, min_length=2, max_length=_MAX_FIELDS)
    method: Literal["pearson", "spearman"] = "pearson"
    layout: Literal["matrix", "pairs"] = "matrix"


def _names(table: dale.Table, params: CorrelationMatrixParams) -> list[str]:
    # A field that looks like numbers but was left as text is included, so that it stops the step.
    doubted = {name for name, doubt in table.doubts.items() if doubt.looks_like == "number"}
    numeric = [name for name, dtype in table.schema.items() if dtype.is_numeric() or name in doubted]
    names = list(dict.fromkeys(params.fields or numeric))
    if not 2 <= len(names) <= _MAX_FIELDS:
        raise dale.InvalidParamsError(f"Name 2 to {_MAX_FIELDS} different fields of numbers in 'fields'.")
    return names


def _pair(rows: pl.DataFrame, names: list[str], method: str) -> tuple[float, int]:
    """The correlation of two fields over the rows that have both, and the number of those."""
    rows = rows.drop_nulls()
    require_rows(rows.height, 2, " and ".join(map(dale.quote, names)), "a correlation")
    for values, name, other in zip(rows, names, reversed(names), strict=True):
        if is_constant(values):
            raise constant_error(
                f"In the rows that have {dale.quote(other)}, {dale.quote(name)}", "a correlation"
            )
    rows = rows.select(pl.all().rank()) if method == "spearman" else rows
    return rows.select(pl.corr(*rows.columns).clip(-1, 1)).item(), rows.height


def _pairs(rows: pl.DataFrame, names: list[str], method: str) -> dict[tuple[int, int], tuple[float, int]]:
    import numpy as np

    # Fields without gaps share their rows, so they are ranked once and multiplied in one go.
    whole = [n for n, values in enumerate(rows) if not values.has_nulls() and not is_constant(values)]
    found = {}
    if len(whole) > 1:
        block = rows[:, whole].select(pl.all().rank() if method == "spearman" else pl.all())
        with np.errstate(all="ignore"):
            matrix = np.corrcoef([values.to_numpy() for values in block])
        found = {(a, b): (matrix[i, j], rows.height) for (i, a), (j, b) in combinations(enumerate(whole), 2)}
    return {
        (a, b): found.get((a, b)) or _pair(rows[:, [a, b]], [names[a], names[b]], method)
        for a, b in combinations(range(len(names)), 2)
    }


def _estimate(registry: dale.DataRegistry, params: CorrelationMatrixParams) -> dale.CostEstimate:
    names = _names(registry.data(params.handle), params)
    cells = len(names) ** 2
    return dale.CostEstimate(cells, cells * (64 + 2 * max(len(name.encode()) for name in names)))


@dale.primitive(
    "correlation_matrix",
    CorrelationMatrixParams,
    cost_estimator=_estimate,
    creates_handle=True,
    decimals=True,
    needs=lambda params: "named" if params.fields else "all",
    says=lambda params: (
        f"the {params.method.title()} correlation of every two of "
        + (dale.in_words(params.fields) if params.fields else "the fields of numbers")
    ),
    keywords="correlations correlated strongest pairwise heatmap pearson spearman",
    example=dale.Example(
        data={"days": [{"sun": 1, "rain": 5}, {"sun": 2, "rain": 3}, {"sun": 3, "rain": 1}]},
        params={"handle": "days", "fields": ["sun", "rain"], "layout": "pairs"},
        gives=[{"field": "sun", "with": "rain", "correlation": -1.0, "n": 3}],
    ),
)
def correlation_matrix(registry: dale.DataRegistry, params: CorrelationMatrixParams) -> dale.Table:
    """Correlate every two fields (by default all numeric ones); `pairs` gives {field, with, correlation, n}.

    The `matrix` has a row for each field, named in `field`, and a column for each. `pairs` has each pair
    once. As in pandas, a pair uses the rows that have both of its fields.
    """
    query = dale.Query(registry.data(params.handle))
    names = _names(query.table, params)
    if params.layout == "matrix" and "field" in names:
        raise dale.FieldCollisionError(
            "The matrix has its own 'field'. Rename that, or set 'layout' to pairs."
        )
    schema = (
        _PAIRS if params.layout == "pairs" else {"field": pl.String(), **dict.fromkeys(names, pl.Float64())}
    )
    rows = read(query, [numbers(name, query) for name in names])
    if registry.dry_run:
        return dale.Table(pl.DataFrame(schema=schema))
    pairs, places = _pairs(rows, names, params.method), range(len(names))
    if not all(abs(r) <= 1 for r, _ in pairs.values()):
        raise dale.NumberOverflowError(
            "The values are too large or too small to correlate. Scale them first."
        )
    if params.layout == "pairs":
        found = [(names[a], names[b], *figures) for (a, b), figures in pairs.items()]
        return dale.Table(pl.DataFrame(found, schema=schema, orient="row"))
    columns = [[1.0 if a == b else pairs[min(a, b), max(a, b)][0] for a in places] for b in places]
    return dale.Table(pl.DataFrame([names, *columns], schema=schema, orient="col"))
