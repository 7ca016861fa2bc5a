"""Values that only one side has."""

from typing import Annotated

import dale
from dale_diff import splits
from dale_diff.loose import Match, as_matched, loosely, require_no_near_miss
from dale_diff.pairing import whole_key


class SetDifferenceParams(dale.NewHandleParams):
    handle: dale.Handle
    other_handle: dale.Handle
    field: dale.FieldName | None = None
    other_field: Annotated[dale.FieldName | None, dale.FieldOf("other_handle")] = None
    match: Match = None


def _members(table: dale.Table, field: str | None) -> list[dale.Column] | None:
    """The field, or a dict's key fields, or the only field there is."""
    if field is not None:
        return [table.column(field)]
    if table.kind == "dict":
        return table.columns(table.key_fields)
    return table.columns(table.names or ["value"]) if len(table.names) <= 1 else None


def _says(params: SetDifferenceParams) -> str:
    ours = dale.in_words(params.field) if params.field else "keys or values"
    theirs = f" in {dale.in_words(params.other_field)}" if params.other_field else ""
    return (
        f"list the {ours} of {params.handle} that {params.other_handle} lacks{theirs}{loosely(params.match)}"
    )


@dale.primitive(
    "set_difference",
    SetDifferenceParams,
    bounded_by_input=True,
    decimals=True,
    needs=lambda params: "named" if params.field and params.other_field else "all",
    says=_says,
    splits=splits.set_difference,
    creates_handle=True,
    keywords="missing absent only in except minus not in other unmatched never",
    example=dale.Example(
        data={"staff": [{"user": "ana"}, {"user": "bo"}], "trained": [{"user": "bo"}]},
        params={"handle": "staff", "other_handle": "trained", "field": "user"},
        gives={"ana"},
    ),
)
def set_difference(registry: dale.DataRegistry, params: SetDifferenceParams) -> dale.Table:
    """Make a set of the values of `field`, or the keys, that the other handle lacks.

    With no field, a dict gives its keys, and a set or a list with one field gives its values. For a wider
    list, `other_field` defaults to `field`. A missing value is a member like any other. Members keep the
    order of their first appearance. One that the other handle has but for case or spaces stops the step,
    unless `match` is set.
    """
    table, other = registry.data(params.handle), registry.data(params.other_handle)
    ours = _members(table, params.field)
    if ours is None:
        raise dale.InvalidParamsError(f"{dale.quote(params.handle)} has several fields. Give field.")
    theirs = _members(other, params.other_field)
    if theirs is None:
        try:
            theirs = other.columns(column.name for column in ours)
        except dale.FieldNotFoundError as error:
            raise error.within(f"Handle {dale.quote(params.other_handle)} needs other_field") from None
    left, right = as_matched(ours, theirs, params.match), as_matched(theirs, ours, params.match)
    if len(left) != len(right):
        left, right = [whole_key(left)], [whole_key(right)]
    a, b = dale.aligned_keys(left, right)
    only = a.with_row_index("row").join(b, on=a.columns, how="anti", nulls_equal=True, maintain_order="left")
    rows = only.unique(a.columns, keep="first", maintain_order=True)["row"]
    if params.match is None:
        require_no_near_miss([key.take(rows) for key in left], right)
    return dale.Table.of([whole_key(ours).named("value").take(rows)], kind="set", holds="value")
