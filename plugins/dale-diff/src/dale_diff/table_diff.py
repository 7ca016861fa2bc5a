"""What changed between two tables, cell by cell."""

from dataclasses import dataclass
from typing import Annotated

import polars as pl
from pydantic import Field

import dale
from dale_diff import splits
from dale_diff.cells import differ, stackable
from dale_diff.loose import Match, loosely
from dale_diff.nearness import NUMBERS, Scale
from dale_diff.pairing import Pairing, stable_order

_STATUSES = pl.Series(["changed", "new", "removed"])


class TableDiffParams(dale.NewHandleParams):
    current_handle: dale.ListHandle
    previous_handle: dale.ListHandle
    key_fields: list[dale.FieldName] = Field(min_length=1)
    fields: Annotated[list[dale.FieldName] | None, dale.FieldOf(None)] = Field(
        None, description="default: all"
    )
    tolerance: float = Field(0, ge=0, description="numbers this close are equal")
    match: Match = None


@dataclass(frozen=True)
class _Change:
    """The rows, on each side, in which one field changed."""

    current: dale.Column
    previous: dale.Column
    rows: pl.Series
    partners: pl.Series

    def cells(self) -> list[dale.Column]:
        return [self.previous.take(self.partners), self.current.take(self.rows)]


@dataclass(frozen=True)
class _Diff:
    pairing: Pairing
    keys: list[dale.Column]
    changes: list[_Change]
    as_mixed: bool


def _field_pair(current: dale.Table, previous: dale.Table, name: str) -> tuple[dale.Column, dale.Column]:
    """A field of both tables. One that only one table has is missing throughout the other."""
    ours, theirs = _optional(current, name), _optional(previous, name)
    if ours is None and theirs is None:
        for table in (current, previous):
            table.column(name)
    return (
        ours or dale.Column(name, dale.missing(current.height)),
        theirs or dale.Column(name, dale.missing(previous.height)),
    )


def _optional(table: dale.Table, name: str) -> dale.Column | None:
    try:
        return table.column(name) if table.frame.width else None
    except dale.FieldNotFoundError:
        return None


def _change(current: dale.Column, previous: dale.Column, pairing: Pairing, tolerance: float) -> _Change:
    before = previous.take(pairing.partners)
    changed = differ(current, before) & pairing.partners.is_not_null()
    if tolerance and {current.kind, previous.kind} <= NUMBERS:
        scale = Scale.of(current, before, tolerance)
        changed &= ~scale.near(scale.left, scale.right)
    rows = changed.arg_true()
    return _Change(current, previous, rows, pairing.partners.gather(rows))


@dale.once_per_step
def _diff(registry: dale.DataRegistry, params: TableDiffParams) -> _Diff:
    current, previous = registry.data(params.current_handle), registry.data(params.previous_handle)
    sides = []
    for handle in (params.current_handle, params.previous_handle):
        try:
            sides.append(registry.data(handle).columns(dict.fromkeys(params.key_fields)))
            dale.require_unique(sides[-1], "Add a key field, or keep one row for each key with top_k.")
        except dale.DaleError as error:
            raise error.within(f"Handle {dale.quote(handle)}") from None
    pairing = Pairing.by_key(sides[0], sides[1], params.match)
    names = current.names + previous.names if params.fields is None else params.fields
    pairs = [_field_pair(current, previous, n) for n in dict.fromkeys(names) if n not in params.key_fields]
    typed = [column for pair in pairs for column in pair if column.kind != "null"]
    as_mixed = len({c.values.dtype for c in typed}) > 1 and not {c.kind for c in typed} <= NUMBERS
    keys = [pairing.either(a, b) for a, b in zip(*sides, strict=True)]
    return _Diff(pairing, keys, [_change(a, b, pairing, params.tolerance) for a, b in pairs], as_mixed)


