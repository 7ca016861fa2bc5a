"""Parsed JSON values as columns, each typed from all its values and priced before it is built."""

import gc
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain, compress, count, repeat
from operator import is_not
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import polars as pl
from msgspec import Raw
from pydantic_core import from_json

import dale
from dale_loaders.grids.columns import are_versions, counts_past_nine, names_versions
from dale_loaders.records.folders import Spellings
from dale_loaders.records.json_keys import are_data, keys_of
from dale_loaders.records.json_numbers import NUMBER, to_numbers, with_floats
from dale_loaders.source import load_error

# Deeper values are kept whole as `mixed`: Polars slows sharply on deep dtypes.
_MAX_TYPED_DEPTH = 16
_SCALARS = {int: pl.Int64(), bool: pl.Boolean(), str: pl.String()}
# A field is gathered from the records that have it when fewer than one in this many cells is filled.
_SPARSE = 4
_VERSIONS_SAMPLED = 32
# Quoted digits that lose nothing as a number. With a leading zero they are a code.
_AS_WRITTEN = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]{1,12})?")


class Cells(NamedTuple):
    """A field's values, and their rows if the other rows lack it."""

    values: pl.Series
    rows: pl.Series | None = None


@dataclass
class Columns:
    """Builds the columns of one load.

    Attributes:
        types: The types that the step asks for, by dotted name.
        whole: Whether even a large file's unused fields are built.
        padding: The bytes spent so far on missing cells, which a file's size says nothing of.
        notes: The decisions taken so far.
        spellings: The keys seen so far, by the dotted name of their objects.
    """

    registry: dale.DataRegistry
    file: str
    types: Mapping[str, str]
    whole: bool = False
    padding: int = 0
    typed: set[str] = field(default_factory=set)
    notes: dict[str, None] = field(default_factory=dict)
    spellings: dict[str, Spellings] = field(default_factory=lambda: defaultdict(Spellings))

    def series(self, values: Sequence[Any], name: str, depth: int = 0) -> pl.Series:
        """The values in the one type that they share, or as `mixed`."""
        wanted = self.types.get(name)
        kinds = set(map(type, values)) - {NoneType}
        if wanted and list not in kinds:
            return self._as_asked(values, name, wanted)
        if str in kinds and kinds & {int, Raw} and kinds <= {str, int, Raw}:
            # Blank text among numbers is a gap, as it is in CSV.
            filled = [None if value == "" else value for value in values]
            if str not in (left := set(map(type, filled)) - {NoneType}):
                values, kinds = filled, left
        if not kinds:
            return dale.missing(len(values))
        typed = self._typed(values, kinds, name, depth) if depth <= _MAX_TYPED_DEPTH else None
        if typed is None and depth < _MAX_TYPED_DEPTH and name != "value" and _has_quoted(values, kinds):
            return self._unquoted(values, name)
        return self._mixed(values) if typed is None else typed

    def fields(
        self,
        records: Sequence[dict[str, Any]],
        keys: tuple[list[str], int],
        prefix: str = "",
        depth: int = 0,
        wanted: Callable[[str], bool] = lambda name: True,
    ) -> dict[str, Cells]:
        """The `wanted` fields of records, whose `keys` are as `keys_of` gives them."""
        names, filled = list(filter(wanted, keys[0])), keys[1]
        if len(names) * len(records) <= _SPARSE * filled:
            return {
                name: Cells(self.series(list(map(dict.get, records, repeat(name))), prefix + name, depth))
                for name in names
            }
        rows: dict[str, list[int]] = defaultdict(list)
        for row, record in enumerate(records):
            for name in record:
                rows[name].append(row)
        return {
            name: Cells(
                self.series([records[row][name] for row in rows[name]], prefix + name, depth),
                pl.Series(rows[name], dtype=pl.UInt32),
            )
            for name in names
        }

    def respelt(
        self, records: Sequence[dict[str, Any]], keys: tuple[list[str], int], prefix: str = ""
    ) -> tuple[Sequence[dict[str, Any]], tuple[list[str], int]]:
        """The records and their keys, with one spelling for keys that differ in case and never meet."""

        def meet(a: str, b: str) -> bool:
            return any(a in record and b in record for record in records)

        if not (renames := self.spellings[prefix].renames(keys[0], meet)):
            return records, keys
        for name in renames.values():
            self.notes[f"{dale.quote(prefix + name)}: is spelt in more than one way, and was lined up."] = (
                None
            )
        records = [{renames.get(key, key): value for key, value in record.items()} for record in records]
        return records, keys_of(records)

    def spread(self, cells: Cells, height: int) -> pl.Series:
        """The values in their rows, and missing values in the others."""
        if cells.rows is None or len(cells.rows) == height:
            return cells.values
        self.padding += (height - len(cells.rows)) * dale.cell_width(cells.values.dtype)
        self.require_room(self.padding)
        places = dale.missing(height, pl.UInt32()).scatter(cells.rows, dale.row_numbers(len(cells.rows)))
        return cells.values.gather(places)

    def require_room(self, needed: int) -> None:
        """Raise `REGISTRY_LIMIT` unless this many bytes are free."""
        self.registry.require_room(needed, f"File {dale.quote(self.file)}, once parsed,")

    def _typed(self, values: Sequence[Any], kinds: set[type], name: str, depth: int) -> pl.Series | None:
        if Raw in kinds:
            if not kinds <= {int, Raw}:
                return None
            if _are_versions(values, name):
                self.notes[f"{dale.quote(name)}: read as text, since as versions 3.10 is not 3.1."] = None
                return self._as_asked(values, name, "text")
            return to_numbers(values, None)
        if kinds == {list}:
            sizes = (
                [None if v is None else len(v) for v in values] if None in values else list(map(len, values))
            )
            items = self.series(list(chain.from_iterable(filter(None, values))), name, depth + 1)
            return dale.make_lists(items, pl.Series(sizes, dtype=pl.Int64))
        if kinds == {dict}:
            return self.records(values, name + ".", depth)
        return _scalars(values, *kinds) if len(kinds) == 1 else None

    def records(self, values: Sequence[Any], prefix: str, depth: int = 0) -> pl.Series | None:
        """Objects as one column of records, unless their keys are data."""
        rows = None
        if not all(values) and None in values:
            rows = list(compress(count(), map(is_not, values, repeat(None))))
        records = values if rows is None else [values[row] for row in rows]
        keys = keys_of(records)
        if are_data(keys, records):
            return None
        records, keys = self.respelt(records, keys, prefix)
        fields = self.fields(records, keys, prefix, depth + 1)
        whole = pl.DataFrame({name: self.spread(cells, len(records)) for name, cells in fields.items()})
        places = None if rows is None else pl.Series(rows, dtype=pl.UInt32)
        return self.spread(Cells(whole.to_struct(), places), len(values))

    def _unquoted(self, values: Sequence[Any], name: str) -> pl.Series:
        """A field that has both 7 and "7" means the same by them: numbers, or else codes."""
        texts = {value for value in values if type(value) is str and value}
        wanted = "number" if all(map(_AS_WRITTEN.fullmatch, texts)) else "text"
        self.notes[f"{dale.quote(name)}: numbers with and without quotes were all read as {wanted}s."] = None
        return self._as_asked(values, name, wanted)

    def _mixed(self, values: Sequence[Any]) -> pl.Series:
        # A mixed cell is JSON, so numbers keep their spelling for when it is flattened or exported.
        with suppress(ValueError, RecursionError):
            cells = [None if value is None else msgspec.json.encode(value) for value in values]
            if not _is_shallow(values):
                from_json(b"[%b]" % b",".join(filter(None, cells)))  # Refuses what is nested too deeply.
            return pl.Series(cells, dtype=dale.MIXED)
        try:
            # Adding a text and a number forces the type `mixed`. They are then cut off again.
            return dale.to_series([*with_floats(values), "", 0]).head(len(values))
        except (dale.RegistryLimitError, RecursionError):
            raise load_error(self.file, "has a value that is nested more than 200 levels deep.") from None

    def _as_asked(self, values: Sequence[Any], name: str, wanted: str) -> pl.Series:
        self.typed.add(name)
        spelt = [bytes(value).decode() if type(value) is Raw else value for value in values]
        spelt = [str(value) if type(value) is int else value for value in spelt]
        if wanted == "text" and set(map(type, spelt)) <= {str, NoneType}:
            text = _scalars(spelt, str)
            return self._mixed(spelt) if text is None else text
        spelt = [value.strip() or None if type(value) is str else value for value in spelt]
        for value in spelt:
            if value is not None and not (
                type(value) is str and (wanted == "text" or NUMBER.fullmatch(value))
            ):
                problem = f"has a value in {dale.quote(name)} that cannot be {wanted}. Leave it out of types."
                raise load_error(self.file, problem, found=with_floats([value])[0])
        if wanted == "decimal":
            spelt = [f"{Decimal(v):f}" if v and "e" in v[-4:].lower() else v for v in spelt]
        if not spelt:
            return dale.missing(0)
        numbers = to_numbers([value and Raw(value) for value in spelt], wanted)
        if numbers is None:
            raise load_error(self.file, f"has over 38 digits in {dale.quote(name)}. Set its type to 'float'.")
        whole = wanted == "number" and numbers.dtype == pl.Decimal(38, 0)
        narrow = numbers.cast(pl.Int64, strict=False) if whole else numbers
        return narrow if narrow.null_count() == numbers.null_count() else numbers


