"""Totals and other figures for groups of rows."""

from functools import partial
from typing import Annotated

from pydantic import Field

import dale
from dale_table import splits


class AggregateParams(dale.NewHandleParams):
    handle: Annotated[str, dale.HandleRef(("list", "dict"))]
    by: list[dale.GroupKey] = Field([])
    measures: list[dale.Measure] = Field([], max_length=1000)


def _grouping(table: dale.Table, params: AggregateParams) -> list[str | dale.Computed]:
    if table.kind == "dict" and table.holds != "records" and not table.is_shapeless:
        raise dale.TypeMismatchError(
            f"{dale.quote(params.handle)} is a dict, but not one of groups. Turn it into rows with to_list."
        )
    by: list[str | dale.Computed] = [*table.key_fields, *params.by]
    if not by and not params.measures:
        raise dale.InvalidParamsError("Give 'measures', or 'by' alone for the distinct values.")
    return by


def _says(params: AggregateParams) -> str:
    if not params.measures:
        return f"list the distinct {dale.in_words(params.by) or 'keys'}"
    groups = f"for each {dale.in_words(params.by)}" if params.by else "over all rows"
    return f"{groups}: {dale.in_words(params.measures)}"


@dale.primitive(
    "aggregate",
    AggregateParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    needs="named",
    says=_says,
    splits=splits.aggregate,
    creates_handle=True,
    keywords="total sum average mean median count distinct unique per each summarise correlation",
    example=dale.Example(
        data={"sales": [{"shop": "A", "total": 4}, {"shop": "B", "total": 2}, {"shop": "A", "total": 9}]},
        params={
            "handle": "sales",
            "by": ["shop"],
            "measures": [{"fn": "sum", "field": "total", "as": "takings"}, {"fn": "count", "as": "sales"}],
        },
        gives=[{"shop": "A", "takings": 13, "sales": 2}, {"shop": "B", "takings": 2, "sales": 1}],
    ),
)
def aggregate(registry: dale.DataRegistry, params: AggregateParams) -> dale.Table:
    """Give a row of measures for each `by` group, or one for all rows; with no measures, the distinct keys.

    Groups come in order of first appearance, and measures skip missing values. A `group_by` dict is
    grouped by its key, and then by `by`.
    """
    table = registry.data(params.handle)
    summary = partial(dale.summarise, by=_grouping(table, params), measures=params.measures)
    keys = [*table.key_fields, *(key.plain_field for key in params.by)]
    return dale.postponed(registry, table, keys, summary) or summary(table)
