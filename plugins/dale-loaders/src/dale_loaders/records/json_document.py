"""Reading one JSON document."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import msgspec
from msgspec import Raw

import dale
from dale_loaders.records.batches import batch_bytes, collector_paused, table_of, whole_table
from dale_loaders.records.parsing import Reader, UnusualError, members, quickly
from dale_loaders.source import load_error

_BETWEEN_RECORDS = re.compile(rb"\}\s*,(?=\s*\{)")


def read_document(reader: Reader, data: bytes, path: list[str | int], remove_envelope: bool) -> dale.Table:
    """The table of the array or object at `path`."""
    with collector_paused():
        with suppress(UnusualError, msgspec.MsgspecError, RecursionError):
            return _load(reader, Raw(data.lstrip(b" \t\r\n")), path, remove_envelope)
        return _load(reader, reader.document(data), path, remove_envelope)


def _load(reader: Reader, node: Any, path: list[str | int], remove_envelope: bool) -> dale.Table:
    """A node is a Python value, or `Raw` text that is parsed no further than needed."""
    notes: tuple[str, ...] = ()
    for key in path:
        node = _child(reader.file, _opened(reader, node), key)
    if remove_envelope:
        node = _unwrapped(reader.file, _opened(reader, node))
        notes = ("Loaded the envelope's one array, and left out the scalars beside it.",)
    if isinstance(node, list):
        return replace(whole_table(reader.file, node), notes=notes)
    if _shape(node) is list:
        return replace(table_of(reader, len(node), lambda: _batches(reader, node)), notes=notes)
    if _shape(node) is not dict:
        _opened(reader, node)  # Text that is not JSON at all has a better error.
        place = "at that path" if path else "in all"
        raise load_error(reader.file, f"holds one scalar {place}. Give an array or an object.")
    if isinstance(node, Raw):
        reader.require_room(len(node))
        node = quickly(bytes(node))
    if len(node) < 100 and _is_envelope(node):
        notes = ("The object wraps one array. To get its items as rows, load with remove_envelope.",)
    return replace(whole_table(reader.file, node), notes=notes)


def _batches(reader: Reader, array: Raw) -> Iterator[list[Any]]:
    # Cutting between braces is far cheaper than finding every item. A piece parses only if the cut fell
    # between two items, and after one that did not, the rest is split exactly.
    text, start = memoryview(array), 1
    first = _BETWEEN_RECORDS.search(text)
    while first and (cut := _BETWEEN_RECORDS.search(text, start + batch_bytes(first.end()))):
        try:
            values = _parsed(reader, text[start : cut.start() + 1])
        except UnusualError:
            break
        yield values
        start = cut.end()
    rest = array if start == 1 else Raw(b"[" + text[start:])
    items = reader.items(rest)
    record_bytes = len(rest) // max(len(items), 1)
    count = max(1, batch_bytes(record_bytes) // record_bytes)
    for start in range(0, len(items), count):
        yield _parsed(reader, b",".join(items[start : start + count]))


def _parsed(reader: Reader, items: bytes | memoryview) -> list[Any]:
    reader.require_room(len(items))
    values: list[Any] = quickly(b"".join((b"[", items, b"]")))
    return values


def _shape(node: Any) -> type | None:
    if isinstance(node, Raw):
        return {ord("["): list, ord("{"): dict}.get(memoryview(node)[0])
    return type(node) if isinstance(node, list | dict) else None


def _opened(reader: Reader, node: Any) -> Any:
    if not isinstance(node, Raw):
        return node
    if _shape(node) is None:
        return quickly(bytes(node))
    return reader.items(node) if _shape(node) is list else members(node)


def _child(file: str, parent: Any, key: str | int) -> Any:
    if isinstance(parent, dict):
        if str(key) in parent:
            return parent[str(key)]
        # An object's keys may be data, so only the host's copy of the error lists them.
        problem = f"has no key {dale.quote(key)} on that path. Load it with a shorter path to see its keys."
        raise load_error(file, problem, found=f"keys {', '.join(list(parent)[:20])}")
    if not isinstance(parent, list):
        raise load_error(file, f"has a scalar before {dale.quote(key)} on that path. Shorten the path.")
    if isinstance(key, int) and 0 <= key < len(parent):
        return parent[key]
    raise load_error(
        file, f"has an array with no item {dale.quote(key)} on that path. Stop there, and use flatten_json."
    )


def _is_envelope(node: Any) -> bool:
    return isinstance(node, dict) and list(filter(None, map(_shape, node.values()))) == [list]


def _unwrapped(file: str, node: Any) -> Any:
    if _is_envelope(node):
        return next(value for value in node.values() if _shape(value))
    if not isinstance(node, dict):
        raise load_error(file, "is no object, so it has no envelope. Leave out remove_envelope.")
    problem = "is not an object of exactly one array and otherwise scalars. Name the array with path."
    raise load_error(file, problem, found=f"keys {', '.join(list(node)[:20])}")
