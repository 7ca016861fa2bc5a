"""A table from values that are parsed a batch at a time, so that few are alive as Python objects."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, repeat
from typing import Any

import polars as pl

import dale
from dale_loaders.records.parsing import Reader
from dale_loaders.source import load_error

# Small enough that a batch's Python objects stay in the processor's cache.
_BATCH_BYTES = 1 << 18


def batch_bytes(record_bytes: int) -> int:
    """How much text to parse at a time. Wide records need more, since each field has a cost per batch."""
    return min(max(_BATCH_BYTES, 1000 * record_bytes), 24 * _BATCH_BYTES)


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


def whole_table(file: str, value: Any) -> dale.Table:
    """The table of a parsed value. A shape that none can hold is the file's fault."""
    try:
        return dale.to_table(value)
    except (dale.RegistryLimitError, dale.TypeMismatchError) as error:
        raise load_error(file, f"cannot be held. {error.safe_message}") from None


def table_of(reader: Reader, text_bytes: int, batches: Callable[[], Iterator[list[Any]]]) -> dale.Table:
    """The same table as from all the values at once. Where batches disagree, they are parsed again."""
    registry, file = reader.registry, reader.file
    frames: list[pl.DataFrame] = []
    dtypes: dict[str, set[pl.DataType]] = {}
    held = height = 0
    for table in (whole_table(file, batch) for batch in batches() if batch):
        if table.holds != "record":
            reader.require_room(text_bytes)
            return whole_table(file, list(chain.from_iterable(batches())))
        frames.append(table.frame)
        for name, dtype in table.frame.schema.items():
            dtypes.setdefault(name, set()).add(dtype)
        if len(dtypes) > dale.MAX_FIELDS:
            raise load_error(file, f"has over {dale.MAX_FIELDS:,} fields, the most that a handle holds.")
        held, height = held + table.nbytes, height + table.height
        # A field takes room in every row, also in those that lack it.
        widths = sum(max(map(dale.cell_width, found)) for found in dtypes.values())
        needed = text_bytes + max(held, height * widths)
        registry.require_room(needed, f"File {dale.quote(file)}, once parsed,")
    if len(frames) == 1:
        return dale.Table(frames[0])
    typed = {name: found - {pl.Null()} or found for name, found in dtypes.items()}
    retyped = _whole_fields([name for name, found in typed.items() if len(found) > 1], batches)
    columns = (
        dale.Column(name, retyped[name] if name in retyped else _stacked(frames, name, *found))
        for name, found in typed.items()
    )
    return dale.Table.of(columns, height)


def _whole_fields(names: list[str], batches: Callable[[], Iterator[list[Any]]]) -> dict[str, pl.Series]:
    cells: dict[str, list[Any]] = {name: [] for name in names}
    for batch in batches() if names else ():
        for name in names:
            cells[name] += map(dict.get, batch, repeat(name))
    return {name: dale.to_series(cells.pop(name)) for name in names}


def _stacked(frames: list[pl.DataFrame], name: str, dtype: pl.DataType) -> pl.Series:
    parts = []
    for frame in frames:
        part = frame.get_column(name, default=None)
        parts.append(dale.missing(frame.height, dtype) if part is None or part.dtype == pl.Null else part)
    return pl.concat([part.alias("") for part in parts], rechunk=True)
