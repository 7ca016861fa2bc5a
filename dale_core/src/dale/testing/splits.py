"""Tests a primitive's `splits`: a call must give the same in pieces as it does whole."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from dale.catalog.catalog import Catalog
from dale.data.rules import Hearing
from dale.data.stages import hidden_name
from dale.data.table import Table
from dale.data.types import column_named, row_numbers
from dale.engine.pieces import SplitStep, Stage, in_place_order, split_of
from dale.errors import DaleError, quote
from dale.grammar.order import sort_order
from dale.primitives.calls import parse_call
from dale.primitives.splitting import ByKey, ByRow, InOrder, with_place, without_place

REPAIR = (
    "Declare `splits` with the keys whose rows must be together, and the order that the result has. "
    "If a row's result depends on all the others, leave `splits` out."
)
_COUNTS = (2, 3, 7)
_Way = Callable[[], Table]


class _PassedOver(Exception):
    """A shortcut declined these rows, as it may."""


def split_difference(
    catalog: Catalog, primitive: str, params: Mapping[str, Any], tables: Mapping[str, Table]
) -> str | None:
    """How a call's result in pieces differs from its result on these whole handles, if it does."""
    try:
        call = parse_call(catalog.get(primitive), params, catalog.records)
        given = [tables[name] for name, _ in call.references.handles]
        if split_of(call) is None or any(t.open_ended or t.is_shapeless or not t.schema for t in given):
            return None
        step = SplitStep(catalog, primitive, params, [table.head(0) for table in given])
        shape = step.dry()
    except (DaleError, KeyError):
        return None
    if len(step.call.references.handle_names) < len(given):
        return None
    # Rules about a whole field are no primitive's to split.
    with Hearing().held():
        whole = _outcome(partial(step.run, "plain", given))
        if isinstance(whole, Table) and whole.schema != shape.schema:
            return None
        for count in _COUNTS:
            for name, way in _ways(step, given, count):
                try:
                    if problem := _difference(whole, _outcome(way)):
                        return f"Split {name} into {count} pieces, it {problem}."
                except _PassedOver:
                    continue
        if not isinstance(whole, Table):
            return None
        return _lost_keys(step, given[0], whole) or _filter_difference(step, given, whole)


def _lost_keys(step: SplitStep, table: Table, whole: Table) -> str | None:
    """How the result falls short of `keeps_keys`, if it does."""
    if not (isinstance(step.split, ByKey) and step.split.keeps_keys and step.keys()[0]):
        return None
    keys = _key_numbers(step, 0, table).n_unique()
    return (
        f"It declares keeps_keys, but gives {whole.height:,} rows for {keys:,} keys."
        if whole.height < keys
        else None
    )


def _filter_difference(step: SplitStep, tables: Sequence[Table], whole: Table) -> str | None:
    """How filtering a `filterable` handle first differs from filtering the result, if it does."""
    sides = step.split.filterable if isinstance(step.split, ByKey) and len(tables) == 2 else ()
    for side in sides:
        for name in tables[side].names:
            if name in tables[1 - side] or name not in whole or not tables[side].height:
                continue
            test = column_named(name).hash() != pl.lit(tables[side].frame[name].hash()[0], pl.UInt64)
            kept = [t.with_rows(t.frame.filter(test)) if n == side else t for n, t in enumerate(tables)]
            late = whole.with_rows(whole.frame.filter(test))
            if problem := _difference(late, _outcome(partial(step.run, "plain", kept))):
                return f"With a filter on {quote(name)} moved ahead of it, it {problem}."
    return None


def _outcome(way: _Way) -> Table | DaleError:
    try:
        return without_place(in_place_order(way()))
    except DaleError as error:
        return error


def _difference(whole: Table | DaleError, split: Table | DaleError) -> str | None:
    if isinstance(whole, DaleError):
        return None if isinstance(split, DaleError) else f"passes, where whole it stops with {whole.code}"
    if isinstance(split, DaleError):
        return f"stops with {split.code}, where whole it passes: {split.safe_message}"
    if list(whole.schema.items()) != list(split.schema.items()):
        return "gives other fields or types"
    if whole.height != split.height:
        return f"gives {split.height:,} rows, and whole it gives {whole.height:,}"
    return None if whole.frame.equals(split.frame) else "gives other values, or another order"


