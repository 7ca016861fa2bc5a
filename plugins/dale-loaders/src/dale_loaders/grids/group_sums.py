"""Totals under any label, which show only in the arithmetic of the whole table."""

import re
from collections.abc import Sequence
from math import isclose

import polars as pl

from dale_loaders.grids.block import Block, Finding, is_word, places
from dale_loaders.grids.totals import as_floats, figure_columns, with_label

_MAX_ROWS = 20_000
_COLUMNS_TRIED = 4
_COUNT = re.compile(r"(?i)(?:(?:row|record|line) )?count|(?:number of |no\. of )?(?:rows|records)")

# The row of each sum, and the number of rows that it stands for.
_Groups = dict[int, int]


def group_sums(block: Block) -> Finding:
    """The sums, if the table falls wholly into groups that each start with one, or each end with one."""
    if not (block.first and block.last and 2 < block.height <= _MAX_ROWS and set(block.shapes) - {"number"}):
        return Finding()
    for text in figure_columns(block)[-_COLUMNS_TRIED:]:
        values = as_floats(text)[0].fill_null(0).to_list()
        for groups in (_groups(values, leading=True), _groups(values, leading=False), _sum_of_rest(values)):
            if groups and _is_no_accident(block, text, groups):
                rows = places(sorted(groups))
                # Rows that say what they are can be proved, which spares a stop.
                return Finding() if rows.is_in(with_label(block).implode()).any() else Finding(unsure=rows)
    return Finding()


def row_count(block: Block) -> Finding:
    """A last row such as `Count,3`, below that many rows."""
    cells = [cell for cell in (column[-1] for column in block.columns) if cell]
    counts = len(cells) == 2 and _COUNT.fullmatch(cells[0]) and cells[1] == str(block.height - 1)
    return Finding(unsure=places([block.height - 1] if counts and block.last else []))


def _groups(values: Sequence[float], *, leading: bool) -> _Groups:
    order = range(len(values)) if leading else range(len(values))[::-1]
    # A grand total may follow the groups, and is then a third of the column.
    if isclose(3 * values[-1], sum(values)):
        order = order[:-1] if leading else order[1:]
    groups: _Groups = {}
    head, rest = None, 0.0
    for row in order:
        if head is None and values[row]:
            head, rest, groups[row] = row, 0.0, 0
        elif head is not None and values[row]:
            rest, groups[head] = rest + values[row], groups[head] + 1
            head = None if isclose(rest, values[head]) else head
    return groups if head is None else {}


def _sum_of_rest(values: Sequence[float]) -> _Groups:
    peak = max(values)
    return {values.index(peak): sum(map(bool, values)) - 1} if isclose(2 * peak, sum(values)) else {}


def _is_no_accident(block: Block, text: pl.Series, groups: _Groups) -> bool:
    """Small or round numbers add up by chance, so the sums need enough digits, or a label in common."""
    rows = [row for row, parts in groups.items() if parts > 1]
    sums = set(text.gather(rows))
    digits = sum(len(re.sub("[^0-9]", "", cell).strip("0")) for cell in sums)
    labels = [column for column, shape in zip(block.columns, block.shapes, strict=True) if shape != "number"]
    if len(groups) == 1:
        # One payment may well settle several charges, but such a list has dates or kinds as well.
        unnamed = labels[0].null_count() == 1 and labels[0].gather(list(groups)).has_nulls()
        marks = unnamed + any(row in block.apart for row in rows)
        return bool(rows) and digits + marks > 2 and (unnamed or len(labels) == 1)
    shared = any(column.gather(rows).n_unique() == 1 < column.n_unique() for column in labels)
    # A grand total vouches for them, and so do words in place of dates.
    vouched = len(with_label(block)) or any(is_word(each.gather(rows)).all() for each in block.values)
    return len(sums) > 1 and 2 * len(rows) >= len(groups) and (shared or bool(vouched) or digits > 3)
