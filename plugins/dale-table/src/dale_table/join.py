"""Joining two tables."""

from dataclasses import replace

import polars as pl

import dale
from dale_table.candidates import sifting_work, surviving_pairs
from dale_table.join_params import JoinParams
from dale_table.join_sides import each_group_once, prepared
from dale_table.pairing import Sides


def _estimate(registry: dale.DataRegistry, params: JoinParams) -> dale.CostEstimate:
    sides, params = prepared(registry, params)
    result, limits = _price_result(sides, params), registry.limits
    if not (params.where or params.best):
        return result
    limit = max(limits.max_result_rows, sides.left.height + sides.right.height)
    work = sifting_work(sides, params.where, params.best, limit, limits.max_result_bytes)
    return dale.CostEstimate(max(result.estimated_rows, work), result.estimated_bytes)


def _price_result(sides: Sides, params: JoinParams) -> dale.CostEstimate:
    left, right, group = sides.left, sides.right, sides.matches.group
    if params.how in ("semi", "anti"):
        rows = group.null_count() if params.how == "anti" else 0
        if params.where:
            rows += int(sides.matches.counts.sum())
        elif params.how == "semi":
            rows = group.count()
        return dale.CostEstimate(rows, left.nbytes)
    pairs = sides.price(keep_unmatched=params.how != "inner")
    rows, size = pairs.estimated_rows, pairs.estimated_bytes
    if params.best and right.height:
        size = min(size, left.nbytes + left.height * dale.row_bytes(right.frame).top_k(1).item())
    if params.how == "full":
        alone = right.height
        if not (params.where or params.best):
            alone -= int(each_group_once(sides.matches).counts.sum())
        rows += alone
        size += alone * dale.blank_row_bytes(left.frame) + (right.nbytes if alone else 0)
    return dale.CostEstimate(rows, size)


@dale.primitive(
    "join",
    JoinParams,
    cost_estimator=_estimate,
    decimals=True,
    creates_handle=True,
    keywords="merge combine match missing without unmatched exists cross range as-of latest nearest",
    example=dale.Example(
        data={
            "payments": [{"coin": "EUR", "day": 5}],
            "rates": [{"coin": "EUR", "day": 1, "rate": 1.1}, {"coin": "EUR", "day": 4, "rate": 1.2}],
        },
        params={
            "left_handle": "payments",
            "right_handle": "rates",
            "on": [{"left": "coin", "right": "coin"}],
            "where": {"field": "day_right", "op": "<=", "value": {"field": "day"}},
            "best": [{"field": "day_right", "order": "desc"}],
        },
        gives=[{"coin": "EUR", "day": 5, "day_right": 4, "rate": 1.2}],
    ),
)
def join(registry: dale.DataRegistry, params: JoinParams) -> dale.Table:
    """Join two lists; semi and anti keep the left rows with and without a match.

    A key with the same name on both sides appears once; all other fields of both sides are kept. Rows
    come in left and then right order, and with `full` the unmatched right rows come last. A pair that
    fails `where` is no match. The gate counts the pairs that `on` allows, before `where` and `best`, or the
    kilobytes that those two work through if that is more. An as-of lookup counts one a row: `where` is a
    single `<`, `<=`, `>` or `>=` between a left and a right field, and `best` starts with that right field,
    nearest first.
    """
    sides, params = prepared(registry, params)
    left, how = sides.left, params.how
    if (left.is_shapeless and how != "full") or (
        registry.data(params.right_handle).is_shapeless and how == "inner"
    ):
        return dale.Table.of([]).warn(*sides.warnings)
    if how in ("semi", "anti"):
        return left.take(_kept(registry, sides, params)).warn(*sides.warnings)
    if params.where or params.best:
        pairs = surviving_pairs(registry, sides, params.where, params.best)
        if how != "inner":
            pairs = _with_unmatched(pairs, "left", left.height).sort("left", maintain_order=True)
    else:
        pairs = pl.DataFrame(sides.matches.pairs(keep_unmatched=how != "inner"), ["left", "right"])
    if how == "full":
        pairs = _with_unmatched(pairs, "right", sides.right.height)
    joined = sides.joined(pairs["left"], pairs["right"], right_wins=pairs["left"].is_null())
    # Unknown left fields would have decided which right ones take the suffix.
    return replace(joined, open_ended=False) if left.open_ended or left.is_shapeless else joined


def _kept(registry: dale.DataRegistry, sides: Sides, params: JoinParams) -> pl.Series:
    """Which left rows a semi or an anti join keeps."""
    matched = sides.matches.group.is_not_null()
    if params.where:
        lefts = surviving_pairs(registry, sides, params.where, [], one_each=True)["left"]
        matched = pl.repeat(False, len(matched), eager=True).scatter(lefts, True)
    return matched if params.how == "semi" else ~matched


def _with_unmatched(pairs: pl.DataFrame, side: str, height: int) -> pl.DataFrame:
    return pl.concat([pairs, dale.absent_rows(pairs[side], height).to_frame(side)], how="diagonal")
