"""Totals under any label or none, which show only in the arithmetic of the table."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from math import isclose, isfinite, prod
from statistics import median

import polars as pl

from dale_loaders.grids.block import Block, any_of, is_word, places, where
from dale_loaders.grids.clocks import are_lengths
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
_EDGE_ROWS = 12
_ROWS_OUTWEIGHED = 200
_COLUMNS_TRIED = 4

# The row of each sum, and the number of rows that it stands for.
_Groups = dict[int, int]


def unlabelled_totals(block: Block, *, vouched: bool) -> pl.Series:
    """The rows that may be sums. With `vouched`, a grand total has shown that some are, so less is needed."""
    if block.height < 3:
        return places()
    is_long = block.height > _ROWS_SEARCHED
    # A batch cannot show a whole sum, but it can show that one is worth looking for.
    rows = _whole_groups(block, vouched) if block.first and block.last else _towering(block, _edges(block))
    if rows.is_empty() and block.first:
        rows = _hollow_sums(Block(block.cells.head(_ROWS_SEARCHED), block.labels))
        rows = _hollow_sums(block) if len(rows) and is_long else rows
    if rows.is_empty() and block.height > _ROWS_OUTWEIGHED and block.columns[0].has_nulls():
        unnamed = where(block.columns[0].is_null())
        few = unnamed.head(_EDGE_ROWS)
        rows = unnamed if len(_towering(block, few)) == len(few) else rows
    if rows.is_empty() and block.last and _ends_in_sum(block):
        return places([block.height - 1])
    if rows.is_empty() and block.first and block.last and _is_statement(block):
        return _sums_of_neighbours(block)
    if rows.is_empty() and block.first and block.last and not is_long:
        return _group_of_everything(block)
    return rows


def _edges(block: Block) -> pl.Series:
    """The table's first row and its last few, as far as this block has them."""
    last = range(max(block.height - _EDGE_ROWS, 1), block.height) if block.last else ()
    return places([*[0] * block.first, *last])


