"""Stacking tables."""

from collections import Counter

import polars as pl
from pydantic import Field

import dale
from dale_table.stack import Stack


class ConcatParams(dale.NewHandleParams):
    handles: list[dale.ListHandle] = Field(min_length=1, max_length=1000)
    source_field: dale.NewField | None = Field(None, description="a new field for each row's handle name")


@dale.once_per_step
def _stacks(registry: dale.DataRegistry, params: ConcatParams) -> dict[str, tuple[list[str], Stack]]:
    """For each field, the handles that have it and their columns."""
    found: dict[str, dict[str, dale.Column]] = {}
    for handle in dict.fromkeys(params.handles):
        for column in registry.data(handle).columns():
            found.setdefault(column.name, {})[handle] = column
    if len(found) > dale.MAX_FIELDS:
        raise dale.RegistryLimitError(f"The result would have over {dale.MAX_FIELDS:,} fields.")
    return {name: (list(columns), Stack(list(columns.values()))) for name, columns in found.items()}


def _estimate(registry: dale.DataRegistry, params: ConcatParams) -> dale.CostEstimate:
    copies = Counter(params.handles)
    heights = {handle: registry.data(handle).height * count for handle, count in copies.items()}
    rows, size = sum(heights.values()), 0
    for handles, stack in _stacks(registry, params).values():
        size += sum(copies[handle] * piece for handle, piece in zip(handles, stack.sizes(), strict=True))
        size += dale.cell_width(stack.dtype) * (rows - sum(heights[handle] for handle in handles))
    if params.source_field:
        size += sum(height * dale.size_of(pl.Series([handle])) for handle, height in heights.items())
    return dale.CostEstimate(rows, size)


@dale.primitive(
    "concat",
    ConcatParams,
    cost_estimator=_estimate,
    decimals=True,
    creates_handle=True,
    keywords="stack append union combine together files",
    example=dale.Example(
        data={"may": [{"id": 1}], "june": [{"id": 2, "note": "late"}]},
        params={"handles": ["may", "june"], "source_field": "month"},
        gives=[{"id": 1, "note": None, "month": "may"}, {"id": 2, "note": "late", "month": "june"}],
    ),
)
def concat(registry: dale.DataRegistry, params: ConcatParams) -> dale.Table:
    """Stack lists, lining fields up by name.

    A field that a list lacks is missing in its rows. A field whose types disagree becomes `mixed`.
    """
    tables = [registry.data(handle) for handle in params.handles]
    sources = [(handle, table.height) for handle, table in zip(params.handles, tables, strict=True)]
    columns = []
    for name, (handles, stack) in _stacks(registry, params).items():
        own, dtype = dict(zip(handles, stack.pieces, strict=True)), stack.pieces[0].dtype
        pieces = [own[handle] if handle in own else dale.missing(height, dtype) for handle, height in sources]
        columns.append(dale.Column(name, pl.concat(pieces), dale.first_doubt(stack.columns)))
    if params.source_field and not all(table.is_shapeless for table in tables):
        labels = [pl.Series([handle]).new_from_index(0, height) for handle, height in sources]
        columns.append(dale.Column(params.source_field, pl.concat(labels)))
    bare = len(columns) == 1 and {table.holds for table in tables if table.height} == {"value"}
    rows, open_ended = sum(height for _, height in sources), any(table.open_ended for table in tables)
    stacked = dale.Table.of(columns, rows, holds="value" if bare else "record", open_ended=open_ended)
    if rows and any(table.open_ended and not table.height for table in tables):
        return stacked.warn("One list is empty. Any field that it might have had is missing.")
    return stacked
