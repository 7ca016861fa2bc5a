"""Predicates, values, measures and sort keys as words and formulas, for a person who does not read JSON."""

import json
from collections.abc import Mapping
from typing import Any

from dale.grammar.measures import Computed, Measure
from dale.grammar.nodes import And, Case, Comparison, Const, FieldValue, FunctionCall, Node, Not, Or
from dale.grammar.order import SortKey

_OPERATORS = {
    "==": "=",
    "!=": "≠",
    "<=": "≤",
    ">=": "≥",
    "in": "is one of",
    "not_in": "is none of",
    "is_null": "is missing",
    "is_not_null": "is present",
    "between": "is between",
}
_LISTED = 12


def in_words(part: Any, names: Mapping[str, str] | None = None) -> str:
    """A field's name, a piece of the grammar or a list of them, such as `net + tax ≠ gross`."""
    names = names or {}
    if isinstance(part, list | tuple):
        return ", ".join(in_words(item, names) for item in part)
    if isinstance(part, SortKey):
        direction = "descending" if part.order == "desc" else "ascending"
        return f"{in_words(part.field)} {direction}" + (f" in {part.collate} order" if part.collate else "")
    if isinstance(part, Computed):
        return f"{part.as_} = " * bool(part.as_) + in_words(part.value)
    if isinstance(part, Measure):
        return f"{part.as_} = {_measure(part)}"
    if isinstance(part, Comparison | And | Or | Not):
        return _predicate(part, names)
    return _value(part, names)


def _measure(measure: Measure) -> str:
    if measure.value is not None:
        return in_words(measure.value, {part.as_: f"({_measure(part)})" for part in measure.parts})
    fields = " with ".join(_inner(each, {}) for each in (measure.field, measure.with_) if each is not None)
    options = "".join(f", {name} {_constant(option)}" for name, option in measure.options.items())
    where = f" where {in_words(measure.where)}" if measure.where else ""
    return f"{measure.fn.replace('_', ' ')} of {fields or 'rows'}{options}{where}"


def _predicate(part: Comparison | And | Or | Not, names: Mapping[str, str]) -> str:
    if isinstance(part, Not):
        return f"not ({in_words(part.not_, names)})"
    if not isinstance(part, Comparison):
        word, parts = (" and ", part.and_) if isinstance(part, And) else (" or ", part.or_)
        return word.join(_inner(each, names) for each in parts)
    items = part.value if isinstance(part.value, list) else [] if part.value is None else [part.value]
    spelt = [in_words(item, names) if isinstance(item, Node) else _constant(item) for item in items[:_LISTED]]
    operand = (" and " if part.op == "between" else ", ").join(spelt)
    operand += f" and {len(items) - _LISTED:,} more" if len(items) > _LISTED else ""
    order = f" in {part.collate} order" if part.collate else ""
    op = _OPERATORS.get(part.op, part.op.replace("_", " "))
    return f"{in_words(part.field, names)} {op} {operand}".rstrip() + order


def _value(part: Any, names: Mapping[str, str]) -> str:
    if isinstance(part, Const):
        return _constant(part.const)
    if isinstance(part, FunctionCall):
        if part.function.symbol:
            return f" {part.function.symbol} ".join(_inner(each, names) for each in part.args)
        return f"{part.fn}({in_words(part.args, names)})"
    if isinstance(part, Case):
        branches = [f"{_inner(b.then, names)} if {_inner(b.when, names)}" for b in part.case]
        return ", else ".join([*branches, _inner(part.else_, names) if part.else_ else "nothing"])
    name = part.field if isinstance(part, FieldValue) else str(part)
    # A name with spaces or signs in it must not read as part of the formula.
    return names.get(name) or (name if name.replace(".", "_").isidentifier() else f"[{name}]")


def _inner(part: Any, names: Mapping[str, str]) -> str:
    compound = isinstance(part, And | Or | Case) or (isinstance(part, FunctionCall) and part.function.symbol)
    return f"({in_words(part, names)})" if compound else in_words(part, names)


def _constant(value: Any) -> str:
    return "nothing" if value is None else json.dumps(value, ensure_ascii=False)
