"""The first rows in some order."""

from functools import partial

from pydantic import Field

import dale
from dale_table import splits
from dale_table.leaders import leading_rows
from dale_table.sort_by import sorted_rows


class TopKParams(dale.NewHandleParams):
    handle: dale.ListHandle
    k: int = Field(ge=0)
    keys: list[dale.SortKey] = Field([])
    by: list[dale.GroupKey] = Field([])


def _says(params: TopKParams) -> str:
    order = f" by {dale.in_words(params.keys)}" if params.keys else ""
    groups = f" of each {dale.in_words(params.by)}" if params.by else ""
    return f"keep the first {params.k:,} row{'s' * (params.k != 1)}{order}{groups}"


@dale.primitive(
    "top_k",
    TopKParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    needs="carried",
    says=_says,
    splits=splits.top_k,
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
    if not params.by:
        return (sorted_rows(table, params.keys) if params.keys else table).head(min(params.k, table.max_rows))
    leaders, keys = partial(_leaders, params), [key.plain_field for key in params.by]
    return dale.postponed(registry, table, keys, leaders) or leaders(table)


def _leaders(params: TopKParams, table: dale.Table) -> dale.Table:
    # Ties may never call on the later keys, but a wrong type is an error on any day's data.
    dale.sort_terms(params.keys, dale.Query(table))
    groups = [dale.evaluate(key.value, table) for key in params.by]
    return table.take(leading_rows(table, params.keys, min(params.k, table.max_rows), groups))
