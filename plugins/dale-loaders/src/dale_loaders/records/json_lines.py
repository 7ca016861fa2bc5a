"""Reading JSON Lines."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import msgspec

import dale
from dale_loaders.records.batches import BATCH_BYTES, collector_paused, table_of
from dale_loaders.records.parsing import Reader, UnusualError, quickly
from dale_loaders.source import load_error, read_text, require_content

_DECODER = msgspec.json.Decoder()
_FILLED_LINE = re.compile(rb"\S[^\r\n]*")


class LoadJsonlParams(dale.NewHandleParams):
    file: dale.InputFile
    repeated_keys: Literal["first", "last"] | None = None
    encoding: str | None = None


@dale.primitive(
    "load_jsonl",
    LoadJsonlParams,
    bounded_by_input=True,
    creates_handle=True,
    reads=(".jsonl", ".jsonl.gz", ".ndjson", ".ndjson.gz"),
    keywords="read open import json lines ndjson events structured log",
    example=dale.Example(
        files={"events.jsonl": '{"user": "u1", "ms": 40}\n{"user": "u2", "ms": 95}\n'},
        params={"file": "events"},
        gives=[{"user": "u1", "ms": 40}, {"user": "u2", "ms": 95}],
    ),
)
def load_jsonl(registry: dale.DataRegistry, params: LoadJsonlParams) -> dale.Table:
    """Read JSON Lines: a row per line.

    Blank lines are skipped, and an indented record may span lines. Values are typed as by `load_json`.
    """
    source = require_content(params.file, read_text(registry, params.file, params.encoding))
    reader = Reader(registry, params.file, params.repeated_keys)
    with collector_paused():
        table = table_of(registry, params.file, lambda: _batches(reader, source.data))
    if table.height == 1 and table.holds == "value" and table.types["value"].startswith("list[{"):
        raise load_error(params.file, "is one JSON array, not a record a line. Use load_json (.json).")
    return replace(table, notes=source.notes)


def _decode(text: bytes) -> list[Any]:
    values = _DECODER.decode_lines(text)
    # msgspec parts values at any space, and so would make rows of each number in a line of text.
    if values and not isinstance(values[0], dict) and len(values) != len(_FILLED_LINE.findall(text)):
        raise UnusualError
    return values


def _batches(reader: Reader, data: bytes) -> Iterator[list[Any]]:
    start, line, counted = 0, 1, 0
    while start < len(data):
        # Cutting before a brace at the margin keeps an indented record whole.
        end = data.find(b"\n{", start + BATCH_BYTES) + 1 or len(data)
        reader.require_room(text := data[start:end])
        try:
            yield quickly(text, _decode)
        except UnusualError:
            line, counted = line + data.count(b"\n", counted, start), start
            yield list(reader.lines(text, line))
        start = end
