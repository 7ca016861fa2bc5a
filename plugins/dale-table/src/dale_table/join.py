"""Joining two tables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

import dale
from dale_table import splits
from dale_table.as_of import AsOf
from dale_table.join_params import JoinParams
from dale_table.join_plans import (
    awaiting_filter,
    listed_in,
    open_to_filters,
    paired,
    smaller_first,
    with_or_without_partner,
    without_strays,
)
from dale_table.key_checks import (
    Pairs,
    count_pairs,
    looked_up,
    many_to_many,
    require_expected,
    require_no_near_miss,
)
from dale_table.sides import Side, keyed_sides, unmatched, unmatched_remark
from dale_table.sifting import Sifting

EMPTY_SIDE = "One side is an empty list. Any field that it might have had is missing."
_KEPT = {
    "inner": "keeping only pairs that match",
    "left": "keeping left rows that have no match",
    "full": "keeping rows of both sides that have no match",
}


@dataclass(frozen=True)
class _Join:
    """A checked join. `merged` has the hidden right column behind each key that appears once."""

    left: Side
    right: Side
    merged: dict[str, str]
    pairs: Pairs | None = None
    sifting: Sifting | None = None
    partners: pl.Series | None = None


def _sides(registry: dale.DataRegistry, params: JoinParams) -> _Join:
    left, right = (
        dale.Query(registry.data(name), by_row=True) for name in (params.left_handle, params.right_handle)
    )
    keys = [(dale.term_of(key.left, left), dale.term_of(key.right, right)) for key in params.on]
    same = {key.left for key in params.on if isinstance(key.left, str) and key.left == key.right} & {
        *left.names
    }
    merged = {name: dale.hidden_name() for name in same if name in right.table and params.how == "full"}
    added = []
    for name in right.names if params.where or params.how not in ("semi", "anti") else ():
        new = merged.get(name) or name + params.suffix * (name in left.table)
        if name not in same and new in left.table:
            raise dale.FieldCollisionError(
                f"The left side already has a field {dale.quote(new)}. Choose another 'suffix'."
            )
        added += [replace(right.field(name), name=new)] if name in merged or name not in same else []
    return _Join(
        *keyed_sides((left, map(left.field, left.names)), (right, added), keys, params.match), merged
    )


@dale.once_per_step
def _checked(registry: dale.DataRegistry, params: JoinParams) -> _Join:
    step = _sides(registry, params)
    left, right, sifts = step.left, step.right, bool(params.where or params.best)
    if sifts:
        Sifting(registry, left, right, params, dry=True)
    elif registry.is_filtered_later and params.on and params.how in ("inner", "left"):
        left, right = awaiting_filter(left, right)
    if params.match is None:
        require_no_near_miss(registry, left, right, both_ways=params.how not in ("semi", "anti"))
    if params.expect:
        require_expected(left, right, params.expect)
    if params.how in ("semi", "anti") and not sifts:
        return step
    if (as_of := AsOf.of(left, right, params.where, params.best)) and (
        partners := as_of.partners(left, right)
    ) is not None:
        return replace(step, partners=partners)
    if sifts:
        sifting = Sifting(registry, left, right, params)
        return replace(step, pairs=sifting.pairs, sifting=sifting)
    for one, other in ((left, right), (right, left)):
        if one.waits and one.is_unique:
            pairs = looked_up(one, other, (left.table.max_rows, right.table.max_rows))
            return replace(step, left=left, right=right, pairs=pairs)
    left, right = without_strays(left, right, params.how) if params.on else (left, right)
    pairs = count_pairs(registry, left, right, repeats=params.expect == "many_to_many")
    if pairs.shared_repeat is not None and not params.expect:
        raise many_to_many(left, pairs.shared_repeat)
    return replace(step, left=left, right=right, pairs=pairs)


def _estimate(registry: dale.DataRegistry, params: JoinParams) -> dale.CostEstimate:
    step = _checked(registry, params)
    left, right, pairs = step.left.table, step.right.table, step.pairs
    padded = left.max_bytes + left.max_rows * dale.blank_row_bytes(right.head(0).frame)
    if pairs is None:
        added = 0 if step.partners is None else int(dale.row_bytes(right.frame).gather(step.partners).sum())
        rest = right.max_rows * (params.how == "full")
        return dale.CostEstimate(
            left.max_rows + rest, padded + added + _padded(right, left) * bool(rest), grows=False
        )
    rows, size = pairs.count, pairs.size
    alone = (left.max_rows, right.max_rows) if step.sifting else pairs.alone
    if params.how in ("left", "full", "anti") and alone[0]:
        rows, size = (
            rows + alone[0] * (pairs.unique is not step.right or step.sifting is not None),
            size + padded,
        )
    if params.how == "full" and alone[1]:
        rows, size = rows + alone[1], size + _padded(right, left)
    if params.how in ("semi", "anti") or params.best:
        size = min(size, padded + left.max_rows * _widest(step.right) + _padded(right, left))
    work = step.sifting.work if step.sifting else 0
    return dale.CostEstimate(max(rows, work), size, grows=pairs.unique is None or work > 4 * rows)


def _padded(table: dale.Table, other: dale.Table) -> int:
    """The bytes of a side's rows, each beside a row of missing values."""
    return table.max_bytes + table.max_rows * dale.blank_row_bytes(other.head(0).frame)


