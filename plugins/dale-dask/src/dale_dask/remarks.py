"""A spread step's remarks, such as how many rows found no match. They are counted only if they are read."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import dale
from dale_dask.chains import Link
from dale_dask.errors import PieceError
from dale_dask.moves import Dealt, Moves
from dale_dask.parcels import Report, Result
from dale_dask.spread import Spread
from dale_dask.task import Task

Remarks = list[str | None]


def on_demand(count: int, work: Callable[[], Remarks]) -> tuple[Callable[[], str | None], ...]:
    """So many remarks, which one piece of work gives together."""
    once = cache(work)
    return tuple(partial(lambda n: next(iter(once()[n:]), None), n) for n in range(count))


def on_the_driver(step: dale.SplitStep, tables: Sequence[dale.Table]) -> Remarks:
    """The remarks on tables that the driver holds anyway."""
    return [remark() for remark in step.run("plain", tables, dry=True).remarks]


def on_the_workers(moves: Moves, link: Link, step: dale.SplitStep, inputs: Sequence[Spread]) -> Remarks:
    """The remarks on tables of any size. One that is no `dale.Remark` needs all the rows in one task."""
    spreads, shown = [each.settled() for each in inputs], step.run("plain", step.shapes, dry=True).remarks
    counted = [each for each in shown if isinstance(each, dale.Remark)]
    with suppress(PieceError):
        if 0 < len(counted) == len(shown) and (dealt := _apart(moves, link, step, spreads)):
            pieces = _heard(moves, link, dealt, counts=True)
            totals = [tuple(map(sum, zip(*each, strict=True))) for each in zip(*pieces, strict=False)]
            return [each.words(*n) if n[0] else None for each, n in zip(counted, totals, strict=False)]
        if sum(each.size for each in spreads) <= moves.workers.room:
            return _heard(moves, link, moves.together(list(map(moves.stored, spreads))), counts=False)[0]
    return []


def _apart(moves: Moves, link: Link, step: dale.SplitStep, spreads: Sequence[Spread]) -> Dealt | None:
    """Shares whose counts add up."""
    split = step.split
    if len(spreads) == 1 and (not isinstance(split, dale.ByKey) or split.partial):
        return moves.as_they_are(spreads[0])
    if not step.keys()[0]:
        return None
    dealt = moves.by_key(spreads, link, False)
    return dealt if max(dealt.sizes) <= moves.workers.room else None


def _heard(moves: Moves, link: Link, dealt: Dealt, counts: bool) -> list[list[Any]]:
    job = moves.workers.job(partial(_remark, counts), dealt.inputs, link=link)
    return [report.result for report in moves.passes.run(job, dealt.shares, dealt.spreads).reports]


def _remark(counts: bool, task: Task, tables: Sequence[dale.Table]) -> Result:
    remarks = task.step.run("plain", tables).remarks
    said = [each.count() if counts and isinstance(each, dale.Remark) else each() for each in remarks]
    return Result(report=Report(result=said))
