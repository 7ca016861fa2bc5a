"""Refuses a plan, as soon as its files are open, if a step that cannot split will not fit."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import dale
from dale_dask import waiting
from dale_dask.chains import Link
from dale_dask.errors import PieceError, cannot_split
from dale_dask.moves import Moves
from dale_dask.spread import Spread, widths_of

Steps = Sequence[tuple[str, dale.Call, dale.Later | None]]


@dataclass(frozen=True)
class Expected:
    """What is known of a table before its step has run.

    Attributes:
        least: Tables that together have no more rows than it will.
        widths: The bytes of a cell of each field. New text counts as empty.
        is_exact: Whether `least` is one table with just these rows, in some order.
    """

    least: Sequence[Spread]
    shape: dale.Table
    widths: Mapping[str, float]
    is_exact: bool = False

    @classmethod
    def of(cls, spread: Spread) -> "Expected":
        return cls([spread], spread.shape, spread.widths, is_exact=True)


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
    """Follows the rows through the steps. At most it counts them, and only where they may be too many."""

    def __init__(self, moves: Moves, registry: dale.DataRegistry, steps: Steps) -> None:
        self._moves, self._registry, self._steps = moves, registry, steps
        self._open = {label for label, call, _ in steps if gathers(call, split_on_workers(call))}

    @property
    def is_needed(self) -> bool:
        return bool(self._open)

    def check(self, load: dale.Call, tables: Mapping[str, Spread]) -> None:
        """Raise for the first step after this `load` that the `tables` at hand show to be too large."""
        known = {name: Expected.of(spread) for name, spread in tables.items()}
        made = [call.new_handle for _, call, _ in self._steps]
        start = made.index(load.new_handle) + 1 if load.new_handle in made else 0
        for label, call, later in self._steps[start:]:
            given = [known.get(name) for name, _ in call.references.handles]
            known.pop(call.new_handle or "", None)
            if label in self._open and (inputs := [each for each in given if each]):
                self._require_room(label, call, later, inputs)
                self._open -= {label} if all(given) else set()
            if self._open and call.new_handle and given and all(given):
                # Any fault is left for the step itself to find.
                with suppress(dale.DaleError, PieceError):
                    if result := self._after(call, later, [each for each in given if each]):
                        known[call.new_handle] = result

    def _require_room(
        self, label: str, call: dale.Call, later: dale.Later | None, inputs: Sequence[Expected]
    ) -> None:
        wanted = dale.needs_of(call, later or dale.Later()).wants
        room = min(self._registry.free_bytes, self._moves.workers.room)
        weighed = [
            (spread, sum(each.widths[name] for name in each.shape.keeping(wanted).names))
            for each in inputs
            for spread in each.least
        ]
        if sum(spread.rows * width for spread, width in weighed) <= room:
            return
        if (size := int(sum(self._count(spread) * width for spread, width in weighed))) > room:
            error = cannot_split(size, room)
            error.origin = dale.LogEntry(0, call.primitive.name, "", {}, label=label)
            raise error

    def _count(self, spread: Spread) -> int:
        with suppress(dale.DaleError):
            return spread.rows if spread.counted else self._moves.passes.count(spread)[0]
        return 0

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
        shape = step.dry()
        known = {name: width for each in reversed(inputs) for name, width in each.widths.items()}
        widths = {name: known.get(name, dale.cell_width(dtype)) for name, dtype in shape.schema.items()}
        if all(each.is_exact for each in inputs):
            spread = self._unmade(link, step, [each.least[0] for each in inputs], shape)
            if spread:
                return Expected([spread], shape, widths, is_exact=True)
        if not (isinstance(split, dale.InOrder) or split.keeps_rows):
            return None
        kept = inputs if isinstance(split, dale.ByRow) else inputs[:1]
        return Expected([spread for each in kept for spread in each.least], shape, widths)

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
