"""What the loaders of records share for a folder or pattern of files."""

import re
from collections.abc import Callable, Collection, Sequence

import polars as pl
from pydantic import Field

import dale
from dale_loaders.records.rereading import with_plan
from dale_loaders.text import Text, open_text

# A mark at either end is part of the name, as in `_id`.
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[ _-](?=[^\W_])")


class FilesParams(dale.NewHandleParams):
    file: dale.InputFile
    file_field: dale.NewField | None = Field(default=None, description="new field for each row's file name")


class Spellings:
    """Lines up fields whose names differ only in letter case, spaces, or marks between their words."""

    def __init__(self) -> None:
        self._first: dict[str, str] = {}
        self._distinct: set[str] = set()

    def renames(
        self, names: Collection[str], meet: Callable[[str, str], bool] | None = None
    ) -> dict[str, str]:
        """The earlier spelling of each name that has one. Names that `meet`, by default all, stay apart."""
        changes: dict[str, str] = {}
        for name in names:
            folded = _BETWEEN_WORDS.sub("", name.strip()).casefold()
            first = name if name in self._distinct else self._first.setdefault(folded, name)
            if first == name:
                continue
            others = [first] * (first in names) + [each for each, to in changes.items() if to == first]
            if any(meet is None or meet(name, other) for other in others):
                self._distinct.add(name)
            else:
                changes[name] = first
        return changes


def read_texts(
    registry: dale.DataRegistry, file: str, encoding: str | None, *, decode: bool
) -> dict[str, Text]:
    """The text of each file behind an input. What is not left on the disk must fit in memory together."""
    texts, held, room = {}, 0, registry.free_bytes
    for member in registry.files.members(file):
        texts[member], _ = open_text(registry, member, encoding, decode=decode)
        if (held := held + len(texts[member].data or b"")) > room:
            registry.require_room(held, f"File {dale.quote(file)}, once decompressed,")
    return texts


def notes_of(texts: dict[str, Text]) -> tuple[str, ...]:
    """The decisions taken to read the files, each once."""
    return tuple(dict.fromkeys(note for text in texts.values() for note in text.notes))


def file_name(registry: dale.DataRegistry, file: str, member: str) -> str:
    """What `file_field` holds for the rows of one member of an input."""
    return registry.files.input(file).name if member == file else member.removeprefix(f"{file}/")


def with_file_field(
    registry: dale.DataRegistry, params: FilesParams, table: dale.Table, counts: Sequence[int]
) -> dale.Table:
    """`table`, which has `counts` rows from each file in turn, with their names if the step asks for them."""
    if params.file_field is None:
        return table
    if params.file_field in table:
        raise dale.FieldCollisionError(
            f"The files already have a field {dale.quote(params.file_field)}. Change file_field."
        )
    members = registry.files.members(params.file)
    names = pl.Series([file_name(registry, params.file, member) for member in members])
    ends = pl.Series(counts, dtype=pl.Int64).cum_sum()

    def name_of(rows: pl.Series) -> pl.Series:
        return names.gather(ends.search_sorted(rows.cast(pl.Int64), "right"))

    if table.rows.is_built:
        named = table.with_columns(dale.Column(params.file_field, name_of(dale.row_numbers(table.height))))
        return named.changed(notes=table.notes, unsure_names=table.unsure_names)
    field = dale.column_named(params.file_field).map_batches(name_of, pl.String, is_elementwise=True)
    plan = table.lazy.with_row_index(params.file_field).select(*map(dale.column_named, table.names), field)
    return with_plan(table, plan)
