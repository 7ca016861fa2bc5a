"""Signs that a file holds more than one table."""

from itertools import pairwise

import polars as pl

from dale_loaders.grids.block import Block, is_word, where
from dale_loaders.grids.labels import repeated_headers
from dale_loaders.grids.row import ROWS_COMPARED, YEAR, Row, is_label

_BREAKS_TRIED = 200
_MAX_TITLE_ROWS = 4


def later_tables(block: Block) -> list[range]:
    """For each table below the first, the rows of its title and its header."""
    apart, repeats = set(block.apart), set(repeated_headers(block).sure)
    renamed = _odd_rows(block) - repeats
    if not apart and not repeats and not renamed and block.lone.is_empty():
        return []
    lone = set(block.lone.head(_BREAKS_TRIED))
    found = []
    for row in sorted(
        {*sorted(apart)[:_BREAKS_TRIED], *(row + 1 for row in lone), *(repeats & apart), *renamed} - lone
    ):
        start = row
        while start - 1 in lone and row - start < _MAX_TITLE_ROWS:
            start -= 1
        # Text right below a table is its footnote, if the next title is set apart from it.
        start = next((title for title in range(start, row + 1) if title in apart), start)
        if start and row < block.height and (row in repeats or _is_header(block, row, start, apart)):
            found.append(range(start, row + 1))
    return found


def table_beside(block: Block) -> int | None:
    """An empty column, from 0, with tables on both sides that repeat a name or differ in length."""
    if not block.first:
        return None
    for before, after in pairwise(block.used):
        left = [place for place in block.used if place <= before]
        right = [place for place in block.used if place >= after]
        if after - before > 1 and len(left) > 1 and len(right) > 1:
            names = [{*(block.labels[at] for at in side if at < len(block.labels))} for side in (left, right)]
            filled = [
                block.cells[:, side].select(pl.any_horizontal(pl.all().is_not_null())).to_series()
                for side in (left, right)
            ]
            ends_early = any(
                side.any() and not side.all() and side.is_sorted(descending=True) for side in filled
            )
            if ends_early or (names[0] & names[1]) - {""}:
                return before + 1
    return None


def _odd_rows(block: Block) -> set[int]:
    """Rows with a word in the last column of numbers, or with a year there if its name is one."""
    named = zip(block.used, block.columns, block.shapes, strict=True)
    for place, column, shape in reversed(list(named)):
        if shape == "number" and place < len(block.labels):
            # Digits sort before letters, which makes this a cheap first test.
            rows = where(column >= "A")
            rows = rows.filter(is_word(column.gather(rows))) if len(rows) else rows
            if Row(0, block.labels[place : place + 1]).kinds == ["year"]:
                rows = pl.concat([rows, where(column.str.contains(f"^{YEAR}$"))])
            return set(rows.head(_BREAKS_TRIED))
    return set()


def _is_header(block: Block, place: int, start: int, apart: set[int]) -> bool:
    row, *below = block.rows(place, ROWS_COMPARED + 1)
    below = below[: next((at for at, other in enumerate(below) if other.line in apart), None)]
    if len(row.filled) < 2 or not below:
        return False
    above = block.rows(max(start - ROWS_COMPARED, 0), min(start, ROWS_COMPARED))
    header, set_off = Row(0, block.labels), start in apart or start < place
    names = {label.casefold() for label in block.labels}
    repeats = any(cell.casefold() in names for cell in row.filled)
    if row.names_columns(below) and (set_off or repeats or row.heads_by_year(below)):
        return True
    # A year or a date can name a column of other numbers.
    periods = [usual == "number" for kind, usual in row.beside(below) if not is_label(kind)]
    if not all(periods) or "number" in row.kinds:
        return False
    if start in apart and (repeats or (periods and row.kinds[: row.extent] == header.kinds[: row.extent])):
        return True
    # The first rows are no other table, though they may be more of the header.
    if start > 1 and row.outnames([*above, *below]) and (set_off or row.heads_values(below)):
        return True
    if start not in apart or not row.is_words:
        return False
    # Other words show a new table by its values, by its width, or by being written as the header is.
    if len(apart) == 1 and len(below) > 1 and not row.recurs(below) and _changes_subject(block, place):
        return True
    widths = [{other.extent for other in rows} for rows in (above, [row, *below])]
    if len(below) > 1 and all(len(w) == 1 for w in widths) and widths[0] != widths[1]:
        return True
    cases = [_case_of(other) for other in (header, row, *above, *below)]
    return len(cases[0]) == 1 and cases[0] == cases[1] and cases[0] not in cases[2:]


def _changes_subject(block: Block, place: int) -> bool:
    """Whether values recur above a row, and yet none of any column comes again from that row on."""
    sides = [(each.head(place).drop_nulls(), each[place:].drop_nulls()) for each in block.columns]
    recurs = any(above.n_unique() < len(above) for above, _ in sides)
    return recurs and not any(below.is_in(above.implode()).any() for above, below in sides)


def _case_of(row: Row) -> set[tuple[bool, bool]]:
    return {(cell.islower(), cell.isupper()) for cell in row.filled}
