"""Finds the keys of nested dicts, such as scores by person. They are stored as field names, but are data."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from dale.agent.privacy.masks import KEY
from dale.agent.privacy.names import unsure_names
from dale.data.table import Table
from dale.data.types import contains_kind, kind_of, list_items, record_parts, type_name

_FIELD_LIKE = re.compile(r"[a-z][A-Za-z_]*")
_FEW = 3


def map_keys(table: Table) -> set[str]:
    """The names in a table, at any depth, that are a map's keys rather than a record's fields."""
    keys = unsure_names(table) - set(table.names)
    if not table.rows.is_built:
        # A file that is read in pieces declares its fields, or its loader has said which are unsure.
        return keys
    keys |= {key for column in table.frame for key in _keys_within(column)} - set(table.names)
    if table.kind == "dict" and table.holds == "record" and not table.keys_in_records:
        parts = {name: table.frame.get_column(name) for name in table.value_fields}
        keys.update(_keys_among(parts, in_dict=True))
    return keys


def fields_without(table: Table, keys: set[str]) -> dict[str, str]:
    """A table's names and types, with one `<key>` in place of each record's `keys`."""
    if not keys:
        return dict(table.types)
    return {name: type_name(dtype) for name, dtype in _renamed(table.schema.items(), keys).items()}


def _renamed(fields: Iterable[tuple[str, Any]], keys: set[str]) -> dict[str, pl.DataType]:
    return {KEY if name in keys else name: _without(dtype, keys) for name, dtype in fields}


def _without(dtype: Any, keys: set[str]) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct(_renamed(dtype.to_schema().items(), keys))
    return pl.List(_without(dtype.inner, keys)) if isinstance(dtype, pl.List) else dtype


def _keys_within(values: pl.Series) -> Iterator[str]:
    if not contains_kind(values.dtype, "record"):
        return
    if kind_of(values.dtype) == "list":
        yield from _keys_within(list_items(values))
        return
    parts = record_parts(values)
    if kind_of(values.dtype) == "record":
        yield from _keys_among(parts)
    for part in parts.values():
        yield from _keys_within(part)


def _keys_among(parts: dict[str, pl.Series], in_dict: bool = False) -> Iterable[str]:
    """All of these names or none. A record's fields recur from row to row, and a map's values are alike."""
    kinds = {kind_of(part.dtype) for part in parts.values()} - {"null"}
    if len(parts) < 2 or (len(kinds) > 1 and kinds != {"int", "float"}):
        return ()
    present = pl.DataFrame({str(place): part.is_not_null() for place, part in enumerate(parts.values())})
    rows, counts = present.select(pl.any_horizontal(pl.all()).sum()).item(), present.sum().row(0)
    field_like = all(map(_FIELD_LIKE.fullmatch, parts))
    if rows <= 1:
        # One row cannot show what recurs, so the names and their number must tell.
        alike = in_dict or kinds == {"record"}
        return parts if alike and (not field_like or len(parts) > _FEW) else ()
    sparse = sum(counts) * _FEW <= rows * len(parts)
    return parts if max(counts) == 1 or (sparse and not field_like) else ()
