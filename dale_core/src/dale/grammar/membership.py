"""Looking among the items of lists, and inside mixed cells."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from dale.data.align import aligned
from dale.data.column import Column
from dale.data.columns import comparable
from dale.data.from_python import to_series
from dale.data.keys import first_rows
from dale.data.term import Term
from dale.data.to_python import to_values
from dale.data.types import MIXED, blank_where, cut_like, gather, inner_types, list_items


def is_member(item: Term, lists: Term) -> pl.Expr:
    """Whether each row's item is in that row's list."""
    if lists.kind == "null":
        return lists.expr.is_not_null()
    if lists.kind != "list":
        raise lists.mismatch("a list", "Use == for one value.")
    items = replace(lists, dtype=inner_types(lists.dtype)[0])
    a, b = aligned(Column(lists.name, pl.Series(dtype=items.dtype), None, lists.traits).term(), _blank(item))
    if a.dtype == items.dtype and b.dtype == item.dtype and not item.dtype.is_nested() and a.dtype != MIXED:
        return lists.expr.list.contains(item.expr, nulls_equal=False)

    def test(cells: Sequence[pl.Series]) -> pl.Series:
        return _among_items(
            Column(item.name, cells[0], None, item.traits), Column(lists.name, cells[1], None, lists.traits)
        )

    return _by_batch(item, lists, test)


def match_mixed(
    field: Term, sought: Term, test: Callable[[pl.Expr, pl.Expr], pl.Expr], among_items: bool
) -> pl.Expr:
    """Each cell answers as its own type would: text by its characters, a list by its items."""
    held = pl.lit(False)
    if not among_items or sought.kind == "str":
        text = field.mapped(lambda cells: pl.Series(_only(str, cells), dtype=pl.String), pl.String())
        held = test(text.expr, sought.text().expr)
    if not among_items:
        return held

    def in_lists(cells: Sequence[pl.Series]) -> pl.Series:
        lists = _only(list, cells[1])
        items = Column("", to_series([item for each in filter(None, lists) for item in each])).canonical()
        lengths = pl.Series([len(each or ()) for each in lists], dtype=pl.Int64)
        return _found(items, Column("", cells[0]).canonical(), lengths)

    return held | _by_batch(sought, field, in_lists)


def _blank(term: Term) -> Term:
    return Column(term.name, pl.Series(dtype=term.dtype), term.doubt, term.traits).term()


def _only(kind: type, cells: pl.Series) -> list[Sequence[object] | None]:
    return [cell if isinstance(cell, kind) else None for cell in to_values(cells)]  # type: ignore[misc]


def _by_batch(item: Term, lists: Term, test: Callable[[Sequence[pl.Series]], pl.Series]) -> pl.Expr:
    columns = [item.stages.stage(item.expr), item.stages.stage(lists.expr)]
    return pl.map_batches(columns, test, pl.Boolean, is_elementwise=True)


def _among_items(item: Column, lists: Column) -> pl.Series:
    items, sought = comparable(replace(lists, values=list_items(lists.values)), item)
    if items.dtype.is_nested():
        # Nested values are compared by number, as a copy for each item would take quadratic memory.
        both = pl.concat([items, sought])
        items, sought = cut_like(blank_where(first_rows([Column("", both)]), both.is_null()), [items, sought])
    return _found(items, sought, lists.values.list.len().fill_null(0))


def _found(items: pl.Series, sought: pl.Series, lengths: pl.Series) -> pl.Series:
    rows = pl.int_range(len(lengths), eager=True).alias("")
    owners = list_items(rows.repeat_by(lengths))
    return rows.is_in(owners.filter(items == gather(sought, owners)).implode())
