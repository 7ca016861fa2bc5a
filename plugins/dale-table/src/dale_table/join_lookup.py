"""Attaching fields from a dict."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import polars as pl
from pydantic import Field

import dale
from dale_table import splits
from dale_table.join import EMPTY_SIDE
from dale_table.join_plans import open_to_filters, paired
from dale_table.key_checks import Pairs, count_pairs, looked_up, require_no_near_miss
from dale_table.lookup_index import read_index, unpacked
from dale_table.sides import Match, Side, keyed_sides, unmatched_remark


class JoinLookupParams(dale.NewHandleParams):
    base_handle: dale.ListHandle
    index_handle: dale.DictHandle
    on: list[dale.FieldName] = Field(min_length=1, description="base fields, in the order of the dict's key")
    fields: list[str] | None = Field(
        None, description="default: all but the key; for a dict of single values, the one name to give them"
    )
    how: Literal["left", "inner"] = "left"
    match: Match | None = None


@dataclass(frozen=True)
class _Lookup:
    """A checked lookup. `replaced` has the hidden column of the dict that stands in for each base field."""

    base: Side
    index: Side
    replaced: dict[str, str]
    pairs: Pairs


@dale.once_per_step
def _checked(registry: dale.DataRegistry, params: JoinLookupParams) -> _Lookup:
    base, index = (
        dale.Query(registry.data(params.base_handle), by_row=True),
        unpacked(registry.data(params.index_handle)),
    )
    keys, added = read_index(index, params.on, params.fields)
    replaced = {name: dale.hidden_name() for name in added.names if name in base.table}
    for name in replaced if params.fields is None else ():
        raise dale.FieldCollisionError(
            f"Both sides have a field {dale.quote(name)}. List the fields to add in 'fields' "
            "(one that is listed replaces the base's), or use join, which adds a suffix.",
            {"field": name[:60]},
        )
    hidden = [key.named(dale.hidden_name()) for key in keys]
    rows = dale.Query(dale.Table.of([*added.columns(), *hidden], open_ended=added.open_ended))
    fields = [replace(rows.field(name), name=replaced.get(name, name)) for name in added.names]
    theirs = [
        replace(rows.field(column.name), name=key.name) for column, key in zip(hidden, keys, strict=True)
    ]
    on = list(zip(map(base.field, params.on), theirs, strict=True))
    left, right = keyed_sides((base, map(base.field, base.names)), (rows, fields), on, params.match)
    if params.match is None:
        require_no_near_miss(registry, left, right, both_ways=index.holds == "records")
    # Distinct keys can become equal when they are matched, as two spellings of one time or nearby floats do.
    types = [right.table.schema[name] for name in right.keys]
    same_keys = types == [key.dtype for key in keys] and pl.Float64 not in types
    if index.holds != "records" and same_keys and params.match != "loose":
        return _Lookup(left, right, replaced, looked_up(right, left, (0, 0)))
    return _Lookup(left, right, replaced, count_pairs(registry, left, right))


def _estimate(registry: dale.DataRegistry, params: JoinLookupParams) -> dale.CostEstimate:
    step = _checked(registry, params)
    base, pairs = step.base.table, step.pairs
    alone = pairs.alone[0] * (params.how == "left" and pairs.unique is not step.index)
    padded = base.max_bytes + base.max_rows * dale.blank_row_bytes(step.index.table.head(0).frame)
    return dale.CostEstimate(pairs.count + alone, pairs.size + padded, grows=pairs.unique is None)


def _says(params: JoinLookupParams) -> str:
    dropped = ", dropping rows that have no match" * (params.how == "inner")
    fields = dale.in_words(params.fields) if params.fields else "the fields"
    keys = dale.in_words(params.on)
    return f"add {fields} of {params.index_handle} to {params.base_handle}, by {keys}{dropped}"


@dale.primitive(
    "join_lookup",
    JoinLookupParams,
    cost_estimator=_estimate,
    decimals=True,
    needs="carried",
    consults=lambda params: () if params.fields is None else [params.index_handle],
    says=_says,
    splits=splits.join_lookup,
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
    any other clash of names is `FIELD_COLLISION`. A missing key never matches. It stops if text keys
    differ only in case, spaces, quotes, dashes, leading zeros or Unicode form, unless
    `match` says which is meant.
    """
    step = _checked(registry, params)
    base, index = step.base, step.index
    unknown = index.table.open_ended and not (index.fields or index.table.max_rows)
    if registry.data(params.base_handle).is_shapeless or (unknown and params.how == "inner"):
        return dale.Table.of([])
    max_rows = _estimate(registry, params).estimated_rows
    pair = partial(paired, how=params.how, max_rows=max_rows, one_each=step.pairs.unique is index)
    query = dale.Query(open_to_filters(pair, base, index, params.how), by_row=True)
    fields = {name: query.field(name) for name in (*base.fields, *index.fields)}
    for name, hidden in step.replaced.items():
        theirs = replace(fields.pop(hidden), name=name)
        fields[name] = (
            theirs
            if params.how == "inner"
            else _where_matched(query.field(index.keys[0]), theirs, fields[name])
        )
    joined = query.select(fields.values(), open_ended=base.table.open_ended or index.table.open_ended)
    remarks = (unmatched_remark(base, index, "base"),)
    return joined.changed(remarks=remarks, notes=(EMPTY_SIDE,) * index.table.open_ended)


def _where_matched(key: dale.Term, theirs: dale.Term, ours: dale.Term) -> dale.Term:
    dale.require_one_currency([replace(theirs, name=f"{theirs.name} in the dict"), ours])
    both = dale.one_type([theirs, ours], allow_mixed=True)
    chosen = pl.when(key.expr.is_not_null()).then(both[0].expr).otherwise(both[1].expr)
    return both[0].becomes(chosen, doubt=dale.first_doubt(both), traits=dale.shared_traits(both))
