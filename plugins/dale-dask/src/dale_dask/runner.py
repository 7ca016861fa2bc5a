"""Decides which steps of a plan run on the workers."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import dale
from dale_dask import remarks
from dale_dask.chains import Link
from dale_dask.errors import cannot_split
from dale_dask.folders import FolderExport
from dale_dask.forecast import Forecast, Steps, gathers, split_on_workers
from dale_dask.moves import Moves
from dale_dask.passes import Passes
from dale_dask.rows import SpreadRows
from dale_dask.spread import Spread
from dale_dask.step import Step, UnevenError
from dale_dask.workers import Workers


class Runner:
    """What dispatch offers each step to. A step that is not taken runs on the driver."""

    _workers: Workers
    _moves: Moves
    _forecast: Forecast

    def __init__(self, registry: dale.DataRegistry, connect: Callable[[], Workers]) -> None:
        self._registry, self._connect = registry, connect

    @property
    def summary(self) -> str:
        """What the run used, for the log."""
        team = f"{self._workers.count:,} worker{'s' * (self._workers.count != 1)}"
        return f"Ran on {team}, which shuffled {self._workers.shuffled:,} bytes."

    def begin(self, steps: Steps) -> None:
        """Reach the cluster, now that the plan is known to be sound and before any data is read."""
        self._workers = self._connect()
        self._moves = Moves(Passes(self._workers))
        self._forecast = Forecast(self._moves, self._registry, steps)

    def loaded(self, call: dale.Call, table: dale.Table) -> None:
        """Refuse at once a plan that would take too many of the files' rows to a step that cannot split."""
        if not (self._forecast.is_needed and call.new_handle):
            return
        tables = {name: self._registry.stored(name) for name in self._registry.handle_names()}
        self._forecast.check(
            call,
            {
                name: self._spread(each, lambda _: True)
                for name, each in {**tables, call.new_handle: table}.items()
                if _can_spread(each)
                and not isinstance(each.rows, SpreadRows)
                and self._moves.is_at_hand(each)
            },
        )

    def take(
        self,
        call: dale.Call,
        params: Mapping[str, Any],
        later: dale.Later | None,
        blame: Callable[[dale.DaleError], None],
    ) -> Step | FolderExport | None:
        names = [name for name, _ in call.references.handles]
        tables = [self._registry.stored(name) for name in names]
        files, outputs = self._registry.files, call.references.outputs
        if len(tables) == len(outputs) == 1 and files.outputs[outputs[0]].parts:
            spread = self._spread(tables[0], lambda _: True)
            link = self._link(call, params, [spread], later, blame)
            return FolderExport(self._moves, link, spread, files, outputs[0])
        if split_on_workers(call) is not None and all(map(_can_spread, tables)):
            wanted = [dale.needs_of(call, later or dale.Later(), name).wants for name in names]
            spreads = list(map(self._spread, tables, wanted))
            link = self._link(call, params, spreads, later, blame)
            step = link.step(self._registry.catalog, self._registry.limits)
            # A list of handles may name one twice, and each would need a piece of its own.
            if len(step.call.references.handle_names) == len(names):
                with suppress(UnevenError):
                    taken = Step(self._moves, link, step, spreads, self._remarks(link, step, tables, spreads))
                    self._registry.dropped_fields.update(taken.dropped_fields)
                    return taken
        if gathers(call, None):
            self._gather(call, later)
        return None

    def _link(
        self,
        call: dale.Call,
        params: Mapping[str, Any],
        spreads: Sequence[Spread],
        later: dale.Later | None,
        blame: Callable[[dale.DaleError], None],
    ) -> Link:
        link = Link(0, call.primitive.name, params, [each.shape for each in spreads], later)
        return self._moves.passes.linked(link, blame)

    def _remarks(
        self, link: Link, step: dale.SplitStep, tables: Sequence[dale.Table], spreads: Sequence[Spread]
    ) -> Callable[[], remarks.Remarks] | None:
        if all(table.rows.is_built for table in tables):
            return partial(remarks.on_the_driver, step, tables)
        # The workers would have to keep the step's inputs until the run ends.
        if not self._workers.recorded:
            return None
        return partial(remarks.on_the_workers, self._moves, link, step, spreads)

    def _spread(self, table: dale.Table, wanted: Callable[[str], bool]) -> Spread:
        kept = table.keeping(wanted)
        self._registry.dropped_fields.update(table.schema.keys() - kept.schema.keys())
        if isinstance(table.rows, SpreadRows):
            return table.rows.spread.keeping(kept.names)
        return self._moves.spread(kept)

    def _gather(self, call: dale.Call, later: dale.Later | None) -> None:
        """Make sure that a step's rows fit on the driver. It fetches them as it reads them."""
        wanted = dale.needs_of(call, later or dale.Later()).wants
        tables = []
        for table in map(self._registry.stored, call.references.handle_names):
            if isinstance(table.rows, SpreadRows) and not table.rows.is_built:
                stored = self._moves.stored(table.rows.spread)
                table.rows.spread, table = stored, table.with_rows(SpreadRows(self._moves, stored))
            tables.append(table.keeping(wanted))
        away = [table for table in tables if table.rows.counted and not table.rows.is_built]
        room = min(self._registry.free_bytes, self._workers.room)
        if sum(table.max_bytes for table in away) > room and (size := sum(map(self._weigh, away))) > room:
            raise cannot_split(size, room)

    def _weigh(self, table: dale.Table) -> int:
        """The bytes of a table. A loader only estimates those of a file."""
        at_hand = self._moves.is_at_hand(table)
        return self._moves.passes.weigh(self._moves.spread(table)) if at_hand else table.max_bytes


def _can_spread(table: dale.Table) -> bool:
    """A table with unknown fields is empty, or was joined to one that is. It is rare, and runs whole."""
    return bool(table.schema) and not (table.is_shapeless or table.open_ended or dale.PLACE in table)
