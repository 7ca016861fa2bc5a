"""Reading JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

from dale_loaders.records.batches import Batch, batch_bytes
from dale_loaders.records.json_regular import Regular
from dale_loaders.records.parsing import DECODER, Reader, UnusualError, quickly

_FILLED_LINE = re.compile(rb"\S[^\r\n]*")


def _decode(text: bytes) -> list[Any]:
    values = DECODER.decode_lines(text)
    # msgspec parts values at any space, and so would make rows of each number in a line of text.
    if values and not isinstance(values[0], dict) and len(values) != len(_FILLED_LINE.findall(text)):
        raise UnusualError
    return values


def line_batches(reader: Reader, data: bytes, regular: Regular) -> Iterator[Batch]:
    """The values on each line, a batch at a time."""
    start, line, counted = 0, 1, 0
    for text, rows in regular.frames(_pieces(reader, data), lines=True):
        try:
            yield quickly(text, _decode) if rows is None else rows
        except UnusualError:
            line, counted = line + data.count(b"\n", counted, start), start
            yield list(reader.lines(text, line))
        start += len(text)


def _pieces(reader: Reader, data: bytes) -> Iterator[bytes]:
    start, size = 0, batch_bytes(data.find(b"\n{"))
    while start < len(data):
        # Cutting before a brace at the margin keeps an indented record whole.
        end = data.find(b"\n{", start + size) + 1 or len(data)
        reader.require_room(end - start)
        yield data[start:end]
        start = end
