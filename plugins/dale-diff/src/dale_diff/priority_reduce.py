"""One winning value for each key."""

import json

import polars as pl
from pydantic import Field

import dale

# A rank and a row are packed into one number, so that a single minimum finds the winning row.
_HIGH = 2**32


class PriorityReduceParams(dale.NewHandleParams):
    handle: dale.ListHandle
    key_fields: list[dale.FieldName] = Field(min_length=1)
    value_field: dale.FieldName
    priority: dale.Priority


@dale.primitive(
    "priority_reduce",
    PriorityReduceParams,
    bounded_by_input=True,
    decimals=True,
    needs="named",
    says=lambda params: (
        f"for each {dale.in_words(params.key_fields)}: the {dale.in_words(params.value_field)} that comes "
        f"first among {json.dumps(params.priority, ensure_ascii=False)}"
    ),
    splits=lambda params: dale.ByKey([params.key_fields], order="groups"),
    creates_handle=True,
    keywords="highest best tier level severity precedence winner conflict resolve deduplicate",
    example=dale.Example(
        data={
            "grants": [
                {"user": "ana", "tier": "silver"},
                {"user": "bo", "tier": "silver"},
                {"user": "ana", "tier": "gold"},
            ]
        },
        params={
            "handle": "grants",
            "key_fields": ["user"],
            "value_field": "tier",
            "priority": ["gold", "silver"],
        },
        gives={"ana": "gold", "bo": "silver"},
    ),
)
def priority_reduce(registry: dale.DataRegistry, params: PriorityReduceParams) -> dale.Table:
    """Make a dict of each key to its value that comes earliest in `priority`.

    A value that is not listed is an error. Several key fields make a tuple key, a missing key is a key of its
    own, and keys come in order of first appearance.
    """
    table = registry.data(params.handle)
    keys, value = table.columns(params.key_fields), table.column(params.value_field)
    ranks = dale.priority_ranks(value, params.priority).cast(pl.Int64)
    frame = dale.key_frame(keys)
    scored = frame.with_columns(score=ranks * _HIGH + pl.int_range(table.height, eager=True))
    # Sorting the groups by their first rows is quicker than keeping the rows in order.
    groups = scored.lazy().with_row_index("first").group_by(frame.columns).min().sort("first")
    winners = groups.select("score").collect().to_series() % _HIGH
    while value.name in params.key_fields:
        value = value.named(f"{value.name}_value")
    return dale.Table.of([*keys, value]).take(winners).as_dict(params.key_fields, "value")
