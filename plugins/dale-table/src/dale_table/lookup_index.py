"""Reads any kind of dict as keys beside rows."""

from collections.abc import Sequence
from itertools import chain

import polars as pl

import dale
from dale_table.names import unused_name


def read_index(
    index: dale.Table, on: Sequence[str], fields: Sequence[str] | None
) -> tuple[list[dale.Column], dale.Table]:
    """The key that lines up with `on`, and the fields that a match brings, with a row for each record."""
    if index.is_shapeless:
        # An empty dict has no shape to get wrong.
        nothing = dale.Table.of([])
        return nothing.columns(on), dale.Table.of(
            nothing.columns(dict.fromkeys(fields or ())), open_ended=fields is None
        )
    keys = index.columns(index.key_fields)
    if len(keys) != len(on):
        names = ", ".join(map(dale.quote, index.key_fields[:6]))
        raise dale.InvalidParamsError(f"'on' needs one base field for each key field of the dict: {names}.")
    if fields is None:
        copies = {name for name, key in zip(on, keys, strict=True) if _repeats_key(index, name, key)}
        added = index.columns(name for name in index.value_fields if name not in copies)
    elif index.holds != "value":
        added = index.columns(dict.fromkeys(fields))
    elif len(fields) == 1:
        added = [index.column(index.value_fields[0]).named(fields[0])]
    else:
        raise dale.InvalidParamsError(
            "The dict holds single values, so 'fields' is the one name to give them."
        )
    return keys, dale.Table.of(added, index.height, open_ended=index.open_ended and fields is None)


def unpacked(index: dale.Table) -> dale.Table:
    """A dict as rows of records, if it holds records that were too irregular to be stored that way."""
    if index.holds != "value" or index.keys_in_records:
        return index
    found = _records_in(index.column(index.value_fields[0]))
    if found is None:
        return index
    owners, records = found
    if owners.is_empty():
        return dale.to_table({})
    keys = [key.named(unused_name(key.name, records)).take(owners) for key in index.columns(index.key_fields)]
    rows = dale.Table.of([*keys, *(dale.Column(name, values) for name, values in records.items())])
    return rows.as_dict([key.name for key in keys], "records")


def _records_in(column: dale.Column) -> tuple[pl.Series, dict[str, pl.Series]] | None:
    """The row that each record lies in, and the records' fields; `None` if the cells are not records."""
    owners, items = dale.row_numbers(len(column.values)), column.values
    if column.kind == "mixed":
        groups = [cell if isinstance(cell, list) else [cell] for cell in dale.to_values(items.drop_nulls())]
        records = list(chain.from_iterable(groups))
        if not all(isinstance(r, dict) and all(isinstance(name, str) for name in r) for r in records):
            return None
        lengths = pl.Series(list(map(len, groups)), dtype=pl.UInt32)
        owners = dale.list_items(owners.filter(items.is_not_null()).repeat_by(lengths))
        return owners, {field.name: field for field in dale.to_frame(records)}
    if column.kind == "list":
        owners = dale.list_items(owners.repeat_by(items.list.len().fill_null(0)))
        items = dale.list_items(items)
        if items.is_empty():
            return owners, {}
    if dale.kind_of(items.dtype) != "record":
        return None
    return owners.filter(items.is_not_null()), dale.record_parts(items.drop_nulls())


def _repeats_key(index: dale.Table, name: str, key: dale.Column) -> bool:
    """Whether the records carry their own key as `name`, as in `{row["sku"]: row for row in rows}`."""
    has_field = index.holds != "value" and name != key.name and name in index
    return has_field and index.column(name).values.equals(key.values)
