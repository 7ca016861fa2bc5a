"""Turning rows into dicts."""

from pydantic import Field

import dale


class KeyParams(dale.NewHandleParams):
    handle: dale.ListHandle
    key_fields: list[dale.FieldName] = Field(min_length=1)


@dale.primitive(
    "index_by",
    KeyParams,
    bounded_by_input=True,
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
    bounded_by_input=True,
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