def _is_shallow(values: Sequence[Any]) -> bool:
    """Whether nothing is nested deeply. The collector lists a level's contents far quicker than a loop."""
    for _ in range(_MAX_TYPED_DEPTH):
        values = gc.get_referents(*values)
    return not values


def _are_versions(values: Sequence[Any], name: str) -> bool:
    """Whether numbers are versions that count past nine, which as numbers would be misranked."""
    by_name = names_versions(name)
    spread = values if by_name else values[:: len(values) // _VERSIONS_SAMPLED + 1]
    cells = list({bytes(value).decode() for value in spread if type(value) is Raw})
    named = by_name and any(cell[-3:-2] == "." for cell in cells)
    # People write amounts such as 0.10 and 0.2 in JSON, so the count must be seen to come near ten.
    shown = any(cell[-2:] in (".6", ".7", ".8", ".9") for cell in cells) and counts_past_nine(cells)
    return (named or shown) and are_versions(cells)


def _has_quoted(values: Sequence[Any], kinds: set[type]) -> bool:
    """Whether there are only numbers and text, and some of the text is a number too."""
    if not {str} < kinds <= {str, int, Raw}:
        return False
    return any(map(NUMBER.fullmatch, {value for value in values if type(value) is str}))


def _scalars(values: Sequence[Any], kind: type) -> pl.Series | None:
    try:
        return pl.Series(values, dtype=_SCALARS[kind])
    except (TypeError, OverflowError, ValueError, pl.exceptions.InvalidOperationError):
        return None
