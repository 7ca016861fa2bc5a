"""Joining two tables."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_table.as_of import nearest_matches
from dale_table.candidates import check_pair_tests, sifting_work, surviving_pairs
from dale_table.pairing import Sides


class JoinKey(dale.Params):
    left: Annotated[dale.FieldName, dale.FieldOf("left_handle")]
    right: Annotated[dale.FieldName, dale.FieldOf("right_handle")]

    @model_validator(mode="before")
    @classmethod
    def _one_name_for_both(cls, raw: Any) -> Any:
        return {"left": raw, "right": raw} if isinstance(raw, str) else raw


class JoinParams(dale.NewHandleParams):
    left_handle: dale.ListHandle
    right_handle: dale.ListHandle
    on: list[JoinKey] = Field(description="equal fields; [] pairs every row with every row")
    how: Literal["inner", "left", "full", "semi", "anti"] = "inner"
    where: Annotated[dale.Predicate | None, dale.FieldOf(None)] = Field(
        None, description="a further test of each pair, on the joined names"
    )
    best: Annotated[list[dale.SortKey], dale.FieldOf(None)] = Field(
        [], description="keep each left row's first match in this order"
    )
    suffix: dale.NewField = Field("_right", description="for right fields whose name is taken")

    @model_validator(mode="after")
    def _check_best(self) -> Self:
        if self.best and self.how in ("semi", "anti"):
            raise ValueError(f"'{self.how}' adds no right fields, so leave out 'best'")
        return self


@dale.once_per_step
def _prepared(registry: dale.DataRegistry, params: JoinParams) -> tuple[Sides, JoinParams]:
    """The two sides, and what is left to do once their rows are matched."""
    sides = _sides(registry, params)
    nearest = nearest_matches(sides, params.where, params.best)
    if nearest is None:
        return sides, params
    return replace(sides, matches=nearest), params.model_copy(update={"where": None, "best": []})


def _sides(registry: dale.DataRegistry, params: JoinParams) -> Sides:
    left, right = registry.data(params.left_handle), registry.data(params.right_handle)
    if params.how in ("semi", "anti") and params.where is None:
        return Sides(left, dale.Table.of([], right.height), _match_any(left, right, params.on))
    merged = {key.left for key in params.on if key.left == key.right and key.left in left}
    columns = [
        column.named(column.name + params.suffix) if column.name in left else column
        for column in right.columns()
        if column.name not in merged
    ]
    for column in columns:
        if column.name in left:
            raise dale.FieldCollisionError(
                f"The left side already has a field {dale.quote(column.name)}. Choose another 'suffix'."
            )
    if params.how == "full":
        columns += right.columns(name for name in right.names if name in merged)
    renamed = dale.Table.of(columns, right.height, open_ended=right.open_ended or right.is_shapeless)
    sides = Sides(left, renamed, _match(left, right, params.on))
    check_pair_tests(sides, params.where, params.best)
    return sides.sharing_types()


def _match(left: dale.Table, right: dale.Table, on: list[JoinKey]) -> dale.Matches:
    if on:
        return dale.Matches.on(left.columns(key.left for key in on), right.columns(key.right for key in on))
    group = pl.repeat(0 if right.height else None, left.height, dtype=pl.UInt32, eager=True)
    return dale.Matches(group.alias(""), dale.row_numbers(right.height).implode())


def _match_any(left: dale.Table, right: dale.Table, on: list[JoinKey]) -> dale.Matches:
    """Matches that tell only which left rows have one. Grouping the smaller side is enough for that."""
    if left.height >= right.height:
        return _match(left, right, on)
    back = _match(right, left, [JoinKey(left=key.right, right=key.left) for key in on])
    _, matched = _each_group_once(back).pairs()
    return dale.Matches(dale.missing(left.height, pl.UInt32()).scatter(matched, 0))


def _each_group_once(matches: dale.Matches) -> dale.Matches:
    return dale.Matches(matches.group.unique(), matches.members)


def _estimate(registry: dale.DataRegistry, params: JoinParams) -> dale.CostEstimate:
    sides, params = _prepared(registry, params)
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
            alone -= int(_each_group_once(sides.matches).counts.sum())
        rows += alone
        size += alone * dale.blank_row_bytes(left.frame) + (right.nbytes if alone else 0)
    return dale.CostEstimate(rows, size)


@dale.primitive(
    "join",
    JoinParams,
    cost_estimator=_estimate,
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
    sides, params = _prepared(registry, params)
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
