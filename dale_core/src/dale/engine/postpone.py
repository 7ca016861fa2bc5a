"""Puts off a step that takes each group alone, so that a later filter can first pick the groups."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import cache, partial

import polars as pl

from dale.data.query import Query
from dale.data.rows import Rows, split_tests
from dale.data.table import Table
from dale.engine.registry import DataRegistry
from dale.engine.results import normal_table
from dale.errors import DaleError


def postponed(
    registry: DataRegistry, source: Table, keys: Iterable[object], make: Callable[[Table], Table]
) -> Table | None:
    """`make(source)`, not yet worked out, if a later predicate reads one of the fields among `keys`.

    `make` must treat the rows of each key apart from all others, keep those fields, and add no rows.
    """
    query = Query(source)
    plain = [key for key in keys if isinstance(key, str) and key in source]
    tested = [query.field(key) for key in plain if registry.is_tested_later(key)]
    # Where one key has several spellings, a test could pick only some of a group's rows.
    names = [term.name for term in tested if term.keys() is term]
    if not names or source.rows.is_small or source.open_ended:
        return None

    def made(table: Table) -> Table:
        return normal_table(make(table))

    shape, whole = made(source.head(0)), cache(partial(copy_context().run, made, source))
    rows = source.extended(pl.defer(lambda: whole().frame, schema=pl.Schema(shape.schema))).rows

    def check() -> None:
        whole().rows.build()

    def narrow(tests: Sequence[pl.Expr]) -> Rows:
        early, late = split_tests(tests, names)
        # An error here would count only the rows that were picked. The check finds the real row.
        with suppress(DaleError):
            if early:
                return made(source.with_rows(source.rows.where(early))).rows.filtered(late)
        return rows.filtered(tests)

    rows.checks, rows.narrow = [*rows.checks, check], narrow
    remarks = [partial(_remark, whole, place) for place in range(len(shape.remarks))]
    return shape.with_rows(rows).changed(remarks=tuple(remarks))


def _remark(whole: Callable[[], Table], place: int) -> str | None:
    return whole().remarks[place]()
