"""Finds cell values and paths in text that should hold none. It backs up a primitive's own care."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from dale.data.table import Table
from dale.data.text import to_text
from dale.data.types import NUMBERS, kind_of, list_items, record_parts
from dale.primitives.spec import Primitive
from dale.sources.files import FileRegistry

TOKEN = re.compile(r"\w+(?:[-.@:/+]\w+)*")
NUMBER = re.compile(r"\d+(?:\.\d+)?")
QUOTED = re.compile(r"""(?<!\w)(?:'[^']*'|"[^"]*")""")
PLACES = re.compile(
    r"(?i)\b(rows?|lines?|items?|records?) \d+(?:,\d{3})*(?:(?:, | and | to )\d+(?:,\d{3})*)*"
)
_SHORTEST = 3
_WORD = re.compile(r"\w+")
KEY = "<key>"


def tokens_of(value: Any) -> set[str]:
    """The words and numbers in some text or JSON."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return {*TOKEN.findall(text), *_WORD.findall(text)}


def mask_paths(text: str, files: FileRegistry) -> str:
    """`text` without the registered files' paths and folders."""
    paths = [*files.inputs.values(), *(output.path for output in files.outputs.values())]
    paths += [path.resolve() for path in paths]
    places = {str(place) for path in paths for place in (path, path.parent) if place.name}
    for place in sorted(places, key=len, reverse=True):
        text = text.replace(place, "<path>")
    return text


def mask_cells(text: str, tables: Iterable[Table], known: set[str], spec: Primitive | None) -> str:
    """`text` without the words that it can only have taken from these tables' cells.

    `known` is what the model has seen or written. Row numbers and the wording of `spec`'s own messages stay,
    as a gap in a familiar sentence would tell what some cell holds.
    """
    quoted = set(TOKEN.findall(" ".join(QUOTED.findall(text))))
    unknown = set(TOKEN.findall(PLACES.sub("", text))) - known
    suspects = unknown and unknown - (wording(spec) - quoted)
    hidden = in_cells(suspects, tables)
    return TOKEN.sub(lambda token: "<value>" if token[0] in hidden else token[0], text)


def mask_keys(text: str, keys: set[str], known: set[str], spec: Primitive | None) -> str:
    """`text` without the words of these keys, whole or cut short. The rest is as for `mask_cells`."""
    if not keys:
        return text
    quoted, haystack = set(_WORD.findall(" ".join(QUOTED.findall(text)))), "\n".join(keys)
    suspects = set(_WORD.findall(PLACES.sub("", text))) - known - (wording(spec) - quoted)
    return _WORD.sub(lambda word: KEY if word[0] in suspects and word[0] in haystack else word[0], text)


def in_cells(tokens: set[str], tables: Iterable[Table]) -> set[str]:
    """The tokens that are a number in these tables, or part of a text or a time."""
    sought = {token for token in tokens if len(token) >= _SHORTEST}
    numbers = {token: float(token) for token in sought if NUMBER.fullmatch(token)}
    found: set[str] = set()
    for cells in _cells_like(sought, tables):
        if kind_of(cells.dtype) in NUMBERS:
            sizes = cells.cast(pl.Float64).abs()
            held = set(sizes.filter(sizes.is_in(list(numbers.values()))).unique())
            found |= {token for token, number in numbers.items() if number in held}
        else:
            text = to_text(cells)
            text = text.filter(text.str.contains_any(list(sought))).unique()
            found |= {token for token in sought - found if text.str.contains(token, literal=True).any()}
    return found


def any_is_a_cell(names: set[str], tables: Iterable[Table]) -> bool:
    """Whether one of `names` is the whole text of a cell."""
    return any(to_text(cells).is_in(list(names)).any() for cells in _cells_like(names, tables))


def pieces_of(names: Iterable[str]) -> set[str]:
    """Field names whole, and in the parts that a primitive may have joined them from."""
    return {
        piece
        for name in names
        for piece in (name, *name.split("_", 1), *name.rsplit("_", 1), *re.split(r"[\W_]", name))
        if piece
    }


def wording(spec: Primitive | None) -> frozenset[str]:
    """The words that are written in the core's code and in the primitive's."""
    if spec is None:
        return _words_in_package("dale")
    if spec.version:
        return _words_in_package("dale") | _words_in_package(spec.fn.__module__.partition(".")[0])
    # A host's script may hold its data too, so only the function itself counts.
    return _words_in_package("dale") | tokens_of(
        repr(getattr(getattr(spec.fn, "__code__", None), "co_consts", ""))
    )


@cache
def _words_in_package(package: str) -> frozenset[str]:
    module = sys.modules.get(package)
    sources = [source for folder in getattr(module, "__path__", ()) for source in Path(folder).rglob("*.py")]
    chunks = {chunk for source in sources for chunk in source.read_text("utf-8", "replace").split()}
    return frozenset(TOKEN.findall(" ".join(chunks)))


def _cells_like(sought: set[str], tables: Iterable[Table]) -> Iterator[pl.Series]:
    """Each flat column that could hold one of `sought`. Numbers and times cannot, if none has a digit."""
    digits = any(NUMBER.search(token) for token in sought)
    for table in tables if sought else ():
        for column in table.frame:
            yield from (leaf for leaf in _leaves(column) if digits or kind_of(leaf.dtype) in ("str", "mixed"))


def _leaves(values: pl.Series) -> Iterator[pl.Series]:
    kind = kind_of(values.dtype)
    if kind == "list":
        yield from _leaves(list_items(values))
    elif kind in ("record", "tuple"):
        for part in record_parts(values).values():
            yield from _leaves(part)
    elif kind not in ("bool", "null"):
        yield values.alias("")
