"""Stepping down into nested values, while remembering the row that each came from."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

import polars as pl

import dale
from dale_loaders.records.mixed_cells import Opened


@dataclass(frozen=True)
class Level:
    """The elements of the arrays in `holder`, and how many of them each of its cells gave."""

    holder: dale.Column
    elements: dale.Column
    counts: pl.Series
    has_arrays: bool

    @property
    def parents(self) -> pl.Series:
        """For each element, its row in `holder`."""
        return dale.list_items(dale.row_numbers(len(self.counts)).repeat_by(self.counts))


def unpack(registry: dale.DataRegistry, column: dale.Column) -> Level:
    """An array gives its items, a missing value nothing, and any other value itself."""
    values = column.values
    if column.kind == "list":
        arrays = True
        elements, counts = dale.list_items(values), values.list.len().fill_null(0)
    elif column.kind in ("mixed", "tuple"):
        opened = Opened(registry, column)
        cells = opened.cells
        arrays = any(isinstance(cell, list | tuple) for cell in cells)
        groups = list(map(_items, cells))
        elements = opened.series(list(chain.from_iterable(groups)))
        counts = pl.Series(list(map(len, groups)), dtype=pl.Int64)
    else:
        arrays, elements, counts = False, values.drop_nulls(), values.is_not_null()
    return Level(
        column, dale.Column(column.name, elements, traits=column.traits), counts.cast(pl.Int64), arrays
    )


def _items(cell: Any) -> Any:
    if isinstance(cell, list | tuple):
        return cell
    return () if cell is None or cell == {} else (cell,)


def inside(registry: dale.DataRegistry, column: dale.Column, name: str) -> dale.Column:
    """The field `name` of a column's records, or `FIELD_NOT_FOUND`."""
    if column.values.is_empty() and column.kind != "record":
        return dale.Column(f"{column.name}.{name}", dale.missing(0))
    if column.kind == "mixed":
        opened = Opened(registry, column)
        records = [cell if isinstance(cell, dict) else {} for cell in opened.cells]
        if any(name in record for record in records):
            return dale.Column(
                f"{column.name}.{name}", opened.series([record.get(name) for record in records])
            )
    return dale.Table.of([column]).column(f"{column.name}.{name}")


def object_members(registry: dale.DataRegistry, table: dale.Table, names: list[str]) -> dale.Table | None:
    """A loaded object as one row, with a field for each of `names`; `None` if the first is no key."""
    if len(table.key_fields) != 1 or table.key().kind != "str":
        return None
    keys = table.key().values
    members = {}
    for name in names:
        parts = name.split(".", 32)
        for key in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
            if key not in members and (rows := keys.eq_missing(key)).any():
                members[key] = dale.Column(key, _member(registry, table.take(rows)))
        if not members:
            return None
    return dale.Table.of(members.values())


def _member(registry: dale.DataRegistry, entry: dale.Table) -> pl.Series:
    columns = entry.columns(entry.names if entry.keys_in_records else entry.value_fields)
    if entry.holds == "value":
        value = entry.column(entry.value_fields[0])
        if value.kind != "mixed":
            return value.values
        opened = Opened(registry, value)
        return opened.series(opened.cells)
    # The entries of a dict share their fields, so this one has blanks for those of the others.
    records = dale.Table.of(
        [column for column in columns if not column.is_blank] or columns
    ).frame.to_struct()
    return records if entry.holds == "record" else records.implode()
