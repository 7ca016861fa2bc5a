"""A handle as sequences and mappings that turn a cell into Python only when it is read."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import polars as pl

import dale
from dale_table.clip import MAX_BYTES, LongText

_SMALL_JSON_BYTES = 16_000
# An unbuilt table is read this many rows at a time.
_PAGE_ROWS = 256


@dataclass(frozen=True)
class Items(Sequence[Any]):
    """A list whose items are made on demand."""

    length: int
    item: Callable[[int], Any]

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, place: Any) -> Any:
        return self.item(range(self.length)[place])


@dataclass(frozen=True, eq=False)
class Keyed(Mapping[str, Any]):
    """A mapping whose values are made on demand."""

    names: Collection[str]
    value: Callable[[str], Any]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str) -> Any:
        return self.value(name)


class Record(Keyed):
    """One row. Its keys are field names, which an error may mention; any other mapping's keys are data."""


@dataclass(frozen=True, eq=False)
class Entries:
    """A dict handle."""

    table: dale.Table

    @cached_property
    def _labels(self) -> pl.Series:
        return dale.first_rows(self.table.columns(self.table.key_fields))

    @cached_property
    def _rows(self) -> Items:
        return rows_of(self.table)

    def first(self, count: int) -> list[tuple[Any, Any]]:
        """The first keys, each with its value."""
        grouped = self.table.holds == "records"
        rows = (
            self._labels.unique(maintain_order=True).head(count)
            if grouped
            else range(self.table.height)[:count]
        )
        keys = self.table.key().values
        return [(cell(dale.to_text(keys.slice(row, 1)), 0), self._value(row)) for row in rows]

    def get(self, key: str, default: Any) -> Any:
        """The value whose key is spelt `key`."""
        rows = (dale.to_text(self.table.key().values) == key).arg_true()
        return self._value(rows[0]) if len(rows) else default

    def _value(self, row: int) -> Any:
        if self.table.holds != "records":
            return self._rows[row]
        members = (self._labels == row).arg_true()
        return Items(len(members), lambda place: self._rows[members[place]])


def rows_of(table: dale.Table) -> Items:
    """A table's rows, as records or as bare values."""
    if not table.rows.is_built:
        pages = cache(lambda page: rows_of(_page(table, page)))
        return Items(table.rows.count(), lambda row: pages(row // _PAGE_ROWS)[row % _PAGE_ROWS])
    if table.holds == "value":
        return cells(table.column(table.value_fields[0]).values)
    fields = {f.name: f for f in table.frame if table.keys_in_records or f.name not in table.key_fields}
    return Items(table.height, cache(lambda row: _record(fields, row)))


def _page(table: dale.Table, page: int) -> dale.Table:
    return table.with_rows(table.rows.run(table.lazy.slice(page * _PAGE_ROWS, _PAGE_ROWS)))


def cells(values: pl.Series) -> Items:
    """A field's cells."""
    return Items(len(values), cache(lambda row: cell(values, row)))


def cell(values: pl.Series, row: int) -> Any:
    """One cell, with its lists, records and long text left in Polars."""
    one, kind = values.slice(row, 1).alias(""), dale.kind_of(values.dtype)
    if one.has_nulls():
        return None
    if kind == "list":
        return cells(one[0])
    if kind == "record":
        return _record(dale.record_parts(one), 0)
    if kind == "tuple":
        return [cell(part, 0) for part in dale.record_parts(one).values()]
    if kind == "str" and one.estimated_size() > MAX_BYTES:
        return LongText(one.str.head(MAX_BYTES)[0], one.str.len_chars()[0])
    if kind == "mixed" and one.estimated_size() > _SMALL_JSON_BYTES:
        return _from_json(dale.to_json_text(one).cast(pl.Binary)[0])
    return dale.to_values(one)[0]


def _record(fields: Mapping[str, pl.Series], row: int) -> Record:
    return Record(fields, cache(lambda name: cell(fields[name], row)))


def _from_json(text: Any) -> Any:
    """One level of a large JSON value. What lies below stays unparsed until it is read."""
    import msgspec

    opening = bytes(memoryview(text)[:1])
    if len(text) > _SMALL_JSON_BYTES and opening in (b"[", b"{"):
        # msgspec refuses the odd text that only Python can hold, such as half a surrogate pair.
        with suppress(msgspec.DecodeError):
            if opening == b"[":
                items = msgspec.json.decode(text, type=list[msgspec.Raw])
                return Items(len(items), cache(lambda place: _from_json(items[place])))
            parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
            return Keyed(parts, cache(lambda key: _from_json(parts[key])))
    return json.loads(bytes(text))
