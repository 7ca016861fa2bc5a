"""Signs of rows that are not data, for a block that is only part of a table or holds several files."""

from collections.abc import Iterator
from typing import cast

import polars as pl

from dale_loaders.grids.numbers import read_numbers
from dale_loaders.grids.shapes import sample, usual_shape
from dale_loaders.grids.words import TOTAL_WORDS
from dale_loaders.text import mentions

# In a long table, labels such as `Total` are looked for in the first columns only.
LABEL_COLUMNS = 4


def may_hold_other_rows(cells: pl.DataFrame, labels: list[str], shapes: list[str], data: bytes) -> bool:
    """A quick test that clears most blocks of what may stand in the middle of a table without being data."""
    columns = cells.get_columns()
    full = [column for column in columns if not column.has_nulls()]
    # Empty rows, headings and indented totals leave cells empty.
    if columns[0].has_nulls() or len(full) < min(2, len(columns)):
        return True
    values = [
        column for column, shape in zip(columns, shapes, strict=True) if shape not in ("word", "gap", "bool")
    ]
    # A header has words where the others have digits.
    if values and cast(str, values[0].max() or "") >= "A":
        return True
    if not values and labels and (columns[-1] == labels[len(columns) - 1]).any():
        return True
    if "number" not in shapes and len(full) == len(columns):
        return False
    words = [
        column for column, shape in zip(columns[:LABEL_COLUMNS], shapes, strict=False) if shape == "word"
    ]
    # One search of the block's own bytes mostly spares a search of each column.
    if len(words) > 1 and not mentions(data, TOTAL_WORDS):
        return False
    return any(column.str.join("\n").str.contains(TOTAL_WORDS).item() for column in words)


def ends_in_sum(cells: pl.DataFrame) -> bool:
    """Whether each figure in the last row outweighs its whole block, as the total of a larger table would."""
    figures = [_floats(text) for text in cells if usual_shape(text) == "number" and text[-1]]
    return bool(figures) and all(abs(each[-1]) > abs(float(each[:-1].sum())) > 0 for each in figures)


def _floats(text: pl.Series) -> pl.Series:
    return read_numbers(text, sample(text), None, asked=True)[0].values.cast(pl.Float64).fill_null(0)


def suspect_files(cells: pl.DataFrame, counts: list[int], shapes: list[str]) -> Iterator[pl.DataFrame]:
    """Each file whose last row could be its total. Among other files' rows that would not show."""
    heights = pl.Series(counts).filter(pl.Series(counts) > 0)
    ends = heights.cum_sum() - 1
    sums = (heights > 2) & ("number" in shapes)
    for text, shape in zip(cells, shapes, strict=True):
        if shape == "number" and sums.any():
            values = _floats(text)
            running, last = values.cum_sum().gather(ends), values.gather(ends)
            others = running - running.shift(1, fill_value=0) - last
            sums &= (last == 0) | ((others - last).abs() <= 0.01 * last.abs())
    suspect = sums | cells.to_series(0).gather(ends).is_null()
    for end, height in zip(ends.filter(suspect), heights.filter(suspect), strict=True):
        yield cells.slice(end + 1 - height, height)
