"""Choosing rows."""

import dale


class FilterWhereParams(dale.NewHandleParams):
    handle: dale.ListHandle
    predicate: dale.Predicate


@dale.primitive(
    "filter_where",
    FilterWhereParams,
    bounded_by_input=True,
    creates_handle=True,
    keywords="keep only select where search exclude remove between more less than",
    example=dale.Example(
        data={"orders": [{"id": 1, "total": 40}, {"id": 2, "total": 250}]},
        params={"handle": "orders", "predicate": {"field": "total", "op": ">", "value": 100}},
        gives=[{"id": 2, "total": 250}],
    ),
)
def filter_where(registry: dale.DataRegistry, params: FilterWhereParams) -> dale.Table:
    """Keep the rows that match."""
    table = registry.data(params.handle)
    return table.take(dale.matches(params.predicate, table))
