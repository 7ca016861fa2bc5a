"""Putting rows in order."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import Field

import dale


class SortByParams(dale.NewHandleParams):
    handle: dale.ListHandle
    keys: list[dale.SortKey] = Field(min_length=1)


@dale.primitive(
    "sort_by",
    SortByParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    needs="carried",
    says=lambda params: f"sort by {dale.in_words(params.keys)}",
    splits=lambda params: dale.InOrder(params.keys),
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
    if not table.rows.is_built and table.max_bytes > registry.free_bytes:
        # A sort holds all its rows at once. Counting them makes the bound exact.
        table.rows.count()
        registry.require_room(table.max_bytes, "Sorting these rows")
    return sorted_rows(table, params.keys)


def sorted_rows(
    table: dale.Table,
    keys: Sequence[dale.SortKey],
    deciding: int = 0,
    places: Mapping[str, str] | None = None,
) -> dale.Table:
    """The table in the order of `keys`. Those after the one at `deciding` only break ties."""
    query = dale.Query(table, places, by_row=True)
    terms, descending = dale.sort_terms(keys, query, deciding)
    # A field that sorts as it stands needs no copy to sort by.
    ranks = [term if _is_own(term, table) else replace(term, name=dale.hidden_name()) for term in terms]
    names = [rank.name for rank in ranks]
    keyed = query.select([*map(query.field, table.names), *(r for r in ranks if r.name not in table)])
    # If an earlier step put off restoring the rows' order, its key breaks ties here.
    rows, stable, unsorted = keyed.lazy, True, keyed.rows.unsorted
    if unsorted and unsorted.is_source:
        rows, stable = unsorted.plan, unsorted.has_ties
        names, descending = [*names, unsorted.place], [*descending, False]
    by, hidden = map(dale.column_named, names), [name for name in names if name not in table]
    ordered = rows.sort(by, descending=descending, nulls_last=True, maintain_order=stable).drop(hidden)
    return table.with_rows(keyed.extended(ordered, counted=table.rows.counted).rows)


def _is_own(term: dale.Term, table: dale.Table) -> bool:
    return term.name in table and term.expr.meta.eq(dale.column_named(term.name))
