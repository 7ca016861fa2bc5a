"""The two sides of a `join`: the names that their fields take, and which rows match."""

from dataclasses import replace
from typing import cast

import polars as pl

import dale
from dale_table.as_of import nearest_matches
from dale_table.candidates import check_pair_tests
from dale_table.join_params import JoinKey, JoinParams
from dale_table.pairing import Sides


@dale.once_per_step
def prepared(registry: dale.DataRegistry, params: JoinParams) -> tuple[Sides, JoinParams]:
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
    _, matched = each_group_once(back).pairs()
    return dale.Matches(dale.missing(left.height, pl.UInt32()).scatter(matched, 0))


def each_group_once(matches: dale.Matches) -> dale.Matches:
    """The groups that some left row matches."""
    # Group numbers are dense, so marking them is several times faster than hashing them.
    groups = matches.group.drop_nulls()
    seen = pl.zeros(cast(int, groups.max() or 0) + 1, pl.Boolean, eager=True).scatter(groups, True)
    return dale.Matches(seen.arg_true(), matches.members)
