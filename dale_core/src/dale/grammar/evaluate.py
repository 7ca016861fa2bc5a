"""Works out predicates and values over a table.

`active` marks the rows whose answer is still wanted. Functions see gaps in the others, which is how a
`case`, an `and` or an `or` guards a division or a conversion while errors keep their true row numbers.
"""

import polars as pl

from dale.data.column import Column
from dale.data.compare import unify
from dale.data.from_python import to_series
from dale.data.table import Table
from dale.data.types import blank_where, missing
from dale.grammar.functions import FUNCTIONS
from dale.grammar.nodes import And, Case, Comparison, Const, FieldValue, Node, Not, Predicate, Value
from dale.grammar.operators import compare, compare_with_constants


def matches(predicate: Predicate, table: Table, active: pl.Series | None = None) -> pl.Series:
    """True or false for each row, never missing."""
    if isinstance(predicate, Comparison):
        return _holds(predicate, table, active).alias("")
    if isinstance(predicate, Not):
        return ~matches(predicate.not_, table, active)
    every = isinstance(predicate, And)
    first, *rest = predicate.and_ if isinstance(predicate, And) else predicate.or_
    held = matches(first, table, active)
    for part in rest:
        answer = matches(part, table, _narrow(active, held if every else ~held))
        held = held & answer if every else held | answer
    return held


def evaluate(value: Value, table: Table, active: pl.Series | None = None) -> Column:
    """The value in each row. Give the result a name with `Column.named` before adding it to a table."""
    if isinstance(value, FieldValue):
        return table.column(value.field)
    if isinstance(value, Const):
        return Column(str(value.const)[:40], to_series([value.const]).new_from_index(0, table.height))
    if isinstance(value, Case):
        return _choose(value, table, active)
    arguments = [evaluate(argument, table, active) for argument in value.args]
    if active is not None:
        arguments = [Column(a.name, blank_where(a.values, ~active), a.doubt) for a in arguments]
    return Column(f"{value.fn}(...)", FUNCTIONS[value.fn].apply(*arguments))


def _holds(comparison: Comparison, table: Table, active: pl.Series | None) -> pl.Series:
    field, op, operand = table.column(comparison.field), comparison.op, comparison.value
    if op in ("is_null", "is_not_null"):
        return field.values.is_null() if op == "is_null" else field.values.is_not_null()
    if isinstance(operand, Const) and operand.const is not None:
        operand = operand.const
    if isinstance(operand, Node):
        return compare(field, op, evaluate(operand, table, active))
    return compare_with_constants(field, op, operand if isinstance(operand, list) else [operand])


def _choose(case: Case, table: Table, active: pl.Series | None) -> Column:
    masks, choices = [], []
    for branch in case.case:
        chosen = _narrow(active, matches(branch.when, table, active))
        masks.append(chosen)
        choices.append(evaluate(branch.then, table, chosen))
        active = _narrow(active, ~chosen)
    choices.append(evaluate(case.else_, table, active) if case.else_ else Column("", missing(table.height)))
    *values, result = unify(choices)
    for chosen, value in zip(masks, values, strict=True):
        result = value.zip_with(chosen, result)
    return Column("case", result, next((choice.doubt for choice in choices if choice.doubt), None))


def _narrow(active: pl.Series | None, rows: pl.Series) -> pl.Series:
    return rows if active is None else active & rows