def _estimate(registry: dale.DataRegistry, params: TableDiffParams) -> dale.CostEstimate:
    diff = _diff(registry, params)
    key_bytes = dale.row_bytes(dale.Table.of(diff.keys).frame)
    widest = max(
        [16, *(dale.cell_width(c.values.dtype) for d in diff.changes for c in (d.current, d.previous))]
    )
    lines = pl.concat(diff.pairing.unpaired)
    rows, size = len(lines), int(key_bytes.gather(lines).sum()) + len(lines) * 2 * widest
    for change in (change for change in diff.changes if len(change.rows)):
        rows += len(change.rows)
        size += int(key_bytes.gather(change.rows).sum()) + len(change.rows) * len(
            change.current.name.encode()
        )
        for cells in change.cells():
            # The room to spare is for a cell that widens on joining the others.
            size += dale.size_of(stackable(cells, diff.as_mixed).values) + len(change.rows) * 2 * widest
    return dale.CostEstimate(rows, size + rows * (dale.size_of(_STATUSES.head(1)) + 16))


def _says(params: TableDiffParams) -> str:
    fields = "every field" if params.fields is None else dale.in_words(params.fields) or "no field"
    slack = f", ignoring differences up to {params.tolerance:,.15g}" if params.tolerance else ""
    return (
        f"compare {fields} of {params.current_handle} with {params.previous_handle}, "
        f"by {dale.in_words(params.key_fields)}{loosely(params.match)}{slack}"
    )


@dale.primitive(
    "table_diff",
    TableDiffParams,
    cost_estimator=_estimate,
    decimals=True,
    needs=lambda params: "all" if params.fields is None else "named",
    says=_says,
    splits=splits.table_diff,
    creates_handle=True,
    keywords="compare changes cells columns versions snapshot before after added deleted modified audit",
    example=dale.Example(
        data={
            "today": [{"sku": "A", "price": 12}, {"sku": "C", "price": 7}],
            "yesterday": [{"sku": "A", "price": 10}],
        },
        params={"current_handle": "today", "previous_handle": "yesterday", "key_fields": ["sku"]},
        gives=[
            {"sku": "A", "status": "changed", "field": "price", "previous_value": 10, "current_value": 12},
            {"sku": "C", "status": "new", "field": None, "previous_value": None, "current_value": None},
        ],
    ),
)
def table_diff(registry: dale.DataRegistry, params: TableDiffParams) -> dale.Table:
    """List changed cells and new or removed rows: keys + {status, field, previous_value, current_value}.

    `status` is `changed`, `new` or `removed`; the last two have no field or values. A repeated key is
    `DUPLICATE_KEY`. Keys and values compare as in `dict_diff`, and a field that one table lacks is missing.
    When the compared fields differ in type, and are not all numbers, the two value fields are `mixed`. Rows
    follow the current table and then its fields, and the removed rows come last.
    """
    diff = _diff(registry, params)
    new, removed = diff.pairing.unpaired
    cells = [stackable(column, diff.as_mixed) for change in diff.changes for column in change.cells()]
    gaps = dale.Column("", dale.missing(len(new) + len(removed)))
    *values, padding = dale.unify([*cells, gaps])
    lines = pl.concat([*(change.rows for change in diff.changes), new, removed])
    counts = [len(change.rows) for change in diff.changes]
    names = pl.Series([*(change.current.name for change in diff.changes), None], dtype=pl.String)
    order = stable_order(lines)
    doubt = None if diff.as_mixed else dale.first_doubt(cells)
    traits = dale.shared_traits(cells)
    described = [
        dale.Column("status", _repeated(_STATUSES, [sum(counts), len(new), len(removed)])),
        dale.Column("field", _repeated(names, [*counts, len(padding)])),
        dale.Column("previous_value", pl.concat([*values[::2], padding]), doubt, traits),
        dale.Column("current_value", pl.concat([*values[1::2], padding]), doubt, traits),
    ]
    lines = lines.gather(order)
    return dale.Table.of([*(key.take(lines) for key in diff.keys), *(part.take(order) for part in described)])


def _repeated(labels: pl.Series, counts: list[int]) -> pl.Series:
    return labels.gather(dale.list_items(dale.row_numbers(len(labels)).repeat_by(pl.Series(counts))))
