"""The two sides of a join, each with its keys as hidden columns of one type."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import polars as pl

import dale

Match = Literal["exact", "loose"]


@dataclass(frozen=True, eq=False)
class Side:
    """A table under the names that its fields have in the result, with the hidden columns `keys`.

    Attributes:
        labels: The keys as the step names them, for errors.
        fields: The fields that are not hidden.
        first_bound: The most rows that it could have had, before any were built.
        is_plain: Whether the first key is a field just as it stands.
        is_whole: False once it has lost rows that cannot match.
        waits: Whether its rows should stay unbuilt, since a later filter may leave few of them.
    """

    table: dale.Table
    keys: list[str]
    labels: list[str]
    fields: list[str]
    first_bound: int
    is_plain: bool
    is_whole: bool = True
    waits: bool = False

    @classmethod
    def of(cls, query: dale.Query, fields: Iterable[dale.Term], keys: Sequence[dale.Term]) -> "Side":
        shown, hidden = list(fields), [replace(key, name=dale.hidden_name()) for key in keys]
        table = query.select([*shown, *hidden], open_ended=query.table.open_ended or query.table.is_shapeless)
        return cls(
            table,
            [key.name for key in hidden],
            [key.name for key in keys],
            [term.name for term in shown],
            query.table.rows.first_bound,
            any(key.expr.meta.eq(pl.col(key.name)) for key in keys[:1]),
        )

    def numbered(self, name: str) -> "Side":
        """This side with each row's number as the hidden column `name`."""
        plan = self.table.lazy.with_row_index(name)
        return replace(self, table=self.table.extended(plan, counted=self.table.rows.counted))

    def where(self, tests: Sequence[pl.Expr]) -> "Side":
        """This side's rows that pass a later filter's tests."""
        return replace(self, table=self.table.with_rows(self.table.rows.where(tests)), waits=False)

    def hold(self, registry: dale.DataRegistry) -> bool:
        """Build the rows if they surely fit, to save working them out again. Says whether they are built."""
        if self.table.max_bytes < registry.free_bytes // 4:
            self.table.rows.build()
        return self.table.rows.is_built

    @property
    def present_keys(self) -> pl.LazyFrame:
        """The keys that can match, as `k0`, `k1`, ..."""
        return self.table.lazy.select(**{f"k{n}": key for n, key in enumerate(self.keys)}).drop_nulls()

    @cached_property
    def is_unique(self) -> bool:
        """Whether no key repeats. Rows that took several steps to make are built, unless the side `waits`."""
        rows = self.table.rows
        if rows.is_built or (rows.depth > 1 and not self.waits):
            return _are_distinct(self.table.frame.select(self.keys))
        # A key that was unique in its file still is, and that spares making the joins since.
        origin = rows.origins.get(self.labels[0]) if self.is_plain and rows.depth > 1 else None
        if origin and _are_distinct(origin.run(origin.plan.select(dale.column_named(self.labels[0])))):
            return True
        return _are_distinct(rows.derived(rows.in_any_order.select(self.keys)).build())


def _are_distinct(keys: pl.DataFrame) -> bool:
    keys = keys.drop_nulls()
    first = keys.to_series()
    if first.dtype.is_integer() and (first.slice(1) > first.head(-1)).all():
        return True
    return dale.are_distinct([dale.Column(key.name, key) for key in keys])


def keyed_sides(
    left: tuple[dale.Query, Iterable[dale.Term]],
    right: tuple[dale.Query, Iterable[dale.Term]],
    keys: Iterable[tuple[dale.Term, dale.Term]],
    match: Match | None,
) -> tuple[Side, Side]:
    """Each side's fields, with these pairs of keys made comparable."""
    pairs = [dale.aligned(a, b) for a, b in keys]
    if match == "loose":
        pairs = [(_loose(a, len(pairs)), _loose(b, len(pairs))) for a, b in pairs]
    return Side.of(*left, [a for a, _ in pairs]), Side.of(*right, [b for _, b in pairs])


def unmatched_remark(side: Side, other: Side, word: str) -> dale.Remark:
    """How many of a side's rows have no partner."""

    def count() -> int:
        keys = other.table.lazy.select(other.keys)
        alone = side.table.lazy.join(keys, left_on=side.keys, right_on=other.keys, how="anti")
        return side.table.extended(alone, None, other.table).size

    return unmatched(count, side, word)


def unmatched(count: Callable[[], int], side: Side, word: str) -> dale.Remark:
    """The remark for rows with no partner."""
    return dale.Remark(
        lambda: (count(), side.table.rows.count()),
        lambda alone, rows: f"{alone:,} of {rows:,} {word} rows found no match.",
    )


def _loose(key: dale.Term, parts: int) -> dale.Term:
    if key.kind not in ("str", "mixed"):
        return key
    text = key.as_text().staged()
    # A blank part of a longer key matches its like, as a middle name may be blank on both sides.
    blank = text.expr.str.slice(0, 0) if parts > 1 else None
    return text.becomes(pl.coalesce(dale.loose_key(text.expr), blank))
