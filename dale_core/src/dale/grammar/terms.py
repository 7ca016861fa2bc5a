"""Turns predicates and values into Polars expressions over a table."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce
from operator import and_, or_

import polars as pl

from dale.data.align import one_type
from dale.data.column import Column
from dale.data.query import Query
from dale.data.table import Table
from dale.data.term import Term
from dale.data.typed import first_doubt, shared_traits
from dale.errors import InvalidParamsError, TypeMismatchError, quote
from dale.grammar.calls import apply_function
from dale.grammar.nodes import (
    And,
    BareText,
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
from dale.grammar.operators import between, compare, is_listed, negated, written_for


def matches(predicate: Predicate, table: Table) -> pl.Series:
    """True or false for each row, never missing."""
    query = Query(table)
    mask = query.stages.stage(mask_of(predicate, query).fill_null(False))
    return query.column(Term("matches", mask, pl.Boolean(), query.stages)).values


def evaluate(value: Value | str, table: Table) -> Column:
    """A value, or a field by its name, in each row. `Column.named` gives the result another name."""
    if isinstance(value, str | FieldValue):
        return table.column(value if isinstance(value, str) else value.field)
    query = Query(table)
    return query.column(term_of(value, query))


def mask_of(predicate: Predicate, query: Query) -> pl.Expr:
    """An expression that is true where the predicate holds, and false or missing elsewhere."""
    if isinstance(predicate, Comparison):
        return _holds(predicate, query)
    if isinstance(predicate, Not):
        return negated(mask_of(predicate.not_, query))
    every, masks = isinstance(predicate, And), []
    with ExitStack() as undecided:
        for part in predicate.and_ if isinstance(predicate, And) else predicate.or_:
            masks.append(mask_of(part, query))
            undecided.enter_context(query.stages.only(masks[-1] if every else negated(masks[-1])))
    return _joined(masks, every)


def term_of(value: Value | str, query: Query) -> Term:
    """A value, or a field by its name, as a term."""
    if isinstance(value, str | FieldValue):
        return query.field(value if isinstance(value, str) else value.field)
    if isinstance(value, BareText) and str(value.const).casefold() in map(str.casefold, query.names):
        spelt = json.dumps(str(value.const)[:60], ensure_ascii=False)
        raise InvalidParamsError(
            f'{spelt} could be a field or text. Write {{"field": {spelt}}} or {{"const": {spelt}}}.'
        )
    if isinstance(value, Const):
        return query.constant(value.const)
    return _choose(value, query) if isinstance(value, Case) else _call(value, query)


def _joined(masks: list[pl.Expr], every: bool) -> pl.Expr:
    # Polars takes time in proportion to the square of a long chain's length.
    if len(masks) > 16:
        return pl.all_horizontal(masks) if every else pl.any_horizontal(masks)
    return reduce(and_ if every else or_, masks)


def _call(call: FunctionCall, query: Query) -> Term:
    operands = []
    with ExitStack() as undecided:
        for operand in call.operands:
            operands.append(term_of(operand, query).staged())
            if call.function.until_found:
                undecided.enter_context(query.stages.only(operands[-1].expr.is_null()))
    return apply_function(call.function, operands, call.options, query)


def _holds(comparison: Comparison, query: Query) -> pl.Expr:
    field, op, operand = term_of(comparison.field, query), comparison.op, comparison.value
    if op in ("is_null", "is_not_null"):
        return field.expr.is_null() if op == "is_null" else field.expr.is_not_null()
    field = field.staged() if op == "between" else field

    def other(operand: object) -> Term:
        if isinstance(operand, Const) and operand.const is not None:
            operand = operand.const
        if isinstance(operand, FieldValue | Const | FunctionCall | Case):
            return term_of(operand, query)
        return written_for(field, op, operand, query)

    if isinstance(operand, list) and op == "between":
        return between(field, other(operand[0]), other(operand[1]), comparison.collate)
    if isinstance(operand, list) and op in ("in", "not_in"):
        listed = is_listed(field, operand, query)
        return listed if op == "in" else negated(listed)
    try:
        return compare(field, op, other(operand), comparison.collate)
    except TypeMismatchError:
        if (
            field.doubt
            or isinstance(operand, Node)
            or not (isinstance(operand, str) and operand in query.names)
        ):
            raise
        raise TypeMismatchError(
            f"{quote(field.name)} is {field.kind}, and {quote(operand)} is taken as text. "
            f'To compare with that field, write {{"field": {json.dumps(operand[:60])}}}.'
        ) from None


def _choose(case: Case, query: Query) -> Term:
    masks, choices = [], []
    with ExitStack() as undecided:
        for branch in case.case:
            masks.append(query.stages.stage(mask_of(branch.when, query).fill_null(False)))
            with query.stages.only(masks[-1]):
                choices.append(term_of(branch.then, query))
            undecided.enter_context(query.stages.only(~masks[-1]))
        choices.append(term_of(case.else_ or Const(const=None), query))
    *values, otherwise = alike = one_type(choices)
    chosen = otherwise.expr
    for mask, value in reversed(list(zip(masks, values, strict=True))):
        chosen = pl.when(mask).then(value.expr).otherwise(chosen)
    # Every row takes one constant at most, but may take the longest cell of each field.
    width = sum(term.text_width for term in choices if term.constant is None)
    width += max((term.text_width for term in choices if term.constant is not None), default=0)
    query.stages.text_width += width * (otherwise.kind in ("str", "mixed"))
    result = otherwise.becomes(chosen, name="case", doubt=first_doubt(choices), text_width=width)
    return replace(result, traits=shared_traits(alike), is_field=False, written=None)
