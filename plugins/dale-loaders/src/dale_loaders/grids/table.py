"""From grids of text to one typed table: the part that delimited text and workbooks share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import polars as pl

import dale
from dale_loaders.grids.body import data_rows
from dale_loaders.grids.cell_formats import shared_unit, signs_of
from dale_loaders.grids.columns import Reader
from dale_loaders.grids.ditto import LEVELS, filled_down, require_no_ditto
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header, field_names
from dale_loaders.grids.lost_digits import require_all_digits
from dale_loaders.grids.names import listed, matched
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.shapes import CURRENCY
from dale_loaders.grids.typist import Texts, Typist, readers_for
from dale_loaders.source import stop

# Smaller tables are typed whole, so that their notes tell of every field.
_CELLS_WORTH_SKIPPING = 100_000
_FILE_NOTES_SHOWN = 8
# A cell is held twice for a while: as text, and as its value.
CELL_BYTES = 2 * dale.cell_width(pl.String())


@dataclass(frozen=True, eq=False)
class Part:
    """One file's rows of data, under its header.

    Attributes:
        file: Its name among the registry's files.
        delimiter: What parts its cells, if it is delimited text.
    """

    file: str
    grid: Grid
    header: Header
    delimiter: str | None = None


def part_of(grid: Grid, header: Header, params: GridParams, delimiter: str | None = None) -> Part:
    """The rows of data among those below a header, in the file that `params` names."""
    return Part(params.file, *data_rows(grid, header, params), delimiter)


class Fields:
    """The fields of several files, lined up by name.

    Attributes:
        places: For each distinct header, each field's column from 0.
    """

    def __init__(
        self, registry: dale.DataRegistry, params: GridParams, heads: Iterable[tuple[str, Header, int]]
    ) -> None:
        """`heads` has each file's name, header and width."""
        self.registry, self.params = registry, params
        self.places: dict[tuple[str, ...], dict[str, int]] = {}
        self.names: dict[str, None] = {}
        self._files: dict[tuple[str, ...], str] = {}
        self._unnamed, self._repeats, self._respelt, self._unsure = (dict[str, None]() for _ in range(4))
        self._labelled = False
        for file, header, width in heads:
            if (labels := _labels(header, width)) not in self.places:
                self._add(file, labels, header)
        if params.file_field in self.names:
            raise dale.FieldCollisionError(
                f"The file has a field {dale.quote(params.file_field)}. Give file_field another name."
            )
        self._require_same_names()

    def of(self, header: Header, width: int) -> dict[str, int]:
        """Each field's column in a file with this header."""
        return self.places[_labels(header, width)]

    def file_name(self, file: str) -> str:
        """What `file_field` holds for one of the files."""
        group = self.params.file
        return self.registry.files.input(file).name if file == group else file.removeprefix(f"{group}/")

    def typist(self, delimiters: set[str | None], *, prune: bool) -> Typist:
        """What types these fields. With `prune`, it skips those that the rest of the plan cannot use."""
        # Where commas part the cells, or a workbook holds them, a decimal comma is the exception.
        usual_mark = "." if delimiters <= {",", None} else None
        readers = readers_for(list(self.names), self.params, escaped=None not in delimiters)
        if self.params.file_field:
            readers[self.params.file_field] = Reader("text")
        typist = Typist(readers, usual_mark, self.registry.wanted if prune else None)
        self.registry.dropped_fields.update(readers.keys() - set(typist.names))
        return typist

    def table(
        self, typist: Typist, notes: Iterable[tuple[str, str]], checks: Iterable[Callable[[], None]] = ()
    ) -> dale.Table:
        """The table, once the typist has every piece. Each note comes with its file."""
        empty = [name for name in self._unnamed if name in typist.names and not typist.is_filled(name)]
        typist.drop(empty)
        named = [name for name in self.names if name not in self._unnamed]
        decided = {
            "had no header, and is named by position.": [
                name for name in self._unnamed if self._labelled and name not in empty
            ],
            "had neither header nor values, and was dropped.": empty,
            "had a repeated header, and was numbered.": list(self._repeats),
            "is spelt in more than one way, and was lined up.": list(self._respelt),
            "is not in every file, and is missing in the others' rows.": [
                name for name in named if not all(name in each for each in self.places.values())
            ],
        }
        if self.params.fill_down is None:
            self._require_no_ditto(typist, [name for name in self.names if name not in empty])
        table = filled_down(typist.table(self._notes(notes), decided, checks), list(self.names), self.params)
        used = filter(self.registry.wanted, typist.names)
        require_all_digits((typist.tallies[name] for name in used), self.params.file)
        return table.changed(unsure_names=frozenset(self._unsure).intersection(table.names))

    def _add(self, file: str, labels: tuple[str, ...], header: Header) -> None:
        own, blanks, repeats = field_names(labels)
        known = matched(own, self.names)
        names = [known.get(name, name) for name in own]
        self.places[labels], self._files[labels] = {name: place for place, name in enumerate(names)}, file
        self.names |= dict.fromkeys(names)
        self._unnamed |= dict.fromkeys(known.get(name, name) for name in blanks)
        self._repeats |= dict.fromkeys(repeats)
        self._respelt |= dict.fromkeys(field for name, field in known.items() if name != field)
        self._unsure |= dict.fromkeys(() if header.proven else names)
        self._labelled |= not header.is_data

    def _require_no_ditto(self, typist: Typist, names: list[str]) -> None:
        # Counts that are already known clear nearly every table, so that its cells are not read again.
        used = [name for name in names[:LEVELS] if name in typist.names and typist.is_filled(name)]
        if len(names) > 1 and any(typist.tallies[name].filled < typist.tallies[name].height for name in used):
            piece = typist.pieces[0]
            texts = piece.texts(names[: LEVELS + 1])
            require_no_ditto(texts, piece.place, self.registry.wanted, self.params.file)

    def _require_same_names(self) -> None:
        """Where each of two files has a field that the other lacks, it may be one field under two names."""
        files = {frozenset(each): self._files[labels] for labels, each in reversed(self.places.items())}
        for (a, later), (b, earlier) in () if self.params.union else combinations(files.items(), 2):
            own, others = (sorted(x - y) for x, y in ((a, b), (b, a)))
            # A blank name stands for a trailing delimiter, unless the file has no names at all.
            own, others = ([n for n in x if n not in self._unnamed] or x * (not a & b) for x in (own, others))
            if own and others and any(map(self.registry.wanted, own + others)):
                problem = (
                    f"has {listed(own)} where {dale.quote(earlier)} has {listed(others)}. Set union to true "
                    "to load them all, and if two are one field, join them with coalesce."
                )
                raise stop(later, problem, ["union"])

    def _notes(self, notes: Iterable[tuple[str, str]]) -> list[str]:
        files: dict[str, list[str]] = {}
        for file, note in notes:
            files.setdefault(note, []).append(file)
        if not self.registry.files.is_group(self.params.file):
            return list(files)
        told = [f"{note} ({listed(list(dict.fromkeys(each)))})" for note, each in files.items()]
        more = [f"{len(told) - _FILE_NOTES_SHOWN:,} more notes on single files are left out."]
        return told[:_FILE_NOTES_SHOWN] + more * (len(told) > _FILE_NOTES_SHOWN)


