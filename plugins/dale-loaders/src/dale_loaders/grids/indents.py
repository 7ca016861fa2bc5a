"""Rows that break down the row above them, which only their indentation shows."""

import polars as pl

from dale_loaders.grids.block import Block, Finding, places
from dale_loaders.grids.sums import as_floats, figure_columns
from dale_loaders.grids.totals import totals

# A statement is this short. Longer tables are lists of records.
MAX_ROWS = 2_000
# One space is as often a slip of the hand.
_INDENT = r"^(?:\s*[-–•·>]+\s+|\s{2,})"


def depths_of(labels: pl.Series) -> pl.Series:
    """How far each label is indented, by spaces or by a bullet."""
    return labels.str.extract(_INDENT, 0).str.len_chars().cast(pl.Int64).fill_null(0)


def line_indents(text: bytes, first_line: int) -> dict[int, int]:
    """By line, the spaces at its start, which the reader of delimited text drops."""
    spaces = (len(line) - len(line.lstrip(b" ")) for line in text.splitlines())
    return {line: count for line, count in enumerate(spaces, first_line) if count > 1}


def indented_parts(block: Block) -> Finding:
    """Indented rows under a row whose figure is large enough to include theirs."""
    if not 2 < block.height <= MAX_ROWS or len(block.columns) < 2 or block.shapes[0] != "word":
        return Finding()
    depths = depths_of(block.columns[0]) + (0 if block.indents is None else block.indents)
    if depths.n_unique() == 1 or not (figures := figure_columns(block)):
        return Finding()
    # Labels that are aligned on the right have spaces in front too.
    lengths = block.columns[0].str.len_chars() + (0 if block.indents is None else block.indents)
    if lengths.n_unique() == 1 and depths.n_unique() > 2:
        return Finding()
    sizes = [as_floats(text)[0].abs().fill_null(0).to_list() for text in figures]
    parts = _parts(depths.to_list(), sizes)
    # Where the row above is itself taken for a total, the indented rows are the data.
    wholes = set(totals(block).rows) if parts else set()
    rows = {row for whole, own in parts.items() if whole not in wholes for row in own} - wholes
    return Finding(unsure=places(sorted(rows)))


def _parts(depths: list[int], sizes: list[list[float]]) -> dict[int, range]:
    """For each row with a figure, the deeper rows below it, if none of those is larger."""
    found = {}
    for row, depth in enumerate(depths):
        end = next((at for at in range(row + 1, len(depths)) if depths[at] <= depth), len(depths))
        if any(0 < max(each[row + 1 : end], default=0) <= each[row] for each in sizes):
            found[row] = range(row + 1, end)
    return found
