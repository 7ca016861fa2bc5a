"""The two sides of a join, each with its keys as hidden columns of one type."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import polars as pl

import dale

Match = Literal["exact", "loose"]
# How much smaller a side must be for it to pay to look its rows up from the other, and sort afterwards.
_MUCH_SMALLER = 4
# From this size, it pays to find out whether the other side has been filtered to fewer rows.
_MANY_ROWS = 300_000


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
        """Whether no key repeats. This builds the rows, unless the side `waits`."""
        rows = self.table.rows
        if rows.is_built or not self.waits:
            return _are_distinct(self.table.frame.select(self.keys))
        # A key that was unique in its file still is, and that spares making the joins since.
        origin = rows.origins.get(self.labels[0]) if self.is_plain else None
        if origin and _are_distinct(origin.run(origin.plan.select(dale.column_named(self.labels[0])))):
            return True
        return _are_distinct(rows.run(rows.in_any_order.select(self.keys)))


def _are_distinct(keys: pl.DataFrame) -> bool:
    keys = keys.drop_nulls()
    first = keys.to_series()
    if first.dtype.is_integer() and (first.slice(1) > first.head(-1)).all():
        return True
    return dale.count_keys([dale.Column(key.name, key) for key in keys]) == keys.height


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


def smaller_first(left: Side, right: Side) -> tuple[Side, Side]:
    """The side that is cheaper to hold in memory, and the other. A filtered one is likely under its bound."""

    def likely_rows(side: Side) -> float:
        return side.table.max_rows * (1 if side.table.rows.counted else 0.5)

    return (right, left) if likely_rows(right) <= likely_rows(left) else (left, right)


def awaiting_filter(left: Side, right: Side) -> tuple[Side, Side]:
    """The sides, of which the smaller `waits` if it is large and nothing has been filtered yet."""
    small, _ = smaller_first(left, right)
    if small.table.max_rows < _MANY_ROWS or left.table.rows.is_sifted or right.table.rows.is_sifted:
        return left, right
    return (replace(left, waits=True), right) if small is left else (left, replace(right, waits=True))


def listed_in(side: Side, other: Side) -> pl.Expr | None:
    """Whether a row's first key is among the other side's, as a test that Polars makes while it reads a file.

    That takes a whole-number key, and another side that is built and no larger.
    """
    whole = side.keys and side.table.schema[side.keys[0]] == pl.Int64 and not side.table.rows.is_small
    if not (whole and other.table.rows.is_built and other.table.max_rows <= side.table.max_rows):
        return None
    return pl.col(side.keys[0]).is_in(pl.lit(other.table.frame[other.keys[0]].implode()))


def without_strays(left: Side, right: Side, how: str) -> tuple[Side, Side]:
    """Builds the smaller side. If a filter cut that down, the other drops the rows that cannot match."""
    small, large = smaller_first(left, right)
    worth_a_try = (
        small.table.max_rows > _MANY_ROWS
        and small.table.rows.counted
        and large.table.rows.is_sifted
        and not (small.table.rows.is_built or large.table.rows.counted)
    )
    if worth_a_try and large.table.rows.build_if_within(small.table.max_rows // 2):
        small, large = large, small
    small.table.rows.build()
    dispensable = how in ("inner", "semi") or (how != "full" and large is right)
    listed = listed_in(large, small) if dispensable and 2 * small.table.max_rows < small.first_bound else None
    if listed is None:
        return left, right
    trimmed = replace(large, table=dale.Query(large.table, by_row=True).filter(listed), is_whole=False)
    return (left, trimmed) if large is right else (trimmed, right)


def paired(left: Side, right: Side, how: str, max_rows: int, one_each: bool = False) -> dale.Table:
    """Both sides' columns for each pair with equal keys, in left and then right order.

    `one_each` says that no right key repeats.
    """
    ours, theirs = left.table.rows, right.table.rows

    def joined(
        rows: pl.LazyFrame, order: Any, others: pl.LazyFrame | None = None, **hints: Any
    ) -> dale.Table:
        on = {"left_on": left.keys, "right_on": right.keys, "how": how, "coalesce": False}
        options: dict[str, Any] = on | hints if left.keys else {"how": "cross"}
        plan = rows.join(theirs.plan if others is None else others, maintain_order=order, **options)
        return left.table.extended(plan, max_rows, right.table)

    if not left.keys or how == "full":
        return joined(ours.plan, "left_right")
    # Against a large right side, keeping the left order is three times as slow. A later sort is quicker.
    place, partner = dale.hidden_name(), dale.hidden_name()
    numbered, is_large = ours.plan.with_row_index(place), theirs.max_rows > _MANY_ROWS
    if one_each and ours.is_built and is_large:
        return joined(numbered, "none").in_order_of(place, has_ties=False)
    if ours.counted and _MUCH_SMALLER * ours.max_rows < theirs.max_rows and (is_large or not theirs.is_built):
        if how == "inner" and not theirs.is_built:
            return joined(numbered, "right").in_order_of(place)
        # Numbering the right rows is quicker than keeping their order, but no filter can move past it.
        pairs = joined(numbered, "none", theirs.plan.with_row_index(partner))
        both = pl.col(place).cast(pl.UInt64) * 2**32 + pl.col(partner).fill_null(0)
        pairs = pairs.extended(pairs.lazy.with_columns(both).drop(partner))
        return pairs.in_order_of(place, has_ties=False)
    table, unsorted = joined(ours.plan, "left_right"), ours.unsorted
    if unsorted is None and one_each and is_large:
        unsorted = dale.Unsorted(numbered, place, has_ties=False, is_source=False)
    if unsorted is None:
        return table
    has_ties = unsorted.has_ties or not one_each
    if has_ties:
        quick = joined(unsorted.plan, "left_right")
    else:
        quick = joined(
            unsorted.plan,
            "none",
            build_side="force_right" if theirs.is_built and not ours.is_built else "auto",
        )
    if unsorted.is_source:
        return quick.in_order_of(unsorted.place, has_ties)
    # The left rows may be too many to sort, so a step that needs the order gets it from the join.
    table.rows.unsorted = dale.Unsorted(quick.lazy, unsorted.place, has_ties, is_source=False)
    return table


def open_to_filters(
    pair: Callable[[Side, Side], dale.Table], left: Side, right: Side, how: str
) -> dale.Table:
    """What `pair` makes of the sides. If a filter follows, they are filtered first and paired anew."""

    def narrow(tests: Sequence[pl.Expr]) -> dale.Rows:
        ours, rest = dale.split_tests(tests, left.fields)
        theirs, rest = dale.split_tests(rest, right.fields if how == "inner" else ())
        return open_to_filters(pair, left.where(ours), right.where(theirs), how).rows.filtered(rest)

    table = pair(left, right)
    if left.keys and how != "full" and not table.rows.is_small:
        table.rows.narrow = narrow
    return table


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
