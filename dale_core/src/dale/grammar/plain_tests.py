"""The parts of a predicate that may be tested early, ahead of the steps that made the rows."""

from collections.abc import Iterator

import polars as pl

from dale.data.query import Query
from dale.data.table import Table
from dale.grammar.nodes import And, Case, FunctionCall, Predicate, walk
from dale.grammar.terms import mask_of


def plain_tests(predicate: Predicate, table: Table) -> Iterator[pl.Expr]:
    """Tests that every matching row passes. They only compare, so no cell makes them raise."""
    if isinstance(predicate, And):
        for part in predicate.and_:
            yield from plain_tests(part, table)
    elif not any(isinstance(node, FunctionCall | Case) for node in walk(predicate)):
        query = Query(table)
        mask = mask_of(predicate, query)
        if mask.meta.root_names() and not (query.stages.names or query.stages.checks):
            yield mask