def to_table(registry: dale.DataRegistry, files: Iterable[Part], params: GridParams) -> dale.Table:
    """The parts as one table. Each is priced before the next is read."""
    parts, cells = list[Part](), 0
    for part in files:
        parts.append(part)
        cells += part.grid.cells.height * part.grid.cells.width
        require_shape(registry, params.file, 1, cells)
    fields = Fields(registry, params, ((each.file, each.header, each.grid.cells.width) for each in parts))
    require_shape(registry, params.file, len(fields.names), sum(each.grid.cells.height for each in parts))
    typist = fields.typist({each.delimiter for each in parts}, prune=cells > _CELLS_WORTH_SKIPPING)
    for part in parts:
        for name, place in fields.of(part.header, part.grid.cells.width).items():
            if place in part.grid.pointed:
                typist.stored.add(name)
                typist.assume(name, mark=".")
            if place in part.grid.lengths and not typist.tallies[name].reader.wanted:
                typist.assume(name, kind="duration")
    pieces, units = _with_signs(parts, fields, typist.names)
    for piece in pieces:
        typist.take(piece)
    table = fields.table(typist, ((part.file, note) for part in parts for note in part.grid.notes))
    shown = {name: dale.Traits(unit=unit) for name, unit in units.items() if table.schema[name].is_numeric()}
    return table.changed(traits={**shown, **table.traits}) if shown else table


def require_shape(registry: dale.DataRegistry, file: str, width: int, height: int = 0) -> None:
    """Refuse a grid with too many columns, or one whose cells, as text and as values, would not fit."""
    if width > dale.MAX_FIELDS:
        raise dale.LoadError(f"File {dale.quote(file)} has more than {dale.MAX_FIELDS:,} columns. Split it.")
    registry.require_room(width * height * CELL_BYTES, f"File {dale.quote(file)}, as cells,")


def _labels(header: Header, width: int) -> tuple[str, ...]:
    labels = header.labels[:width]
    return (*labels, *[""] * (width - len(labels)))


def _with_signs(parts: list[Part], fields: Fields, names: list[str]) -> tuple[list[Texts], dict[str, str]]:
    """Each part's cells, and the unit of each field whose formats show just one.

    Where formats show several, or cells spell out their own, the signs are written out for typing to judge.
    """
    pieces, units = [_piece(part, fields) for part in parts], {}
    for name in names:
        shown = {
            at: signs_of(pieces[at].columns[name], part.grid.lines(), part.grid.looks, places[name])
            for at, part in enumerate(parts)
            if part.grid.looks is not None
            and name in (places := fields.of(part.header, part.grid.cells.width))
        }
        if not (signs := {sign for each in shown.values() for sign in each.drop_nulls().unique()}):
            continue
        spelt = any(piece.columns[name].str.contains(CURRENCY).any() for piece in pieces)
        if (unit := shared_unit(signs)) and not spelt:
            units[name] = unit
            continue
        for at, own in shown.items():
            text = pieces[at].columns[name]
            signed = (own.replace("%", None) + " " + text).fill_null(text).alias("")
            pieces[at] = replace(pieces[at], columns={**pieces[at].columns, name: signed})
    return pieces, units


def _piece(part: Part, fields: Fields) -> Texts:
    grid, params = part.grid, fields.params
    cells, height = grid.cells.get_columns(), grid.cells.height
    columns = dict.fromkeys(fields.names, dale.missing(height, pl.String()))
    columns |= {name: cells[place].alias("") for name, place in fields.of(part.header, len(cells)).items()}
    if params.file_field:
        columns[params.file_field] = pl.repeat(fields.file_name(part.file), height, eager=True).alias("")
    of_file = "" if part.file == params.file else f" of {dale.quote(part.file)}"
    return Texts(columns, height, lambda row: grid.place(row) + of_file)
