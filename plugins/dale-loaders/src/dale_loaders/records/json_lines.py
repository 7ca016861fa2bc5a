"""Reading JSON Lines."""

import re
from collections.abc import Iterator
from typing import Any

from dale_loaders.records.batches import Batch, batch_bytes
from dale_loaders.records.json_regular import Regular
from dale_loaders.records.parsing import DECODER, Reader, UnusualError, quickly
from dale_loaders.text import Text

_FIRST_BYTES = 1 << 16
_FILLED_LINE = re.compile(rb"\S[^\r\n]*")


def _decode(text: bytes) -> list[Any]:
    values = DECODER.decode_lines(text)
    # msgspec parts values at any space, and so would make rows of each number in a line of text.
    if values and not isinstance(values[0], dict) and len(values) != len(_FILLED_LINE.findall(text)):
        raise UnusualError
    return values


def line_batches(reader: Reader, text: Text, regular: Regular) -> Iterator[Batch]:
    """The values on each line, a batch at a time."""
    size = batch_bytes(text.read(0, _FIRST_BYTES).find(b"\n{"))
    # Cutting before a brace at the margin keeps an indented record whole.
    pieces, line = text.pieces(size, b"\n{", reader.require_room), 1
    for piece, rows in regular.frames(pieces, lines=True):
        try:
            yield quickly(piece, _decode) if rows is None else rows
        except UnusualError:
            yield list(reader.lines(piece, line))
        line += piece.count(b"\n") if rows is None else rows.height
