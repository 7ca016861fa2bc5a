"""Refuses a plan, as soon as its files are open, if a step that cannot split will not fit."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial

import dale
from dale_dask import waiting
from dale_dask.chains import Link
from dale_dask.errors import PieceError, cannot_split
from dale_dask.keys import least_keys
from dale_dask.moves import Moves
from dale_dask.rows import SpreadRows
from dale_dask.spread import Spread, widths_of
from dale_dask.step import Step, UnevenError

Steps = Sequence[tuple[str, dale.Call, dale.Later | None]]
_NO_FIELD = dale.Later(frozenset())


@dataclass(frozen=True)
class Floor:
    """Rows that a table is sure to have. `count` costs a pass, and is unlikely to give more than `most`."""

    most: int
    count: Callable[[], int]


@dataclass(frozen=True)
class Expected:
    """What is known of a table before its step has run.

    Attributes:
        floors: Together, no more rows than it will have.
        exact: Just these rows, in some order, if they can be made without moving any.
    """

    floors: Sequence[Floor]
    shape: dale.Table
    exact: Spread | None = None

    def width(self, names: Sequence[str]) -> float:
        """The likely bytes of these fields in a row. Text counts as empty unless it can be measured."""
        if self.exact:
            return sum(self.exact.widths[name] for name in names)
        return sum(dale.cell_width(self.shape.schema[name]) for name in names)


def gathers(call: dale.Call, split: dale.Split | None) -> bool:
    """Whether one process must hold all of a step's rows. An exporter takes them as they come."""
    if split is None:
        return call.new_handle is not None and bool(call.references.handles)
    if not isinstance(split, dale.ByKey) or split.partial or split.broadcast or callable(split.keys):
        return False
    return not split.keys[0]


def split_on_workers(call: dale.Call) -> dale.Split | None:
    """How the call splits, unless it uses code of the host's own, which no worker has."""
    owners = {call.primitive.distribution, *(record.distribution for record in call.references.records)}
    return None if "host" in owners else dale.split_of(call)


