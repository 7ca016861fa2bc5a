"""Steps that wait, and then run as one query with whatever reads their rows."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

import dale
from dale_dask.unread import UnreadError, unreadable


@dataclass(frozen=True)
class Link:
    """A step, as a worker needs it. `number` tells it from the run's other steps."""

    number: int
    primitive: str
    params: Mapping[str, Any]
    shapes: Sequence[dale.Table]
    later: dale.Later | None

    def step(self, catalog: dale.Catalog, limits: dale.RegistryLimits | None = None) -> dale.SplitStep:
        return dale.SplitStep(catalog, self.primitive, self.params, self.shapes, self.later, limits)


@dataclass(frozen=True)
class Where:
    """The tests of a later filter, made early."""

    tests: Sequence[pl.Expr]


# A tuple has the fields to keep. A link with two shapes has all of its second table beside each part.
Chain = tuple[Link | Where | tuple[str, ...], ...]


def after(
    table: dale.Table,
    link: Link | Where | tuple[str, ...],
    step_of: Callable[[Link], dale.SplitStep],
    copy_for: Callable[[Link], dale.Table],
) -> dale.Table:
    """The table after one link of a chain."""
    if isinstance(link, tuple):
        return table.keeping({*link, dale.PLACE}.__contains__)
    if isinstance(link, Where):
        return table.with_rows(table.rows.where(link.tests))
    if len(link.shapes) == 1:
        return step_of(link).run("run", [table])
    return step_of(link).run("broadcast", [table, copy_for(link)])


def early_tests(source: dale.Table, rows: int, chain: Chain, catalog: dale.Catalog) -> list[pl.Expr]:
    """The tests that the chain's filters hand back to its source, as they do to a join on one machine."""
    heard, safe, hearing = list[pl.Expr](), 0, dale.Hearing()

    def listening(tests: Sequence[pl.Expr]) -> dale.Rows:
        heard.extend(tests)
        stand_in = unreadable(source, rows, False, {}).rows
        stand_in.narrow = listening
        return stand_in

    table = source.with_rows(listening(()))
    with hearing.held(), suppress(UnreadError):
        for link in chain:
            table = after(table, link, lambda each: each.step(catalog), lambda each: each.shapes[1])
            # A rule about a whole field must be given all the rows of its step.
            if hearing.met:
                break
            safe = len(heard)
    return heard[:safe]
