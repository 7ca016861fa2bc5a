"""Putting rows in order."""

from pydantic import Field

import dale


class SortByParams(dale.NewHandleParams):
    handle: dale.ListHandle
    keys: list[dale.SortKey] = Field(min_length=1)


@dale.primitive(
    "sort_by",
    SortByParams,
    bounded_by_input=True,
    creates_handle=True,
    keywords="order rank ascending descending highest lowest first",
    example=dale.Example(
        data={"orders": [{"id": 1, "total": 40}, {"id": 2, "total": 250}]},
        params={"handle": "orders", "keys": [{"field": "total", "order": "desc"}]},
        gives=[{"id": 2, "total": 250}, {"id": 1, "total": 40}],
    ),
)
def sort_by(registry: dale.DataRegistry, params: SortByParams) -> dale.Table:
    """Sort rows.

    Ties keep their order, and missing values come last in either direction.
    """
    table = registry.data(params.handle)
    return table.take(dale.sort_order(table, params.keys))
