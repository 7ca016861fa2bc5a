"""Runs a call on a piece of its rows, as its primitive's `splits` declares."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal

import polars as pl

from dale.catalog.catalog import Catalog
from dale.data.align import aligned
from dale.data.keys import loose_key
from dale.data.query import Query
from dale.data.table import Table
from dale.data.term import Term
from dale.engine.dispatch import blaming, seen_by, suspects
from dale.engine.gate import price
from dale.engine.later import Later
from dale.engine.limits import RegistryLimits
from dale.engine.registry import DataRegistry
from dale.engine.results import broken_promise, check_rows, new_table
from dale.errors import CostGateError
from dale.grammar.terms import term_of
from dale.grammar.vocabulary import speaking
from dale.primitives.calls import Call, parse_call
from dale.primitives.memo import step_memory
from dale.primitives.references import find_references
from dale.primitives.spec import CostEstimate
from dale.primitives.splitting import PLACE, ByKey, ByRow, InOrder, Keys, Piece, Split, Work, without_place

# `plain` is the primitive as it is. The rest are named after the parts of a `Split`.
Stage = Literal["plain", "run", "start", "merge", "broadcast", "broadcast_first"]
# Every process must send a key to the same piece.
_SEED = 0x44414C45


def split_of(call: Call) -> Split | None:
    """How a call splits, if it does. One whose types depend on its rows cannot."""
    spec, named = call.primitive, call.references
    if spec.splits is None or spec.data_typed or named.inputs or named.outputs:
        return None
    with blaming(spec.owner, spec.name):
        return spec.splits(call.params) if call.new_handle and named.handles else None


class SplitStep:
    """A call that splits. Its pieces meet no hooks and no log, which see the step as a whole.

    Attributes:
        shapes: An empty table for each handle that the call names.
        gate: With `ask`, a piece over the `limits` raises `CostGateError`. With `skip`, none is priced.
        estimates: The price of each piece so far.
        last: What the last piece gave, with its notes, warnings and remarks.
    """

    def __init__(
        self,
        catalog: Catalog,
        primitive: str,
        params: Mapping[str, Any],
        shapes: Sequence[Table],
        later: Later | None = None,
        limits: RegistryLimits | None = None,
    ) -> None:
        self.call = _with_own_handles(parse_call(catalog.get(primitive), params, catalog.records))
        self.catalog, self.shapes, self.limits = catalog, shapes, limits
        self.later = later or Later()
        with speaking(catalog.records):
            self.split = split_of(self.call)
        self.gate: Literal["ask", "open", "skip"] = "skip"
        self.estimates: list[CostEstimate] = []
        self.last: Table | None = None

    def keys(self, merged: bool = False) -> Keys:
        """The keys of each handle or, if `merged`, those of the partial results."""
        split = self.split
        if not isinstance(split, ByKey):
            return [[]]
        keys = (merged and split.partial and split.partial.keys) or split.keys
        return keys(self.shapes) if callable(keys) else keys

    def dry(self, stage: Stage = "plain", tables: Sequence[Table] | None = None) -> Table:
        """The shape of a stage's result."""
        return self.run(stage, self.shapes if tables is None else tables, dry=True).head(0)

    def first(self, tables: Sequence[Table]) -> None:
        """Do what must be done with the whole handles."""
        if first := getattr(self.split, "first", None):
            first(Piece(tables, self.shapes, partial(self._apply, False)))

    def compared(self, result: Table) -> list[str]:
        """The fields of a result whose values must be checked across the pieces."""
        names = self.split.compares if isinstance(self.split, ByRow) else ()
        return [name for name in names if result.schema.get(name) == pl.String]

    def compare(self, values: Table) -> None:
        """Check some distinct values of one such field."""
        assert isinstance(self.split, ByRow)
        self.split.compares[values.names[0]](Piece([values], self.shapes, partial(self._apply, False)))

    def price(self, tables: Sequence[Table]) -> CostEstimate | None:
        """The gate's verdict on the plain call."""
        registry, call = self._bench(tables, {})
        with self._running(registry, call):
            return price(registry, call)

    def run(self, stage: Stage, tables: Sequence[Table], dry: bool = False) -> Table:
        """A stage's result. It has `PLACE` if the tables do and the order is not simply that of its rows."""
        piece = Piece(tables, self.shapes, partial(self._apply, dry))
        with speaking(self.catalog.records), blaming(suspects(self.call), self.call.primitive.name):
            if stage == "plain" or isinstance(self.split, InOrder):
                return piece.run(*piece.bare)
            if stage == "start" and not dry and self.gate != "skip":
                # Partial results need not come from the primitive, but are priced as it would be.
                self._ask(self.price(piece.bare))
                piece = replace(piece, _apply=partial(self._apply, False, priced=False))
            result = self._work(stage)(piece)
            if isinstance(self.split, ByKey) and stage != "broadcast" and PLACE not in result:
                result = self._in_group_order(piece, result, stage)
            return result

    def export(self, table: Table, path: Path) -> Any:
        """Have an exporter write these rows to `path`, and give its result."""
        registry, call = self._bench([table], {})
        registry.files.register_output(call.references.outputs[0], path)
        with self._running(registry, call):
            return getattr(call.primitive.fn(registry, call.params), "result", None)

    def hashed(self, side: int, table: Table, name: str, merged: bool = False) -> Table:
        """Rows of one handle with a field `name`, which is the same number for keys that could match."""
        with speaking(self.catalog.records):
            keys = self.keys(merged)
            queries = [Query(table if place == side else self.shapes[place]) for place in range(len(keys))]
            sides = [[term_of(key, query) for key in own] for own, query in zip(keys, queries, strict=True)]
            terms = [_matchable(pair, side) for pair in zip(*sides, strict=True)]
        query = queries[side]
        mixed = reduce(lambda a, b: (a * 0x9E3779B1) ^ b, (term.hash(_SEED) for term in terms))
        number = Term(name, query.stages.stage(mixed), pl.UInt64(), query.stages)
        return table.with_rows(query.select([*map(query.field, table.names), number]).rows)

    def _work(self, stage: Stage) -> Work:
        split = self.split
        assert split is not None and not isinstance(split, InOrder)
        if not isinstance(split, ByKey):
            if split.summary and stage != "run":
                return (split.summary.start or Piece.run) if stage == "start" else split.summary.merge
            return split.run or Piece.run
        ordinary = split.run or (Piece.run if split.order == "rows" else _run_bare)
        if stage in ("broadcast", "broadcast_first"):
            return (split.broadcast if stage == "broadcast" else split.broadcast_first) or ordinary
        if split.partial is None or (stage == "run" and (split.run or not split.partial.start)):
            return ordinary
        start, merge = split.partial.start or ordinary, split.partial.merge
        if stage == "run":
            return lambda piece: merge(replace(piece, tables=[in_place_order(start(piece))]))
        return start if stage == "start" else merge

    def _in_group_order(self, piece: Piece, result: Table, stage: Stage) -> Table:
        keys = self.keys(stage == "merge")
        if not keys[0] and stage == "start":
            first = piece.tables[0].column(PLACE).values.min() or 0
            return result.changed(frame=result.frame.with_columns(pl.lit(first, pl.Int64).alias(PLACE)))
        if not keys[0]:
            return result
        own = self.keys(merged=stage == "start")[0]
        names = [[key for key in side if isinstance(key, str)] for side in (own, *keys)]
        assert isinstance(self.split, ByKey)
        if self.split.order == "rows" or len(names[0]) < len(own) or not all(n in result for n in names[0]):
            raise broken_promise(self.call, "does not keep the fields that the order of its 'splits' needs")
        sources = [table.columns(side) for table, side in zip(piece.tables, names[1:], strict=True)]
        return piece.placed(result, result.columns(names[0]), sources)

    def _bench(self, tables: Sequence[Table], changes: Mapping[str, Any]) -> tuple[DataRegistry, Call]:
        """A registry with just these tables, and the call on it."""
        registry = DataRegistry(self.limits, catalog=self.catalog)
        params = self.call.params.model_copy(update=changes)
        named = dict(zip((name for name, _ in self.call.references.handles), tables, strict=True))
        inputs = tuple(registry.create(table.kind, table, name=name) for name, table in named.items())
        return registry, replace(self.call, params=params, references=find_references(params), inputs=inputs)

    @contextmanager
    def _running(self, registry: DataRegistry, call: Call) -> Iterator[None]:
        with (
            step_memory(),
            speaking(self.catalog.records),
            blaming(suspects(call), call.primitive.name),
            registry.during_step(partial(seen_by, call, Later()), self.later),
        ):
            yield

    def _ask(self, estimate: CostEstimate | None) -> None:
        self.estimates += [estimate] if estimate else []
        if estimate and estimate.exceeds_threshold and self.gate == "ask":
            raise CostGateError("A piece of the step would grow past its share of the cost gate.")

    def _apply(
        self, dry: bool, tables: Sequence[Table], changes: Mapping[str, Any], priced: bool = True
    ) -> Table:
        registry, call = self._bench(tables, changes)
        registry.dry_run, estimate = dry, None
        with self._running(registry, call):
            if priced and not dry and self.gate != "skip":
                self._ask(estimate := price(registry, call))
            table = new_table(registry, call, call.primitive.fn(registry, call.params))
            if estimate or not call.primitive.cost_estimator:
                check_rows(registry, call, table, estimate)
        self.last = table
        # The registry is about to go, and with it its account of the room that is left.
        room = registry.free_bytes
        table.rows.room = lambda: room
        return table


