"""Moves rows between workers: stores them, brings equal keys together, and puts them in order."""

import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, pairwise
from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

import polars as pl
from distributed import Future

import dale
from dale_dask import actions
from dale_dask.chains import Link
from dale_dask.parcels import Parcel, holding, some_of
from dale_dask.passes import Passes
from dale_dask.spread import Recipe, Spread, placed_shape
from dale_dask.task import Input
from dale_dask.workers import Done, Share, Workers

# Fewer rows than this are not worth a task of their own.
_FEW_ROWS = 2_000
_MOST_BUCKETS = 4096
_LAST_PLACE = 2**61
_SLOTS_A_KEY, _MOST_SLOTS = 48, 2**27


@dataclass(frozen=True)
class Dealt:
    """Rows that were dealt into buckets, regrouped as one share for each task.

    Attributes:
        spreads: The tables that the rows come from, whose parts and places say which row is which.
        sizes: The bytes in each share, if they are known.
    """

    spreads: Sequence[Spread]
    inputs: list[Input]
    shares: Sequence[Share]
    sizes: Sequence[int] = ()


class Moves:
    """The ways in which rows change places."""

    def __init__(self, passes: Passes) -> None:
        self.passes, self.workers = passes, passes.workers
        self._stored: WeakKeyDictionary[Spread, Spread] = WeakKeyDictionary()

    def spread(self, table: dale.Table) -> Spread:
        """A table of the driver's. Workers read a file's pieces themselves; other rows are sent to them."""
        rows, shape = table.rows, table.head(0)
        widths = {name: rows.width(name) for name in table.names}
        wanted = max(ceil(table.max_bytes / self.workers.piece), 1)
        wanted = max(wanted, min(self.workers.slots, table.max_rows // _FEW_ROWS))
        wanted += -wanted % self.workers.slots if wanted > self.workers.slots else 0
        length = max(ceil(table.max_rows / wanted), 1)
        queries: list[tuple[pl.LazyFrame, int | None]]
        if rows.pieces and not rows.is_built:
            step = max(len(rows.pieces) // wanted, 1)
            queries = [(pl.concat(rows.pieces[n : n + step]), None) for n in range(0, len(rows.pieces), step)]
        elif _can_be_sliced(table):
            queries = [
                (table.lazy.slice(start, length), min(length, table.max_rows - start))
                for start in range(0, table.max_rows or 1, length)
            ]
        else:
            frames = list(_in_lengths(table, length, self.workers))
            parts, count = [[future] for future, _ in frames] or [[]], sum(height for _, height in frames)
            sizes = [int(height * sum(widths.values())) for _, height in frames] or [0]
            return Spread(Recipe(shape), parts, shape, count, True, widths, sizes=sizes, first_rows=count)
        files = [[pickle.dumps((*query, widths))] for query in queries]
        most = table.max_rows
        return Spread(Recipe(shape), files, shape, most, rows.counted, widths, file=table, first_rows=most)

    def is_at_hand(self, table: dale.Table) -> bool:
        """Whether the workers can have a table of the driver's with next to nothing being sent."""
        if table.rows.is_built:
            return self.is_small(table.nbytes)
        return bool(table.rows.pieces) or _can_be_sliced(table)

    def stored(self, spread: Spread) -> Spread:
        """The rows worked out and kept on the workers, so that their size is known."""
        if spread.sizes is not None:
            return spread
        if spread not in self._stored:
            made = spread.settled()
            if made.sizes is None:
                made = self.collected(self.passes.over(made, actions.keep), spread.shape)
                # A file's pieces may be larger than was asked for.
                made = self.finer(made) if max(made.sizes or [0]) > 2 * self.workers.piece else made
            self._stored[spread] = replace(made, first_rows=spread.first_rows)
        return self._stored[spread]

    def collected(self, done: Done, shape: dale.Table) -> Spread:
        """The table that some tasks have stored. Small neighbours become one part."""
        reports = done.reports
        rows, placed = sum(each.rows[0] for each in reports), dale.PLACE in reports[0].widths
        widths = {name: sum(each.widths[name] for each in reports) / max(rows, 1) for name in shape.names}
        sizes = [each.sizes[0] for each in reports]
        # Neighbours are often on different workers, so only small ones are worth bringing together.
        runs = self._runs(sizes, self.workers.piece // 4)
        spread = Spread(
            Recipe(placed_shape(shape) if placed else shape, max(each.ties for each in reports)),
            [done.results[start:stop] for start, stop in runs],
            shape,
            rows,
            True,
            widths,
            max(each.span for each in reports),
            [sum(sizes[start:stop]) for start, stop in runs],
            first_rows=rows,
        )
        if spread.span > _LAST_PLACE and placed:
            return self.ordered(replace(spread, recipe=replace(spread.recipe, ties=1)))
        return spread

    def finer(self, spread: Spread) -> Spread:
        """The rows with each part cut up, so that none is much over a task's worth."""
        spread = self.stored(spread)
        count = min(ceil(max(spread.sizes or [0]) / self.workers.piece), _MOST_BUCKETS)
        if count < 2:
            return spread
        done = self.passes.over(spread, partial(actions.slices, count))
        parts = [
            [self.workers.submit(some_of, each, n, n + 1)] for each in done.results for n in range(count)
        ]
        recipe = Recipe(spread.shape if spread.ordered else placed_shape(spread.shape))
        sizes = [size for report in done.reports for size in report.sizes]
        return replace(spread, recipe=recipe, parts=parts, places=spread.span, sizes=sizes)

    def ordered(self, spread: Spread) -> Spread:
        """The rows in parts that follow one another."""
        if spread.ordered:
            return spread
        spread = self.stored(spread)
        if spread.ordered:
            return spread
        dealt = self.in_ranges(spread, None, [])
        job = self.workers.job(actions.keep_bare, dealt.inputs)
        return self.collected(self.passes.run(job, dealt.shares, dealt.spreads), spread.shape)

    def in_ranges(self, spread: Spread, link: Link | None, descending: Sequence[bool]) -> Dealt:
        """Stored rows in ranges of the keys that a step sorts by, or else of their places."""
        buckets = self.buckets(spread.size)
        if len(spread.parts) == 1 or self.is_small(spread.size):
            return self.together([spread])
        samples = self.passes.over(spread, actions.sample, placed=True, link=link).results
        edges = self.workers.submit(actions.edges_of, buckets, list(descending), *samples)
        done = self.passes.over(spread, partial(actions.cut, buckets), placed=True, link=link, extra=edges)
        return self.regrouped([done], [spread], [0])

    def as_they_are(self, spread: Spread) -> Dealt:
        """A share for each part."""
        return Dealt([spread], [Input(spread.recipe)], [[part] for part in enumerate(spread.parts)])

    def together(self, spreads: Sequence[Spread]) -> Dealt:
        """All the rows of stored tables as one share."""
        whole = [replace(each, parts=[[*chain.from_iterable(each.parts)]], sizes=None) for each in spreads]
        share = [(0, each.parts[0]) for each in whole]
        return Dealt(whole, [Input(each.recipe) for each in whole], [share], [sum(s.size for s in whole)])

    def beside(self, spread: Spread, copied: Spread, position: int) -> Dealt:
        """A share for each part of a table, with all of a stored one as the input at this position."""
        whole = self.together([copied])
        spreads, shares = [spread], [[part] for part in enumerate(spread.parts)]
        spreads.insert(position, whole.spreads[0])
        for share in shares:
            share.insert(position, whole.shares[0][0])
        return Dealt(spreads, [Input(each.recipe) for each in spreads], shares)

    def by_key(self, spreads: Sequence[Spread], link: Link, merged: bool, first: int = 0) -> Dealt:
        """The rows of a step's tables, from its `first`, in shares by key. Each has later places."""
        buckets = self.buckets(sum(each.size for each in spreads))
        offsets = [sum(each.span for each in spreads[:side]) for side in range(len(spreads))]
        dealt = [
            self.passes.over(
                spread,
                partial(actions.scatter, first + side, merged, buckets),
                placed=True,
                offset=offsets[side],
                link=link,
            )
            for side, spread in enumerate(spreads)
        ]
        return self.regrouped(dealt, spreads, offsets)

    def by_starts(self, spread: Spread, field: str, starts: Sequence[int]) -> Dealt:
        """Stored rows in ranges of a whole number. If those are the parts' own, hardly a row moves."""
        done = self.passes.over(spread, partial(actions.cut_at, field, starts), placed=True)
        return self.regrouped([done], [spread], [0], in_place=True)

    def sifted(self, spread: Spread, other: Spread, link: Link, side: int) -> Spread:
        """One side of a step, less most rows whose keys the stored `other` lacks, if that is small enough."""
        size = min(max(other.rows, 64) * _SLOTS_A_KEY, _MOST_SLOTS)
        if size < 4 * other.rows or 8 * other.rows > self.workers.room:
            return spread
        filled = self.passes.over(other, partial(actions.slots, 1 - side, size), link=link)
        self.workers.shuffled += sum(each.sizes[0] for each in filled.reports)
        sieve = self.workers.submit(actions.sieve_of, size, *filled.results)
        done = self.passes.over(spread, partial(actions.sift, side), placed=True, link=link, extra=sieve)
        return replace(self.collected(done, spread.shape), numbered_in=spread, first_rows=spread.first_rows)

    def fetch(self, spread: Spread) -> Iterator[pl.DataFrame]:
        """Stored rows in order, as the driver can take them: a task's worth at a time."""
        for part in spread.parts:
            for source in part:
                for parcel in self.workers.gather([source])[0].parcels:
                    yield parcel.frame.select(map(dale.column_named, spread.shape.names))

    def is_small(self, size: int) -> bool:
        """Whether one task would be done with these rows before several could be started."""
        return size <= self.workers.piece // 16

    def buckets(self, size: int) -> int:
        """How many buckets rows of this size are dealt into."""
        return min(max(ceil(4 * size / self.workers.piece), 2 * self.workers.slots), _MOST_BUCKETS)

    def regrouped(
        self, dealt: Sequence[Done], spreads: Sequence[Spread], offsets: Sequence[int], in_place: bool = False
    ) -> Dealt:
        """Each table's buckets, joined into shares of about a task's worth."""
        reports = [report for done in dealt for report in done.reports]
        sizes = [sum(bucket) for bucket in zip(*(each.sizes for each in reports), strict=True)]
        self.workers.shuffled += sum(sum(each.sizes) - max(each.sizes) * in_place for each in reports)
        runs = self._runs(sizes, self.workers.piece // (4 if in_place else 2))
        shares: list[list[tuple[int, list[Any]]]] = [[(0, []) for _ in dealt] for _ in runs]
        for side, done in enumerate(dealt):
            # All the cuts of one result are asked for together, so that it is read back from disk only once.
            for result, report in zip(done.results, done.reports, strict=True):
                for share, (start, stop) in zip(shares, runs, strict=True):
                    if any(report.rows[start:stop]):
                        cut = result if len(runs) == 1 else self.workers.submit(some_of, result, start, stop)
                        share[side][1].append(cut)
        inputs = [
            Input(Recipe(placed_shape(each.shape)), offset=offset)
            for each, offset in zip(spreads, offsets, strict=True)
        ]
        return Dealt(spreads, inputs, shares, [sum(sizes[start:stop]) for start, stop in runs])

    def _runs(self, sizes: Sequence[int], piece: int) -> list[tuple[int, int]]:
        """Neighbours that together make up a `piece`, while every worker still has some."""
        total = sum(sizes)
        tasks = self.workers.slots * ceil(total / max(piece, 1) / self.workers.slots)
        most = total if self.is_small(total) else min(piece, 1.2 * total / tasks)
        starts, size = [0], 0
        for number, each in enumerate(sizes):
            if size and each and size + each > most:
                starts.append(number)
                size = 0
            size += each
        return list(pairwise([*starts, len(sizes)]))


def _can_be_sliced(table: dale.Table) -> bool:
    """Whether this is a loader's scan of files that Polars itself can read from any row."""
    rows = table.rows
    if rows.is_built or rows.depth or not rows.counted:
        return False
    query = table.lazy.explain(optimized=False)
    return not any(held_here in query for held_here in ("PYTHON SCAN", "DF [", "in-mem"))


def _in_lengths(table: dale.Table, length: int, workers: Workers) -> Iterator[tuple[Future[Any], int]]:
    for batch in table.batches():
        for frame in batch.frame.iter_slices(length):
            yield workers.submit(holding, Parcel(frame)), frame.height
