"""Choosing rows."""

import dale


class FilterWhereParams(dale.NewHandleParams):
    handle: dale.ListHandle
    predicate: dale.Predicate


@dale.primitive(
    "filter_where",
    FilterWhereParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    needs="carried",
    says=lambda params: f"keep rows where {dale.in_words(params.predicate)}",
    splits=lambda params: dale.ByRow(),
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
    query = dale.Query(registry.data(params.handle), by_row=True)
    return query.filter(
        dale.mask_of(params.predicate, query), dale.plain_tests(params.predicate, query.table)
    )
