"""JSON records that look like ones already typed, read by Polars with no Python objects.

Polars' reader would silently convert a value of another type, round a long number, or drop an unknown or a
repeated key. So it is only given text that a pattern has shown to have none of those.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from typing import Any

import polars as pl

import dale
from dale_loaders.records.json_keys import SURELY_NAMES
from dale_loaders.records.parquet_types import parts_of
from dale_loaders.text import mentions
from dale_loaders.threads import ahead

# Commas are passed over like spaces. Polars refuses one that is missing or astray.
_GAP = "[ \t\r\n,]*"
_HEX = "[0-9a-fA-F]"
_ESCAPE = (
    rf"\\(?:[^u]|u(?:[0-9a-cefA-CEF]{_HEX}|[dD][0-7]|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]){_HEX}{{2}})"
)
_TEXT = rf'"(?:[^"\\\x00-\x1f]|{_ESCAPE})*"'
_PLAIN = {
    "null": "null",
    "str": _TEXT,
    "bool": "true|false",
    "int": "-?[0-9]{1,18}",
    "float": r"-?(?:[1-9][0-9]{0,14}|0\.[0-9]+|[1-9][0-9]{0,14}\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?|0",
}
# Polars reads a decimal through a float, which holds this many digits exactly.
_FLOAT_DIGITS = 15
_UNUSED_DEPTH = 4
# Past this many keys the pattern outgrows its automaton, and matching becomes slower than parsing.
_MOST_KEYS = 64
_WORTH_LEARNING = 1 << 20


class _IrregularError(Exception):
    pass


@dataclass(frozen=True)
class _Shape:
    """The pattern of a record, the types of its wanted fields, and how many keys it has at all depths."""

    pattern: str
    schema: Mapping[str, pl.DataType]
    keys: int

    def read(self, text: bytes, lines: bool) -> pl.DataFrame | None:
        one_line = self.pattern.replace("\n", "")
        records = rf"(?:{one_line}[ \t\r]*(?:\n|\z))+" if lines else f"{_GAP}(?:{self.pattern}{_GAP})+"
        try:
            if not mentions(text, rf"\A{records}\z"):
                return None
            items = text.rstrip().replace(b"\n", b",") if lines else text
            return pl.read_json(b"[%b]" % items, schema=self.schema)
        except pl.exceptions.PolarsError:
            return None


class Regular:
    """Learns what the records of one load look like, from batches that were parsed into Python values."""

    def __init__(self, text_bytes: int = 0, room: int = 0) -> None:
        self.text_bytes, self.room = text_bytes, room
        self._shape: _Shape | None = None
        self._parsed = 0

    def learn(self, records: Sequence[dict[str, Any]], schema: Mapping[str, pl.DataType]) -> None:
        """Take these records as the model for later ones. `schema` has the fields that are wanted."""
        self._parsed += 1
        # Trying ever more rarely keeps this cheap for a file whose records are never alike.
        if self.text_bytes < _WORTH_LEARNING or self._parsed.bit_count() > 1 or not schema:
            return
        keys: list[str] = []
        try:
            self._shape = _Shape(_record(records, schema, keys, nested=False), schema, len(keys))
        except (_IrregularError, CycleError):
            return

    def frames(self, texts: Iterable[bytes], *, lines: bool) -> Iterator[tuple[bytes, pl.DataFrame | None]]:
        """Each text with its rows, if they are regular. It has a record on each line, or else commas."""

        def read(job: tuple[bytes, _Shape | None]) -> tuple[bytes, pl.DataFrame | None]:
            text, shape = job
            return text, shape.read(text, lines) if shape else None

        jobs = ((text, self._shape if self._fits(text) else None) for text in texts)
        # Each new thread compiles the pattern again, which would cost a small file more than reading it.
        for place, job in enumerate(jobs):
            yield read(job)
            if place and self._shape:
                break
        yield from ahead(read, jobs)

    def _fits(self, text: bytes) -> bool:
        # Even `{},` makes a cell for each key.
        keys = self._shape.keys if self._shape else 0
        return len(text) // 3 * keys * dale.cell_width(pl.String()) < self.room


def _record(
    records: Sequence[dict[str, Any]], schema: Mapping[str, pl.DataType], keys: list[str], *, nested: bool
) -> str:
    """The pattern of an object that has these records' keys in their order, and so none twice."""
    names = _in_order(records, keys)
    if nested and set(names) != schema.keys():
        raise _IrregularError
    # If rows could leave out many of its keys, a nested object might turn out to be data, not fields.
    optional = "?" * (not nested or len(names) <= SURELY_NAMES)
    members = []
    for name in names:
        spellings = {pl.escape_regex(json.dumps(name, ensure_ascii=plain)) for plain in (True, False)}
        cells = [record.get(name) for record in records]
        value = _value(cells, schema[name], keys) if name in schema else _unused(_UNUSED_DEPTH)
        members.append(f"(?:(?:{'|'.join(sorted(spellings))}) *: *(?:{value}){_GAP}){optional}")
    return rf"\{{{_GAP}{''.join(members)}\}}"


def _in_order(records: Sequence[dict[str, Any]], keys: list[str]) -> list[str]:
    """The keys, in an order that every record follows. They are added to `keys`."""
    order = TopologicalSorter[str]()
    for layout in dict.fromkeys(map(tuple, records)):
        for name in layout[:1]:
            order.add(name)
        for before, name in pairwise(layout):
            order.add(name, before)
    names = list(order.static_order())
    keys += names
    if len(keys) > _MOST_KEYS:
        raise _IrregularError
    return names


def _value(cells: Sequence[Any], dtype: pl.DataType, keys: list[str]) -> str:
    kind = dale.kind_of(dtype)
    if kind == "record":
        records = [cell for cell in cells if cell is not None]
        return f"null|{_record(records, parts_of(dtype), keys, nested=True)}"
    if kind == "list":
        item = _value(list(chain.from_iterable(filter(None, cells))), parts_of(dtype)[""], keys)
        return rf"null|\[{_GAP}(?:(?:{item}){_GAP})*\]"
    if kind == "decimal" and 0 < (places := dale.scale_of(dtype)) < _FLOAT_DIGITS:
        return rf"null|-?[0-9]{{1,{_FLOAT_DIGITS - places}}}(?:\.[0-9]{{1,{places}}})?"
    if kind not in _PLAIN:
        raise _IrregularError
    return f"null|{_PLAIN[kind]}"


def _unused(depth: int) -> str:
    """Any value, down to some depth."""
    scalar = rf"{_TEXT}|[-+.0-9a-zE]+"
    return rf"{scalar}|[\[{{]{_GAP}(?:(?:{_unused(depth - 1)}|:){_GAP})*[\]}}]" if depth else scalar