def in_place_order(table: Table) -> Table:
    """The table built, and sorted stably by `PLACE` if it has that."""
    frame = table.frame
    if PLACE not in table or frame[PLACE].is_sorted():
        return table
    order = frame.select(pl.arg_sort_by(PLACE, maintain_order=True)).to_series()
    return table.with_rows(frame.rechunk()[order])


def _run_bare(piece: Piece) -> Table:
    return piece.run(*map(without_place, piece.tables))


def _matchable(terms: Sequence[Term], side: int) -> pl.Expr:
    """One side's key in a form that is identical wherever the keys are equal, or nearly so between sides."""
    key = terms[0].keys() if len(terms) == 1 else aligned(*terms)[side]
    if key.kind in ("str", "mixed") and len(terms) > 1:
        return loose_key(key.as_text().expr)
    return key.expr + 0.0 if key.kind == "float" else key.expr


def _with_own_handles(call: Call) -> Call:
    """The call with a name of its own for each mention of a handle, as each has its own piece of it."""
    params, seen = call.params, set[str]()
    for parameter, value in call.params:
        if not (isinstance(value, str) and value in call.references.handle_names):
            continue
        name = value + "_" * (1 + max(map(len, seen), default=0))
        other = params.model_copy(update={parameter: name})
        if name in find_references(other).handle_names:
            params = other if value in seen else params
            seen |= {value, name} if value in seen else {value}
    return replace(call, params=params, references=find_references(params))
