"""Signs that a step which ran without error did not do what its author meant."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from dale.data.column import Column
from dale.data.table import Table
from dale.engine.log import LogEntry
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, quote
from dale.grammar.nodes import Comparison, Const
from dale.grammar.terms import matches
from dale.primitives.calls import parse_call

_SEEKS = {"==": "==", "!=": "==", "in": "==", "not_in": "=="} | {
    op: op for op in ("starts_with", "ends_with", "contains")
}
_MAX_VALUES = 50
_FIRST_ROWS = 2000


def doubts_about(entry: LogEntry, registry: DataRegistry) -> list[str]:
    """The filter values that occur nowhere in their field, and whether the result is empty."""
    call = parse_call(registry.catalog.get(entry.primitive), entry.params, registry.catalog.records)
    doubts = []
    for owner, expression in call.references.expressions:
        handles = [name for name in ([owner] if owner else entry.reads) if name in registry]
        for comparison in _comparisons(expression):
            if absent := _absent(comparison, handles, registry):
                listed = ", ".join(map(quote, absent[:5]))
                doubts.append(f"No row of {quote(comparison.field)} has {listed}.")
    if entry.handle and not entry.handle.size:
        doubts.append(f"{quote(entry.handle.handle)} is empty.")
    return list(dict.fromkeys(doubts))


def _comparisons(node: Any) -> Iterator[Comparison]:
    if isinstance(node, Comparison) and isinstance(node.field, str) and node.op in _SEEKS:
        yield node
    inner = vars(node).values() if isinstance(node, BaseModel) else node if isinstance(node, list) else ()
    for part in inner:
        yield from _comparisons(part)


def _absent(comparison: Comparison, handles: list[str], registry: DataRegistry) -> list[Any]:
    operand = comparison.value.const if isinstance(comparison.value, Const) else comparison.value
    listed = operand[:_MAX_VALUES] if isinstance(operand, list) else [operand]
    # A test for zero, blank or a flag is usually a guard, and cannot be misspelt.
    sought = [value for value in listed if type(value) in (str, int, float) and value]
    checked = False
    for handle in handles:
        try:
            column = registry.data(handle).column(str(comparison.field))
            sought = [value for value in sought if not _occurs(column, _SEEKS[comparison.op], value)]
            checked = True
        except DaleError:
            # The field is one that the step itself makes or converts.
            continue
    return sought if checked else []


def _occurs(column: Column, op: str, value: Any) -> bool:
    first = Column(column.name, column.values.head(_FIRST_ROWS), column.doubt)
    test = Comparison.model_validate({"field": column.name, "op": op, "value": value})
    return any(matches(test, Table.of([part])).any() for part in (first, column))
