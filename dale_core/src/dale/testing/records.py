"""Runs a function or a measure on its own, as a primitive, so that it can be tested like one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, Literal

import polars as pl

from dale.catalog.catalog import default_catalog
from dale.data.column import Column
from dale.data.query import Query, as_written
from dale.data.table import Table
from dale.data.term import Term
from dale.engine.registry import DataRegistry
from dale.errors import InvalidParamsError
from dale.grammar.measures import Computed, Measure
from dale.grammar.model import Scalar
from dale.grammar.partials import merge_summaries, summarise_partly
from dale.grammar.records import Function, MeasureFunction, Record
from dale.grammar.summaries import summarise
from dale.grammar.vocabulary import required, speaking
from dale.primitives.params import ListHandle, NewHandleParams
from dale.primitives.spec import CostEstimate, Example, Primitive
from dale.primitives.splitting import PLACE, ByKey, Partial, Split
from dale.primitives.validation import validate
from dale.testing.calls import run

VALUE = "value"


class _FunctionParams(NewHandleParams):
    handle: ListHandle
    options: dict[str, Scalar]


class _MeasureParams(_FunctionParams):
    groups: Literal[0, 3] = 0


def run_function(function: str | Function, /, *arguments: Any) -> Any:
    """A function's value for one row. The arguments, options among them, are in the signature's order.

    >>> run_function("round", 2.675, 2)
    Decimal('2.68')
    """
    return _value(_found(function, Function), arguments)


def run_measure(measure: str | MeasureFunction, /, *arguments: Any) -> Any:
    """A measure's value for one group: a list for each of its fields, and then its options.

    >>> run_measure("quantile", [1, 2, 3], 0.5)
    2.0
    """
    return _value(_found(measure, MeasureFunction), arguments)


def as_primitive(record: Record, arguments: Sequence[Any], gives: Any = None) -> Primitive:
    """A primitive that gives the record's `value` for a table of arguments. Its example has these."""
    rows, options = _rows_and_options(record, arguments)
    fields = list(rows[0]) if rows else _field_names(record, len(record.operands))
    example = Example({"handle": "arguments", "options": options}, [{VALUE: gives}], {"arguments": rows})

    def term(registry: DataRegistry, params: _FunctionParams) -> tuple[Query, Term]:
        query = Query(registry.data(params.handle))
        call = {"fn": record.name, "args": _spelt_arguments(record, fields, params.options), "as": VALUE}
        with speaking({record.name: record}):
            return query, validate(Computed, call).term(query)

    def price(registry: DataRegistry, params: _FunctionParams) -> CostEstimate:
        query, value = term(registry, params)
        return CostEstimate(query.table.height, ceil(query.stored_width(value) * query.table.height))

    def compute(registry: DataRegistry, params: _FunctionParams) -> Table:
        query, value = term(registry, params)
        return query.select([value])

    def figure_of(params: _MeasureParams) -> Measure:
        call = {"fn": record.name, **dict(zip(("field", "with"), fields, strict=False)), **params.options}
        with speaking({record.name: record}):
            return validate(Measure, call | {"as": VALUE})

    def splits(params: _MeasureParams) -> Split | None:
        figures = [figure_of(params)]
        merging = Partial(
            lambda piece: merge_summaries(piece.tables[0], piece.shapes[0], [], figures, PLACE),
            lambda piece: summarise_partly(piece.tables[0], [], figures, PLACE),
        )
        return None if params.groups else ByKey([[]], partial=merging)

    def measure(registry: DataRegistry, params: _MeasureParams) -> Table:
        table, figure = registry.data(params.handle), figure_of(params)
        if not params.groups:
            return summarise(table, [], [figure])
        group = Column("group", pl.int_range(table.height, eager=True) % params.groups)
        return Table.of([summarise(table.with_columns(group), [group.name], [figure]).column(VALUE)])

    spec = Primitive(record.name, compute, _FunctionParams, price, creates_handle=True, example=example)
    if isinstance(record, MeasureFunction):
        spec = replace(
            spec, fn=measure, param_schema=_MeasureParams, cost_estimator=None, bounded_by_input=True
        )
        spec = replace(spec, splits=splits if record.merges else None)
    return replace(spec, decimals=True, distribution=record.distribution, version=record.version)


def _found(record: str | Record, kind: type[Record]) -> Record:
    if not isinstance(record, str):
        return record
    try:
        with speaking(default_catalog().records):
            return required(record, kind)
    except ValueError as problem:
        raise InvalidParamsError(str(problem)) from None


def _value(record: Record, arguments: Sequence[Any]) -> Any:
    spec = as_primitive(record, arguments)
    assert spec.example
    [row] = run(spec, handle=spec.example.data["arguments"], options=spec.example.params["options"])
    return row[VALUE]


def _rows_and_options(
    record: Record, arguments: Sequence[Any]
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    names = [_parameter_at(record, place) for place in range(len(arguments))]
    options = {name: value for name, value in zip(names, arguments, strict=True) if name in record.options}
    operands = [value for name, value in zip(names, arguments, strict=True) if name not in record.options]
    columns = [[value] for value in operands] if isinstance(record, Function) else operands
    fields = _field_names(record, len(columns))
    rows = [dict(zip(fields, map(as_written, row), strict=True)) for row in zip(*columns, strict=True)]
    return rows, options


def _parameter_at(record: Record, place: int) -> str:
    return record.parameters[min(place, len(record.parameters) - 1)].removesuffix("?")


def _field_names(record: Record, count: int) -> list[str]:
    """A name for each argument, which is the signature's own where it has one."""
    named = [name.removesuffix("?") for name in record.operands if name != "..."]
    return [*named, *(f"argument {place + 1}" for place in range(len(named), count))][:count]


def _spelt_arguments(record: Record, fields: Sequence[str], options: Mapping[str, Any]) -> list[Any]:
    spelt, unused, left = list[Any](), list(fields), set(options)
    while unused or left:
        name = _parameter_at(record, len(spelt))
        if name in record.options:
            spelt.append({"const": options.get(name)})
            left.discard(name)
        elif unused:
            spelt.append({"field": unused.pop(0)})
        else:
            break
    return spelt
