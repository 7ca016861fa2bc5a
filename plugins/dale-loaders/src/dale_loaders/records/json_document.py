"""Reading one JSON document."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import Raw

import dale
from dale_loaders.records.batches import Batch, batch_bytes
from dale_loaders.records.json_regular import Regular
from dale_loaders.records.parsing import Reader, UnusualError, members, quickly
from dale_loaders.source import load_error

UNUSUAL = (UnusualError, msgspec.MsgspecError, RecursionError)
_SMALL_BYTES = 1 << 16
_FIRST_KEY = re.compile(rb'\[\s*(\{\s*"[^"]{1,200}")')


@dataclass(frozen=True)
class Document:
    """The array or object that a load picks from a file: a Python value, or `Text` that is not yet parsed."""

    reader: Reader
    node: Any

    @property
    def is_object(self) -> bool:
        """Whether it is an object, and not an array."""
        return _shape(self.node) is dict

    def members(self) -> dict[str, Any]:
        """The object."""
        if not isinstance(self.node, Text):
            return dict(self.node)
        self.reader.require_room(len(self.node.raw))
        parsed: dict[str, Any] = quickly(bytes(self.node.raw))
        return parsed

    def batches(self, regular: Regular) -> Iterator[Batch]:
        """The array's items a batch at a time, or the object as the only item."""
        if self.is_object:
            return iter([[self.members()]])
        return (
            _batches(self.reader, self.node.raw, regular)
            if isinstance(self.node, Text)
            else iter([self.node])
        )


@dataclass(frozen=True)
class Text:
    """JSON that is parsed no further than needed."""

    raw: Raw


def pick(
    reader: Reader, data: bytes, path: list[str | int], remove_envelope: bool, careful: bool
) -> Document:
    """The part at `path`. Unless it is read by the `careful` reader, any use may raise one of `UNUSUAL`."""
    node = reader.document(data) if careful else Text(Raw(data.lstrip(b" \t\r\n")))
    for key in path:
        node = _child(reader.file, _opened(reader, node), key)
    if remove_envelope:
        node = _unwrapped(reader.file, _opened(reader, node))
    if _shape(node) is None:
        _opened(reader, node)  # Text that is not JSON at all has a better error.
        place = "at that path" if path else "in all"
        raise load_error(reader.file, f"holds one scalar {place}. Give an array or an object.")
    return Document(reader, node)


def _batches(reader: Reader, array: Raw, regular: Regular) -> Iterator[Batch]:
    if len(array) < min(_SMALL_BYTES, batch_bytes(0)):
        yield quickly(bytes(array))
        return
    # Cutting between braces is far cheaper than finding every item. A piece parses only if the cut fell
    # between two items, and after one that did not, the rest is split exactly.
    text, start = memoryview(array), 1
    for piece, rows in regular.frames(_cut_between_records(text), lines=False):
        try:
            batch = _parsed(reader, piece) if rows is None else rows
        except UnusualError:
            break
        yield batch
        start += len(piece) + len(b",")
    rest = array if start == 1 else Raw(b"[" + text[start:])
    items = reader.items(rest)
    record_bytes = len(rest) // max(len(items), 1)
    count = max(1, batch_bytes(record_bytes) // record_bytes)
    pieces = (b",".join(items[start : start + count]) for start in range(0, len(items), count))
    for piece, rows in regular.frames(pieces, lines=False):
        yield _parsed(reader, piece) if rows is None else rows


def _cut_between_records(array: memoryview) -> Iterator[bytes]:
    """All but the end of an array, cut at commas before objects that start as its first item does."""
    if not (opening := _FIRST_KEY.match(array)):
        return
    between, start = re.compile(rb"\}\s*,(?=\s*%b)" % re.escape(opening[1])), 1
    second = between.search(array, 0, batch_bytes(len(array)))
    size = batch_bytes(second.end()) if second else 0
    while cut := between.search(array, start + size, start + 2 * size):
        yield bytes(array[start : cut.end() - 1])
        start = cut.end()


def _parsed(reader: Reader, items: bytes) -> list[Any]:
    reader.require_room(len(items))
    values: list[Any] = quickly(b"[%b]" % items)
    return values


def _shape(node: Any) -> type | None:
    if isinstance(node, Text):
        return {ord("["): list, ord("{"): dict}.get(memoryview(node.raw)[0])
    return type(node) if isinstance(node, list | dict) else None


def _opened(reader: Reader, node: Any) -> Any:
    if not isinstance(node, Text):
        return node
    if _shape(node) is None:
        return quickly(bytes(node.raw))
    if _shape(node) is list:
        return list(map(Text, reader.items(node.raw)))
    return {key: Text(raw) for key, raw in members(node.raw).items()}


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


def is_envelope(node: Any) -> bool:
    """Whether this is an object of exactly one array and otherwise scalars."""
    return isinstance(node, dict) and list(filter(None, map(_shape, node.values()))) == [list]


def _unwrapped(file: str, node: Any) -> Any:
    if is_envelope(node):
        return next(value for value in node.values() if _shape(value))
    if not isinstance(node, dict):
        raise load_error(file, "is no object, so it has no envelope. Leave out remove_envelope.")
    problem = "is not an object of exactly one array and otherwise scalars. Name the array with path."
    raise load_error(file, problem, found=f"keys {', '.join(list(node)[:20])}")
