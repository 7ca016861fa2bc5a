"""Sifts a join's candidate pairs a batch at a time, so that memory follows the survivors."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel

import dale
from dale_table.leaders import leading_rows
from dale_table.pairing import Sides

_BATCH_BYTES = 16_000_000
# What a pair takes before any field is gathered: its two row numbers, and scratch space.
_PAIR_BYTES = 16
# Work is priced as rows, because batches never hold all its bytes at once.
_ROW_OF_WORK = 1_000
_Fields = list[tuple[str, dale.Column]]


def surviving_pairs(
    registry: dale.DataRegistry,
    sides: Sides,
    where: dale.Predicate | None,
    best: Sequence[dale.SortKey],
    *,
    one_each: bool = False,
) -> pl.DataFrame:
    """The `left` and `right` rows of the pairs that pass `where`; with `best`, one for each left row."""
    tested, ranked = _find_fields(sides, where), _find_fields(sides, best)
    survivors = []
    sizes = _gathered_bytes(sides.matches, tested + ranked)
    registry.require_room(int(sizes.top_k(1).sum()), "Testing one row against its candidates")
    for pairs in _batches(sides.matches, sizes):
        if where is not None:
            table = _gathered(tested, pairs)
            scratch = dale.scratch_bytes(where, table, registry.limits.max_result_bytes)
            registry.require_room(scratch, "The text that 'where' makes")
            pairs = _passing(where, table, pairs)
        if best or one_each:
            owners = dale.Column("left", pairs["left"].set_sorted())
            pairs = pairs[leading_rows(_gathered(ranked, pairs), best, 1, [owners])]
        survivors.append(pairs)
    return pl.concat(survivors, rechunk=True)


def sifting_work(
    sides: Sides, where: dale.Predicate | None, best: Sequence[dale.SortKey], limit: int, ceiling: int
) -> int:
    """The bytes that are read or made over all the pairs, in rows. Past `limit` rows it may stop counting."""
    tested = _find_fields(sides, where)
    sizes = _gathered_bytes(sides.matches, tested + _find_fields(sides, best))
    read, made = int(sizes.sum()) // _ROW_OF_WORK, 0
    one_pair = pl.DataFrame({"left": [None], "right": [None]}).cast(pl.UInt32)
    # Pricing text means listing the pairs, so it is done only if any is made and the step might pass.
    small = max(read, sides.matches.counts.sum()) <= limit
    if where is not None and small and dale.scratch_bytes(where, _gathered(tested, one_pair)):
        for pairs in _batches(sides.matches, sizes):
            made += dale.scratch_bytes(where, _gathered(tested, pairs), ceiling)
    return max(read, made // _ROW_OF_WORK)


def check_pair_tests(sides: Sides, where: dale.Predicate | None, best: Sequence[dale.SortKey]) -> None:
    """Raise now for a misspelt or mistyped field, before anyone is asked to approve the price."""
    if where is None and not best:
        return
    no_pairs = pl.DataFrame(schema={"left": pl.UInt32, "right": pl.UInt32})
    if where is not None:
        dale.matches(where, _gathered(_find_fields(sides, where), no_pairs))
    dale.sort_order(_gathered(_find_fields(sides, best), no_pairs), best)


def _passing(where: dale.Predicate, table: dale.Table, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs that pass. An error names the two rows, since a pair's own number would mean nothing."""
    try:
        return pairs.filter(dale.matches(where, table))
    except dale.DaleError as error:
        if place := error.details.pop("row", None):
            left, right = (pairs[side][place - 1] + 1 for side in ("left", "right"))
            error.safe_message = error.safe_message.removeprefix(f"Row {place} of ")
            error.details |= {"left_row": left, "right_row": right}
            error.within(f"Left row {left} with right row {right}")
        raise


def _gathered_bytes(matches: dale.Matches, fields: _Fields) -> pl.Series:
    """For each left row, the size of these fields over all its pairs."""
    counts = matches.counts.cast(pl.Float64)
    sizes = counts * _PAIR_BYTES
    for side, column in fields:
        cells = dale.cell_bytes(column.values)
        sizes += counts * cells if side == "left" else matches.totals(cells)
    return sizes


def _batches(matches: dale.Matches, sizes: pl.Series) -> Iterator[pl.DataFrame]:
    """The pairs, with all of a left row's in one batch."""
    lengths = (sizes.cum_sum() // _BATCH_BYTES).rle().struct.field("len")
    start = 0
    for length in lengths.to_list() or [0]:
        lefts, rights = dale.Matches(matches.group.slice(start, length), matches.members).pairs()
        yield pl.DataFrame({"left": lefts + start, "right": rights})
        start += length


def _gathered(fields: _Fields, pairs: pl.DataFrame) -> dale.Table:
    return dale.Table.of((column.take(pairs[side]) for side, column in fields), pairs.height)


def _find_fields(sides: Sides, part: Any) -> _Fields:
    """Each field that a predicate or some sort keys read, with the side that has it."""
    return [sides.find(name) for name in dict.fromkeys(_names_in(part))]


def _names_in(part: Any) -> Iterator[str]:
    if isinstance(part, BaseModel):
        for parameter, value in part:
            yield from [value] if parameter == "field" and isinstance(value, str) else _names_in(value)
    elif isinstance(part, list):
        for item in part:
            yield from _names_in(item)
