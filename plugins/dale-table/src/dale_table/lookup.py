"""Attaching fields from a dict."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

import dale
from dale_table.lookup_index import read_index
from dale_table.matching import NO_MATCH, Matches
from dale_table.shapes import is_shapeless, take


class JoinLookupParams(dale.NewHandleParams):
    base_handle: dale.ListHandle
    index_handle: dale.DictHandle
    on: list[dale.FieldName] = Field(min_length=1, description="base fields, in the order of the dict's key")
    fields: Annotated[list[str] | None, dale.FieldOf(None)] = Field(
        None, description="default: all but the key; for a dict of single values, the one name to give them"
    )
    how: Literal["left", "inner"] = "left"


@dataclass(frozen=True)
class _Lookup:
    base: dale.Table
    added: dale.Table
    matches: Matches


@dale.once_per_step
def _look_up(registry: dale.DataRegistry, params: JoinLookupParams) -> _Lookup:
    base = registry.data(params.base_handle)
    keys, added = read_index(registry.data(params.index_handle), params.on, params.fields)
    if params.fields is None:
        base.head(0).with_columns(*added.head(0).columns())
    matches = Matches.on(base.columns(params.on), keys)
    # A row with no match keeps its own value in a field that others overwrite, so the two must share a type.
    shared = [name for name in added.names if name in base.frame] if params.how == "left" else []
    for name in shared:
        both = [base.column(name), added.column(name)]
        doubt = both[0].doubt or both[1].doubt
        own, other = (dale.Column(name, values, doubt) for values in dale.unify(both, allow_mixed=True))
        base, added = base.with_columns(own, overwrite=True), added.with_columns(other, overwrite=True)
    return _Lookup(base, added, matches)


def _estimate(registry: dale.DataRegistry, params: JoinLookupParams) -> dale.CostEstimate:
    lookup = _look_up(registry, params)
    return dale.CostEstimate(*lookup.matches.price(lookup.base, lookup.added, params.how == "left"))


@dale.primitive(
    "join_lookup",
    JoinLookupParams,
    cost_estimator=_estimate,
    creates_handle=True,
    keywords="vlookup enrich attach merge match map translate update",
    example=dale.Example(
        data={"orders": [{"sku": "A"}, {"sku": "B"}], "prices": {"A": {"price": 12}}},
        params={"base_handle": "orders", "index_handle": "prices", "on": ["sku"]},
        gives=[{"sku": "A", "price": 12}, {"sku": "B", "price": None}],
    ),
)
def join_lookup(registry: dale.DataRegistry, params: JoinLookupParams) -> dale.Table:
    """Add fields to rows from a dict, giving a row per match.

    A field named in `fields` replaces the base's field of that name in the rows that find a match;
    any other clash of names is `FIELD_COLLISION`. A missing key never matches.
    """
    lookup = _look_up(registry, params)
    if is_shapeless(lookup.base):
        return lookup.base
    base_rows, index_rows = lookup.matches.pairs(params.how == "left")
    base, added = take(lookup.base, base_rows), take(lookup.added, index_rows).columns()
    for place, column in enumerate(added):
        if column.name in base.frame and index_rows.has_nulls():
            values = column.values.zip_with(index_rows.is_not_null(), base.column(column.name).values)
            added[place] = dale.Column(column.name, values, column.doubt)
    result = base.with_columns(*added, overwrite=True)
    return result.warn(NO_MATCH) if 0 < lookup.base.height == lookup.matches.unmatched else result
