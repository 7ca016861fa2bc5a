"""Dropping repeated rows."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

import dale
from dale_table import splits


class DistinctParams(dale.NewHandleParams):
    handle: dale.ListHandle
    by: list[dale.FieldOrValue] = Field([], description="what makes two rows the same; default: every field")
    keep: Literal["first", "last"] = "first"


def _says(params: DistinctParams) -> str:
    if params.by:
        return f"keep the {params.keep} row for each {dale.in_words(params.by)}"
    return f"keep the {params.keep} of each set of identical rows"


@dale.primitive(
    "distinct",
    DistinctParams,
    bounded_by_input=True,
    decimals=True,
    needs=lambda params: "carried" if params.by else "all",
    says=_says,
    splits=splits.distinct,
    creates_handle=True,
    keywords="deduplicate duplicates repeated unique drop identical once",
    example=dale.Example(
        data={"visits": [{"who": "a", "day": 1}, {"who": "b", "day": 1}, {"who": "a", "day": 2}]},
        params={"handle": "visits", "by": ["who"]},
        gives=[{"who": "a", "day": 1}, {"who": "b", "day": 1}],
    ),
)
def distinct(registry: dale.DataRegistry, params: DistinctParams) -> dale.Table:
    """Drop repeated rows, keeping one whole row of each.

    Rows keep their order. Missing values are equal to each other.
    """
    table = registry.data(params.handle)
    if not table.names:
        return table.head(1)
    query = dale.Query(table)
    keys = [
        replace(dale.term_of(key, query).keys(), name=dale.hidden_name()) for key in params.by or table.names
    ]
    keyed, names = query.select([*map(query.field, table.names), *keys]), [key.name for key in keys]
    kept = keyed.lazy.unique(names, keep=params.keep, maintain_order=True).drop(names)
    return table.with_rows(keyed.extended(kept).rows)
