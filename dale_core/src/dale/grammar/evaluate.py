"""Works out predicates and values over a table.

`active` marks the rows whose answer is still wanted. Functions see gaps in the others, which is how a
`case`, an `and` or an `or` guards a division or a conversion while errors keep their true row numbers.
"""

import json

import polars as pl

from dale.data.column import Column, first_doubt
from dale.data.from_python import to_series
from dale.data.table import Table
from dale.data.types import blank_where
from dale.errors import TypeMismatchError, quote
from dale.grammar.functions import FUNCTIONS
from dale.grammar.functions.function import one_type
from dale.grammar.nodes import (
    And,
    Case,
    Comparison,
    Const,
    FieldValue,
    FunctionCall,
    Node,
    Not,
    Predicate,
    Value,
)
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
    return _choose(value, table, active) if isinstance(value, Case) else _call(value, table, active)


def _only(value: Value, table: Table, active: pl.Series | None) -> Column:
    column = evaluate(value, table, active)
    return (
        column if active is None else Column(column.name, blank_where(column.values, ~active), column.doubt)
    )


def _call(call: FunctionCall, table: Table, active: pl.Series | None) -> Column:
    operands = []
    for operand in call.operands:
        operands.append(_only(operand, table, active))
        if call.fn == "coalesce":
            active = _narrow(active, operands[-1].values.is_null())
    result = FUNCTIONS[call.fn].apply(*operands, **call.options)
    # Text that is only tidied or chosen between still has no meaningful order.
    doubt = first_doubt(operands) if call.fn in ("coalesce", "trim", "lower", "upper") else None
    return Column(f"{call.fn}({operands[0].name[:40]})", result, doubt)


def _holds(comparison: Comparison, table: Table, active: pl.Series | None) -> pl.Series:
    subject, op, operand = comparison.field, comparison.op, comparison.value
    field = table.column(subject) if isinstance(subject, str) else evaluate(subject, table, active)
    if op in ("is_null", "is_not_null"):
        return field.values.is_null() if op == "is_null" else field.values.is_not_null()
    if isinstance(operand, Const) and operand.const is not None:
        operand = operand.const
    if isinstance(operand, Node):
        return compare(field, op, evaluate(operand, table, active))
    constants = operand if isinstance(operand, list) and op in ("in", "not_in") else [operand]
    try:
        return compare_with_constants(field, op, constants)
    except TypeMismatchError:
        if field.doubt or not (isinstance(operand, str) and operand in table):
            raise
        raise TypeMismatchError(
            f"{quote(field.name)} is {field.kind}, and {quote(operand)} is taken as text. "
            f'To compare with that field, write {{"field": {json.dumps(operand[:60])}}}.'
        ) from None


def _choose(case: Case, table: Table, active: pl.Series | None) -> Column:
    masks, choices = [], []
    for branch in case.case:
        chosen = _narrow(active, matches(branch.when, table, active))
        masks.append(chosen)
        choices.append(_choice(branch.then, table, chosen))
        active = _narrow(active, ~chosen)
    choices.append(_choice(case.else_ or Const(const=None), table, active))
    *values, result = one_type(choices)
    for chosen, value in zip(masks, values, strict=True):
        result = value.zip_with(chosen, result)
    if len(result) != table.height:
        result = result.new_from_index(0, table.height)
    return Column("case", result, first_doubt(choices))


def _choice(value: Value, table: Table, chosen: pl.Series | None) -> Column:
    # One row stands for all, so that a case with a hundred labels does not fill a hundred columns.
    return evaluate(value, table.head(1)) if isinstance(value, Const) else _only(value, table, chosen)


def _narrow(active: pl.Series | None, rows: pl.Series) -> pl.Series:
    return rows if active is None else active & rows
