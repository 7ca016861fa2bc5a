"""Totals under any label or none, which show only in the arithmetic of the table."""

from collections.abc import Callable, Sequence
from math import isclose, prod

import polars as pl

from dale_loaders.grids.block import Block, is_word, places, where
from dale_loaders.grids.shapes import is_gap, shape_of
from dale_loaders.grids.sums import (
    COLUMNS_SUMMED,
    UNLIKELY,
    as_floats,
    compare,
    figure_columns,
    grain_of,
    rarity,
)

_MAX_ROWS = 20_000
_ROWS_SEARCHED = 2_000
_MAX_STATEMENT_ROWS = 200
_COLUMNS_TRIED = 4

# The row of each sum, and the number of rows that it stands for.
_Groups = dict[int, int]


def unlabelled_totals(block: Block, *, vouched: bool) -> pl.Series:
    """The rows that may be sums. A grand total that is not the sum of all the rows has `vouched` for some."""
    if block.height < 3:
        return places()
    rows = _whole_groups(block, vouched) if block.first and block.last and block.height <= _MAX_ROWS else None
    if rows is None and block.first:
        top = Block(block.cells.head(_ROWS_SEARCHED), block.labels)
        rows = _hollow_sums(top)
        rows = _hollow_sums(block) if rows is not None and top.height < block.height else rows
    if rows is None and block.last and _ends_in_sum(block):
        return places([block.height - 1])
    return places() if rows is None else rows


def _whole_groups(block: Block, vouched: bool) -> pl.Series | None:
    """The sums, if the table falls wholly into groups that each have one."""
    columns = [as_floats(text)[0].fill_null(0).to_list() for text in figure_columns(block)[-_COLUMNS_TRIED:]]
    finders: list[Callable[[Sequence[float]], _Groups]] = [_sum_of_rest, _leading, _trailing]
    for find in finders + [_carried] * (block.height <= _MAX_STATEMENT_ROWS and "word" in block.shapes):
        odds: dict[tuple[int, ...], float] = {}
        for values in columns:
            groups = find(values)
            sums = {values[row]: parts for row, parts in groups.items() if parts > 1}
            if 2 * len(sums) >= min(len(groups), 4) > 0:
                grain, rows = grain_of(values[:100]), tuple(sorted(groups))
                own = prod(abs(total) / grain * rarity(parts) for total, parts in list(sums.items())[:10])
                odds[rows] = odds.get(rows, 1) * own
        for rows, own in odds.items():
            if own >= _odds_needed(block, places(rows), vouched) * (10 if find is _carried else 1):
                return places(rows)
    return None


def _leading(values: Sequence[float]) -> _Groups:
    return _groups(values, range(len(values)))


def _trailing(values: Sequence[float]) -> _Groups:
    return _groups(values, range(len(values))[::-1])


def _groups(values: Sequence[float], order: Sequence[int]) -> _Groups:
    """Sums that each come before their parts, in this order."""
    # A grand total may follow the groups, and is then a third of the column.
    grand = {len(values) - 1: 1} if values[-1] and isclose(3 * values[-1], sum(values)) else {}
    groups: _Groups = {}
    head, rest = None, 0.0
    for row in order:
        if not values[row] or row in grand:
            continue
        if head is None:
            head, rest, groups[row] = row, 0.0, 0
        else:
            rest, groups[head] = rest + values[row], groups[head] + 1
            head = None if isclose(rest, values[head]) else head
    several = sum(parts > 1 for parts in groups.values())
    return groups | grand if head is None and several > 1 and 2 * several >= len(groups) else {}


def _sum_of_rest(values: Sequence[float]) -> _Groups:
    peak = max(values, key=abs)
    return {values.index(peak): sum(map(bool, values)) - 1} if isclose(2 * peak, sum(values)) else {}


