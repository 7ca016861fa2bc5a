"""One or many JSON files as one table, typed as a whole."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

import dale
from dale_loaders.records.batches import Batch, collector_paused, table_of
from dale_loaders.records.blank_times import without_blank_times
from dale_loaders.records.doubts import with_doubts
from dale_loaders.records.folders import notes_of, read_texts, with_file_field
from dale_loaders.records.json_columns import Columns
from dale_loaders.records.json_document import UNUSUAL, is_envelope, pick
from dale_loaders.records.json_lines import line_batches
from dale_loaders.records.json_loaders import LoadJsonlParams, LoadJsonParams
from dale_loaders.records.json_object import dict_of
from dale_loaders.records.json_regular import Regular
from dale_loaders.records.parsing import Reader
from dale_loaders.records.renamed import require_one_name
from dale_loaders.records.scanned_times import first_text, with_times
from dale_loaders.records.total_records import ends_in_total, without_totals
from dale_loaders.source import Source, load_error, require_content
from dale_loaders.text import NotUtf8Error, Text

_Parse = Callable[[Reader, Text, Regular], Iterator[Batch]]
_NOTES_SHOWN = 12
# Small files are typed together, since each field has a cost per batch.
_LEAST_ROWS, _SMALL_BYTES = 2000, 1 << 16


def read_documents(registry: dale.DataRegistry, params: LoadJsonParams) -> dale.Table:
    """The table of the arrays or objects that the step picks."""
    texts = read_texts(registry, params.file, params.encoding, decode=True)
    for file, text in texts.items():
        require_content(file, Source(_whole(text)))
    with collector_paused():
        with suppress(*UNUSUAL):
            return _documents(registry, params, texts, careful=False)
        return _documents(registry, params, texts, careful=True)


def read_lines(registry: dale.DataRegistry, params: LoadJsonlParams) -> dale.Table:
    """The table of the values on each line."""
    texts = partial(read_texts, registry, params.file, params.encoding)
    with collector_paused():
        try:
            table = _rows(registry, params, texts(decode=False), line_batches)
        except NotUtf8Error:
            table = _rows(registry, params, texts(decode=True), line_batches)
    if table.height == 1 and table.types.get("value", "").startswith("list[{") and table.holds == "value":
        raise load_error(params.file, "is one JSON array, not a record a line. Use load_json (.json).")
    return table


def _whole(text: Text) -> bytes:
    return text.read(0, text.size)


def _documents(
    registry: dale.DataRegistry, params: LoadJsonParams, texts: dict[str, Text], careful: bool
) -> dale.Table:
    part = partial(pick, path=params.path or [], remove_envelope=params.remove_envelope, careful=careful)
    notes = ("Loaded the envelope's one array, and left out the scalars beside it.",) * params.remove_envelope
    if list(texts) != [params.file]:
        return _rows(
            registry,
            params,
            texts,
            lambda reader, text, regular: part(reader, _whole(text)).batches(regular),
            notes,
        )
    text = texts[params.file]
    document = part(Reader(registry, params.file, params.repeated_keys), _whole(text))
    if not document.is_object or params.file_field:
        return _rows(registry, params, texts, lambda reader, text, regular: document.batches(regular), notes)
    members, columns = document.members(), Columns(registry, params.file, params.types)
    if len(members) < 100 and is_envelope(members):
        notes = ("The object wraps one array. To get its items as rows, load with remove_envelope.",)
    return _finished(columns, dict_of(columns, members), text.notes + notes)


def _rows(
    registry: dale.DataRegistry,
    params: LoadJsonlParams,
    texts: dict[str, Text],
    parse: _Parse,
    notes: tuple[str, ...] = (),
) -> dale.Table:
    counts: dict[str, int] = {}

    def batches(regular: Regular) -> Iterator[Batch]:
        waiting: list[Any] = []
        for file, text in texts.items():
            counts[file] = 0
            for batch in parse(Reader(registry, file, params.repeated_keys), text, regular):
                counts[file] += len(batch)
                if not isinstance(batch, list):
                    yield from (waiting, batch)
                    waiting = []
                    continue
                waiting += batch
                if len(texts) == 1 or len(waiting) >= _LEAST_ROWS or text.size > _SMALL_BYTES:
                    yield waiting
                    waiting = []
        yield waiting

    whole = params.totals != "keep" and any(map(ends_in_total, texts.values()))
    columns = Columns(registry, params.file, params.types, whole)
    table = table_of(columns, list(texts.values()), batches)
    if not params.union:
        require_one_name(table, counts, registry.wanted)
    notes, heights = notes_of(texts) + notes, list(counts.values())
    table = with_file_field(registry, params, _finished(columns, table, notes), heights)
    return without_totals(table, params, whole=whole)


def _finished(columns: Columns, table: dale.Table, notes: tuple[str, ...]) -> dale.Table:
    for name in [name for name in columns.types if name not in columns.typed and table.height]:
        table.column(name)
        problem = f"has {dale.quote(name)} inside a mixed field, where types cannot reach. Leave it out."
        raise load_error(columns.file, problem)
    as_text = {name for name, wanted in columns.types.items() if wanted == "text"}
    notes = (*notes, *list(columns.notes)[:_NOTES_SHOWN])
    if not table.rows.is_built:
        first = first_text(columns.registry, table)
        doubts = with_doubts(dale.Table(first), as_text).doubts
        return with_times(
            table, pl.DataFrame([cells for cells in first if cells.name not in doubts])
        ).changed(doubts=doubts, notes=notes)
    table = with_doubts(table, as_text).settled()
    mended = [
        without_blank_times(table.column(name).values, traits).alias(name)
        for name, traits in table.traits.items()
        if name not in table.key_fields
    ]
    return table.changed(frame=table.frame.with_columns(mended), notes=notes)
