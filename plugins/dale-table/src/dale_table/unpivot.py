"""Wide to long."""

import polars as pl
from pydantic import Field

import dale
from dale_table.stack import Stack


class UnpivotParams(dale.NewHandleParams):
    handle: dale.ListHandle
    keep: list[dale.FieldName]
    fields: list[dale.FieldName] | None = Field(None, min_length=1, description="default: all not in keep")
    name_as: dale.NewField = "field"
    value_as: dale.NewField = "value"


@dale.once_per_step
def _parts(registry: dale.DataRegistry, params: UnpivotParams) -> tuple[dale.Table, pl.Series, Stack]:
    """The fields to keep, and the names and the values of those to fold."""
    table = registry.data(params.handle)
    kept = dale.Table.of(table.columns(dict.fromkeys(params.keep)), table.height)
    names = list(dict.fromkeys(params.fields or [name for name in table.names if name not in kept]))
    if not names:
        raise dale.InvalidParamsError("No field is left to unpivot. Take one out of 'keep'.")
    return kept, pl.Series(names), Stack(table.columns(names))


def _estimate(registry: dale.DataRegistry, params: UnpivotParams) -> dale.CostEstimate:
    if registry.data(params.handle).is_shapeless:
        return dale.CostEstimate(0)
    kept, names, stack = _parts(registry, params)
    size = kept.nbytes * len(names) + dale.size_of(names) * kept.height + sum(stack.sizes())
    return dale.CostEstimate(kept.height * len(names), size)


@dale.primitive(
    "unpivot",
    UnpivotParams,
    cost_estimator=_estimate,
    decimals=True,
    creates_handle=True,
    keywords="melt reshape wide long columns to rows",
    example=dale.Example(
        data={"sales": [{"shop": "A", "may": 4, "june": 6}]},
        params={"handle": "sales", "keep": ["shop"], "name_as": "month"},
        gives=[{"shop": "A", "month": "may", "value": 4}, {"shop": "A", "month": "june", "value": 6}],
    ),
)
def unpivot(registry: dale.DataRegistry, params: UnpivotParams) -> dale.Table:
    """Turn fields into rows of name and value.

    Each row gives one row for each of `fields`, even where its value is missing. Values whose types
    disagree become `mixed`.
    """
    if registry.data(params.handle).is_shapeless:
        return dale.Table.of([])
    kept, names, stack = _parts(registry, params)
    cells = dale.row_numbers(kept.height * len(names))
    rows = cells // len(names)
    fields = cells - rows * len(names)
    values = dale.Column(
        params.value_as, pl.concat(stack.pieces, rechunk=True), dale.first_doubt(stack.columns)
    )
    return kept.take(rows).with_columns(
        dale.Column(params.name_as, names).take(fields), values.take(fields * kept.height + rows)
    )
