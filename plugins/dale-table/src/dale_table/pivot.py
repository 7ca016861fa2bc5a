"""Long to wide."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import polars as pl
from pydantic import BeforeValidator, Field

import dale

_MISSING, _BLANK = "(missing)", "(blank)"


def _named(raw: Any) -> Any:
    return {"as": "cell", **raw} if isinstance(raw, dict) and "as_" not in raw else raw


class PivotParams(dale.NewHandleParams):
    handle: dale.ListHandle
    by: list[dale.GroupKey] = Field([])
    columns: dale.GroupKey = Field(description="each of its values becomes a field")
    measure: Annotated[dale.Measure, BeforeValidator(_named)] = Field(description="needs no 'as'")


@dataclass(frozen=True)
class _Grid:
    """A figure for each pair of a row and a column that occurs, and the place of each pair, from 0."""

    keys: dale.Table
    names: list[str]
    figures: dale.Column
    rows: pl.Series
    columns: pl.Series


@dale.once_per_step
def _grid(registry: dale.DataRegistry, params: PivotParams) -> _Grid:
    across = params.columns.model_copy(update={"as_": dale.hidden_name()})
    measure = params.measure.model_copy(update={"as_": dale.hidden_name()})
    *keys, labels, figures = dale.summarise(
        registry.data(params.handle), [*params.by, across], [measure]
    ).columns()
    count = len(labels.values)
    row_firsts = dale.first_rows(keys) if keys else pl.zeros(count, pl.UInt32, eager=True)
    column_firsts = dale.first_rows([labels])
    rows, columns = row_firsts.unique().sort(), column_firsts.unique().sort()
    if len(keys) + len(columns) > dale.MAX_FIELDS:
        raise dale.RegistryLimitError(
            f"The result would have over {dale.MAX_FIELDS:,} fields. "
            "Give 'columns' a field with fewer values, or use aggregate."
        )
    order = _column_order(labels.take(columns))
    return _Grid(
        dale.Table.of([key.take(rows) for key in keys], len(rows)),
        [
            _MISSING if name is None else name or _BLANK
            for name in dale.to_text(labels.values[columns[order]])
        ],
        figures,
        rows.search_sorted(row_firsts),
        order.arg_sort()[columns.search_sorted(column_firsts)],
    )


def _column_order(labels: dale.Column) -> pl.Series:
    """Numbers, times and numbered labels such as `Q1` go upwards. Other labels stay as they came."""
    if labels.kind == "str" and labels.values.str.replace_all("[0-9]+", "0").drop_nulls().n_unique() == 1:
        return labels.ordered("natural").arg_sort(nulls_last=True)
    if labels.dtype.is_numeric() or labels.dtype.is_temporal():
        return labels.values.arg_sort(nulls_last=True)
    return dale.row_numbers(len(labels.values))


def _estimate(registry: dale.DataRegistry, params: PivotParams) -> dale.CostEstimate:
    grid = _grid(registry, params)
    gaps = grid.keys.height * len(grid.names) - len(grid.rows)
    size = grid.keys.nbytes + dale.size_of(grid.figures.values) + gaps * dale.cell_width(grid.figures.dtype)
    return dale.CostEstimate(grid.keys.height, size)


def _says(params: PivotParams) -> str:
    rows = f"a row for each {dale.in_words(params.by)}" if params.by else "one row"
    return (
        f"make {rows} and a column for each {dale.in_words(params.columns)}: {dale.in_words(params.measure)}"
    )


@dale.primitive(
    "pivot",
    PivotParams,
    cost_estimator=_estimate,
    decimals=True,
    data_typed=True,
    reveals_values=True,
    needs="named",
    says=_says,
    creates_handle=True,
    keywords="crosstab cross tabulate matrix reshape long wide rows to columns spread",
    example=dale.Example(
        data={
            "sales": [{"shop": "A", "month": "may", "total": 4}, {"shop": "A", "month": "june", "total": 6}]
        },
        params={
            "handle": "sales",
            "by": ["shop"],
            "columns": "month",
            "measure": {"fn": "sum", "field": "total"},
        },
        gives=[{"shop": "A", "may": 4, "june": 6}],
    ),
)
def pivot(registry: dale.DataRegistry, params: PivotParams) -> dale.Table:
    """Give a row for each `by` group and a field for each value of `columns`, holding a measure.

    Rows come in order of first appearance. So do fields, but numbers, times and labels that differ only in
    their digits go upwards. A missing value gives the field `(missing)`. A cell with no rows holds what the
    measure gives for none: 0 for a count, and nothing for a sum.
    """
    grid, table = _grid(registry, params), registry.data(params.handle)
    height, count = grid.keys.height, len(grid.rows)
    figures = pl.concat([grid.figures.values, _of_no_rows(table, params.measure, grid.figures.dtype)])
    places = pl.repeat(count, height * len(grid.names), dtype=pl.UInt32, eager=True)
    cells = figures.rechunk()[places.scatter(grid.columns * height + grid.rows, dale.row_numbers(count))]
    fields = [
        replace(grid.figures, name=name, values=cells.slice(place * height, height))
        for place, name in enumerate(grid.names)
    ]
    return dale.Table.of([*grid.keys.columns(), *fields], height)


def _of_no_rows(table: dale.Table, measure: dale.Measure, dtype: pl.DataType) -> pl.Series:
    if measure.value is not None:
        # A ratio of counts would divide by zero.
        return dale.missing(1, dtype)
    return dale.summarise(table.head(0), [], [measure]).column(measure.as_).values.cast(dtype)
