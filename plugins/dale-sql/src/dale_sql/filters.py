"""The part of a Polars filter that a database can apply first.

The SQL only has to keep every row that the filter keeps. Polars applies the whole filter afterwards.
"""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from dale_sql.schema import Reading

_OPERATORS = {"Eq": "IN", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_NULL_TESTS = {"IsNull": "IS NULL", "IsNotNull": "IS NOT NULL"}
_MAX_CONSTANTS = 1000
# SQLite's parser allows little more nesting than this.
_MAX_DEPTH = 20


def where(mask: pl.Expr, readings: Mapping[str, Reading], depth: int = 0) -> str | None:
    """SQL that is true at least wherever `mask` is, or `None` if nothing can be ruled out."""
    kind, parts = _kind(mask), mask.meta.pop()[::-1]
    if depth > _MAX_DEPTH or not parts:
        return None
    if kind in ("And", "LogicalAnd", "AllHorizontal", "Or", "LogicalOr", "AnyHorizontal"):
        found = [where(part, readings, depth + 1) for part in parts[:_MAX_DEPTH]]
        if "And" in kind or "All" in kind:
            return f"({' AND '.join(filter(None, found))})" if any(found) else None
        return f"({' OR '.join(map(str, found))})" if all(found) and len(found) == len(parts) else None
    reading = _reading(parts[0], readings)
    if reading is None:
        return None
    if kind in _NULL_TESTS:
        return f"{reading.select} {_NULL_TESTS[kind]}" if reading.same_nulls else None
    if reading.compare is None or kind not in (*_OPERATORS, "IsIn") or _kind(parts[1]) != "Literal":
        return None
    values = pl.select(parts[1]).to_series()
    constants = (values.explode() if kind == "IsIn" else values).to_list()
    return (
        reading.compare(_OPERATORS.get(kind, "IN"), constants)
        if 0 < len(constants) <= _MAX_CONSTANTS
        else None
    )


def _reading(part: pl.Expr, readings: Mapping[str, Reading]) -> Reading | None:
    return readings.get(part.meta.output_name()) if _kind(part) == "Column" else None


def _kind(expr: pl.Expr) -> str:
    """The name of an expression's outermost operation, which Polars shows only in its JSON."""
    try:
        kind, node = _only(json.loads(expr.meta.serialize(format="json")))
    except (pl.exceptions.PolarsError, RecursionError):
        return ""
    if kind == "BinaryExpr":
        return str(node["op"])
    if kind == "Function" and (function := _only(node["function"]))[0] == "Boolean":
        return _only(function[1])[0]
    return kind


def _only(node: Any) -> tuple[str, Any]:
    return next(iter(node.items())) if isinstance(node, dict) else (node, None)
