"""Polars columns to fresh Python values."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import polars as pl

from dale.data.mixed import decode
from dale.data.types import contains_kind, inner_types, kind_of


def to_values(series: pl.Series) -> list[Any]:
    """The cells of a column, with mixed cells and tuples restored."""
    values = series.to_list()
    if contains_kind(series.dtype, "mixed", "tuple"):
        return list(map(_restorer(series.dtype), values))
    return values


def to_records(frame: pl.DataFrame) -> list[dict[str, Any]]:
    """The rows of a frame, as dicts."""
    if not frame.width:
        return [{} for _ in range(frame.height)]
    rows = zip(*map(to_values, frame), strict=True)
    return list(map(dict, map(zip, repeat(frame.columns), rows)))


def _restorer(dtype: pl.DataType) -> Callable[[Any], Any]:
    kind = kind_of(dtype)
    inner = [_restorer(part) for part in inner_types(dtype)]

    def restore(cell: Any) -> Any:
        if cell is None or not inner:
            return cell
        if kind == "list":
            return list(map(inner[0], cell))
        parts = (restore_part(part) for restore_part, part in zip(inner, cell.values(), strict=True))
        return tuple(parts) if kind == "tuple" else dict(zip(cell, parts, strict=True))

    return decode if kind == "mixed" else restore
