"""The two JSON loaders. Their readers are imported when called, so that other runs do not wait for them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

import dale
from dale_loaders.records.folders import FilesParams


def _plain_name(name: Any) -> Any:
    """A handle's own type names are the natural guess."""
    return "text" if name == "str" else "number" if name == "int" else name


class LoadJsonlParams(FilesParams):
    types: dict[
        str, Annotated[Literal["text", "number", "decimal", "float"], BeforeValidator(_plain_name)]
    ] = Field(default_factory=dict)
    repeated_keys: Literal["first", "last"] | None = None
    totals: Literal["skip", "keep"] | None = None
    union: bool = Field(default=False, description="keep apart fields that files name differently")
    encoding: str | None = None


class LoadJsonParams(LoadJsonlParams):
    remove_envelope: bool = Field(default=False, description="unwrap an object's only array")
    path: list[str | int] | None = Field(default=None, description="keys down to the part to load")


def _says(params: LoadJsonParams) -> str:
    part = f"{'.'.join(map(str, params.path))} of " if params.path else ""
    return f"read {'the one array in ' * params.remove_envelope}{part}the JSON file {params.file}"


@dale.primitive(
    "load_json",
    LoadJsonParams,
    bounded_by_input=True,
    decimals=True,
    creates_handle=True,
    reads=(".json", ".json.gz"),
    keywords="read open import api response nested object array envelope",
    says=_says,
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
    with another value is an error, unless `repeated_keys` says which value to keep. In a
    folder, a file that holds an object gives one row.
    """
    from dale_loaders.records.json_files import read_documents

    return read_documents(registry, params)


@dale.primitive(
    "load_jsonl",
    LoadJsonlParams,
    bounded_by_input=True,
    needs="named",
    decimals=True,
    creates_handle=True,
    reads=(".jsonl", ".jsonl.gz", ".ndjson", ".ndjson.gz"),
    keywords="read open import json lines ndjson events structured log",
    says=lambda params: f"read the JSON Lines file {params.file}",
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
    from dale_loaders.records.json_files import read_lines

    return read_lines(registry, params)
