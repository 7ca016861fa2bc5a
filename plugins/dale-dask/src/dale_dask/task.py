"""What a worker does in each task: make its inputs' rows, act on them, and report."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Literal

import polars as pl

import dale
from dale_dask.chains import Chain, Link, Where, after
from dale_dask.code import worker_catalog
from dale_dask.parcels import Fault, Report, Result, Said
from dale_dask.spread import PART_SPAN, Recipe

_FAILURES = (dale.DaleError, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
Action = Callable[["Task", Sequence[dale.Table]], Result]


@dataclass(frozen=True)
class Input:
    """One input of a job. With `placed`, its rows get the field `PLACE`, counted from `offset`."""

    recipe: Recipe
    placed: bool = False
    offset: int = 0


@dataclass(frozen=True)
class Job:
    """What the tasks of one pass over the parts have in common.

    Attributes:
        code: The driver's plugins. A worker that joins late is held to them too.
        wanted: If given, the task keeps its evidence on these rules in place of its result.
        tail: What follows the step in the same query.
        copied: For each link of a chain that has a second table, by its number, how that is made.
    """

    action: Action
    inputs: Sequence[Input]
    code: Mapping[str, str]
    limits: dale.RegistryLimits
    link: Link | None = None
    gate: Literal["ask", "open", "skip"] = "skip"
    wanted: Sequence[tuple[int, dale.Rule]] = ()
    tail: Chain = ()
    copied: Mapping[int, Recipe] = field(default_factory=dict)


def work(
    pickled: bytes,
    numbers: Sequence[int],
    sources: Sequence[Sequence[Any]],
    extra: Any,
    copies: Sequence[Any],
) -> Result:
    """Run a job on one part of each input. `numbers` are those parts' positions."""
    job = pickle.loads(pickled)
    try:
        return Task(job, numbers, sources, extra, copies).run()
    except dale.DaleError as error:
        return Result(report=Report(fault=Fault(error)))
    except _FAILURES as error:
        # Its text may hold data, so only its kind is told.
        problem = dale.InternalError(f"A worker failed with {type(error).__name__}.")
        return Result(report=Report(fault=Fault(problem)))


