"""A handle's fields, or a summary of one."""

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

    Numbers give `count`, `min`, `max`, `mean` and `null_rate`. Other types give `distinct_count`,
    `null_rate` and `top_k`, the ten commonest values with their counts. Missing values count only
    in `null_rate`.
    """
    table = registry.data(params.handle)
    if params.field is None:
        types = branch_of(table.types, dale.MAX_FIELDS)
        return dale.PrimitiveOutput(result={"fields": Clipper().fit(types, MAX_BYTES - 20)})
    column = table.column(params.field)
    present = dale.Column(column.name, column.values.drop_nulls())
    summary = _range(present) if column.kind in ("int", "float", "decimal") else _commonest(present)
    null_rate = column.values.null_count() / max(table.height, 1)
    return dale.PrimitiveOutput(result=summary | {"null_rate": null_rate})


def _range(column: dale.Column) -> dict[str, Any]:
    numbers = column.numbers().rechunk()
    summary = {"count": len(numbers), "min": numbers.min(), "max": numbers.max(), "mean": numbers.mean()}
    return {name: dale.to_jsonable(number) for name, number in summary.items()}


def _commonest(column: dale.Column) -> dict[str, Any]:
    groups = (
        dale.key_frame([column]).with_row_index("row").group_by("k0").agg(pl.col("row").first(), pl.len())
    )
    top = groups.top_k(_TOP, by=["len", "row"], reverse=[False, True]).sort(
        "len", "row", descending=[True, False]
    )
    return {
        "distinct_count": groups.height,
        "top_k": [
            {"value": Clipper().fit(cell(column.values, row), _VALUE_BYTES), "count": count}
            for row, count in top.select("row", "len").iter_rows()
        ],
    }
