"""Putting rows in order."""

from pydantic import Field

import dale
from dale_table.leaders import leading_rows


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


class TopKParams(dale.NewHandleParams):
    handle: dale.ListHandle
    k: int = Field(ge=0)
    keys: list[dale.SortKey] = Field([])
    by: list[dale.FieldName] = Field([])


@dale.primitive(
    "top_k",
    TopKParams,
    bounded_by_input=True,
    creates_handle=True,
    keywords="top bottom best largest smallest most latest limit head deduplicate duplicates per",
    example=dale.Example(
        data={"sales": [{"shop": "A", "total": 4}, {"shop": "B", "total": 2}, {"shop": "A", "total": 9}]},
        params={"handle": "sales", "k": 1, "keys": [{"field": "total", "order": "desc"}], "by": ["shop"]},
        gives=[{"shop": "A", "total": 9}, {"shop": "B", "total": 2}],
    ),
)
def top_k(registry: dale.DataRegistry, params: TopKParams) -> dale.Table:
    """Keep the first k rows in `keys` order, of each `by` group if given.

    Ties go to the earlier row, and missing values come last. Groups come one after another, in order
    of first appearance. With `k` 1 and no `keys`, this drops the rows that repeat a key.
    """
    table = registry.data(params.handle)
    return table.take(leading_rows(table, params.keys, min(params.k, table.height), table.columns(params.by)))
