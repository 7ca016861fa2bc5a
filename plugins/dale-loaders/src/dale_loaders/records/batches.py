"""A table from values that are parsed a batch at a time, so that few are alive as Python objects."""

import gc
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat
from typing import Any, NamedTuple, cast

import polars as pl

import dale
from dale_loaders.records.json_columns import Cells, Columns
from dale_loaders.records.json_keys import are_text, keys_of, unsure_names
from dale_loaders.records.json_regular import Regular
from dale_loaders.records.parquet_types import parts_of
from dale_loaders.records.parsing import GROWTH
from dale_loaders.records.rereading import reread
from dale_loaders.source import load_error
from dale_loaders.text import Text

# Parsed values, or the wanted fields of records that were regular.
Batch = list[Any] | pl.DataFrame
Batches = Callable[[Regular], Iterable[Batch]]
# Small enough that a batch's Python objects stay in the processor's cache.
_BATCH_BYTES = 1 << 18
_LEAST_RECORDS = 1000
# Below this size a file is typed whole, so that an error can still list every field.
_PRUNED_BYTES = 1_000_000
# What a short value takes as a Python object, with its place in a list.
_CELL_BYTES = 64


class _NotRecordsError(Exception):
    pass


class _Part(NamedTuple):
    start: int
    cells: Cells


def batch_bytes(record_bytes: int) -> int:
    """How much text to parse at a time. Wide records need more, since each field has a cost per batch."""
    return min(max(_BATCH_BYTES, _LEAST_RECORDS * record_bytes), 24 * _BATCH_BYTES)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed JSON has no cycles, yet searching it for them can take longer than parsing it."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


def table_of(columns: Columns, texts: Sequence[Text], batches: Batches) -> dale.Table:
    """The same table as from all the values at once. Where batches disagree, they are parsed again."""
    try:
        return _Records(columns, texts, batches).table()
    except _NotRecordsError:
        return _values(columns, sum(text.size for text in texts), batches)


class _Records:
    """Values that are all objects. If their fields do not fit and the text is on the disk, none is held."""

    def __init__(self, columns: Columns, texts: Sequence[Text], batches: Batches) -> None:
        self.columns, self.texts, self.batches = columns, texts, batches
        self.text_bytes, self.room = sum(text.size for text in texts), columns.registry.free_bytes
        self.names: dict[str, None] = {}
        self.parts: dict[str, list[_Part]] | None = defaultdict(list)
        self.dtypes: dict[str, dict[pl.DataType, None]] = defaultdict(dict)
        self.counts, self.contents = Counter[str](), Counter[str]()
        self.widths: dict[str, int] = defaultdict(int)
        self.height = 0

    def table(self) -> dale.Table:
        columns, text_held = self.columns, sum(len(text.data or b"") for text in self.texts)
        for height, fields in self._typed(self._is_wanted):
            self._add(height, fields)
            needed = text_held + sum(self._sizes().values())
            if text_held < self.text_bytes and needed > self.room // 2:
                self.parts = None
            columns.require_room(text_held if self.parts is None else needed)
        columns.registry.dropped_fields.update(self.names.keys() - self.dtypes.keys())
        if self.names and not self.dtypes:
            return dale.Table(pl.DataFrame(height=self.height))
        dtypes = {name: _shared(list(found)) for name, found in self.dtypes.items()}
        table = self._unbuilt(dtypes) if self.parts is None else self._built(dtypes, self.parts)
        return table.changed(unsure_names=unsure_names(self.counts, self.height))

    def _is_wanted(self, name: str) -> bool:
        columns = self.columns
        asked = any(typed.startswith(name) for typed in columns.types)
        return self.text_bytes < _PRUNED_BYTES or asked or columns.whole or columns.registry.wanted(name)

    def _typed(self, wanted: Callable[[str], bool]) -> Iterator[tuple[int, dict[str, Cells]]]:
        """Each batch's number of rows, and its `wanted` fields."""
        columns, regular = self.columns, Regular(self.text_bytes, self.room)
        for batch in filter(len, self.batches(regular)):
            if isinstance(batch, pl.DataFrame):
                yield batch.height, {column.name: Cells(column) for column in batch}
                continue
            if set(map(type, batch)) != {dict}:
                raise _NotRecordsError
            records, keys = columns.respelt(batch, keys_of(batch))
            self.names |= dict.fromkeys(keys[0])
            _require_names(columns.file, list(self.names))
            if self.parts is None:
                columns.padding = 0
            fields = columns.fields(records, keys, wanted=wanted)
            if records is batch:
                regular.learn(records, {name: cells.values.dtype for name, cells in fields.items()})
            yield len(batch), fields

    def _add(self, height: int, fields: dict[str, Cells]) -> None:
        for name, cells in fields.items():
            values, width = cells.values, dale.cell_width(cells.values.dtype)
            self.dtypes[name][values.dtype] = None
            self.counts[name] += values.count()
            self.contents[name] += dale.size_of(values) - len(values) * width
            self.widths[name] = max(self.widths[name], width)
            if self.parts is not None:
                self.parts[name].append(_Part(self.height, cells))
        self.height += height

    def _sizes(self) -> dict[str, int]:
        # A field takes room in every row, also in those that lack it.
        return {name: self.contents[name] + self.height * width for name, width in self.widths.items()}

    def _built(self, dtypes: dict[str, pl.DataType | None], parts: dict[str, list[_Part]]) -> dale.Table:
        columns = self.columns
        whole = _whole_fields(
            columns, [name for name, dtype in dtypes.items() if dtype is None], self.batches
        )
        for name, dtype in dtypes.items():
            whole[name] = (
                whole.pop(name) if dtype is None else _stacked(columns, parts.pop(name), dtype, self.height)
            )
        return dale.Table.of(map(dale.Column, whole, whole.values()), self.height)

    def _unbuilt(self, dtypes: dict[str, pl.DataType | None]) -> dale.Table:
        schema = {name: dtype for name, dtype in dtypes.items() if dtype is not None}
        for name in (name for name in dtypes if name not in schema):
            raise dale.RegistryLimitError(
                f"File {dale.quote(self.columns.file)} does not fit in memory, and the type of "
                f"{dale.quote(name)} changes part-way. Set it in types, or do without that field."
            )

        def frames(names: list[str]) -> Iterator[pl.DataFrame]:
            # Reading the same fields in the same way gives each batch the types that it had before.
            for height, fields in self._typed(schema.__contains__):
                cells = (fields.get(name, Cells(dale.missing(height))) for name in names)
                values = (self.columns.spread(each, height).alias("") for each in cells)
                typed = [
                    each.cast(schema[name]).alias(name) for name, each in zip(names, values, strict=True)
                ]
                yield pl.DataFrame(typed) if typed else pl.DataFrame(height=height)

        return reread(frames, schema, self.height, self._sizes())