def _carried(values: Sequence[float]) -> _Groups:
    """Results that each add the rows since the last, or take them off, as net, tax and gross do."""
    groups: _Groups = {}
    result, since, parts = values[0], 0.0, 1
    for row, value in enumerate(values[1:], 1):
        if since and value and (isclose(value, result + since) or isclose(value, result - since)):
            groups[row], result, since, parts = parts, value, 0.0, 1
        elif value:
            since, parts = since + value, parts + 1
    return groups if len(groups) > 1 and not since else {}


def _odds_needed(block: Block, rows: pl.Series, vouched: bool) -> float:
    """Small or round numbers add up by chance. Rows that look unlike the others need less proof."""
    pairs = list(zip(block.columns, block.shapes, strict=True))
    others = block.other_than(rows)
    labels = [(each.gather(rows), each.filter(others)) for each, shape in pairs if shape != "number"]
    if labels and is_gap(labels[0][0]).all() and not is_gap(labels[0][1]).any():
        return 0
    if any(is_word(each.gather(rows)).all() for each in block.values) or (vouched and len(rows) > 1):
        return 0
    if len(rows) > 1:
        # Subtotals often share a label that no other row has, such as `Both sexes`.
        own_labels = (
            own.fill_null("") for own, rest in labels if not rest.is_in(own.implode(), nulls_equal=True).any()
        )
        return 0 if any(own.n_unique() == 1 for own in own_labels) else 10 * UNLIKELY
    if rows[0] in block.apart:
        return 0 if rows[0] == block.height - 1 else UNLIKELY / 10
    # One payment may well settle several charges, but it has a date, a number or a kind as they do.
    is_numbered = block.shapes[0] == "number" and len(pairs) > 1 and not _is_sum_too(block, rows)
    is_dated = any(shape == "date" and shape_of(each[rows[0]] or "") == "date" for each, shape in pairs)
    has_kind = any(own[0] and rest.n_unique() < len(rest) for own, rest in labels[1:])
    needed = UNLIKELY**2 if is_numbered or is_dated or has_kind else UNLIKELY
    return needed if rows[0] in (0, block.height - 1) else 2 * needed


def _is_sum_too(block: Block, rows: pl.Series) -> bool:
    """Whether the row's first cell is a sum or is empty, and so is no number of its own."""
    first = block.columns[0]
    return first[rows[0]] is None or compare(block, rows, [(first, None)]).some[0]


def _hollow_sums(block: Block) -> pl.Series | None:
    """The rows that lack a cell in some column, if most of them are sums."""
    for place, column in enumerate(block.columns[:_COLUMNS_TRIED]):
        if 0 < column.null_count() * 3 <= block.height and (not place or block.shapes[place] != "number"):
            rows = where(column.is_null())
            sums = compare(block, rows)
            if sums.every.sum() * 2 > len(rows) and (sums.parts.filter(sums.every) - 1).sum() > 1:
                return rows.filter(sums.every)
    return None


def _ends_in_sum(block: Block) -> bool:
    """Whether the last row may be a total, by what it lacks or by figures that outweigh those above."""
    last = places([block.height - 1])
    cells = [column[-1] for column in block.columns]
    lacks = [not cell and column.null_count() == 1 for cell, column in zip(cells, block.columns, strict=True)]
    filled = [cell for cell in cells if cell]
    # A row with figures and nothing to say whose they are is no record, whatever they add up to.
    if lacks[0] and sum(lacks) > 1 and not any(map(str.isalpha, "".join(filled))):
        return True
    tails = [as_floats(text.tail(20))[0] for text in figure_columns(block)[:COLUMNS_SUMMED] if text[-1]]
    if not tails or any(abs(each[-1] or 0) < 0.9 * abs(float(each[:-1].sum())) for each in tails):
        return False
    if not block.first:
        # A later batch cannot show the whole sum.
        return all(abs(each[-1] or 0) >= 0.99 * abs(float(each[:-1].sum())) for each in tails)
    sums = compare(block, last)
    if lacks[0]:
        return bool(sums.near[0] and sums.largest[0])
    return bool(sums.every[0] and sums.odds[0] >= _odds_needed(block, last, False))
