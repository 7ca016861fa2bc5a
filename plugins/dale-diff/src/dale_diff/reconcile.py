"""Two ledgers, paired line by line."""

from dataclasses import replace
from typing import Annotated, Any, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_diff import splits
from dale_diff.candidates import Candidates
from dale_diff.loose import Match, as_matched, loosely
from dale_diff.nearness import Scale
from dale_diff.pairing import Pairing
from dale_diff.partners import groups, in_turn, most_and_closest

_STATUSES = pl.Series(["matched", "left_only", "right_only"])
_FREE_PAIRS_A_ROW = 8


class FieldPair(dale.Params):
    left: dale.FieldName
    right: Annotated[dale.FieldName, dale.FieldOf("right_handle")]

    @model_validator(mode="before")
    @classmethod
    def _one_name_for_both(cls, raw: Any) -> Any:
        return {"left": raw, "right": raw} if isinstance(raw, str) else raw


class NearPair(FieldPair):
    tolerance: float = Field(ge=0, description="widest gap, inclusive; seconds for dates and times")


class ReconcileParams(dale.NewHandleParams):
    left_handle: dale.ListHandle
    right_handle: dale.ListHandle
    on: list[FieldPair] = Field([], max_length=64)
    within: list[NearPair] = Field([], max_length=16)
    match: Match = None
    suffix: dale.NewField = "_right"
    as_: dale.NewField = "status"

    @model_validator(mode="after")
    def _something_matches(self) -> Self:
        if not self.on and not self.within:
            raise ValueError("give on, within or both")
        return self


@dale.once_per_step
def _keys(
    registry: dale.DataRegistry, params: ReconcileParams
) -> tuple[list[dale.Column], list[dale.Column]]:
    left, right = registry.data(params.left_handle), registry.data(params.right_handle)
    ours, theirs = (
        left.columns(pair.left for pair in params.on),
        right.columns(pair.right for pair in params.on),
    )
    if params.match is None and len(ours) == 1 and ours[0].kind == "str":
        # A blank reference is no reference, in JSON as in CSV.
        ours = [replace(ours[0], values=ours[0].values.replace("", None))]
    return as_matched(ours, theirs, params.match), as_matched(theirs, ours, params.match)


@dale.once_per_step
def _candidates(registry: dale.DataRegistry, params: ReconcileParams) -> tuple[Candidates, list[Scale]]:
    left, right = registry.data(params.left_handle), registry.data(params.right_handle)
    scales = [Scale.of(left.column(p.left), right.column(p.right), p.tolerance) for p in params.within]
    if params.on:
        ours, theirs = groups(*_keys(registry, params))
    else:
        theirs = pl.zeros(right.height, pl.UInt32, eager=True)
        ours = pl.repeat(0 if right.height else None, left.height, dtype=pl.UInt32, eager=True)
    return Candidates.of(ours, theirs, scales), scales


@dale.once_per_step
def _pairing(registry: dale.DataRegistry, params: ReconcileParams) -> Pairing:
    if params.within:
        candidates, scales = _candidates(registry, params)
        partners = most_and_closest(candidates.pairs(), scales, registry.data(params.left_handle).height)
    else:
        partners = in_turn(*_keys(registry, params))
    pairing = Pairing.of(partners, registry.data(params.right_handle).height)
    if params.match is None:
        pairing.require_no_near_miss(*_keys(registry, params))
    return pairing


def _estimate(registry: dale.DataRegistry, params: ReconcileParams) -> dale.CostEstimate:
    sides = registry.data(params.left_handle), registry.data(params.right_handle)
    lines = sum(side.frame.height for side in sides)
    pairs = _candidates(registry, params)[0].count if params.within else 0
    if pairs <= lines:
        lines = _pairing(registry, params).height
    size = lines * dale.size_of(_STATUSES.tail(1))
    for side in sides:
        size += side.nbytes + (lines - side.height) * dale.blank_row_bytes(side.frame)
    # Each row is in one line, so only a great many competing pairs are worth asking about.
    crowded = pairs > _FREE_PAIRS_A_ROW * lines
    return dale.CostEstimate(max(lines, pairs), size, grows=crowded)


def _says(params: ReconcileParams) -> str:
    rules = [f"{dale.in_words(p.left)} = {dale.in_words(p.right)}{loosely(params.match)}" for p in params.on]
    rules += [
        f"{dale.in_words(p.left)} is within {p.tolerance:,.15g} (seconds, for times) "
        f"of {dale.in_words(p.right)}"
        for p in params.within
    ]
    return (
        f"pair rows of {params.left_handle} and {params.right_handle} one to one where {' and '.join(rules)}"
    )


@dale.primitive(
    "reconcile",
    ReconcileParams,
    cost_estimator=_estimate,
    decimals=True,
    needs="carried",
    says=_says,
    splits=splits.reconcile,
    creates_handle=True,
    keywords="bank ledger statement invoices payments pair match once unmatched leftovers tolerance",
    example=dale.Example(
        data={
            "bank": [{"amount": 40, "day": "2026-03-02"}, {"amount": 40, "day": "2026-03-05"}],
            "ledger": [{"amount": 40, "day": "2026-03-04"}],
        },
        params={
            "left_handle": "bank",
            "right_handle": "ledger",
            "on": [{"left": "amount", "right": "amount"}],
            "within": [{"left": "day", "right": "day", "tolerance": 259200}],
        },
        gives=[
            {
                "status": "left_only",
                "amount": 40,
                "day": "2026-03-02",
                "amount_right": None,
                "day_right": None,
            },
            {
                "status": "matched",
                "amount": 40,
                "day": "2026-03-05",
                "amount_right": 40,
                "day_right": "2026-03-04",
            },
        ],
    ),
)
def reconcile(registry: dale.DataRegistry, params: ReconcileParams) -> dale.Table:
    """Pair rows one to one: status (matched|left_only|right_only) and both sides' fields.

    A pair is equal in every `on` and near in every `within`. The step makes as many pairs as it can, and then
    the least total distance, which counts each gap as a share of its tolerance. Rows that are alike pair off
    in turn. A missing value matches nothing. A day is 86400 seconds. Left rows keep their order; the right
    leftovers follow in theirs. A right field whose name is taken gets `suffix`. Leftovers whose text differs
    only in case or spaces stop the step, unless `match` is set. The gate counts the pairs that agree `on` and
    pass the most selective of `within`, and objects only to more than 8 for each row.
    """
    left, right = registry.data(params.left_handle), registry.data(params.right_handle)
    if params.as_ in left:
        raise dale.FieldCollisionError(
            f"The left side already has a field {dale.quote(params.as_)}. Rename the status with 'as'."
        )
    pairing = _pairing(registry, params)
    codes = pairing.partners.is_null().cast(pl.UInt32).extend_constant(2, len(pairing.leftovers))
    taken = {params.as_, *left.names}
    theirs = (c.named(c.name + params.suffix) if c.name in taken else c for c in right.columns())
    status = dale.Column(params.as_, _STATUSES.gather(codes))
    columns = [status, *map(pairing.left, left.columns()), *map(pairing.right, theirs)]
    # Unknown left fields would have decided which right ones take the suffix.
    unknown = right.is_shapeless and not (left.open_ended and left.height)
    table = dale.Table.of(columns, open_ended=unknown)
    if unknown and left.height:
        return table.changed(notes=("The right side is empty. Any field that it might have had is missing.",))
    if left.height and right.height and len(pairing.leftovers) == right.height:
        return table.changed(remarks=(lambda: "No rows were paired.",))
    return table
