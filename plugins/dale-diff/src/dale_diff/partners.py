"""One-to-one choices among the rows that could be paired."""

from collections.abc import Sequence
from math import inf
from typing import cast

import polars as pl

import dale
from dale_diff.nearness import Scale
from dale_diff.pairing import group_sizes, stable_order


def in_turn(left: Sequence[dale.Column], right: Sequence[dale.Column]) -> pl.Series:
    """Each left row's partner, when the nth row with a key takes the nth right row with that key."""
    left_groups, right_groups = groups(left, right)
    rights = stable_order(right_groups)
    counts = group_sizes(right_groups, len(right_groups))
    turns = (
        left_groups.to_frame("group")
        .select(pl.int_range(pl.len(), dtype=pl.UInt32).over("group"))
        .to_series()
    )
    places = (counts.cum_sum() - counts).gather(left_groups) + turns
    return rights.gather(dale.blank_where(places, (turns >= counts.gather(left_groups)).fill_null(False)))


def groups(left: Sequence[dale.Column], right: Sequence[dale.Column]) -> tuple[pl.Series, pl.Series]:
    """Each side's rows, labelled with the first right row that has their key. A left row may have none."""
    a, b = dale.aligned_keys(left, right)
    both = pl.concat([b, a])
    first = dale.first_rows([dale.Column("", key) for key in both])
    ours = first.slice(b.height)
    incomplete = a.select(pl.any_horizontal(pl.all().is_null())).to_series()
    return dale.blank_where(ours, (ours >= b.height) | incomplete), first.head(b.height)


def most_and_closest(pairs: pl.DataFrame, scales: list[Scale], left_height: int) -> pl.Series:
    """Each left row's partner, among the pairs that are near on every scale."""
    pairs = pairs.with_columns(distance=pl.lit(0.0))
    for scale in scales:
        a, b = scale.left.gather(pairs["left"]), scale.right.gather(pairs["right"])
        share = scale.gaps(a, b).abs().cast(pl.Float64) / scale.unit
        pairs = pairs.with_columns(pl.col("distance") + share).filter(scale.near(a, b))
    pairs = pairs.sort("distance", "left", "right")
    partners = _closest_first(pairs.drop("distance"), left_height)
    pairs = pairs.with_columns(taken=partners.gather(pairs["left"]).eq_missing(pairs["right"]))
    pairs = pairs.with_columns(left_content=_content(pairs, "left"), right_content=_content(pairs, "right"))
    if pairs["left_content"].all() or pairs["right_content"].all():
        return partners
    # SciPy is slow to load, and most ledgers do without it.
    from dale_diff.most_pairs import improved

    return improved(pairs, scales, partners)


def _content(pairs: pl.DataFrame, side: str) -> pl.Series:
    """For each pair, whether one side's row has a partner, and none could be closer."""
    rows, taken = pairs[side], pairs.filter("taken")
    size = cast(int, rows.max() or 0) + 1
    own = pl.repeat(inf, size, eager=True).scatter(taken[side], taken["distance"])
    wanting = rows.filter(pairs["distance"] < own.gather(rows))
    return pl.repeat(True, size, eager=True).scatter(wanting.unique(), False).gather(rows)


def _closest_first(pairs: pl.DataFrame, left_height: int) -> pl.Series:
    """Each left row's partner, when the pairs are taken in their order. That is usually the best there is."""
    partners = dale.missing(left_height, pl.UInt32())
    # A pair that is the first for both its rows is certain to be taken, and most pairs are settled that way.
    while count := pairs.height:
        taken = pairs.filter(pl.col("left").is_first_distinct() & pl.col("right").is_first_distinct())
        partners = partners.scatter(taken["left"], taken["right"])
        pairs = pairs.filter(
            partners.gather(pairs["left"]).is_null(), ~pl.col("right").is_in(taken["right"].implode())
        )
        if pairs.height > 0.8 * count:
            return _one_by_one(pairs, partners)
    return partners


def _one_by_one(pairs: pl.DataFrame, partners: pl.Series) -> pl.Series:
    """Settle long chains, in which each choice waits for the one before it."""
    chosen: dict[int, int] = {}
    used: set[int] = set()
    for left, right in pairs.iter_rows():
        if left not in chosen and right not in used:
            chosen[left] = right
            used.add(right)
    return partners.scatter(list(chosen), list(chosen.values()))
