"""Reading JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

import dale
from dale_loaders.records.batches import batch_bytes, collector_paused, table_of
from dale_loaders.records.parsing import Reader, UnusualError, quickly
from dale_loaders.source import load_error

_DECODER = msgspec.json.Decoder()
_FILLED_LINE = re.compile(rb"\S[^\r\n]*")


def read_records(reader: Reader, data: bytes) -> dale.Table:
    """The table of the values on each line."""
    with collector_paused():
        table = table_of(reader, len(data), lambda: _batches(reader, data))
    if table.height == 1 and table.holds == "value" and table.types["value"].startswith("list[{"):
        raise load_error(reader.file, "is one JSON array, not a record a line. Use load_json (.json).")
    return table


def _decode(text: bytes) -> list[Any]:
    values = _DECODER.decode_lines(text)
    # msgspec parts values at any space, and so would make rows of each number in a line of text.
    if values and not isinstance(values[0], dict) and len(values) != len(_FILLED_LINE.findall(text)):
        raise UnusualError
    return values


def _batches(reader: Reader, data: bytes) -> Iterator[list[Any]]:
    start, line, counted = 0, 1, 0
    size = batch_bytes(data.find(b"\n{"))
    while start < len(data):
        # Cutting before a brace at the margin keeps an indented record whole.
        end = data.find(b"\n{", start + size) + 1 or len(data)
        reader.require_room(end - start)
        text = data[start:end]
        try:
            yield quickly(text, _decode)
        except UnusualError:
            line, counted = line + data.count(b"\n", counted, start), start
            yield list(reader.lines(text, line))
        start = end
