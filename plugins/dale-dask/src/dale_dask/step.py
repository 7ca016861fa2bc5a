"""Runs one step on the workers, in the way that its primitive declares."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, Literal

import polars as pl

import dale
from dale_dask import actions, waiting
from dale_dask.chains import Chain, Link
from dale_dask.errors import PieceError, cannot_split, too_common
from dale_dask.keys import compare
from dale_dask.moves import Dealt, Moves
from dale_dask.parcels import Said
from dale_dask.remarks import Remarks, on_demand
from dale_dask.rows import SpreadGroups, SpreadRows
from dale_dask.sides import Sides, can_be_whole
from dale_dask.spread import Spread, placed_shape, widths_of
from dale_dask.task import Action, Input
from dale_dask.workers import Done

_FAILED_ROWS = 120_000


class UnevenError(Exception):
    """The pieces of a result differ in their fields or types, so the step must run whole."""


class _UnmergedError(Exception):
    """The partial results did not merge. The step itself will find the answer, or word the error."""


class _RefusedError(Exception):
    """Some pieces would grow past their share of the gate. `resume` makes them once it is open."""

    def __init__(self, resume: Callable[[], Spread]) -> None:
        self.resume = resume


class Step:
    """A step on spread tables. Starting it does as much as the gate need not be asked about."""

    def __init__(
        self,
        moves: Moves,
        link: Link,
        step: dale.SplitStep,
        inputs: Sequence[Spread],
        remarks: Callable[[], Remarks] | None,
    ) -> None:
        self._remarks = remarks
        self._moves, self._passes, self._workers = moves, moves.passes, moves.workers
        self._link, self._step, self._inputs = link, step, list(inputs)
        self._gate: Literal["ask", "open"] = "ask"
        self._estimates: list[dale.CostEstimate] = []
        self._may_wait = step.later.uses <= 1
        self._sides = Sides(moves, link, step)
        # What follows a join that has waited, in the same query, and the shape that it gives.
        self._tail: tuple[Chain, dale.Table] | None = None
        self._said: list[Said] = []
        self._whole = step.run("plain", step.shapes, dry=True)
        self._shape = self._whole.head(0).keeping(step.later.wants)
        spec, split = step.call.primitive, step.split
        # A check that changes nothing need not store its rows again.
        self._only_checks = (
            spec.is_check
            and getattr(split, "keeps_rows", False)
            and self._whole.schema == step.shapes[0].schema
        )
        self._result: Spread | Callable[[], Spread]
        try:
            self._result = self._attempt(self._start)
        except _RefusedError as refused:
            self._result = refused.resume

    def estimate(self) -> dale.CostEstimate | None:
        if not self._estimates:
            return None
        grows = any(each.grows for each in self._estimates)
        if isinstance(self._result, Spread) and isinstance(self._step.split, dale.ByKey):
            # A key may be unique in each piece, and yet repeat among them.
            grows |= self._result.rows > sum(each.rows for each in self._inputs)
        return dale.CostEstimate(
            sum(each.estimated_rows for each in self._estimates),
            sum(each.estimated_bytes for each in self._estimates),
            grows=grows,
        )

    @property
    def dropped_fields(self) -> set[str]:
        """The fields of the result that no later step names, unless by a misspelling."""
        return self._whole.schema.keys() - self._shape.schema.keys()

    @property
    def needs_the_gate(self) -> bool:
        """Whether some piece was too large to be made unasked."""
        return not isinstance(self._result, Spread)

    def run(self) -> dale.Table:
        self._gate = "open"
        spread = self._result if isinstance(self._result, Spread) else self._resumed(self._result)
        spread = self._attempt(partial(self._compared, spread))
        said = self._said or [Said.of(self._whole)]
        remarks = max(len(self._whole.remarks), *(each.remarks for each in said))
        shape = SpreadGroups.like(self._shape) if self._shape.holds == "records" else self._shape
        return shape.changed(
            frame=SpreadRows(self._moves, spread),
            notes=tuple(dict.fromkeys(note for each in said for note in each.notes)),
            warnings=tuple(dict.fromkeys(warning for each in said for warning in each.warnings)),
            remarks=on_demand(remarks, self._remarks) if self._remarks else (),
            decisions=self._sides.decisions or self._agreed(),
        )

    def _compared(self, result: Spread) -> Spread:
        for name in self._step.compared(self._shape):
            compare(self._moves, result, name, self._link)
        return result

    def _agreed(self) -> dict[str, Any]:
        """The decisions that every piece took."""
        taken = [] if self._sides.were_sifted else [each.decisions for each in self._said]
        first = taken[0] if taken else {}
        return {key: value for key, value in first.items() if all(each.get(key) == value for each in taken)}

    def _resumed(self, resume: Callable[[], Spread]) -> Spread:
        """The result of a step that grows. If a piece would not fit, it starts again on smaller ones."""
        sizes, piece = [each.estimated_bytes for each in self._estimates], self._workers.piece
        if max(sizes) <= self._workers.room:
            return self._attempt(resume)
        self._inputs = list(map(self._moves.stored, self._inputs))
        self._workers.piece = max(piece * max(each.size for each in self._inputs) // sum(sizes), 1)
        try:
            self._inputs = list(map(self._moves.finer, self._inputs))
            return self._attempt(self._start)
        finally:
            self._workers.piece = piece

    def _attempt(self, work: Callable[[], Spread]) -> Spread:
        try:
            return work()
        except PieceError as failure:
            if not failure.names_rows and sum(each.size for each in self._inputs) <= self._workers.room:
                # An error about groups or keys is worded best by the step itself, on all its rows.
                try:
                    return self._in_one_piece()
                except PieceError as whole:
                    raise whole.located() from None
            error = failure.located()
            error.safe_message = re.sub(r" in group \d+", " in one group", error.safe_message)
            raise error from None

    def _start(self) -> Spread:
        split = self._step.split
        if getattr(split, "first", None):
            self._first()
        if isinstance(split, dale.ByRow):
            return self._by_row(split)
        if isinstance(split, dale.ByKey) and (spread := self._waiting(split)):
            return spread
        self._inputs = [each.settled() for each in self._inputs]
        if isinstance(split, dale.ByKey):
            return self._by_key(split)
        assert isinstance(split, dale.InOrder)
        spread = self._moves.stored(self._inputs[0])
        _, descending = dale.sort_terms(split.keys, dale.Query(spread.shape))
        return self._finish(self._applying("plain"), self._moves.in_ranges(spread, self._link, descending))

    def _first(self) -> None:
        try:
            self._step.first([each.shape.with_rows(SpreadRows(self._moves, each)) for each in self._inputs])
        except dale.CheckFailedError as error:
            # The caller may look at these rows once the cluster is gone.
            if error.rows is not None:
                error.rows.rows.build_if_within(_FAILED_ROWS)
            raise

    def _by_row(self, split: dale.ByRow) -> Spread:
        if split.summary:
            self._inputs = [self._inputs[0].settled()]
            return self._with_summary(split.summary)
        spreads = self._inputs
        if len(spreads) > 1 or not (spreads[0].ordered or self._carries_places(split)):
            spreads = [self._moves.ordered(each) for each in spreads]
        if len(spreads) == 1 and (estimates := waiting.price_by_row(self._step, spreads[0])) is not None:
            self._estimates, share = estimates, None if split.keeps_rows else 0.5
            spread = spreads[0].then(self._link, self._shape, widths_of(self._shape, spreads), share)
            # Rows that are read twice are not joined twice.
            return spread if self._may_wait or not spread.joins else self._moves.stored(spread)
        self._inputs = spreads = [each.settled() for each in spreads]
        shares = [
            [part if each == side else (0, []) for each in range(len(spreads))]
            for side, spread in enumerate(spreads)
            for part in enumerate(spread.parts)
        ]
        inputs = [Input(each.recipe, placed=self._only_checks) for each in spreads]
        return self._finish(self._applying("run"), Dealt(spreads, inputs, shares))

    def _with_summary(self, declared: dale.Partial) -> Spread:
        (spread,) = self._inputs
        if len(spread.parts) == 1:
            return self._in_one_piece()
        partials, _ = self._partials(declared)
        shape = dale.without_place(self._step.dry("merge", [placed_shape(partials.shape)]))
        dealt = self._moves.together([partials])
        job = self._workers.job(partial(actions.apply, "merge", shape.names), dealt.inputs, link=self._link)
        summary = self._moves.collected(self._passes.run(job, dealt.shares, dealt.spreads), shape)
        return self._finish(self._applying("run"), self._moves.beside(spread, summary, 1), priced=False)

    def _carries_places(self, split: dale.ByRow) -> bool:
        needs, params = self._step.call.primitive.needs, self._step.call.params
        if split.run is None and (needs if isinstance(needs, str) else needs(params)) != "carried":
            return False
        return dale.PLACE in self._step.dry("run", [placed_shape(self._step.shapes[0])])

    def _waiting(self, split: dale.ByKey) -> Spread | None:
        """A join's result as yet unmade, if its smaller side alone shows that it cannot stop or grow."""
        spreads = self._inputs
        if len(spreads) != 2 or not self._may_wait or all(len(each.parts) == 1 for each in spreads):
            return None
        whole = int(spreads[1].likely_rows <= spreads[0].likely_rows)
        if not can_be_whole(split, whole):
            return None
        if not spreads[whole].counted:
            spreads[whole] = self._moves.stored(spreads[whole])
        copies = self._sides.worth_copying(split, spreads, whole)
        puts_off = not self._tail and split.filterable and (copies or self._step.later.filtered)
        if not ((copies and whole) or puts_off):
            return None
        tried = list(spreads)
        if copies:
            tried[whole] = spreads[whole] = self._moves.stored(spreads[whole])
        else:
            named = dale.needs_of(self._step.call, dale.Later(frozenset())).wants
            tried[whole] = spreads[whole].keeping(spreads[whole].shape.keeping(named).names)
        try:
            estimates = self._sides.tried(tried, whole)
        except PieceError:
            return None
        if estimates is None:
            return None
        self._estimates = estimates
        if not (copies and whole):
            return waiting.pending(spreads, 1 - whole, self._shape, self._step, self._joined)
        spread = waiting.looked_up(self._moves, self._link, split, spreads, self._shape)
        self._workers.shuffled += spreads[1].size * self._workers.count
        return self._moves.stored(spread.followed_by(*self._tail)) if self._tail else spread

    def _joined(self, spreads: Sequence[Spread], chain: Chain, shape: dale.Table) -> Spread:
        """The result of a join that has waited, from what is now wanted of its sides, and after a chain."""
        step = copy(self)
        step._inputs, step._gate = list(spreads), "open"
        step._tail = chain, shape
        # A chain finds its second table by the link's number, and this one may differ from the last.
        step._link = self._passes.linked(self._link)
        step._sides = Sides(self._moves, step._link, self._step)
        step._sides.fit |= self._sides.fit
        try:
            return step._attempt(step._start)
        except dale.DaleError as error:
            self._passes.blames[self._link.number](error)
            raise

    def _by_key(self, split: dale.ByKey) -> Spread:
        if split.partial and any(len(each.parts) > 1 for each in self._inputs):
            with suppress(_UnmergedError):
                return self._from_partials(split.partial)
        spreads = self._sides.sized(split, self._inputs) if len(self._inputs) == 2 else self._inputs
        if all(len(each.parts) == 1 for each in spreads):
            return self._in_one_piece()
        if copied := self._beside_a_copy(split, spreads):
            return copied
        if not self._step.keys()[0] or self._moves.is_small(sum(each.size for each in spreads)):
            return self._in_one_piece()
        sifted = self._sides.sifted(split, spreads)
        if sifted != spreads and (copied := self._beside_a_copy(split, sifted)):
            return copied
        dealt = self._moves.by_key(sifted, self._link, False)
        # A key that is too common for one worker is no trouble if its rows can stay where they are.
        for whole in range(len(spreads)) if max(dealt.sizes) > self._workers.room else ():
            if self._sides.can_copy(split, spreads, whole):
                with suppress(PieceError):
                    return self._broadcast(spreads, whole)
        return self._finish(self._applying("run" if len(dealt.shares) > 1 else "plain"), dealt)

    def _beside_a_copy(self, split: dale.ByKey, spreads: Sequence[Spread]) -> Spread | None:
        for whole in sorted(range(len(spreads)), key=lambda side: spreads[side].rows):
            if self._sides.worth_copying(split, spreads, whole):
                with suppress(PieceError):
                    return self._broadcast(spreads, whole)
        return None

    def _partials(self, declared: dale.Partial) -> tuple[Spread, Callable[[], Dealt]]:
        """The partial results, and what deals them by key."""
        (spread,) = self._inputs
        spread = self._moves.ordered(spread) if declared.in_order or self._picks_spellings() else spread
        shape = dale.without_place(self._step.dry("start", [placed_shape(spread.shape)]))
        keys = self._step.keys(merged=True)[0][:1]
        key = next((key for key in keys if isinstance(key, str) and shape.schema.get(key) == pl.Int64), None)
        start = partial(actions.start, key)
        done = self._passes.over(spread, start, placed=True, link=self._link, gate=self._gate)
        self._note(done, self._start)
        self._said = [report.said for report in done.reports]
        self._workers.excuse(self._link.number, done.reports)
        partials = self._moves.collected(done, shape)
        ranges = [report.result for report in done.reports if report.rows[0]]
        if key and all(ranges) and all(a[0] < b[0] and a[1] <= b[0] for a, b in pairwise(ranges)):
            # The rows came in the order of the key, as ids often do.
            return partials, partial(self._moves.by_starts, partials, key, [low for low, _ in ranges])
        return partials, partial(self._moves.by_key, [partials], self._link, True)

    def _from_partials(self, declared: dale.Partial) -> Spread:
        partials, by_key = self._partials(declared)
        if self._step.keys(merged=True)[0] and len(partials.parts) > 1:
            dealt = by_key()
        else:
            self._workers.shuffled += partials.size
            dealt = self._moves.together([partials])
        try:
            return self._finish(self._applying("merge"), dealt, priced=False)
        except PieceError:
            if not self._step.keys()[0] and self._inputs[0].size > self._workers.room:
                raise
            raise _UnmergedError from None

    def _picks_spellings(self) -> bool:
        """Whether some times are text. One instant has several spellings, of which the first is shown."""
        return any(traits.time for traits in self._inputs[0].shape.traits.values())

    def _broadcast(self, spreads: Sequence[Spread], whole: int) -> Spread:
        """Run the step on each part of one side, beside all of the other."""
        copied, other = self._moves.stored(spreads[whole]), spreads[1 - whole]
        dealt, action = self._moves.beside(other, copied, whole), self._applying("broadcast")
        if not whole:
            action = partial(actions.apply_beside_first, len(other.parts), self._shape.names)
        if whole not in self._sides.fit:
            # The copied side may be unfit by itself, which is quickly found.
            self._sides.tried(spreads, whole)
        spread = self._finish(action, dealt)
        self._workers.shuffled += copied.size * min(self._workers.count, len(other.parts))
        return spread

    def _in_one_piece(self) -> Spread:
        spreads = [each if len(each.parts) == 1 else self._moves.stored(each) for each in self._inputs]
        return self._finish(self._applying("plain"), self._moves.together(spreads))

    def _applying(self, stage: dale.Stage) -> Action:
        return partial(actions.apply, stage, [] if self._only_checks else self._shape.names)

    def _finish(self, action: Action, dealt: Dealt, priced: bool = True) -> Spread:
        """Run the step's last stage on each share."""
        self._require_room(dealt)
        tail, shape = self._tail or ((), self._shape)
        gate = self._gate if priced else "skip"
        job = self._workers.job(
            action, dealt.inputs, len(dealt.shares), link=self._link, gate=gate, tail=tail
        )
        done = self._passes.run(job, dealt.shares, dealt.spreads)
        if priced:
            self._note(done, partial(self._finish, action, dealt))
        self._said = [*(() if priced else self._said), *(report.said for report in done.reports)]
        if len(dealt.shares) > 1 and self._speaks_of_pieces():
            return self._in_one_piece()
        if self._only_checks:
            return self._inputs[0].keeping(self._shape.names)
        if any(report.schema != dict(self._whole.schema) for report in done.reports):
            raise UnevenError
        spread = self._moves.collected(done, shape)
        if len(self._inputs) == 1:
            return spread
        return replace(spread, first_rows=max(each.first_rows for each in self._inputs))

    def _speaks_of_pieces(self) -> bool:
        """Whether notes or warnings depend on the rows, and the step could word them about all of those."""
        differ = any(each != Said.of(self._whole) for each in self._said)
        return differ and sum(each.size for each in self._inputs) <= self._workers.room // 2

    def _note(self, done: Done, resume: Callable[[], Spread]) -> None:
        self._estimates = [each for report in done.reports for each in report.estimates]
        if any(report.refused for report in done.reports):
            raise _RefusedError(resume)

    def _require_room(self, dealt: Dealt) -> None:
        size, room = max(dealt.sizes, default=0), self._workers.room
        if size <= room:
            return
        keys = self._step.keys() if isinstance(self._step.split, dale.ByKey) else [[]]
        if not keys[0]:
            raise cannot_split(size, room)
        raise too_common(dale.in_words(list(keys[0])), size / sum(dealt.sizes), size, room)
