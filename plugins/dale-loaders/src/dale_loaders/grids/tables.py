"""Signs that a file holds more than one table."""

from itertools import pairwise

import polars as pl

from dale_loaders.grids.block import Block, where
from dale_loaders.grids.labels import repeated_headers
from dale_loaders.grids.row import ROWS_COMPARED, Row
from dale_loaders.grids.shapes import shape_of

_BREAKS_TRIED = 200
_MAX_TITLE_ROWS = 4


def later_tables(block: Block) -> list[range]:
    """For each table below the first, the rows of its title and its header."""
    apart, repeats = set(block.apart), set(repeated_headers(block).sure)
    renamed = _renamed_headers(block) - repeats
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


def _renamed_headers(block: Block) -> set[int]:
    """Rows that have the name of the last column of numbers in that column."""
    named = zip(block.used, block.columns, block.shapes, strict=True)
    for place, column, shape in reversed(list(named)):
        if shape == "number" and place < len(block.labels) and shape_of(block.labels[place]) == "word":
            return set(where(column == block.labels[place]).head(_BREAKS_TRIED))
    return set()


def _is_like_header(row: Row, below: list[Row], block: Block) -> bool:
    """Whether a row repeats one of the first table's names, or has a year where its header has one."""
    names = {label.casefold() for label in block.labels}
    if row.is_words:
        return any(cell.casefold() in names for cell in row.filled)
    same_kinds = row.kinds[: row.extent] == Row(0, block.labels).kinds[: row.extent]
    return same_kinds and ("year", "number") in row.beside(below)


def _is_header(block: Block, place: int, start: int, apart: set[int]) -> bool:
    row, *below = block.rows(place, ROWS_COMPARED + 1)
    below = below[: next((at for at, other in enumerate(below) if other.line in apart), None)]
    if len(row.filled) < 2 or not below:
        return False
    if row.names_columns(below) or (start in apart and _is_like_header(row, below, block)):
        return True
    # Words alone show a new table only by its width.
    above = block.rows(max(start - ROWS_COMPARED, 0), min(start, ROWS_COMPARED))
    widths = [{other.extent for other in rows} for rows in (above, [row, *below])]
    return (
        start in apart
        and row.is_words
        and len(below) > 1
        and all(len(w) == 1 for w in widths)
        and widths[0] != widths[1]
    )
