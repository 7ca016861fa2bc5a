"""A JSON object as a dict."""

from itertools import chain
from typing import Any

import polars as pl

import dale
from dale_loaders.records.json_columns import Columns


def dict_of(columns: Columns, members: dict[str, Any]) -> dale.Table:
    """A dict whose keys hold a record each, several records each, or any other value."""
    keys, values = dale.to_series(list(members)), list(members.values())
    kinds = set(map(type, values))
    rows = list(chain.from_iterable(values)) if kinds == {list} and all(values) else values
    kinds = kinds if rows is values else set(map(type, rows))
    records = columns.records(rows, "") if kinds == {dict} else None
    fields = {"value": columns.series(values, "value")} if records is None else dale.record_parts(records)
    many = records is not None and rows is not values
    if many:
        keys = _repeated(keys, list(map(len, values)))
    name = "key"
    while name in fields:
        name = f"_{name}"
    return dale.Table(
        pl.DataFrame({name: keys} | fields),
        "dict",
        (name,),
        "value" if records is None else "records" if many else "record",
        keys_in_records=False,
    )


def _repeated(values: pl.Series, counts: list[int]) -> pl.Series:
    """Each value as often as its count says."""
    lists = dale.row_numbers(len(values)).repeat_by(pl.Series(counts, dtype=pl.UInt32))
    return values.gather(dale.list_items(lists))
