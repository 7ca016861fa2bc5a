"""Tells when field names may really be data, and gives such names neutral stand-ins."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import polars as pl

from dale.data.table import Table
from dale.data.types import NUMBERS, inner_types, kind_of

# An e-mail or IP address, a UUID or hash, a long number, or a label with its value.
_VALUE_LIKE = re.compile(
    r"\S@\S+\.\w|\b\d{1,3}(\.\d{1,3}){3}\b|(?i:\b[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{24})"
    r"|\d{7}|\d{3}[- ]\d{2,4}[- ]\d{4}"
)
_JOINED = re.compile(r"[a-z]{2,}(?:[A-Z][a-z]+)+")
_STAND_IN = re.compile(r"(?<![^\W])unnamed_\d+")
# Words that head columns everywhere and say nothing of anybody.
_WORDS = """
account action address age agent amount answer area assignee author balance band billing branch brand buyer
category channel child city class client code color colour comment comments company condition contact cost
count country county course created currency customer date day department dept description destination detail
details device diagnosis district division doctor domain email employee end event field file first forename
from full function gender genre grade gross group height home host id item job key kind label language last
lat latitude length level line lng location login lon longitude mail manager max member message method middle
min model month name net note notes number office order org origin owner parent part path patient permission
person phone place plan position postcode price priority product project qty quantity question rank rating
reason record ref reference region result role room salary school score section segment seller service sex
shipping shop site size sku source start state status store street student subject summary supplier surname
tag tags target task tax teacher team text ticket tier time title to topic total town type unit updated url
user username value vendor version ward week weight width work x y year z zip zone
"""
_EVERYDAY = frozenset(_WORDS.split())


def unsure_names(table: Table, said: str = "") -> set[str]:
    """The names in a table, at any depth, that a loader doubts or that are shaped like values.

    Everyday column words are sure, and so are the names that the person has `said` in their task.
    """
    names = [name for top, dtype in table.schema.items() for name in (top, *_names_within(dtype))]
    doubted = [name for name in names if name in table.unsure_names]
    unsure = {name for name in doubted if not _is_everyday(name)}
    if doubted == table.names and len(unsure) * 3 <= len(doubted):
        # A row that is mostly such words is a header.
        unsure = set()
    unsure.update(filter(_VALUE_LIKE.search, names))
    return {name for name in unsure if not (said and _is_said(name, said))}


def keys_of_alike_values(table: Table, said: str = "") -> set[str]:
    """The names in nested records that could be maps, as `{"ana": 3, "bo": 5}` could in every row.

    A map's values have one type, and its keys are seldom everyday words or joined ones such as `byteCount`.
    """
    unsure = set[str]()
    for record in (each for dtype in table.schema.values() for each in _records_within(dtype)):
        kinds = {kind_of(part) for part in inner_types(record)} - {"null"}
        names = [part.name for part in record.fields]
        odd = {
            n for n in names if not (_is_everyday(n) or _JOINED.fullmatch(n) or (said and _is_said(n, said)))
        }
        if (len(kinds) == 1 or kinds <= NUMBERS) and len(odd) * 3 > len(names):
            unsure |= odd
    return unsure - set(table.names)


class StandIns:
    """Neutral names, such as `unnamed_2`, for the fields whose own names are kept from a model."""

    def __init__(self) -> None:
        self._real: dict[str, str] = {}
        self._given: dict[tuple[str, str], str] = {}

    def of(self, source: str, name: str) -> str:
        """The stand-in for a name. Sources share none, as that would tell that their names are equal."""
        if (source, name) not in self._given:
            self._given[source, name] = f"unnamed_{len(self._given) + 1}"
            self._real[self._given[source, name]] = name
        return self._given[source, name]

    def restored(self, part: Any, handles: Collection[str]) -> Any:
        """A step, or a part of one, with the real names. The names of `handles` stay as they are."""
        if isinstance(part, str) and part not in handles:
            return _STAND_IN.sub(lambda found: self._real.get(found[0], found[0]), part)
        if isinstance(part, list):
            return [self.restored(item, handles) for item in part]
        if isinstance(part, dict):
            return {self.restored(key, handles): self.restored(item, handles) for key, item in part.items()}
        return part


def pieces_of(names: Iterable[str]) -> set[str]:
    """Field names whole, and in the parts that a primitive may have joined them from."""
    return {
        piece
        for name in names
        for piece in (name, *name.split("_", 1), *name.rsplit("_", 1), *re.split(r"[\W_]", name))
        if piece
    }


def _records_within(dtype: pl.DataType) -> Iterator[pl.Struct]:
    if isinstance(dtype, pl.Struct) and kind_of(dtype) == "record":
        yield dtype
    for inner in inner_types(dtype):
        yield from _records_within(inner)


def _names_within(dtype: pl.DataType) -> Iterator[str]:
    return (part.name for record in _records_within(dtype) for part in record.fields)


def _is_everyday(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).casefold().replace("_", " ").split()
    joined = name.isidentifier() and len(words) > 1
    return _EVERYDAY.issuperset(words[-1:] if joined else words)


def _is_said(name: str, said: str) -> bool:
    return bool(
        re.search(rf"(?<!\w){re.escape(name.replace('_', ' '))}s?(?!\w)", said.replace("_", " "), re.I)
    )