def _ways(step: SplitStep, tables: Sequence[Table], count: int) -> Iterator[tuple[str, _Way]]:
    split = step.split
    if isinstance(split, ByRow):
        yield "by row", partial(_by_row, step, tables, count)
    elif isinstance(split, InOrder):
        yield "in order", partial(_in_ranges, step, split, tables[0], count)
    elif isinstance(split, ByKey):
        starts = [sum(table.height for table in tables[:side]) for side in range(len(tables))]
        placed = [
            with_place(table, row_numbers(table.height).cast(pl.Int64) + start)
            for table, start in zip(tables, starts, strict=True)
        ]
        if step.keys()[0]:
            yield "by key", partial(_by_key, step, tables, placed, count, ())
        if step.keys()[0] and split.droppable and len(tables) == 2:
            yield (
                "by key without its droppable rows",
                partial(_by_key, step, tables, placed, count, split.droppable),
            )
        if split.partial:
            yield "for partial results", partial(_from_partials, step, placed[0], count)
        if split.broadcast:
            pieces = [[share, tables[1]] for share in _shares(tables[0], count)]
            yield "for a broadcast", partial(_broadcast, step, "broadcast", pieces)
        if split.broadcast_first:
            pieces = [[placed[0], share] for share in _shares(tables[1], count)]
            yield "for a broadcast of its first handle", partial(_broadcast, step, "broadcast_first", pieces)


def _by_row(step: SplitStep, tables: Sequence[Table], count: int) -> Table:
    step.first(tables)
    if isinstance(step.split, ByRow) and step.split.summary:
        placed = with_place(tables[0], row_numbers(tables[0].height).cast(pl.Int64))
        summary = without_place(_from_partials(step, placed, count))
        return _stacked([step.run("run", [share, summary]) for share in _shares(tables[0], count)])
    result = _stacked(
        [
            step.run("run", [share if other == side else step.shapes[other] for other in range(len(tables))])
            for side, table in enumerate(tables)
            for share in _shares(table, count)
        ]
    )
    for name in step.compared(result):
        step.compare(Table(result.frame.select(column_named(name)).unique(maintain_order=True)))
    return result


def _in_ranges(step: SplitStep, split: InOrder, table: Table, count: int) -> Table:
    order = sort_order(table, split.keys)
    ranges = [rows.frame.to_series().sort() for rows in _shares(Table(order.to_frame("row")), count)]
    return _stacked([step.run("plain", [table.take(rows)]) for rows in ranges])


def _by_key(
    step: SplitStep, whole: Sequence[Table], tables: Sequence[Table], count: int, droppable: Sequence[int]
) -> Table:
    step.first(whole)
    numbers = [_key_numbers(step, side, table) for side, table in enumerate(tables)]
    kept = [
        own.is_in(numbers[1 - side].implode()) if side in droppable else own.is_not_null()
        for side, own in enumerate(numbers)
    ]
    pieces = [
        [
            table.take(keep & (own % count == piece))
            for table, own, keep in zip(tables, numbers, kept, strict=True)
        ]
        for piece in range(count)
    ]
    return _stacked([step.run("run", piece) for piece in pieces])


def _from_partials(step: SplitStep, table: Table, count: int) -> Table:
    partials = in_place_order(_stacked([step.run("start", [share]) for share in _shares(table, count)]))
    pieces = [partials]
    if step.keys(merged=True)[0]:
        numbers = _key_numbers(step, 0, partials, merged=True)
        pieces = [partials.take(numbers % count == piece) for piece in range(count)]
    try:
        return _stacked([step.run("merge", [piece]) for piece in pieces])
    except DaleError:
        raise _PassedOver from None


def _broadcast(step: SplitStep, stage: Stage, pieces: Sequence[Sequence[Table]]) -> Table:
    try:
        return _stacked([step.run(stage, piece) for piece in pieces])
    except DaleError:
        raise _PassedOver from None


def _key_numbers(step: SplitStep, side: int, table: Table, merged: bool = False) -> pl.Series:
    name = hidden_name()
    return step.hashed(side, table, name, merged).frame[name]


def _shares(table: Table, count: int) -> list[Table]:
    share = row_numbers(table.height).cast(pl.Int64) * count // max(table.height, 1)
    return [table.take(share == each) for each in range(count)]


def _stacked(pieces: Sequence[Table]) -> Table:
    if any(piece.schema != pieces[0].schema for piece in pieces):
        # A cluster notices this by itself, and then runs the step whole.
        raise _PassedOver
    return pieces[0].with_rows(pl.concat(piece.frame for piece in pieces))