def _widest(side: Side) -> int:
    table = side.table
    return int(dale.row_bytes(table.frame).top_k(1).sum() if table.rows.is_built else table.rows.row_width)


def _says(params: JoinParams) -> str:
    tests = [f"{dale.in_words(key.left)} = {dale.in_words(key.right)}" for key in params.on]
    tests += [dale.in_words(params.where)] if params.where else []
    on = f" where {' and '.join(tests)}" if tests else ""
    on += " (ignoring case and spaces)" * (params.match == "loose")
    if params.how in ("semi", "anti"):
        some = "a" if params.how == "semi" else "no"
        return f"keep rows of {params.left_handle} that have {some} row in {params.right_handle}{on}"
    best = f", taking the first by {dale.in_words(params.best)}" if params.best else ""
    expect = f", expecting {params.expect.replace('_', ' ')}" if params.expect else ""
    return f"pair {params.left_handle} with {params.right_handle}{on}{best}, {_KEPT[params.how]}{expect}"


@dale.primitive(
    "join",
    JoinParams,
    cost_estimator=_estimate,
    decimals=True,
    basic=True,
    needs="carried",
    consults=lambda params: (
        {params.right_handle} - {params.left_handle} if params.how in ("semi", "anti") else ()
    ),
    says=_says,
    splits=splits.join,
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
            "on": ["coin"],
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
    fails `where` is no match.

    The join stops if a key repeats on both sides, unless it has `expect`, `where` or `best`. It also stops if
    text keys differ only in case, spaces, quotes, dashes, leading zeros or Unicode form, unless
    `match` says which is meant.

    A join is priced by the number of row pairs whose keys match. `where` does not lower the price, because
    every pair must still be tested. An as-of lookup is priced by its rows: there, `where` is a single `<`,
    `<=`, `>` or `>=` between a left and a right field, and `best` starts with that right field, nearest
    first.
    """
    step, how = _checked(registry, params), params.how
    left, right = (registry.data(name) for name in (params.left_handle, params.right_handle))
    if (left.is_shapeless and how != "full") or (right.is_shapeless and how == "inner"):
        return dale.Table.of([])
    if how in ("semi", "anti"):
        kept = _with_or_without(registry, step, how == "semi")
        return left.with_rows(kept.keeping(left.__contains__).rows)
    query = dale.Query(_rows(step, params, _estimate(registry, params).estimated_rows), by_row=True)
    fields = {name: query.field(name) for name in (*step.left.fields, *step.right.fields)}
    for name, hidden in step.merged.items():
        both = dale.one_type([fields[name], replace(fields.pop(hidden), name=name)], allow_mixed=True)
        fields[name] = both[0].becomes(
            pl.coalesce(term.expr for term in both),
            doubt=dale.first_doubt(both),
            traits=dale.shared_traits(both),
        )
    # Unknown left fields would have decided which right ones take the suffix.
    joined = query.select(
        fields.values(), open_ended=step.right.table.open_ended and not step.left.table.open_ended
    )
    remarks = _remarks(registry, step, params)
    return joined.changed(
        remarks=remarks, notes=(EMPTY_SIDE,) * joined.open_ended, decisions=_assumed(step, params)
    )


def _remarks(
    registry: dale.DataRegistry, step: _Join, params: JoinParams
) -> tuple[Callable[[], str | None], ...]:
    """What counts the unmatched rows, if anyone asks."""
    sifting, partners = step.sifting, step.partners
    if sifting:
        return (unmatched(lambda: sifting.left_rows(matched=False).size, step.left, "left"),)
    if partners is not None:
        return (unmatched(partners.null_count, step.left, "left"),)
    whole = step if step.left.is_whole and step.right.is_whole else _sides(registry, params)
    sides = [(whole.left, whole.right, "left"), (whole.right, whole.left, "right")]
    return tuple(unmatched_remark(*each) for each in sides if params.on)


def _with_or_without(registry: dale.DataRegistry, step: _Join, matched: bool) -> dale.Table:
    left, right = step.left, step.right
    if step.sifting:
        return step.sifting.left_rows(matched)
    if not left.keys:
        return left.table if bool(right.table.height) == matched else left.table.head(0)
    return open_to_filters(partial(_by_key, registry, matched), left, right, "semi")


def _by_key(registry: dale.DataRegistry, matched: bool, left: Side, right: Side) -> dale.Table:
    if smaller_first(left, right)[0] is left and left.hold(registry):
        _, right = without_strays(left, right, "anti")
    if right.table.max_rows <= left.table.max_rows:
        right.hold(registry)
    if len(left.keys) == 1 and (listed := listed_in(left, right)) is not None:
        return dale.Query(left.table, by_row=True).filter(listed if matched else ~listed.fill_null(False))
    return with_or_without_partner(left, right, matched)


def _rows(step: _Join, params: JoinParams, max_rows: int) -> dale.Table:
    """Both sides' columns, for each row of the result."""
    left, right = step.left, step.right
    if step.sifting and params.how == "inner" and not params.best:
        return step.sifting.passing()
    if step.sifting:
        left, right = step.sifting.by_partner()
    elif step.partners is not None:
        partner, number = dale.Column(dale.hidden_name(), step.partners), dale.hidden_name()
        left = replace(left, table=left.table.with_columns(partner), keys=[partner.name])
        right = replace(right.numbered(number), keys=[number])
    elif not left.keys and params.how != "inner" and not (left.table.height and right.table.height):
        left, right = (
            replace(side.numbered(name), keys=[name])
            for side in (left, right)
            for name in [dale.hidden_name()]
        )
    one_each = step.pairs is not None and step.pairs.unique is right

    def pair(ours: Side, theirs: Side) -> dale.Table:
        sides = (ours, theirs) if ours is left else without_strays(ours, theirs, params.how)
        return paired(*sides, params.how, max_rows, one_each)

    table = open_to_filters(pair, left, right, params.how)
    if step.pairs and step.pairs.unique and not step.sifting:
        # Each row of the other side is there once at most.
        table.rows.origins = (left if one_each else right).table.rows.origins
    return table


def _assumed(step: _Join, params: JoinParams) -> dict[str, str]:
    """That the key of the table which was looked up is unique, for a saved plan to insist on."""
    unique = step.pairs.unique if step.pairs and not (step.sifting or params.expect) else None
    if unique is None or not unique.is_whole:
        return {}
    if unique is step.right:
        return {"expect": "many_to_one"}
    return {"expect": "one_to_many"} if unique is step.left is smaller_first(step.left, step.right)[0] else {}
