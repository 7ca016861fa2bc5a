"""Upper bounds on the bytes that values take, from their functions' records."""

from collections.abc import Iterable
from math import ceil

from dale.data.query import Query
from dale.data.table import Table
from dale.grammar.limits import DEFAULT_CEILING
from dale.grammar.nodes import And, Case, Comparison, FunctionCall, Node, Not, Or, Value, walk
from dale.grammar.terms import mask_of, term_of


def value_bytes(
    values: Iterable[tuple[str, Value]], table: Table, ceiling: int = DEFAULT_CEILING
) -> list[int]:
    """A bound on the size of each named value, and of any text made on the way to it.

    A value may use those before it as fields. Bounds that come near `ceiling` are tightened by measuring.
    """
    query, sizes = Query(table, ceiling=ceiling), []
    for name, value in values:
        before = query.stages.text_width
        query.define(name, term := term_of(value, query))
        sizes.append(ceil(max(query.stored_width(term), query.stages.text_width - before) * table.max_rows))
    return sizes


def scratch_bytes(node: Node, table: Table, ceiling: int = DEFAULT_CEILING) -> int:
    """A bound on all the text that a predicate or value makes, or 0 if it makes none."""
    calls = (inner for inner in walk(node) if isinstance(inner, FunctionCall | Case))
    if not any(isinstance(call, Case) or call.function.gives in ("str", "same") for call in calls):
        return 0
    query = Query(table, ceiling=ceiling)
    if isinstance(node, Comparison | And | Or | Not):
        mask_of(node, query)
    elif isinstance(node, FunctionCall | Case):
        term_of(node, query)
    return ceil(query.stages.text_width * table.max_rows)