def _towering(block: Block, rows: pl.Series) -> pl.Series:
    """Those of a few rows that have a figure as large as very many others together."""
    if rows.is_empty() or block.height <= _ROWS_OUTWEIGHED:
        return places()
    others = set(range(0, block.height, block.height // _ROWS_OUTWEIGHED)).difference(rows)
    both = places([*rows, *others])
    texts = [text.gather(both) for text in figure_columns(block)[-_COLUMNS_TRIED:]]
    # Such a figure has more digits than most, which is quicker to see.
    lengths = [text.str.len_bytes().fill_null(0).to_list() for text in texts]
    texts = [text for text, own in zip(texts, lengths, strict=True) if max(own[: len(rows)]) > median(own)]
    sizes = [as_floats(text)[0].abs() for text in texts]
    large = [each[: len(rows)] > rest for each in sizes if (rest := each[len(rows) :].sum())]
    return rows.filter(any_of(large, len(rows)))


def _whole_groups(block: Block, vouched: bool) -> pl.Series:
    """The sums, if the table falls wholly into groups that each have one."""
    edges = _edges(block) if block.height > _MAX_ROWS else None
    if edges is not None and _towering(block, edges).is_empty():
        return places()
    figures = [as_floats(text)[0].fill_null(0) for text in figure_columns(block)[-_COLUMNS_TRIED:]]
    if edges is None:
        columns, lines = [each.to_list() for each in figures], list(range(block.height))
    else:
        # In a long table, the rows between the edges count as one.
        columns = [[each[0], each[1:-_EDGE_ROWS].sum(), *each[-_EDGE_ROWS:]] for each in figures]
        lines = [0, 1, *edges[1:]]
    finders: list[Callable[[Sequence[float]], _Groups]] = [_sum_of_rest, _leading, _trailing]
    for find in finders + [_carried] * ("word" in block.shapes):
        odds: dict[tuple[int, ...], float] = {}
        for values in columns:
            groups = find(values)
            sums = {values[row]: parts for row, parts in groups.items() if parts > 1}
            if 2 * len(sums) >= min(len(groups), 4) > 0:
                grain, rows = grain_of(values[:100]), tuple(lines[row] for row in sorted(groups))
                own = prod(abs(total) / grain * rarity(parts) for total, parts in list(sums.items())[:10])
                odds[rows] = odds.get(rows, 1) * own
        for rows, own in odds.items():
            if own >= _odds_needed(block, places(rows), vouched) * (10 if find is _carried else 1):
                return places(rows)
    return places()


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
    # A share of 0.5 or 50 is often real, though it equals the sum of the rest.
    is_sum = isclose(2 * peak, sum(values)) and peak not in (0.5, 50)
    return {values.index(peak): sum(map(bool, values)) - 1} if is_sum else {}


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


def _odds_needed(block: Block, rows: pl.Series, vouched: bool, *, closes: bool = False) -> float:
    """Small or round numbers add up by chance. Rows that look unlike the others need less proof."""
    pairs = list(zip(block.columns, block.shapes, strict=True))
    others = block.other_than(rows)
    labels = [(each.gather(rows), each.filter(others)) for each, shape in pairs if shape != "number"]
    if labels and is_gap(labels[0][0]).all() and not is_gap(labels[0][1]).any():
        return 0 if len(rows) > 1 or rows[0] in (0, block.height - 1) else UNLIKELY / 10
    if any(is_word(each.gather(rows)).all() for each in block.values) or (vouched and len(rows) > 1):
        return 0
    if len(rows) > 1:
        # Subtotals often share a label that no other row has, such as `Both sexes`.
        own_labels = (
            own.fill_null("") for own, rest in labels if not rest.is_in(own.implode(), nulls_equal=True).any()
        )
        return 0 if any(own.n_unique() == 1 for own in own_labels) else 10 * UNLIKELY
    if rows[0] in block.apart:
        return UNLIKELY / 10
    # One payment may well settle several charges, but it has a date, a number or a kind as they do.
    is_numbered = block.shapes[0] == "number" and len(pairs) > 1 and not _is_sum_too(block, rows)
    is_dated = any(shape == "date" and shape_of(each[rows[0]] or "") == "date" for each, shape in pairs)
    has_kind = any(own[0] and rest.n_unique() < len(rest) for own, rest in labels[1:])
    is_record = is_numbered or is_dated or has_kind
    # Most totals stand last. Less is needed there, if each figure is the sum of at least three rows.
    if closes and block.height > 3 and labels and not is_record:
        return 0 if _reads_otherwise(*labels[0]) else UNLIKELY / 5
    needed = UNLIKELY**2 if is_record else UNLIKELY
    return needed if rows[0] in (0, block.height - 1) else 2 * needed


def _reads_otherwise(own: pl.Series, rest: pl.Series) -> bool:
    """Whether the other labels agree in their capitals and in having digits, and this one does not."""
    mine, *others = (
        (label.islower(), label.isupper(), any(map(str.isdigit, label)))
        for label in pl.concat([own, rest.tail(_ROWS_OUTWEIGHED)]).fill_null("")
    )
    return len(set(others)) == 1 and mine != others[0]


def _group_of_everything(block: Block) -> pl.Series:
    """The rows of one label, such as `World` for each year, that together equal all the others."""
    labels = [
        each
        for each, shape in zip(block.columns[:_COLUMNS_TRIED], block.shapes, strict=False)
        if shape == "word"
    ]
    labels = [each for each in labels if 2 < each.n_unique() <= block.height // 2]
    for text in figure_columns(block)[-1:] if labels else ():
        values = as_floats(text)[0].fill_null(0)
        whole = float(values.sum()) / 2
        for column in labels if whole >= 10 * UNLIKELY * grain_of(values.head(100)) else ():
            groups = (
                pl.DataFrame({"label": column, "sum": values}).group_by("label").agg(pl.sum("sum"), pl.len())
            )
            # A table that is cut by this label has as many rows for the whole as for each part.
            if groups["len"].n_unique() == 1:
                found = groups.filter((pl.col("sum") - whole).abs() <= whole * 1e-9)["label"]
                if len(found) == 1:
                    return where(column.eq_missing(found[0]))
    return places()


def _is_statement(block: Block) -> bool:
    """Whether the table is a short list of named figures, and not of dated or repeated records."""
    first = block.columns[0]
    is_short = block.height <= _ROWS_OUTWEIGHED and "date" not in block.shapes
    return is_short and block.shapes[0] == "word" and first.n_unique() == block.height


def _sums_of_neighbours(block: Block) -> pl.Series:
    """Rows that are the sum of a run right above or below them, in every column and by no accident."""
    found: dict[tuple[int, int], float] | None = None
    for text in figure_columns(block)[-_COLUMNS_TRIED:]:
        values = as_floats(text)[0].fill_null(0).to_list()
        grain = grain_of(values)
        own = _runs([round(value / grain) for value in values if isfinite(value / grain)])
        found = (
            own if found is None else {run: odds * found[run] for run, odds in own.items() if run in found}
        )
    # Each row is one more chance of a match.
    each = UNLIKELY * block.height
    rows = {row: odds / each for (row, _), odds in (found or {}).items() if odds >= each}
    return places(sorted(rows) if prod(rows.values()) >= 10 else ())


def _runs(steps: list[int]) -> dict[tuple[int, int], float]:
    """The odds against each sum, by its row and the far end of its run. Amounts that recur prove nothing."""
    running = [0, *accumulate(steps)]
    ends, counts, found = {total: at for at, total in enumerate(running)}, Counter(map(abs, steps)), {}
    for row, own in enumerate(steps):
        above = range(ends.get(running[row] - own, row), row)
        below = range(row + 1, ends.get(running[row + 1] + own, row))
        for run in (above, below):
            parts = [abs(steps[at]) for at in run if steps[at]]
            # A long run of gains and losses can come to any sum.
            if len(parts) > 1 and max(parts) < abs(own) and any(counts[part] == 1 for part in parts):
                found[row, run.start if run is above else run.stop] = float(abs(own))
    return found


def _is_sum_too(block: Block, rows: pl.Series) -> bool:
    """Whether the row's first cell is a sum or is empty, and so is no number of its own."""
    first = block.columns[0]
    return first[rows[0]] is None or compare(block, rows, [(first, None)]).some[0]


def _hollow_sums(block: Block) -> pl.Series:
    """The rows that lack a cell in some column, if most of them are sums."""
    for place, column in enumerate(block.columns[:_COLUMNS_TRIED]):
        if 0 < column.null_count() * 3 <= block.height and (not place or block.shapes[place] != "number"):
            rows = where(column.is_null())
            sums = compare(block, rows)
            if sums.every.sum() * 2 > len(rows) and (sums.parts.filter(sums.every) - 1).sum() > 1:
                return rows.filter(sums.every)
    return places()


def _ends_in_sum(block: Block) -> bool:
    """Whether the last row may be a total, by what it lacks or by figures that outweigh those above."""
    last = places([block.height - 1])
    cells = [column[-1] for column in block.columns]
    lacks = [not cell and column.null_count() == 1 for cell, column in zip(cells, block.columns, strict=True)]
    filled = [cell for cell in cells if cell]
    # A row with figures and nothing to say whose they are is no record, whatever they add up to.
    unnamed = any(lack and shape != "number" for lack, shape in zip(lacks[1:], block.shapes[1:], strict=True))
    if lacks[0] and unnamed and not any(map(str.isalpha, "".join(filled))):
        return True
    # Lengths of time are not added up here, so the missing name has to tell.
    if lacks[0] and len(filled) == len(cells) - 1 and are_lengths(filled) and not figure_columns(block):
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
    odds = sums.odds[0] if sums.every[0] else prod(map(_odds_if_rounded, tails))
    return bool(odds and odds >= _odds_needed(block, last, False, closes=True))


def _odds_if_rounded(values: pl.Series) -> float:
    """The odds against a last figure that misses the sum of the others only by their rounding, or else 0."""
    *parts, own = values.drop_nulls().to_list() or [0]
    step, slack = min(grain_of([*parts, own]), 1), len(parts) // 2
    fits = len(parts) > 2 and abs(sum(parts) - own) <= min(step * (slack + 0.5), abs(own) / 100)
    return abs(own) / step * rarity(len(parts)) / (2 * slack + 1) / 5 if fits else 0
