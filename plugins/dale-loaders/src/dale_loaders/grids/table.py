"""From a grid of text to a typed table: the part that delimited text and workbooks share."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

import dale
from dale_loaders.grids.body import data_rows
from dale_loaders.grids.columns import Candidate, consider, settle
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header, field_names
from dale_loaders.grids.options import GridParams

_NAMES_SHOWN = 5
_NOTES_SHOWN = 12
_ROWS_WORTH_THREADS = 20_000


def to_table(grid: Grid, header: Header, params: GridParams, usual_mark: str | None) -> dale.Table:
    """The typed table. `usual_mark` is the decimal mark to assume where no column proves one."""
    grid, header = data_rows(grid, header, params)
    labels = header.labels[: grid.cells.width]
    texts, pointed, decisions = _named(grid, labels)
    for name in params.types:
        if name not in texts:
            raise dale.FieldNotFoundError(
                f"types names {dale.quote(name)}, which is no field. Load without types to see the fields."
            )
    candidates = _consider_all(texts, pointed, params)
    conventions = {
        candidate.proof for candidate in candidates if candidate.proof and candidate.name not in pointed
    }
    if usual_mark and not conventions & {".", ","}:
        conventions.add(usual_mark)
    columns = []
    for candidate in candidates:
        column, notes = settle(candidate, conventions, grid.place)
        columns.append(column)
        for note in notes:
            decisions.setdefault(f"{note}.", []).append(column.name)
    for column in columns:
        if column.doubt:
            decisions.setdefault(f"left as text: {column.doubt.reason}", []).append(column.name)
    if params.date_format and grid.cells.height and all(c.kind != "date" for c in candidates):
        grid = grid.warn("date_format fits no column.")
    notes = (*grid.notes, *grid.warnings, *_summary(decisions))
    unsure = frozenset(() if header.proven else texts)
    return dale.Table.of(columns, notes=notes, warnings=grid.warnings, unsure_names=unsure)


def require_shape(registry: dale.DataRegistry, file: str, width: int, height: int = 0) -> None:
    """Refuse a grid with too many columns, or one whose cells alone would not fit."""
    if width > dale.MAX_FIELDS:
        raise dale.LoadError(f"File {dale.quote(file)} has more than {dale.MAX_FIELDS:,} columns. Split it.")
    registry.require_room(
        width * height * dale.cell_width(pl.String()), f"File {dale.quote(file)}, as cells,"
    )


def _named(grid: Grid, labels: list[str]) -> tuple[dict[str, pl.Series], set[str], dict[str, list[str]]]:
    """The columns that have a label or a value, by field name; the pointed ones; and what was decided."""
    padded = labels + [""] * (grid.cells.width - len(labels))
    names, blanks, repeats = field_names(padded)
    unnamed = set(blanks)
    texts = {
        name: text.alias("")
        for name, text in zip(names, grid.cells, strict=True)
        if name not in unnamed or text.null_count() < len(text)
    }
    decisions = {
        "had no header, and is named by position.": [name for name in blanks if labels and name in texts],
        "had neither header nor values, and was dropped.": [name for name in blanks if name not in texts],
        "had a repeated header, and was numbered.": repeats,
    }
    return texts, {names[place] for place in grid.pointed}, decisions


def _consider_all(texts: dict[str, pl.Series], pointed: set[str], params: GridParams) -> list[Candidate]:
    def one(name: str) -> Candidate:
        own = params.model_copy(update={"decimal": "."}) if name in pointed else params
        return consider(name, texts[name], own)

    if all(len(text) < _ROWS_WORTH_THREADS for text in texts.values()):
        return list(map(one, texts))
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return list(pool.map(one, texts))


def _summary(decisions: dict[str, list[str]]) -> list[str]:
    """One note for each decision, however many fields it was taken for."""
    taken = [(decision, names) for decision, names in decisions.items() if names]
    notes = [f"{listed(names)}: {decision}" for decision, names in taken[:_NOTES_SHOWN]]
    if rest := list(dict.fromkeys(name for _, names in taken[_NOTES_SHOWN:] for name in names)):
        notes.append(f"{listed(rest)}: more decisions of these kinds were taken.")
    return notes


def listed(names: Sequence[str]) -> str:
    """Names for a note, with the later ones counted."""
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(map(dale.quote, names[:_NAMES_SHOWN])) + more
