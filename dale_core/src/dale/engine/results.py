"""A primitive's result: its types, its promises, and when its rows are built."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from dale.data import rows
from dale.data.build import to_table
from dale.data.normal import normalise
from dale.data.table import Table
from dale.engine.floats import with_decimals_back
from dale.engine.later import Later
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, InternalError
from dale.primitives.calls import Call
from dale.primitives.spec import CostEstimate, PrimitiveOutput

# Polars plans a long chain of steps more slowly than it runs them.
_MAX_DEPTH = 60


@dataclass(frozen=True)
class _Owned:
    """A check that remembers its step, since it may fail while a later one runs."""

    check: rows.Check
    blame: Callable[[DaleError], None]

    def __call__(self) -> None:
        try:
            self.check()
        except DaleError as error:
            self.blame(error)
            raise


def new_table(registry: DataRegistry, call: Call, returned: object) -> Table:
    """Whatever the primitive returned, as a table in DALE's dtypes that is not yet a handle."""
    spec = call.primitive
    inputs = [registry.stored(source.handle) for source in call.inputs if source.handle in registry]
    if (
        isinstance(returned, PrimitiveOutput)
        and returned.handle
        and returned.handle.handle == call.new_handle
    ):
        table = registry.stored(returned.handle.handle)
        registry.release(returned.handle.handle)
    elif isinstance(returned, pl.DataFrame):
        # A bare frame cannot say which fields are in doubt, so text that kept its name keeps its doubt.
        text = {name for name, dtype in returned.schema.items() if dtype == pl.String}
        table = Table(
            returned, doubts={n: doubt for t in inputs for n, doubt in t.doubts.items() if n in text}
        )
    elif isinstance(returned, Table | list | dict | set):
        table = to_table(returned)
    else:
        raise broken_promise(call, "returned no table")
    table = normal_table(table)
    if not spec.decimals:
        table = with_decimals_back(table, inputs, {field for _, field in call.references.fields})
        kept = {n: each for t in inputs for n, each in t.traits.items() if table.schema.get(n) == t.schema[n]}
        table = table.changed(traits={**kept, **table.traits})
    return table.settled() if spec.data_typed or call.references.inputs else table


def normal_table(table: Table) -> Table:
    """The table in DALE's dtypes. A query must have them already."""
    if table.rows.is_built and (frame := normalise(table.frame)) is not table.frame:
        return table.changed(frame=frame)
    return table


def scheduled(
    registry: DataRegistry, table: Table, later: Later | None, blame: Callable[[DaleError], None]
) -> Table:
    """The table cut to the fields that are wanted, and built unless later steps gain by its waiting."""
    if later is not None and table.max_bytes > rows.SMALL_BYTES:
        kept = table.keeping(later.wants)
        registry.dropped_fields.update(table.schema.keys() - kept.schema.keys())
        table = kept
    table.rows.room = registry.room
    shared = (
        later is not None
        and later.uses > 1
        and table.rows.depth
        and table.max_bytes < registry.free_bytes // 4
    )
    if later is None or shared or table.max_bytes <= rows.SMALL_BYTES or table.rows.depth > _MAX_DEPTH:
        if not table.rows.is_built:
            table.rows.build()
    else:
        table.rows.checks = [c if isinstance(c, _Owned) else _Owned(c, blame) for c in table.rows.checks]
    return table


def check_rows(registry: DataRegistry, call: Call, table: Table, estimate: CostEstimate | None) -> None:
    """Raise if the primitive made more rows than it promised."""
    if not table.rows.is_built:
        return
    if call.primitive.cost_estimator and estimate is not None:
        if table.height > estimate.estimated_rows and table.size > estimate.estimated_rows:
            raise broken_promise(call, "made more rows than it estimated")
    elif not call.references.inputs:
        # If its parameters mark no handle, the rows of all live handles are the bound.
        sources = call.references.handle_names or registry.handle_names()
        if table.height > max(1, sum(registry.stored(name).max_rows for name in sources if name in registry)):
            raise broken_promise(call, "is declared bounded_by_input, but made more rows than it was given")


def broken_promise(call: Call, what: str) -> InternalError:
    """The error for a primitive that did not do as it declared."""
    spec = call.primitive
    return InternalError(f"{spec.name} {what}. This is a bug in {spec.owner}.", {"plugin": spec.distribution})
