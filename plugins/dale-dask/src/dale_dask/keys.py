"""The distinct keys of a spread table, each brought to one task and never to the driver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

import dale
from dale_dask import actions
from dale_dask.chains import Link
from dale_dask.moves import Dealt, Moves
from dale_dask.parcels import Result
from dale_dask.spread import Recipe, Spread
from dale_dask.task import Input, Task

KeysOf = Callable[[Task, dale.Table], pl.DataFrame]


def count_groups(moves: Moves, spread: Spread) -> int:
    """The number of a dict's keys."""
    return _count(moves, spread.keeping(spread.shape.key_fields), _own_keys)


def least_keys(moves: Moves, spread: Spread, link: Link, few: int) -> int:
    """No more than the number of a step's keys. If some parts suggest `few` in all, the rest are not read."""
    every = max(len(spread.parts) // moves.workers.slots, 1)
    sample = replace(spread, parts=spread.parts[::every], rows=spread.rows // every)
    found = _count(moves, sample, _hashes, link)
    return found if every == 1 or found * every <= few else _count(moves, spread, _hashes, link)


def compare(moves: Moves, spread: Spread, name: str, link: Link) -> None:
    """Have a step check the distinct values of a field of its result."""
    dealt = _dealt(moves, spread.keeping([name]), partial(_values, name), None, loosely=True)
    moves.passes.run(moves.workers.job(_compare, dealt.inputs, link=link), dealt.shares, dealt.spreads)


def _count(moves: Moves, spread: Spread, keys_of: KeysOf, link: Link | None = None) -> int:
    dealt = _dealt(moves, spread, keys_of, link)
    job = moves.workers.job(_count_distinct, dealt.inputs)
    return sum(each.result for each in moves.passes.run(job, dealt.shares, dealt.spreads).reports)


def _dealt(moves: Moves, spread: Spread, keys_of: KeysOf, link: Link | None, loosely: bool = False) -> Dealt:
    spread = spread.settled()
    scatter = partial(_scatter, keys_of, loosely, moves.buckets(spread.size))
    done = moves.passes.over(spread, scatter, link=link)
    shape = dale.Table(pl.DataFrame(schema=done.reports[0].schema))
    return replace(moves.regrouped([done], [spread], [0]), inputs=[Input(Recipe(shape))])


def _own_keys(task: Task, table: dale.Table) -> pl.DataFrame:
    return dale.key_frame(table.columns(table.key_fields))


def _hashes(task: Task, table: dale.Table) -> pl.DataFrame:
    hashed = task.step.hashed(0, table, name := dale.hidden_name())
    return hashed.rows.run(hashed.lazy.select(hash=name))


def _values(name: str, task: Task, table: dale.Table) -> pl.DataFrame:
    return table.column(name).values.alias(name).to_frame()


def _scatter(
    keys_of: KeysOf, loosely: bool, buckets: int, task: Task, tables: Sequence[dale.Table]
) -> Result:
    keys, name = keys_of(task, tables[0]).unique(), dale.hidden_name()
    alike = keys.select(dale.loose_key(pl.first())) if loosely else keys
    bucket = (alike.hash_rows(0) % buckets).cast(pl.UInt32)
    result = actions.dealt(keys.with_columns(bucket.alias(name)), name, buckets)
    result.report.schema = dict(keys.schema)
    return result


def _count_distinct(task: Task, tables: Sequence[dale.Table]) -> Result:
    result = Result()
    result.report.result = tables[0].frame.n_unique()
    return result


def _compare(task: Task, tables: Sequence[dale.Table]) -> Result:
    task.step.compare(tables[0])
    return Result()
