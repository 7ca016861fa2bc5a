"""Attaching fields from a dict."""

from typing import Literal

from pydantic import Field

import dale
from dale_table.lookup_index import read_index, unpacked
from dale_table.pairing import Sides


class JoinLookupParams(dale.NewHandleParams):
    base_handle: dale.ListHandle
    index_handle: dale.DictHandle
    on: list[dale.FieldName] = Field(min_length=1, description="base fields, in the order of the dict's key")
    fields: list[str] | None = Field(
        None, description="default: all but the key; for a dict of single values, the one name to give them"
    )
    how: Literal["left", "inner"] = "left"


@dale.once_per_step
def _sides(registry: dale.DataRegistry, params: JoinLookupParams) -> Sides:
    base, index = registry.data(params.base_handle), unpacked(registry.data(params.index_handle))
    keys, added = read_index(index, params.on, params.fields)
    clashes = [name for name in added.names if name in base]
    if clashes and params.fields is None:
        raise dale.FieldCollisionError(
            f"Both sides have a field {dale.quote(clashes[0])}. List the fields to add in 'fields' "
            "(one that is listed replaces the base's), or use join, which adds a suffix.",
            {"field": clashes[0][:60]},
        )
    matches = dale.Matches.on(base.columns(params.on), keys, right_unique=index.holds != "records")
    sides = Sides(base, added, matches)
    return sides.sharing_types() if params.how == "left" else sides


def _estimate(registry: dale.DataRegistry, params: JoinLookupParams) -> dale.CostEstimate:
    return _sides(registry, params).price(keep_unmatched=params.how == "left")


@dale.primitive(
    "join_lookup",
    JoinLookupParams,
    cost_estimator=_estimate,
    decimals=True,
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
    sides = _sides(registry, params)
    if sides.left.is_shapeless or (sides.right.is_shapeless and params.how == "inner"):
        return dale.Table.of([]).warn(*sides.warnings)
    lefts, rights = sides.matches.pairs(keep_unmatched=params.how == "left")
    return sides.joined(lefts, rights, right_wins=rights.is_not_null())
