"""Writing JSON and JSON Lines."""

from collections.abc import Iterator
from typing import IO, Any

import polars as pl

import dale
from dale_loaders.exports.pieces import pieces
from dale_loaders.threads import ahead


def write_jsonl(table: dale.Table, file: IO[bytes]) -> dict[str, Any]:
    """Write a line for each row."""
    rows = 0
    for items in _items(table):
        file.write(_joined(items + "\n", ""))
        rows += len(items)
    return {"rows": rows}


def write_json(table: dale.Table, file: IO[bytes]) -> dict[str, Any]:
    """Write an object for a dict whose keys JSON can spell, and otherwise an array of the rows."""
    as_object, count = _has_text_keys(table), 0
    file.write(b"{" if as_object else b"[")
    for items in _members(table) if as_object else _items(table):
        file.write(b",\n" if count else b"\n")
        file.write(_joined(items, ",\n"))
        count += len(items)
    file.write((b"\n" if count else b"") + (b"}\n" if as_object else b"]\n"))
    return {"rows": table.height if as_object else count}


def _has_text_keys(table: dale.Table) -> bool:
    if len(table.key_fields) != 1:
        return False
    key = table.key()
    return key.kind in ("str", "null") and not key.values.has_nulls()


def _items(table: dale.Table) -> Iterator[pl.Series]:
    bare = table.holds == "value" and table.kind != "dict"
    return ahead(lambda rows: dale.to_json_text(rows.to_series() if bare else rows), pieces(table))


def _members(table: dale.Table) -> Iterator[pl.Series]:
    if not table.height:
        return
    if table.holds == "value":
        values = dale.to_json_text(table.column(table.value_fields[0]).values)
    else:
        shown = table.columns(table.names if table.keys_in_records else table.value_fields)
        values = dale.to_json_text(dale.Table.of(shown, table.height).frame)
    keys = table.key().values
    if table.holds == "records":
        groups = pl.DataFrame({"key": keys, "value": values}).group_by("key", maintain_order=True)
        keys, values = groups.agg(pl.col("value").str.join(",")).get_columns()
        values = "[" + values + "]"
    yield dale.to_json_text(keys) + ":" + values


def _joined(items: pl.Series, separator: str) -> bytes:
    text: bytes = items.str.join(separator).cast(pl.Binary).item()
    return text
