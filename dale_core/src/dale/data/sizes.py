"""The one measure of size that limits, estimates and the gate share.

A cell costs its fixed width plus its text or its items, so a frame's size is the sum of its rows'.
"""

from collections.abc import Iterator

import polars as pl

from dale.data.types import NESTED, filled, kind_of, list_items, record_parts, run_totals

# JSON spells a control character in six bytes.
_ESCAPED = 6
# Text and mixed cells are 16-byte views onto their bytes.
_WIDTHS = {"str": 16, "mixed": 16, "decimal": 16, "bool": 1, "date": 4, "null": 0, "record": 0, "tuple": 0}


def cell_width(dtype: pl.DataType) -> int:
    """The bytes that a cell takes before any text or items; a missing cell takes exactly this."""
    if isinstance(dtype, pl.Struct):
        return sum(map(cell_width, pl.Schema(dtype.to_schema()).values()))
    return _WIDTHS.get(kind_of(dtype), 8)


def blank_row_bytes(frame: pl.DataFrame) -> int:
    """The size of a row of missing values."""
    return sum(map(cell_width, frame.dtypes))


def cell_bytes(series: pl.Series) -> pl.Series:
    """The size of each cell."""
    series = series.alias("")
    kind = kind_of(series.dtype)
    if kind in ("record", "tuple"):
        return sum(map(cell_bytes, record_parts(series).values()), filled(len(series), 0))
    if kind == "list":
        content = run_totals(cell_bytes(list_items(series)), series.list.len().fill_null(0))
    elif kind in ("str", "mixed"):
        content = _text_bytes(series).fill_null(0) if series.has_nulls() else _text_bytes(series)
    else:
        return filled(len(series), cell_width(series.dtype))
    return content + cell_width(series.dtype)


def row_bytes(frame: pl.DataFrame) -> pl.Series:
    """The size of each row. Weigh it by how often each row repeats to price a join or an explode."""
    varying = [column for column in frame if _varies(column.dtype)]
    fixed = sum(cell_width(dtype) for dtype in frame.dtypes if not _varies(dtype))
    return sum(map(cell_bytes, varying), filled(frame.height, fixed))


def size_of(data: pl.DataFrame | pl.Series) -> int:
    """The size of a frame or a column, in bytes."""
    if isinstance(data, pl.DataFrame):
        return sum(map(size_of, data.get_columns()))
    dtype = data.dtype
    if isinstance(dtype, pl.Struct):
        return size_of(data.struct.unnest())
    kind = kind_of(dtype)
    fixed = _WIDTHS.get(kind, 8) * len(data)
    if kind == "list":
        return fixed + size_of(list_items(data))
    if kind not in ("str", "mixed"):
        return fixed
    return fixed + sum(map(_text_size, data.get_chunks() if data.null_count() else [data]))


def json_width(values: pl.Series) -> float:
    """A bound on the bytes that a cell takes as JSON, on average."""
    return sum(_json_bytes(values)) / max(len(values), 1)


def _json_bytes(values: pl.Series) -> Iterator[int]:
    kind = kind_of(values.dtype)
    if kind in ("str", "mixed"):
        yield size_of(values) * (_ESCAPED if kind == "str" else 1)
    elif kind not in NESTED:
        yield len(values) * (24 if kind in ("int", "float", "bool", "null") else 48)
    else:
        yield 4 * len(values)
        for name, inner in ({"": list_items(values)} if kind == "list" else record_parts(values)).items():
            yield len(inner) * (4 + _ESCAPED * len(name))
            yield from _json_bytes(inner)


def _text_size(cells: pl.Series) -> int:
    if cells.null_count() == len(cells):
        return 0
    # Polars knows its text bytes at once, but counts any that lie under a missing value.
    return int(_text_bytes(cells.alias("")).sum() if cells.null_count() else cells.estimated_size())


def _text_bytes(cells: pl.Series) -> pl.Series:
    return (cells.str.len_bytes() if cells.dtype == pl.String else cells.bin.size()).cast(pl.Int64)


def _varies(dtype: pl.DataType) -> bool:
    return kind_of(dtype) in ("str", "mixed", "list", "record", "tuple")
