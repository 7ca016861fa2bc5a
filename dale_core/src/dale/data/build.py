"""A `Table` from whatever a host has: records, scalars, a dict, a set, or another library's table."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any

import polars as pl

from dale.data.from_python import to_frame, to_series
from dale.data.normal import normalise
from dale.data.table import Kind, Table
from dale.data.times import UTC
from dale.data.typed import Traits
from dale.data.types import kind_of, make_frame, record_parts
from dale.errors import TypeMismatchError


def to_table(value: Any) -> Table:
    """The table that gives `value` back unchanged."""
    return value if isinstance(value, Table) else _unsettled(value).settled()


def _unsettled(value: Any) -> Table:
    if isinstance(value, Mapping):
        return _from_dict(list(value), list(value.values()))
    if isinstance(value, Set):
        # Sorted, because a set's own order changes from one process to the next.
        return _from_values(sorted(value, key=lambda item: (type(item).__name__, _sort_key(item))), "set")
    if isinstance(value, list | tuple):
        return _from_records(value) if _all_records(value) else _from_values(value, "list")
    if type(value).__module__.partition(".")[0] == "pandas" and hasattr(value, "iloc"):
        return Table(_from_pandas(value if value.ndim == 2 else value.to_frame(value.name or "value")))
    return Table(normalise(_foreign_frame(value), foreign=True))


def _sort_key(item: Any) -> Any:
    return item if isinstance(item, int | float | str) else repr(item)


def _all_records(values: Sequence[Any]) -> bool:
    return all(issubclass(found, dict) for found in set(map(type, values)))


def _from_records(records: Sequence[dict[Any, Any]]) -> Table:
    frame = to_frame(records)
    # Times with fixed offsets are held in UTC, whose calendar is not theirs.
    shifted = [
        name
        for name, dtype in frame.schema.items()
        if dtype == UTC
        and any(
            isinstance(cell := row.get(name), datetime) and cell.tzinfo and cell.utcoffset()
            for row in records
        )
    ]
    return Table(frame, traits=dict.fromkeys(shifted, Traits(shifted=True)))


def _from_values(values: Sequence[Any], kind: Kind) -> Table:
    return Table(to_series(values).to_frame("value"), kind, holds="value")


def _from_dict(keys: list[Any], values: list[Any]) -> Table:
    key = to_series(keys)
    holds: Any = "value"
    records: Sequence[Any] = ()
    if values and _all_records(values):
        holds, records = "record", values
    elif (
        set(map(type, values)) == {list}
        and all(values)
        and _all_records(rows := list(chain.from_iterable(values)))
    ):
        holds, records = "records", rows
    # Below a dict's keys, more keys are often data too; `to_series` knows how to tell.
    inner = to_series(records)
    if kind_of(inner.dtype) == "record":
        fields = record_parts(inner)
    else:
        holds, fields = "value", {"value": to_series(values)}
    if holds == "records":
        key = key.gather(pl.int_range(len(key), eager=True).repeat_by(pl.Series(map(len, values))).explode())
    parts = (
        list(record_parts(key).values()) if kind_of(key.dtype) == "tuple" and key.struct.fields[1:] else [key]
    )
    names = ["key"] if len(parts) == 1 else [f"key_{place + 1}" for place in range(len(parts))]
    while any(name in fields for name in names):
        names = [f"_{name}" for name in names]
    frame = make_frame(dict(zip(names, parts, strict=True)) | fields, len(key))
    return Table(frame, "dict", tuple(names), holds, keys_in_records=False)


def _foreign_frame(value: Any) -> pl.DataFrame:
    if isinstance(value, pl.DataFrame):
        # A clone shares the data, but not the caller's later in-place edits.
        return value.clone()
    if isinstance(value, pl.LazyFrame):
        return value.collect(engine="in-memory")
    if hasattr(value, "__arrow_c_stream__"):
        return pl.DataFrame(value)
    raise TypeMismatchError(
        f"A {type(value).__name__} cannot be a handle. "
        "Give a list, a dict, a set, or a pandas, Polars or Arrow table."
    )


def _from_pandas(table: Any) -> pl.DataFrame:
    if any(name is not None for name in table.index.names):
        table = table.reset_index(allow_duplicates=True)
    if len(set(map(str, table.columns))) < len(table.columns):
        raise TypeMismatchError("Two columns of the pandas table have the same name. Rename one.")
    return make_frame({str(name): _pandas_column(column) for name, column in table.items()}, len(table))


def _pandas_column(column: Any) -> pl.Series:
    dtype = str(column.dtype)
    if dtype == "category":
        codes = pl.Series(column.cat.codes.to_numpy()).cast(pl.Int64).replace(-1, None)
        return _pandas_column(column.cat.categories.to_series()).gather(codes)
    if dtype.startswith(("period", "interval")):
        return to_series(column.astype(str).where(column.notna(), None).tolist())
    if dtype != "object":
        # Beyond NumPy's plain types Polars needs pyarrow, which may not be installed.
        with suppress(ImportError, TypeError, ValueError, NotImplementedError, pl.exceptions.PolarsError):
            # A copy, so that the caller's later in-place edits do not reach the handle.
            return normalise(pl.DataFrame({"v": pl.from_pandas(column.copy())}), foreign=True).to_series()
    return to_series(column.tolist())
