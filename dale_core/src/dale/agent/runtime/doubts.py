"""Signs that a step which ran without error did not do what its author meant."""

import json
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from heapq import nlargest
from typing import Any

import polars as pl
from pydantic import BaseModel

from dale.data.query import Query
from dale.data.table import Table
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, clip, quote
from dale.grammar.nodes import Comparison, Const
from dale.grammar.terms import mask_of
from dale.primitives.calls import Call

_SEEKS = {"==": "==", "!=": "==", "in": "==", "not_in": "=="} | {
    op: op for op in ("starts_with", "ends_with", "contains")
}
_MAX_VALUES = 50
_FIRST_ROWS = 2000
_SAID = 5
_CANDIDATES = 200
_FAULTS = (DaleError, OSError, pl.exceptions.PolarsError)


def absent_values(call: Call, registry: DataRegistry, suggest: bool) -> tuple[list[str], list[str]]:
    """Warnings of a filter's values that are nowhere in their field and, to `suggest`, the nearest ones."""
    inputs = [registry.stored(meta.handle) for meta in registry.list_handles() if not meta.source_handles]
    warnings, nearest = [], []
    for owner, expression in call.references.expressions:
        names = [owner] if owner else call.references.handle_names
        sources = [registry.stored(name) for name in names if name in registry]
        for comparison in _comparisons(expression):
            field = str(comparison.field)
            # Search the inputs first: a value found there spares running the steps in between.
            origins = [table for table in inputs if field in table]
            if absent := _absent(comparison, list(dict.fromkeys(origins + sources)))[:_SAID]:
                warnings.append(f"No row of {quote(field)} has {', '.join(map(quote, absent))}.")
                texts = [value for value in absent if isinstance(value, str) and suggest]
                if near := _nearest(field, texts, sources):
                    nearest.append(f"Nearest in {quote(field)}: {json.dumps(near, ensure_ascii=False)}")
    return list(dict.fromkeys(warnings)), list(dict.fromkeys(nearest))


def _comparisons(node: Any) -> Iterator[Comparison]:
    if isinstance(node, Comparison) and isinstance(node.field, str) and node.op in _SEEKS:
        yield node
    inner = vars(node).values() if isinstance(node, BaseModel) else node if isinstance(node, list) else ()
    for part in inner:
        yield from _comparisons(part)


def _absent(comparison: Comparison, tables: Sequence[Table]) -> list[Any]:
    operand = comparison.value.const if isinstance(comparison.value, Const) else comparison.value
    listed = operand[:_MAX_VALUES] if isinstance(operand, list) else [operand]
    # A test for zero, blank or a flag is usually a guard, and cannot be misspelt.
    sought = [value for value in listed if type(value) in (str, int, float) and value]
    checked = False
    for table in tables:
        for part in (table.head(_FIRST_ROWS), table) if table.max_rows > _FIRST_ROWS else (table,):
            try:
                sought = _lacking(comparison, sought, part) if sought else []
                checked = True
            except _FAULTS:
                # The field is one that the step itself makes or converts.
                break
    return sought if checked else []


def _lacking(comparison: Comparison, values: list[Any], table: Table) -> list[Any]:
    query, test = Query(table), {"field": comparison.field, "op": _SEEKS[comparison.op]}
    masks = [mask_of(Comparison.model_validate({**test, "value": value}), query) for value in values]
    found = query.stages.plan().select(mask.any().alias(str(place)) for place, mask in enumerate(masks))
    return [value for value, occurs in zip(values, table.rows.run(found).row(0), strict=True) if not occurs]


def _nearest(field: str, texts: list[str], tables: Sequence[Table]) -> list[str]:
    near: list[str] = []
    for table in tables if texts else ():
        try:
            query = Query(table)
            if (term := query.field(field)).kind == "str":
                cells = query.stages.plan().select(term.expr.alias("cell")).drop_nulls()
                near += [cell for text in texts for cell in _closest(text, cells, table)]
        except _FAULTS:
            continue
    return [clip(cell, 80) for cell in dict.fromkeys(near)]


def _closest(text: str, cells: pl.LazyFrame, table: Table) -> list[str]:
    """Polars finds the values that share the most pairs of letters, and difflib ranks those."""
    wanted, cell = text[:60].lower(), pl.col("cell")
    pairs = sorted({wanted[start : start + 2] for start in range(max(len(wanted) - 1, 1))})
    shared = pl.sum_horizontal(cell.str.to_lowercase().str.contains(pair, literal=True) for pair in pairs)
    likely = cells.unique().top_k(
        _CANDIDATES, by=[shared, cell.str.len_chars(), cell], reverse=[False, True, True]
    )
    candidates = sorted(table.rows.run(likely).to_series())
    return nlargest(
        _SAID, candidates, key=lambda each: SequenceMatcher(None, wanted, each[:200].lower()).ratio()
    )