class Forecast:
    """Follows the rows through the steps. It measures them only where they may be too many."""

    def __init__(self, moves: Moves, registry: dale.DataRegistry, steps: Steps) -> None:
        self._moves, self._registry, self._steps = moves, registry, steps
        self._open = {label for label, call, _ in steps if gathers(call, split_on_workers(call))}

    @property
    def is_needed(self) -> bool:
        return bool(self._open)

    def check(self, load: dale.Call, tables: Mapping[str, Spread]) -> None:
        """Raise for the first step after this `load` that the `tables` at hand show to be too large."""
        known = {name: self._exactly(spread) for name, spread in tables.items()}
        made = [call.new_handle for _, call, _ in self._steps]
        start = made.index(load.new_handle) + 1 if load.new_handle in made else 0
        for label, call, later in self._steps[start:]:
            given = [known.get(name) for name, _ in call.references.handles]
            if label in self._open:
                self._require_room(label, call, later or dale.Later(), known)
                self._open -= {label} if all(given) else set()
            known.pop(call.new_handle or "", None)
            if self._open and call.new_handle and given and all(given):
                # Any fault is left for the step itself to find.
                with suppress(dale.DaleError, PieceError):
                    if result := self._after(call, later, [each for each in given if each]):
                        known[call.new_handle] = result

    def _require_room(
        self, label: str, call: dale.Call, later: dale.Later, known: Mapping[str, Expected]
    ) -> None:
        room = self._moves.workers.room
        if split_on_workers(call) is None:
            room = min(room, self._registry.free_bytes)
        inputs = [
            (each, each.shape.keeping(dale.needs_of(call, later, name).wants).names)
            for name in call.references.handle_names
            if (each := known.get(name))
        ]
        # Each figure costs more than the one before, and only the last is sure.
        for figure in (_most_bytes, _likely_bytes, self._least_bytes):
            try:
                size = int(sum(figure(*each) for each in inputs))
            except (dale.DaleError, PieceError, UnevenError):
                # Any fault is left for its own step to find.
                return
            if size <= room:
                return
        error = cannot_split(size, room)
        error.origin = dale.LogEntry(0, call.primitive.name, "", {}, label=label)
        raise error

    def _least_bytes(self, table: Expected, names: Sequence[str]) -> float:
        is_fixed = table.width(names) == replace(table, exact=None).width(names)
        if is_fixed or not table.exact:
            return _likely_bytes(table, names)
        # A filter may have kept only the rows with little text.
        return self._moves.passes.weigh(table.exact.keeping(names))

    def _exactly(self, spread: Spread) -> Expected:
        return Expected([Floor(spread.rows, SpreadRows(self._moves, spread).count)], spread.shape, spread)

    def _after(
        self, call: dale.Call, later: dale.Later | None, inputs: Sequence[Expected]
    ) -> Expected | None:
        if (split := split_on_workers(call)) is None:
            return None
        params = call.params.model_dump(by_alias=True, exclude_unset=True)
        link = Link(0, call.primitive.name, params, [each.shape for each in inputs], later)
        link = self._moves.passes.linked(link, lambda error: None)
        step = link.step(self._registry.catalog, self._registry.limits)
        is_same = type(call.params).model_validate(params) == call.params
        if not is_same or len(step.call.references.handle_names) < len(inputs):
            return None
        shape, spreads = step.dry(), [each.exact for each in inputs if each.exact]
        all_exact = len(spreads) == len(inputs)
        if all_exact and (spread := self._unmade(link, step, spreads, shape)):
            return self._exactly(spread)
        if isinstance(split, dale.InOrder) or split.keeps_rows:
            kept = inputs if isinstance(split, dale.ByRow) else inputs[:1]
            return Expected([floor for each in kept for floor in each.floors], shape)
        if all_exact and isinstance(split, dale.ByKey) and split.keeps_keys and step.keys()[0]:
            few = int(self._moves.workers.room / max(dale.blank_row_bytes(shape.frame), 1))
            count = cache(partial(least_keys, self._moves, spreads[0], link, few))
            return Expected([Floor(spreads[0].rows, count)], shape)
        if all_exact and len(spreads) > 1 and dale.needs_of(call, _NO_FIELD).names is not None:
            count = cache(partial(self._rehearsed, call, link, spreads))
            return Expected([Floor(sum(each.rows for each in spreads), count)], shape)
        return None

    def _rehearsed(self, call: dale.Call, link: Link, spreads: Sequence[Spread]) -> int:
        """The rows that a step gives, from a run on only the fields that it names, such as a join's keys."""
        named = dale.needs_of(call, _NO_FIELD).wants
        narrow = [each.keeping(each.shape.keeping(named).names) for each in spreads]
        link = self._moves.passes.linked(
            replace(link, shapes=[each.shape for each in narrow], later=_NO_FIELD)
        )
        step = Step(self._moves, link, link.step(self._registry.catalog, self._registry.limits), narrow, None)
        return 0 if step.needs_the_gate else step.run().rows.count()

    def _unmade(
        self, link: Link, step: dale.SplitStep, spreads: Sequence[Spread], shape: dale.Table
    ) -> Spread | None:
        """The step's result, if it can be counted without moving rows."""
        split, first, widths = step.split, spreads[0], widths_of(shape, spreads)
        if isinstance(split, dale.InOrder):
            return first
        if not first.ordered or step.call.primitive.is_check:
            return None
        if isinstance(split, dale.ByRow) and len(spreads) == 1 and not split.summary:
            waits = waiting.price_by_row(step, first) is not None
            return first.then(link, shape, widths, None if split.keeps_rows else 1) if waits else None
        if isinstance(split, dale.ByKey) and split.broadcast and not split.keeps_rows:
            fits = spreads[1].size <= self._moves.workers.piece
            if fits and waiting.try_beside(self._moves, link, spreads, 1).estimates is not None:
                return waiting.looked_up(self._moves, link, split, spreads, shape)
        return None


def _most_bytes(table: Expected, names: Sequence[str]) -> float:
    return sum(floor.most for floor in table.floors) * table.width(names)


def _likely_bytes(table: Expected, names: Sequence[str]) -> float:
    return sum(floor.count() for floor in table.floors) * table.width(names)
