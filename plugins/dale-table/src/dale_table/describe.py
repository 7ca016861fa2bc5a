"""A handle's fields, or a summary of one."""

from dataclasses import replace
from typing import Any

import polars as pl

import dale
from dale_table.clip import MAX_BYTES, Clipper, branch_of
from dale_table.views import cell

_TOP = 10
# What is left for each value once the counts and the keys have their room.
_VALUE_BYTES = (MAX_BYTES - 500) // _TOP


class DescribeParams(dale.Params):
    handle: dale.Handle
    field: dale.FieldName | None = None


@dale.primitive(
    "describe",
    DescribeParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    needs=lambda params: "all" if params.field is None else "named",
    says=lambda params: f"describe {dale.in_words(params.field) if params.field else params.handle}",
    reveals_values=True,
    keywords="profile statistics schema columns types range common values",
    example=dale.Example(
        data={"orders": [{"total": 40}, {"total": 250}, {"total": None}, {"total": 10}]},
        params={"handle": "orders", "field": "total"},
        gives={"count": 3, "min": 10, "max": 250, "mean": 100.0, "null_rate": 0.25},
    ),
)
def describe(registry: dale.DataRegistry, params: DescribeParams) -> dale.PrimitiveOutput:
    """Show a field's range or commonest values; with no field, the fields and their types.

    Numbers and durations give `count`, `min`, `max`, `mean` and `null_rate`. Other types give
    `distinct_count`, `null_rate` and `top_k`, the ten commonest values with their counts. Missing values
    count only in `null_rate`.
    """
    table = registry.data(params.handle)
    if params.field is None:
        types = branch_of(table.types, dale.MAX_FIELDS)
        return dale.PrimitiveOutput(result={"fields": Clipper().fit(types, MAX_BYTES - 20)})
    query = dale.Query(table)
    term = replace(query.field(params.field), name="value")
    if term.kind in ("int", "float", "decimal", "duration"):
        return dale.PrimitiveOutput(result=_range(query, term))
    return dale.PrimitiveOutput(result=_commonest(query.select([term, replace(term.keys(), name="key")])))


def _range(query: dale.Query, term: dale.Term) -> dict[str, Any]:
    specs = [{"fn": fn, "field": "value", "as": fn} for fn in ("count", "min", "max", "mean")]
    measures = list(map(dale.Measure.model_validate, [{"fn": "count", "as": "rows"}, *specs]))
    values = query.select([term])
    try:
        figures = dale.summarise(values, [], measures)
    except dale.NumberOverflowError:
        # An infinite value leaves no mean, but the range is what shows it.
        figures = dale.summarise(values, [], measures[:-1]).with_columns(dale.Column("mean", dale.missing(1)))
    summary = {column.name: dale.to_jsonable(column.cell(0)) for column in figures.columns()}
    rows = summary.pop("rows")
    return summary | {"null_rate": (rows - summary["count"]) / max(rows, 1)}


def _commonest(cells: dale.Table) -> dict[str, Any]:
    counted = cells.lazy.with_row_index("row").group_by("key").agg(pl.col("row", "value").first(), pl.len())
    everything = cells.extended(counted).frame
    groups, rows = everything.drop_nulls("key"), int(everything["len"].sum())
    top = groups.top_k(_TOP, by=["len", "row"], reverse=[False, True]).sort(
        "len", "row", descending=[True, False]
    )
    return {
        "distinct_count": groups.height,
        "top_k": [
            {"value": Clipper().fit(cell(top["value"], place), _VALUE_BYTES), "count": count}
            for place, count in enumerate(top["len"])
        ],
        "null_rate": (rows - int(groups["len"].sum())) / max(rows, 1),
    }