def _require_names(file: str, names: list[str]) -> None:
    if len(names) > dale.MAX_FIELDS:
        raise dale.RegistryLimitError(
            f"File {dale.quote(file)} has over {dale.MAX_FIELDS:,} fields, the most that a handle holds. "
            "If its keys are data, reshape them as key and value fields."
        )
    if not are_text(names):
        raise load_error(file, "has a key with half of a surrogate pair, which is not text. Repair it.")


def _parsed(batches: Batches) -> Iterable[list[Any]]:
    """Every batch as Python values, since nothing has been learned that would make one regular."""
    return cast(Iterable[list[Any]], batches(Regular()))


def _values(columns: Columns, text_bytes: int, batches: Batches) -> dale.Table:
    columns.require_room(GROWTH * text_bytes)
    values: list[Any] = []
    for batch in _parsed(batches):
        values += batch
        columns.require_room(GROWTH * text_bytes + _CELL_BYTES * len(values))
    return dale.Table(columns.series(values, "value").to_frame("value"), holds="value")


def _shared(dtypes: list[pl.DataType]) -> pl.DataType | None:
    """The dtype of all batches together, if it follows from theirs without a look at the values."""
    typed = list(dict.fromkeys(dtype for dtype in dtypes if dtype != pl.Null)) or [pl.Null()]
    kinds = set(map(dale.kind_of, typed))
    if len(typed) == 1:
        return typed[0]
    if kinds <= {"int", "decimal"}:
        return dale.common_type(typed)
    shapes = list(map(parts_of, typed))
    if kinds not in ({"list"}, {"record"}) or any(list(shape) != list(shapes[0]) for shape in shapes):
        return None
    inner = {}
    for name in shapes[0]:
        if (dtype := _shared([shape[name] for shape in shapes])) is None:
            return None
        inner[name] = dtype
    return pl.List(inner[""]) if kinds == {"list"} else pl.Struct(inner)


def _whole_fields(columns: Columns, names: list[str], batches: Batches) -> dict[str, pl.Series]:
    cells: dict[str, list[Any]] = {name: [] for name in names}
    for values in _parsed(batches) if names else ():
        batch = columns.respelt(values, keys_of(values))[0]
        for name in names:
            cells[name] += map(dict.get, batch, repeat(name))
        columns.require_room(len(cells[names[0]]) * len(names) * _CELL_BYTES)
    return {name: columns.series(cells.pop(name), name) for name in names}


def _stacked(columns: Columns, parts: list[_Part], dtype: pl.DataType, height: int) -> pl.Series:
    values = pl.concat([cells.values.alias("").cast(dtype) for _, cells in parts])
    if len(values) == height:
        return values
    rows = [(dale.row_numbers(len(c.values)) if c.rows is None else c.rows) + start for start, c in parts]
    return columns.spread(Cells(values, pl.concat(rows, rechunk=True)), height)
