"""How large a Parquet file is once decompressed. Its footer says so, in Thrift's compact encoding.

Polars shows no more of the footer than the schema, and a few kilobytes of pages can hold gigabytes.
"""

import io
from typing import Any

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
# Field numbers in the format's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
_ROW_GROUPS, _COLUMNS, _METADATA, _TYPE, _VALUES, _UNCOMPRESSED = 4, 1, 3, 1, 5, 6
# Bytes that a value takes in a handle, by physical type: boolean, 32-bit (a date) and byte array.
_WIDTHS = {0: 1, 1: 4, 6: 16}


def decompressed_size(data: bytes) -> int:
    """About the bytes that reading every column takes. A damaged footer is a `ValueError`."""
    length = int.from_bytes(data[-8:-4], "little")
    try:
        footer = _struct(io.BytesIO(data[-8 - length : -8]))
        chunks = [chunk[_METADATA] for group in footer[_ROW_GROUPS] for chunk in group[_COLUMNS]]
        return sum(max(c[_UNCOMPRESSED], c[_VALUES] * _WIDTHS.get(c[_TYPE], 8), 0) for c in chunks)
    except (LookupError, TypeError, OverflowError, RecursionError):
        raise ValueError from None


def _struct(stream: io.BytesIO) -> dict[int, Any]:
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _signed(stream)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(stream, kind)
    return fields


def _value(stream: io.BytesIO, kind: int) -> Any:
    if kind in _INTEGERS:
        return _signed(stream)
    if kind == _STRUCT:
        return _struct(stream)
    if kind == _BINARY:
        return stream.read(_unsigned(stream))
    if kind in (_LIST, _SET):
        count, inner = divmod(stream.read(1)[0], 16)
        return [_value(stream, inner) for _ in range(_unsigned(stream) if count == 15 else count)]
    if kind in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        return stream.read(8 if kind == _DOUBLE else 1)[0]
    raise ValueError


def _unsigned(stream: io.BytesIO) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = stream.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise ValueError


def _signed(stream: io.BytesIO) -> int:
    number = _unsigned(stream)
    return (number >> 1) ^ -(number & 1)
