"""One or many JSON files as one table, typed as a whole."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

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
from dale_loaders.records.total_records import ends_in_total, without_totals
from dale_loaders.source import Source, load_error, require_content

_Parse = Callable[[Reader, bytes, Regular], Iterator[Batch]]
_NOTES_SHOWN = 12
# Small files are typed together, since each field has a cost per batch.
_LEAST_ROWS, _SMALL_BYTES = 2000, 1 << 16


def read_documents(registry: dale.DataRegistry, params: LoadJsonParams) -> dale.Table:
    """The table of the arrays or objects that the step picks."""
    texts = read_texts(registry, params.file, params.encoding)
    for file, text in texts.items():
        require_content(file, text)
    with collector_paused():
        with suppress(*UNUSUAL):
            return _documents(registry, params, texts, careful=False)
        return _documents(registry, params, texts, careful=True)


def read_lines(registry: dale.DataRegistry, params: LoadJsonlParams) -> dale.Table:
    """The table of the values on each line."""
    with collector_paused():
        table = _rows(registry, params, read_texts(registry, params.file, params.encoding), line_batches)
    if table.height == 1 and table.types.get("value", "").startswith("list[{") and table.holds == "value":
        raise load_error(params.file, "is one JSON array, not a record a line. Use load_json (.json).")
    return table


def _documents(
    registry: dale.DataRegistry, params: LoadJsonParams, texts: dict[str, Source], careful: bool
) -> dale.Table:
    part = partial(pick, path=params.path or [], remove_envelope=params.remove_envelope, careful=careful)
    notes = ("Loaded the envelope's one array, and left out the scalars beside it.",) * params.remove_envelope
    if list(texts) != [params.file]:
        return _rows(
            registry, params, texts, lambda reader, data, regular: part(reader, data).batches(regular), notes
        )
    text = texts[params.file]
    document = part(Reader(registry, params.file, params.repeated_keys), text.data)
    if not document.is_object or params.file_field:
        return _rows(registry, params, texts, lambda reader, data, regular: document.batches(regular), notes)
    members, columns = document.members(), Columns(registry, params.file, params.types)
    if len(members) < 100 and is_envelope(members):
        notes = ("The object wraps one array. To get its items as rows, load with remove_envelope.",)
    return _finished(columns, dict_of(columns, members), text.notes + notes)


def _rows(
    registry: dale.DataRegistry,
    params: LoadJsonlParams,
    texts: dict[str, Source],
    parse: _Parse,
    notes: tuple[str, ...] = (),
) -> dale.Table:
    counts: dict[str, int] = {}

    def batches(regular: Regular) -> Iterator[Batch]:
        waiting: list[Any] = []
        for file, text in texts.items():
            counts[file] = 0
            for batch in parse(Reader(registry, file, params.repeated_keys), text.data, regular):
                counts[file] += len(batch)
                if not isinstance(batch, list):
                    yield from (waiting, batch)
                    waiting = []
                    continue
                waiting += batch
                if len(texts) == 1 or len(waiting) >= _LEAST_ROWS or len(text.data) > _SMALL_BYTES:
                    yield waiting
                    waiting = []
        yield waiting

    whole = params.totals != "keep" and any(ends_in_total(text.data) for text in texts.values())
    columns = Columns(registry, params.file, params.types, whole)
    table = table_of(columns, sum(len(text.data) for text in texts.values()), batches)
    notes = notes_of(texts) + notes
    table = with_file_field(registry, params, _finished(columns, table, notes), list(counts.values()))
    return without_totals(table, params, whole=whole)


def _finished(columns: Columns, table: dale.Table, notes: tuple[str, ...]) -> dale.Table:
    for name in [name for name in columns.types if name not in columns.typed and table.height]:
        table.column(name)
        problem = f"has {dale.quote(name)} inside a mixed field, where types cannot reach. Leave it out."
        raise load_error(columns.file, problem)
    as_text = {name for name, wanted in columns.types.items() if wanted == "text"}
    table = with_doubts(table, as_text).settled()
    mended = [
        without_blank_times(table.column(name).values, traits).alias(name)
        for name, traits in table.traits.items()
        if name not in table.key_fields
    ]
    return table.changed(
        frame=table.frame.with_columns(mended), notes=(*notes, *list(columns.notes)[:_NOTES_SHOWN])
    )
