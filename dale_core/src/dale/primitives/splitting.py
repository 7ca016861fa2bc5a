"""How a call is spread over several machines, each of which runs the primitive on a piece of the rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from dale.data.column import Column
from dale.data.keys import Matches, first_rows
from dale.data.table import Table
from dale.data.types import row_numbers
from dale.grammar.nodes import Value
from dale.grammar.order import SortKey

# The hidden field that orders the rows of all pieces. Unlike `hidden_name`, it is the same in every process.
PLACE = "__dale_place__"
Keys = Sequence[Sequence[str | Value]]


@dataclass(frozen=True)
class Piece:
    """A part of each handle that a call names, in order.

    Attributes:
        tables: The rows, with the field `PLACE` where that is needed. The first handle has the lowest places.
        shapes: Each whole handle with no rows.
    """

    tables: Sequence[Table]
    shapes: Sequence[Table]
    _apply: Callable[[Sequence[Table], Mapping[str, Any]], Table]

    @property
    def bare(self) -> list[Table]:
        """`tables` without `PLACE`."""
        return list(map(without_place, self.tables))

    def run(self, *tables: Table, **changes: Any) -> Table:
        """The primitive's result for these tables, or else for the piece's, with some parameters changed."""
        return self._apply(tables or self.tables, changes)

    def placed(self, result: Table, keys: Sequence[Column], sources: Sequence[Sequence[Column]]) -> Table:
        """`result`, with each row at the place where its `keys` first appear among the tables' `sources`."""
        places = pl.repeat(None, result.height, dtype=pl.Int64, eager=True)
        for table, theirs in zip(self.tables, sources, strict=False):
            firsts = (first_rows(theirs) == row_numbers(table.height)).arg_true()
            matches = Matches.on(keys, [key.take(firsts) for key in theirs], missing_matches=True)
            rows, partners = matches.pairs(keep_unmatched=True)
            partners = partners.filter(rows.is_first_distinct())
            places = places.fill_null(table.column(PLACE).take(firsts).take(partners).values)
        return with_place(result, places)


Work = Callable[[Piece], Table]


@dataclass(frozen=True)
class Partial:
    """Small results for any share of the rows, which merge. However common a key is, it then fits.

    Attributes:
        merge: Makes the result from a piece that holds all the partial results for its keys.
        start: Makes the partial results. By default that is the primitive itself.
        keys: The keys as the partial results name them, if that differs.
        in_order: Whether each share must be rows that follow one another, as for the first value of a field.
    """

    merge: Work
    start: Work | None = None
    keys: Keys | Callable[[Sequence[Table]], Keys] | None = None
    in_order: bool = False


@dataclass(frozen=True)
class ByRow:
    """Each row of the result comes from one row of the input, and in the same order.

    With several handles, the rows of each follow those of the one before.

    Attributes:
        keeps_rows: Whether no row is dropped, so that a result too large is seen beforehand. A check that
            says so, and has the fields of its input, must pass its rows on unchanged.
        run: Works on a piece and carries `PLACE` through, where `needs` does not promise that.
        first: Is given the whole handles before any piece is. It may count their rows, and raise.
        summary: Merges to one small table about all the rows, which `run` then gets as its second table.
        compares: For a text field of the result, a check of its values from all pieces. It is given some of
            the distinct values, and with each one all that `loose_key` makes equal to it.
    """

    keeps_rows: bool = False
    run: Work | None = None
    first: Callable[[Piece], object] | None = None
    summary: Partial | None = None
    compares: Mapping[str, Work] = field(default_factory=dict)


@dataclass(frozen=True)
class ByKey:
    """Rows with equal keys must be in one piece. With no keys, that is all of them.

    Attributes:
        keys: The fields or values of each handle, paired by position; or a function of the handles' shapes
            that gives them. Between two handles, text that differs only in case or spaces stays together.
        order: With `rows`, the result keeps the order and the fields of the first handle, even unknown ones.
            With `groups`, it has the key fields, and its keys come in order of first appearance.
        run: Works on a piece and gives each row its `PLACE`, where neither `order` describes the result.
        broadcast: Works on any share of the first handle beside the whole second, and carries `PLACE`
            if that is there. If it raises, the rows are brought together by key after all.
        broadcast_first: Likewise for the whole first handle beside any share of the second. The result has
            the first's `PLACE`, and rows of one place are in the second's order.
        droppable: The positions of the handles whose rows change nothing unless the other has their key.
        filterable: The positions of the handles whose own fields come through unchanged, so that a filter on
            those gives the same result before the step as after it.
        keeps_rows: As for `ByRow`, of the first handle.
        keeps_keys: Whether the result has a row for each key of its only handle, to the same end.
        first: As for `ByRow`.
    """

    keys: Keys | Callable[[Sequence[Table]], Keys]
    order: Literal["rows", "groups"] = "rows"
    run: Work | None = None
    partial: Partial | None = None
    broadcast: Work | None = None
    broadcast_first: Work | None = None
    droppable: tuple[int, ...] = ()
    keeps_rows: bool = False
    first: Callable[[Piece], object] | None = None
    filterable: tuple[int, ...] = ()
    keeps_keys: bool = False


@dataclass(frozen=True)
class InOrder:
    """The result is the rows sorted stably by these keys, so each piece is a range of them."""

    keys: Sequence[SortKey]


Split = ByRow | ByKey | InOrder


def with_place(table: Table, places: pl.Series) -> Table:
    """The table with these as its field `PLACE`."""
    return table.changed(frame=table.frame.with_columns(places.alias(PLACE)))


def without_place(table: Table) -> Table:
    """The table without the field `PLACE`."""
    if PLACE not in table:
        return table
    if table.rows.is_built:
        return table.changed(frame=table.frame.drop(PLACE))
    return table.changed(frame=table.extended(table.lazy.drop(PLACE), counted=table.rows.counted).rows)
