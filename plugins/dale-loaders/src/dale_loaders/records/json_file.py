"""Reading one JSON document."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import msgspec
from msgspec import Raw
from pydantic import Field

import dale
from dale_loaders.records.batches import BATCH_BYTES, collector_paused, table_of, whole_table
from dale_loaders.records.parsing import Reader, UnusualError, members, quickly
from dale_loaders.source import load_error, read_text, require_content

_ITEMS = msgspec.json.Decoder(list[Raw])


class LoadJsonParams(dale.NewHandleParams):
    file: dale.InputFile
    remove_envelope: bool = Field(default=False, description="unwrap an object's only array")
    path: list[str | int] | None = Field(default=None, description="keys down to the part to load")
    repeated_keys: Literal["first", "last"] | None = None
    encoding: str | None = None


@dale.primitive(
    "load_json",
    LoadJsonParams,
    bounded_by_input=True,
    creates_handle=True,
    reads=(".json", ".json.gz"),
    keywords="read open import api response nested object array envelope",
    example=dale.Example(
        files={"reply.json": '{"done": true, "users": [{"id": 1, "plan": "pro"}, {"id": 2}]}'},
        params={"file": "reply", "path": ["users"]},
        gives=[{"id": 1, "plan": "pro"}, {"id": 2, "plan": None}],
    ),
)
def load_json(registry: dale.DataRegistry, params: LoadJsonParams) -> dale.Table:
    """Read JSON: an array gives a list, an object a dict.

    `path` picks a part of the document, by keys and by positions counted from 0. `remove_envelope` then
    unwraps an object that has exactly one array and otherwise only scalars. A key that an object repeats
    with another value is an error, unless `repeated_keys` says which value to keep.
    """
    source = require_content(params.file, read_text(registry, params.file, params.encoding))
    reader = Reader(registry, params.file, params.repeated_keys)
    with collector_paused():
        try:
            table = _load(reader, params, Raw(source.data.lstrip(b" \t\r\n")))
        except (UnusualError, msgspec.MsgspecError, RecursionError):
            table = None
        table = table or _load(reader, params, reader.document(source.data))
    return replace(table, notes=source.notes + table.notes)


def _load(reader: Reader, params: LoadJsonParams, node: Any) -> dale.Table:
    """A node is a Python value, or `Raw` text that is parsed no further than needed."""
    notes: tuple[str, ...] = ()
    for key in params.path or ():
        node = _child(params.file, _opened(node), key)
    if params.remove_envelope:
        node = _unwrapped(params.file, _opened(node))
        notes = ("Loaded the envelope's one array, and left out the scalars beside it.",)
    if _shape(node) is list:
        items = _opened(node)
        table = table_of(reader.registry, params.file, lambda: _batches(reader, node, items))
        return replace(table, notes=notes)
    if _shape(node) is not dict:
        _opened(node)  # Text that is not JSON at all has a better error.
        place = "at that path" if params.path else "in all"
        raise load_error(params.file, f"holds one scalar {place}. Give an array or an object.")
    if isinstance(node, Raw):
        reader.require_room(text := bytes(node))
        node = quickly(text)
    if len(node) < 100 and _is_envelope(node):
        notes = ("The object wraps one array. To get its items as rows, load with remove_envelope.",)
    return replace(whole_table(params.file, node), notes=notes)


def _batches(reader: Reader, node: Any, items: list[Any]) -> Iterator[list[Any]]:
    if not isinstance(node, Raw):
        yield items
        return
    count = max(1, len(items) * BATCH_BYTES // len(node))
    for start in range(0, len(items), count):
        reader.require_room(text := b"[%b]" % b",".join(items[start : start + count]))
        yield quickly(text)


def _shape(node: Any) -> type | None:
    if isinstance(node, Raw):
        return {ord("["): list, ord("{"): dict}.get(memoryview(node)[0])
    return type(node) if isinstance(node, list | dict) else None


def _opened(node: Any) -> Any:
    if not isinstance(node, Raw):
        return node
    if _shape(node) is None:
        return quickly(bytes(node))
    return _ITEMS.decode(node) if _shape(node) is list else members(node)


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
