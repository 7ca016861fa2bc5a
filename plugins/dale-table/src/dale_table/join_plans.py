"""How a join is run: which side is built, which rows are dropped early, and how the order is kept."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

import polars as pl

import dale
from dale_table.sides import Side

# How much smaller a side must be for it to pay to look its rows up from the other, and sort afterwards.
_MUCH_SMALLER = 4
# From this size, it pays to find out whether the other side has been filtered to fewer rows.
_MANY_ROWS = 300_000
# From this size, finding each row's partner and fetching its fields is quicker than an ordered join.
_WORTH_FETCHING = 30_000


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
    # Polars would hold the side unchecked, while building it gives a clear refusal.
    if small.table.max_bytes > small.table.rows.room():
        return left, right
    return (replace(left, waits=True), right) if small is left else (left, replace(right, waits=True))


def listed_in(side: Side, other: Side) -> pl.Expr | None:
    """Whether a row's first key is among the other side's, as a test that Polars makes while it reads a file.

    That takes a whole-number key, and another side that is built and no larger.
    """
    whole = side.keys and side.table.schema[side.keys[0]] == pl.Int64 and not side.table.rows.is_small
    if not (whole and other.table.rows.is_built and other.table.max_rows <= side.table.max_rows):
        return None
    # Polars indexes the list anew for each part of the file, so repeats cost more than dropping them does.
    keys = other.table.frame[other.keys[0]].unique()
    return pl.col(side.keys[0]).is_in(pl.lit(keys.implode()))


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
    if one_each and _can_fetch(left, right):
        return _fetched(left, right, how)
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
        # Left to choose, Polars holds millions of left rows while it finds out which side is smaller.
        held = "force_right" if theirs.is_built and not ours.is_built else "auto"
        quick = joined(unsorted.plan, "none", build_side=held)
    if unsorted.is_source:
        return quick.in_order_of(unsorted.place, has_ties)
    # The left rows may be too many to sort, so a step that needs the order gets it from the join.
    table.rows.unsorted = dale.Unsorted(quick.lazy, unsorted.place, has_ties, is_source=False)
    return table


def _can_fetch(left: Side, right: Side) -> bool:
    ours, theirs = left.table.rows, right.table.rows
    if not (ours.is_built and theirs.is_built and theirs.max_rows > _WORTH_FETCHING):
        return False
    fits = ours.max_rows * (ours.row_width + theirs.row_width) < ours.room() // 4
    return fits and all(left.table.schema[key] in (pl.Int64, pl.String) for key in left.keys)


def _fetched(left: Side, right: Side, how: str) -> dale.Table:
    """The pairs of two built sides, where no right key repeats."""
    keys = ([dale.Column(key, side.table.frame[key]) for key in side.keys] for side in (left, right))
    partners, ours = dale.Matches.on(*keys, right_unique=True).group, left.table
    if how == "inner" and partners.has_nulls():
        ours, partners = ours.take(partners.is_not_null()), partners.drop_nulls()
    added = dale.Table.of(right.table.columns(n for n in right.table.names if n not in right.keys))
    # The right keys equal the left ones, so they need not be fetched.
    same = [
        dale.Column(theirs, dale.blank_where(ours.frame[own], partners.is_null()))
        for own, theirs in zip(left.keys, right.keys, strict=True)
    ]
    return ours.with_columns(*added.take(partners).columns(), *same)


def with_or_without_partner(left: Side, right: Side, matched: bool) -> dale.Table:
    """The left rows whose key the right side has, or lacks."""
    keys = right.table.lazy.select(right.keys)
    how: Literal["semi", "anti"] = "semi" if matched else "anti"
    plan = left.table.lazy.join(keys, left_on=left.keys, right_on=right.keys, how=how, maintain_order="left")
    return left.table.extended(plan, None, right.table)


def open_to_filters(
    pair: Callable[[Side, Side], dale.Table], left: Side, right: Side, how: str
) -> dale.Table:
    """What `pair` makes of the sides. If a filter follows, they are filtered first and paired anew."""

    def narrow(tests: Sequence[pl.Expr]) -> dale.Rows:
        ours, rest = dale.split_tests(tests, left.fields)
        theirs, others = dale.split_tests(rest, right.fields)
        if how == "inner":
            return open_to_filters(pair, left.where(ours), right.where(theirs), how).rows.filtered(others)
        if how == "left" and theirs and _none_passes(right.table.rows, theirs):
            # This is how a filter such as `is_null` asks for the rows that have no partner.
            alone = replace(left, table=with_or_without_partner(left.where(ours), right, False), waits=False)
            return pair(alone, replace(right, table=right.table.head(0), waits=False)).rows.filtered(rest)
        return open_to_filters(pair, left.where(ours), right, how).rows.filtered(rest)

    table = pair(left, right)
    if left.keys and how != "full" and not (table.rows.is_small or table.rows.is_built):
        table.rows.narrow = narrow
    return table


def _none_passes(rows: dale.Rows, tests: Sequence[pl.Expr]) -> bool:
    """Whether no row passes the tests, if that is cheap to find out."""
    return rows.depth <= 1 and not rows.run(rows.plan.filter(tests).head(1).select(pl.len())).item()
