"""The two JSON loaders. Their readers are imported when called, so that other runs do not wait for them."""

from dataclasses import replace
from typing import Literal

from pydantic import Field

import dale
from dale_loaders.records.doubts import with_doubts
from dale_loaders.source import read_text, require_content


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
    decimals=True,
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
    from dale_loaders.records.json_document import read_document
    from dale_loaders.records.parsing import Reader

    source = require_content(params.file, read_text(registry, params.file, params.encoding))
    reader = Reader(registry, params.file, params.repeated_keys)
    table = read_document(reader, source.data, params.path or [], params.remove_envelope)
    return replace(with_doubts(table), notes=source.notes + table.notes)


class LoadJsonlParams(dale.NewHandleParams):
    file: dale.InputFile
    repeated_keys: Literal["first", "last"] | None = None
    encoding: str | None = None


@dale.primitive(
    "load_jsonl",
    LoadJsonlParams,
    bounded_by_input=True,
    decimals=True,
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
    from dale_loaders.records.json_lines import read_records
    from dale_loaders.records.parsing import Reader

    source = require_content(params.file, read_text(registry, params.file, params.encoding))
    table = read_records(Reader(registry, params.file, params.repeated_keys), source.data)
    return replace(with_doubts(table), notes=source.notes)
