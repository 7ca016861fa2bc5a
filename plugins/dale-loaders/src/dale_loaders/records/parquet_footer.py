"""What a Parquet file's footer says and Polars does not show: sizes, and types that it would misread.

The footer is in Thrift's compact encoding.
"""

import io
import re
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
# Field numbers in the format's FileMetaData, RowGroup, ColumnChunk and ColumnMetaData.
_SCHEMA, _ROWS, _COLUMNS, _METADATA, _VALUES, _UNCOMPRESSED = 2, 3, 1, 3, 5, 6
# Field numbers in SchemaElement and LogicalType.
_TYPE, _CHILDREN, _PRECISION, _LOGICAL, _UUID = 1, 5, 8, 10, 14
_INT96 = 3
_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# A chunk's codec, its number of values and its size, which always stand together.
_CHUNK = re.compile(rb"\x15[\x00-\x0e]\x16(%b)\x16(%b)\x16" % (_NUMBER, _NUMBER))
# The entry in a file's metadata that lists the fields with mixed values, which Parquet has no type for.
MIXED_FIELDS = "dale.mixed"
_MIXED = re.compile(re.escape(MIXED_FIELDS).encode() + rb"[^\0]*")
_ARROW_SCHEMA = re.compile(rb"ARROW:schema\x18%b([A-Za-z0-9+/]*)" % _NUMBER)
# A string in Arrow's schema that is a time zone for which Polars has no name.
_ODD_ZONE = re.compile(rb"\x01\0\0\0Z\0|\x06\0\0\0[+-]\d\d:(?!00)\d\d\0|\x05\0\0\0[+-]\d\d(?!00)\d\d\0")


# The start of a footer, up to the end of its schema, and the plain columns in it with their fields' places.
Schemas = dict[bytes, list[tuple[int, dict[int, Any]]]]


class Leaf(NamedTuple):
    """One column of plain values. A nested field has one for each of its parts.

    Attributes:
        field: The place of the top-level field that it belongs to.
        values: How many values it has, which is more than the rows inside a list.
        size: The bytes of its pages, once decompressed.
        largest: The most bytes that it can take in one row group.
    """

    field: int
    is_int96: bool
    is_uuid: bool
    values: int
    size: int
    largest: int


@dataclass(frozen=True)
class Footer:
    """A file's rows and columns.

    Attributes:
        needs_arrow: Whether it has types that only PyArrow reads.
        has_mixed: Whether it may list fields under `MIXED_FIELDS`.
        layout: Equal for files whose fields have the same names and types.
    """

    rows: int
    groups: int
    leaves: list[Leaf]
    needs_arrow: bool
    has_mixed: bool
    layout: bytes


def read_footer(file: IO[bytes], known: Schemas) -> Footer:
    """The footer of an open file. A damaged one is a `ValueError`. Its schema is added to the `known`."""
    size = file.seek(0, io.SEEK_END)
    file.seek(max(size - 8, 0))
    length = int.from_bytes(file.read(4), "little")
    if file.read() != b"PAR1" or length + 12 > size:
        raise ValueError
    file.seek(size - 8 - length)
    try:
        return _footer(file.read(length), known)
    except (LookupError, TypeError, OverflowError, RecursionError, AttributeError):
        raise ValueError from None


def _footer(data: bytes, known: Schemas) -> Footer:
    stream = io.BytesIO(data)
    if (start := next(filter(data.startswith, known), None)) is None:
        schema = _struct(stream, until=_ROWS)[_SCHEMA]
        known[start := data[: stream.tell()]] = list(_leaf_elements(schema))
    stream.seek(len(start))
    elements, rows = known[start], _signed(stream)
    if stream.read(1)[0] % 16 != _LIST:
        raise ValueError
    chunks = _chunks(stream, len(elements))
    leaves = []
    for place, (field, element) in enumerate(elements):
        values, sizes = zip((0, 0), *chunks[place :: len(elements)], strict=True)
        kinds = element[_TYPE] == _INT96, _UUID in element.get(_LOGICAL, ())
        leaves.append(Leaf(field, *kinds, sum(values), sum(sizes), max(*sizes, 8 * max(values))))
    if not 0 <= rows <= min((leaf.values for leaf in leaves), default=rows):
        raise ValueError
    stored = _ARROW_SCHEMA.search(data, stream.tell())
    mixed = b"".join(_MIXED.findall(data, stream.tell()))
    odd_zone = stored is not None and _ODD_ZONE.search(b64decode(stored[1] + b"==")) is not None
    too_wide = any(element.get(_PRECISION, 0) > 38 for _, element in elements)
    return Footer(
        rows,
        len(chunks) // max(len(elements), 1),
        leaves,
        odd_zone or too_wide,
        bool(mixed),
        start + (stored[1] if stored else b"") + mixed,
    )


def _leaf_elements(schema: list[dict[int, Any]]) -> Iterator[tuple[int, dict[int, Any]]]:
    field, unseen = -1, 0
    for element in schema[1:]:
        if not unseen:
            field, unseen = field + 1, 1
        unseen += element.get(_CHILDREN, 0) - 1
        if _TYPE in element and not element.get(_CHILDREN):
            yield field, element


def _chunks(stream: io.BytesIO, leaves: int) -> list[tuple[int, int]]:
    """The number of values and the size of each chunk, from a stream that is at the row groups."""
    groups, _ = _list_header(stream)
    # Searching is thirty times as fast as decoding, which is left for when the count shows a false match.
    found = _CHUNK.findall(stream.getvalue(), stream.tell())
    if len(found) == groups * leaves:
        return [(_unsigned(values) // 2, _unsigned(size) // 2) for values, size in found]
    chunks = [chunk[_METADATA] for _ in range(groups) for chunk in _struct(stream)[_COLUMNS]]
    return [(max(chunk[_VALUES], 0), max(chunk[_UNCOMPRESSED], 0)) for chunk in chunks]


def _struct(stream: io.BytesIO, until: int | None = None) -> dict[int, Any]:
    fields, number = {}, 0
    while header := stream.read(1)[0]:
        step, kind = divmod(header, 16)
        number = number + step if step else _signed(stream)
        if number == until:
            break
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(stream, kind)
    return fields


def _value(stream: io.BytesIO, kind: int) -> Any:
    if kind in _INTEGERS:
        return _signed(stream)
    if kind == _STRUCT:
        return _struct(stream)
    if kind == _BINARY:
        return stream.read(_unsigned(_number(stream)))
    if kind in (_LIST, _SET):
        count, inner = _list_header(stream)
        return [_value(stream, inner) for _ in range(count)]
    if kind in (_TRUE, _FALSE, _BYTE, _DOUBLE):
        return stream.read(8 if kind == _DOUBLE else 1)[0]
    raise ValueError


def _list_header(stream: io.BytesIO) -> tuple[int, int]:
    count, inner = divmod(stream.read(1)[0], 16)
    return _unsigned(_number(stream)) if count == 15 else count, inner


def _number(stream: io.BytesIO) -> bytes:
    spelt = stream.read(1)
    for place in range(10):
        if spelt[place] < 128:
            return spelt
        spelt += stream.read(1)
    raise ValueError


def _unsigned(spelt: bytes) -> int:
    number = 0
    for byte in reversed(spelt):
        number = number << 7 | byte & 127
    return number


def _signed(stream: io.BytesIO) -> int:
    number = _unsigned(_number(stream))
    return (number >> 1) ^ -(number & 1)
