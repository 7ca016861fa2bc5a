"""Polars columns to fresh Python values."""

from collections import deque
from collections.abc import Callable
from decimal import Decimal
from itertools import repeat
from operator import setitem
from typing import Any

import polars as pl

from dale.data.mixed import decode
from dale.data.types import OPEN_SCALE, contains_kind, inner_types, kind_of, scale_of


def to_values(series: pl.Series) -> list[Any]:
    """The cells of a column, with mixed cells and tuples restored."""
    if scale_of(series.dtype) >= OPEN_SCALE:
        return [cell and Decimal(cell.rstrip("0")) for cell in series.cast(pl.String)]
    values = series.to_list()
    if contains_kind(series.dtype, "mixed", "tuple"):
        return list(map(_restorer(series.dtype), values))
    return values


def to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows of a frame, as dicts."""
    # Filling copies of one dict, a field at a time, is a third faster than building each row.
    records = list(map(dict.copy, repeat(dict.fromkeys(frame.columns), frame.height)))
    for column in frame:
        deque(map(setitem, records, repeat(column.name), to_values(column)), maxlen=0)
    return records


def _restorer(dtype: pl.DataType) -> Callable[[Any], Any]:
    kind = kind_of(dtype)
    if not contains_kind(dtype, "mixed", "tuple"):
        return lambda cell: cell
    inner = [_restorer(part) for part in inner_types(dtype)]

    def restore(cell: Any) -> Any:
        if cell is None:
            return cell
        if kind == "list":
            return list(map(inner[0], cell))
        parts = (restore_part(part) for restore_part, part in zip(inner, cell.values(), strict=True))
        return tuple(parts) if kind == "tuple" else dict(zip(cell, parts, strict=True))

    return decode if kind == "mixed" else restore
