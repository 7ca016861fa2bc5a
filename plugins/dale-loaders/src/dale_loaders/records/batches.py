"""A table from values that are parsed a batch at a time, so that few are alive as Python objects."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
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
from dale_loaders.source import load_error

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


def table_of(columns: Columns, text_bytes: int, batches: Batches) -> dale.Table:
    """The same table as from all the values at once. Where batches disagree, they are parsed again."""
    return _records(columns, text_bytes, batches) or _values(columns, text_bytes, batches)


def _records(columns: Columns, text_bytes: int, batches: Batches) -> dale.Table | None:
    parts: dict[str, list[_Part]] = defaultdict(list)
    names: dict[str, None] = {}
    widths: dict[str, int] = defaultdict(int)
    held = height = 0

    def wanted(name: str) -> bool:
        asked = any(typed.startswith(name) for typed in columns.types)
        return text_bytes < _PRUNED_BYTES or asked or columns.whole or columns.registry.wanted(name)

    regular = Regular(columns.registry, text_bytes)
    for batch in filter(len, batches(regular)):
        if isinstance(batch, pl.DataFrame):
            fields = {column.name: Cells(column) for column in batch}
        elif set(map(type, batch)) == {dict}:
            records, keys = columns.respelt(batch, keys_of(batch))
            names |= dict.fromkeys(keys[0])
            _require_names(columns.file, list(names))
            fields = columns.fields(records, keys, wanted=wanted)
            if records is batch:
                regular.learn(records, {name: cells.values.dtype for name, cells in fields.items()})
        else:
            return None
        for name, cells in fields.items():
            parts[name].append(_Part(height, cells))
            widths[name] = max(widths[name], dale.cell_width(cells.values.dtype))
            held += dale.size_of(cells.values) - len(cells.values) * widths[name]
        height += len(batch)
        # A field takes room in every row, also in those that lack it.
        columns.require_room(text_bytes + max(held, 0) + height * sum(widths.values()))
    counts = {n: sum(c.values.count() for _, c in found) for n, found in parts.items()}
    columns.registry.dropped_fields.update(names.keys() - parts.keys())
    if names and not parts:
        return dale.Table(pl.DataFrame(height=height))
    dtypes = {name: _shared([part.cells.values.dtype for part in found]) for name, found in parts.items()}
    whole = _whole_fields(columns, [name for name, dtype in dtypes.items() if dtype is None], batches)
    for name, dtype in dtypes.items():
        whole[name] = whole.pop(name) if dtype is None else _stacked(columns, parts.pop(name), dtype, height)
    return dale.Table.of(
        map(dale.Column, whole, whole.values()), height, unsure_names=unsure_names(counts, height)
    )


def _require_names(file: str, names: list[str]) -> None:
    if len(names) > dale.MAX_FIELDS:
        raise dale.RegistryLimitError(
            f"File {dale.quote(file)} has over {dale.MAX_FIELDS:,} fields, the most that a handle holds. "
            "If its keys are data, reshape them as key and value fields."
        )
    if not are_text(names):
        raise load_error(file, "has a key with half of a surrogate pair, which is not text. Repair it.")


def _parsed(columns: Columns, batches: Batches) -> Iterable[list[Any]]:
    """Every batch as Python values, since nothing has been learned that would make one regular."""
    return cast(Iterable[list[Any]], batches(Regular(columns.registry)))


def _values(columns: Columns, text_bytes: int, batches: Batches) -> dale.Table:
    columns.require_room(GROWTH * text_bytes)
    values: list[Any] = []
    for batch in _parsed(columns, batches):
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
    for values in _parsed(columns, batches) if names else ():
        batch = columns.respelt(values, keys_of(values))[0]
        for name in names:
            cells[name] += map(dict.get, batch, repeat(name))
        columns.require_room(len(cells[names[0]]) * len(names) * _CELL_BYTES)
    return {name: columns.series(cells.pop(name), name) for name in names}


def _stacked(columns: Columns, parts: list[_Part], dtype: pl.DataType, height: int) -> pl.Series:
    values = pl.concat([cells.values.alias("").cast(dtype) for _, cells in parts], rechunk=True)
    if len(values) == height:
        return values
    rows = [(dale.row_numbers(len(c.values)) if c.rows is None else c.rows) + start for start, c in parts]
    return columns.spread(Cells(values, pl.concat(rows, rechunk=True)), height)
