"""Turning rows into dicts, and back."""

from pydantic import Field

import dale
from dale_table import splits
from dale_table.names import unused_name


class KeyParams(dale.NewHandleParams):
    handle: dale.ListHandle
    key_fields: list[dale.FieldName] = Field(min_length=1)


@dale.primitive(
    "index_by",
    KeyParams,
    needs="carried",
    converts_to="dict",
    says=lambda params: f"look rows up by {dale.in_words(params.key_fields)}, which must be unique",
    bounded_by_input=True,
    decimals=True,
    splits=lambda params: dale.ByKey([params.key_fields], keeps_rows=True),
    creates_handle=True,
    keywords="lookup dictionary unique key id",
    example=dale.Example(
        data={"stock": [{"sku": "A", "units": 3}, {"sku": "B", "units": 0}]},
        params={"handle": "stock", "key_fields": ["sku"]},
        gives={"A": {"sku": "A", "units": 3}, "B": {"sku": "B", "units": 0}},
    ),
)
def index_by(registry: dale.DataRegistry, params: KeyParams) -> dale.Table:
    """Make a dict of unique key to record.

    Several fields make a tuple key. A repeated key is `DUPLICATE_KEY`.
    """
    table = registry.data(params.handle)
    repair = "Add a key field, use group_by, or keep one row of each key with top_k."
    dale.require_unique(table.columns(params.key_fields), repair)
    return table.as_dict(params.key_fields, "record")


@dale.primitive(
    "group_by",
    KeyParams,
    needs="carried",
    converts_to="dict",
    says=lambda params: f"group the rows by {dale.in_words(params.key_fields)}",
    bounded_by_input=True,
    decimals=True,
    splits=lambda params: dale.ByRow(keeps_rows=True),
    creates_handle=True,
    keywords="bucket partition collect one-to-many",
    example=dale.Example(
        data={"visits": [{"user": "ann", "page": 1}, {"user": "ann", "page": 2}]},
        params={"handle": "visits", "key_fields": ["user"]},
        gives={"ann": [{"user": "ann", "page": 1}, {"user": "ann", "page": 2}]},
    ),
)
def group_by(registry: dale.DataRegistry, params: KeyParams) -> dale.Table:
    """Make a dict of key to list of records; for totals use aggregate.

    Keys come in order of first appearance. Rows with a missing key form a group.
    """
    return registry.data(params.handle).as_dict(params.key_fields, "records")


@dale.primitive(
    "dict_frequency",
    KeyParams,
    needs="named",
    says=lambda params: f"count the rows of each {dale.in_words(params.key_fields)}",
    bounded_by_input=True,
    decimals=True,
    splits=splits.dict_frequency,
    creates_handle=True,
    keywords="count tally occurrences histogram how many",
    example=dale.Example(
        data={"visits": [{"user": "ann"}, {"user": "bo"}, {"user": "ann"}]},
        params={"handle": "visits", "key_fields": ["user"]},
        gives={"ann": 2, "bo": 1},
    ),
)
def dict_frequency(registry: dale.DataRegistry, params: KeyParams) -> dale.Table:
    """Make a dict of key to its number of rows.

    Keys come in order of first appearance. As a field, the number is called `count`.
    """
    count = dale.Measure.model_validate({"fn": "count", "as": unused_name("count", params.key_fields)})
    counts = dale.summarise(registry.data(params.handle), params.key_fields, [count])
    return counts.as_dict(params.key_fields, "value")


class ToListParams(dale.NewHandleParams):
    handle: dale.Handle


@dale.primitive(
    "to_list",
    ToListParams,
    needs="carried",
    converts_to="list",
    says=lambda params: "take it as rows",
    bounded_by_input=True,
    decimals=True,
    splits=lambda params: dale.ByRow(keeps_rows=True),
    creates_handle=True,
    keywords="rows convert dict set items entries ungroup",
    example=dale.Example(
        data={"tiers": {"ann": "gold", "bo": "silver"}},
        params={"handle": "tiers"},
        gives=[{"key": "ann", "value": "gold"}, {"key": "bo", "value": "silver"}],
    ),
)
def to_list(registry: dale.DataRegistry, params: ToListParams) -> dale.Table:
    """Turn a dict or a set into rows.

    The rows have the fields that the handle lists, key fields included. A `group_by` dict gives
    back the rows that it was made from.
    """
    table = registry.data(params.handle)
    return table.with_columns()
