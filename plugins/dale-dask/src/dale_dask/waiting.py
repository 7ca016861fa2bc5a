"""Lets a step wait for later ones, so that they run as one query and a filter can go first."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import dale
from dale_dask import actions
from dale_dask.chains import Chain, Link, early_tests
from dale_dask.errors import ClusterError
from dale_dask.moves import Moves
from dale_dask.spread import Recipe, Spread, placed_shape, widths_of
from dale_dask.unread import UnreadError


def price_by_row(step: dale.SplitStep, spread: Spread) -> list[dale.CostEstimate] | None:
    """The price of a step on one table, if it can wait: it is planned unseen, and makes no more rows."""
    if step.call.primitive.is_check:
        return None
    try:
        estimate = step.price([spread.stand_in])
        if estimate and (estimate.exceeds_threshold or estimate.grows):
            return None
        with dale.Hearing().held():
            step.run("run", [spread.stand_in])
    except UnreadError:
        return None
    return [estimate] if estimate else []


class Trial(NamedTuple):
    """What one table shows of a step on two: its price if it can wait, and what it decides."""

    estimates: list[dale.CostEstimate] | None
    decisions: Mapping[str, Any]


def try_beside(moves: Moves, link: Link, spreads: Sequence[Spread], whole: int) -> Trial:
    """Plan a step on any share of one table, beside the `whole` other.

    Workers try it on the whole one, which raises `PieceError` if that is unfit, as when its keys repeat.
    """
    small, large = spreads[whole], spreads[1 - whole]
    if small.size <= moves.workers.room // 2:
        dealt = moves.together([moves.stored(small)])
    else:
        dealt = moves.by_key([small.settled()], link, False, first=whole)
    action = partial(actions.try_beside, whole, large.shape, large.rows, large.counted, large.widths)
    job = moves.workers.job(action, dealt.inputs, link=link, gate="ask")
    reports = moves.passes.run(job, dealt.shares, dealt.spreads).reports
    waits = all(each.result[0] and not any(cost.grows for cost in each.estimates) for each in reports)
    return Trial(reports[0].estimates if waits else None, reports[0].result[1])


def looked_up(
    moves: Moves, link: Link, split: dale.ByKey, spreads: Sequence[Spread], shape: dale.Table
) -> Spread:
    """The first table after a join to all of the second, which each task gets a copy of."""
    (moves.workers.copies[link.number],) = moves.together([moves.stored(spreads[1])]).spreads
    return spreads[0].then(link, shape, widths_of(shape, spreads), _kept_share(split, spreads, 0))


def pending(
    spreads: Sequence[Spread],
    large: int,
    shape: dale.Table,
    step: dale.SplitStep,
    join: Callable[[Sequence[Spread], Chain, dale.Table], Spread],
) -> Spread:
    """The result of a join that has passed its checks. `join` makes it, in one query with its chain."""
    assert isinstance(step.split, dale.ByKey)
    names = [set(each.shape.names) for each in spreads]
    own = [names[side] - names[1 - side] if side in step.split.filterable else set() for side in (0, 1)]

    def settled(spread: Spread) -> Spread:
        chain = spread.recipe.chain
        if all(isinstance(link, tuple) for link in chain):
            return join(spreads, chain, spread.shape)
        tests = early_tests(shape, spread.rows, chain, step.catalog)
        early = [side.where(dale.split_tests(tests, its)[0]) for side, its in zip(spreads, own, strict=True)]
        try:
            return join(early, chain, spread.shape)
        except ClusterError:
            raise
        except dale.DaleError:
            # That error counted only the rows that were left. It comes again when these are read.
            return join(spreads, (), shape).followed_by(chain, spread.shape)

    return Spread(
        Recipe(placed_shape(shape)),
        (),
        shape,
        spreads[large].rows,
        False,
        widths_of(shape, spreads),
        share=spreads[large].share * _kept_share(step.split, spreads, large),
        first_rows=spreads[large].first_rows,
        pending=settled,
    )


def _kept_share(split: dale.ByKey, spreads: Sequence[Spread], large: int) -> float:
    """A guess at how much of the large side finds a partner: as much as filters have left of the other."""
    small = spreads[1 - large]
    return min(small.likely_rows / max(small.first_rows, 1), 1) if large in split.droppable else 1