class Task:
    """A job on one share of the rows.

    Attributes:
        numbers: For each input, the position of its part.
        extra: A `Result` that every task of the job is given.
    """

    def __init__(
        self,
        job: Job,
        numbers: Sequence[int],
        sources: Sequence[Sequence[Any]],
        extra: Any,
        copies: Sequence[Any],
    ) -> None:
        self._copies = dict(zip(job.copied, copies, strict=True))
        self.job, self.numbers, self.extra, self._sources = job, numbers, extra, sources
        self._catalog = worker_catalog(job.code)
        self._hearings: dict[int, dale.Hearing] = {}
        self._step = self._step_of(job.link) if job.link else None
        if self._step:
            self._step.gate = job.gate

    @property
    def step(self) -> dale.SplitStep:
        assert self._step is not None
        return self._step

    def run(self) -> Result:
        try:
            result = self._act([self._table(side) for side in range(len(self.job.inputs))])
        except dale.CostGateError:
            result = Result(report=Report(refused=True))
        except _FAILURES:
            result = self._slowly()
        if self.job.wanted and not result.report.fault:
            result = Result()
            for number, rule in self.job.wanted:
                result.add(self._hearings.get(number, dale.Hearing()).evidence.get(rule, pl.DataFrame()))
        result.report.estimates = self._step.estimates if self._step else []
        if self._step and self._step.last is not None:
            result.report.said = Said.of(self._step.last)
        result.report.met = {
            (number, rule): suspect
            for number, hearing in self._hearings.items()
            for rule, suspect in hearing.met.items()
        }
        return result

    def after_chain(self, table: dale.Table, chain: Chain) -> dale.Table:
        return reduce(self._after, chain, table)

    def _act(self, tables: Sequence[dale.Table]) -> Result:
        with self._hearing(self.job.link.number if self.job.link else -1).held():
            return self.job.action(self, tables)

    def _hearing(self, number: int) -> dale.Hearing:
        wanted = frozenset(rule for step, rule in self.job.wanted if step == number)
        return self._hearings.setdefault(number, dale.Hearing(wanted))

    def _step_of(self, link: Link) -> dale.SplitStep:
        return link.step(self._catalog, self.job.limits)

    def _table(self, side: int) -> dale.Table:
        return self._placed(self.after_chain(self._source(side), self.job.inputs[side].recipe.chain), side)

    def _source(self, side: int) -> dale.Table:
        recipe, sources = self.job.inputs[side].recipe, self._sources[side]
        if sources and isinstance(sources[0], bytes):
            query, rows, widths = pickle.loads(sources[0])
            if rows is None:
                # The gate needs to know how many rows there are.
                return recipe.source.with_rows(query.collect())
            return recipe.source.with_rows(dale.Table.scan(query, rows, counted=False, widths=widths).rows)
        table = _stacked(recipe, sources)
        if recipe.ties > 1:
            place, row = pl.col(dale.PLACE), pl.int_range(pl.len(), dtype=pl.Int64)
            run_start = pl.when(place.ne_missing(place.shift())).then(row).forward_fill()
            table = table.with_rows(table.frame.with_columns(place * recipe.ties + row - run_start))
        return table

    def _after(self, table: dale.Table, link: Link | Where | tuple[str, ...]) -> dale.Table:
        with self._hearing(link.number if isinstance(link, Link) else -1).held():
            return after(table, link, self._step_of, self._copy_for)

    def _copy_for(self, link: Link) -> dale.Table:
        table = _stacked(self.job.copied[link.number], self._copies[link.number])
        return dale.without_place(table).keeping(link.shapes[1].__contains__)

    def _placed(self, table: dale.Table, side: int) -> dale.Table:
        given = self.job.inputs[side]
        if not given.placed or (dale.PLACE in table and not given.offset):
            return table
        plan, start = table.lazy, given.offset
        if dale.PLACE not in table:
            plan, start = plan.with_row_index(dale.PLACE), start + self.numbers[side] * PART_SPAN
        place = pl.col(dale.PLACE).cast(pl.Int64) + start
        plan = plan.select(*map(dale.column_named, dale.without_place(table).names), place)
        placed = table.extended(plan, counted=table.rows.counted)
        return table.with_rows(placed.frame) if table.rows.is_built else placed

    def _slowly(self) -> Result:
        """Run one step at a time, to learn which is at fault and in which rows."""
        tables = []
        for side, given in enumerate(self.job.inputs):
            try:
                table = self._source(side)
                table.rows.build()
            except _FAILURES:
                return Result(report=Report(fault=Fault(None, side)))
            chain = given.recipe.chain
            for position, link in enumerate(chain):
                try:
                    made = self._after(table, link)
                    if not isinstance(link, Link):
                        table = made.with_rows(made.frame)
                    else:
                        # Only the fields that are kept are worked out, as on one machine.
                        made = self._after(made, chain[position + 1])
                        table = made.with_rows(made.frame)
                except dale.DaleError as error:
                    places = tuple((side, self._place(table, side, row)) for row in rows_named(error))
                    return Result(report=Report(fault=Fault(error, side, position, places)))
            tables.append(self._placed(table, side))
        try:
            self._hearings.pop(self.job.link.number if self.job.link else -1, None)
            return self._act(tables)
        except dale.DaleError as error:
            return self._own_fault(error, tables)

    def _own_fault(self, error: dale.DaleError, tables: Sequence[dale.Table]) -> Result:
        rows = rows_named(error)
        sides = [0, 1] if "left_row" in error.details else [self._side_of(error, tables)] * len(rows)
        places = tuple(
            (side, self._place(tables[side], side, row) - self.job.inputs[side].offset)
            for side, row in zip(sides, rows, strict=False)
            if side is not None and side < len(tables) and row <= tables[side].height
        )
        result = Result(report=Report(fault=Fault(error, places=places)))
        if isinstance(error, dale.CheckFailedError) and error.rows is not None and dale.PLACE in error.rows:
            result.add(error.rows.frame)
            error.rows = None
        return result

    def _side_of(self, error: dale.DaleError, tables: Sequence[dale.Table]) -> int | None:
        """The input whose rows an error names: the one that gives the same error by itself."""
        if len(tables) == 1 or not rows_named(error):
            return 0
        for side in range(len(tables)):
            try:
                with suppress(pl.exceptions.PolarsError):
                    self._act([each if each is tables[side] else each.head(0) for each in tables])
            except dale.DaleError as again:
                if again.message == error.message:
                    return side
        return None

    def _place(self, table: dale.Table, side: int, row: int) -> int:
        if dale.PLACE in table:
            return int(table.frame[dale.PLACE][row - 1])
        return self.numbers[side] * PART_SPAN + row - 1


def _stacked(recipe: Recipe, results: Sequence[Result]) -> dale.Table:
    frames = [parcel.frame for result in results for parcel in result.parcels]
    return dale.in_place_order(recipe.source.with_rows(pl.concat(frames or [recipe.source.frame])))


def rows_named(error: dale.DaleError) -> list[int]:
    """The rows that an error names, from 1, in the order of its message."""
    details = error.details
    single = [details[key] for key in ("row", "left_row", "right_row") if key in details]
    listed = details.get("rows")
    return [row for row in (*single, *(listed if isinstance(listed, list) else ())) if isinstance(row, int)]
