"""What changed between two dicts."""

from dataclasses import dataclass

import polars as pl

import dale
from dale_diff import splits
from dale_diff.cells import differ
from dale_diff.loose import Match, loosely
from dale_diff.pairing import Pairing, stable_order, whole_key

_STATUSES = pl.Series(["unchanged", "changed", "new", "removed"])


class DictDiffParams(dale.NewHandleParams):
    current_handle: dale.DictHandle
    previous_handle: dale.DictHandle
    match: Match = None


@dataclass(frozen=True)
class _Entries:
    """A dict with one row for each key. `order` and `lengths` cut a dict of many records into its lists."""

    table: dale.Table
    keys: list[dale.Column]
    order: pl.Series | None = None
    lengths: pl.Series | None = None

    def column(self, name: str, without: frozenset[str] = frozenset()) -> dale.Column:
        table = self.table
        if table.holds == "value":
            return table.column(table.value_fields[0]).named(name)
        return dale.Column(name, self._records(without), None, dale.Traits(parts=table.traits))

    def _records(self, without: frozenset[str]) -> pl.Series:
        table = self.table
        shown = table.names if table.keys_in_records else table.value_fields
        kept = [name for name in shown if name not in without]
        records = dale.Table.of(table.columns(kept), table.height).frame.to_struct()
        if self.order is None or self.lengths is None:
            return records
        return dale.make_lists(records.gather(self.order), self.lengths)


def _entries(table: dale.Table, as_tuple: bool) -> _Entries:
    keys = [table.key()] if as_tuple else table.columns(table.key_fields)
    if table.holds != "records":
        return _Entries(table, keys)
    first = dale.first_rows(keys)
    order = stable_order(first)
    runs = first.gather(order).rle().struct.unnest()
    return _Entries(table, [key.take(runs["value"]) for key in keys], order, runs["len"])


def _field_names(dtype: object) -> set[str]:
    if isinstance(dtype, pl.List):
        return _field_names(dtype.inner)
    return {field.name for field in dtype.fields} if isinstance(dtype, pl.Struct) else set()


@dale.once_per_step
def _paired(registry: dale.DataRegistry, params: DictDiffParams) -> tuple[_Entries, _Entries, Pairing]:
    tables = registry.data(params.current_handle), registry.data(params.previous_handle)
    current, previous = (_entries(t, len(tables[0].key_fields) != len(tables[1].key_fields)) for t in tables)
    return current, previous, Pairing.by_key(current.keys, previous.keys, params.match)


def _keys(current: _Entries, previous: _Entries, pairing: Pairing) -> dale.Column:
    parts = [pairing.either(a, b) for a, b in zip(current.keys, previous.keys, strict=True)]
    return whole_key(parts).named("key")


def _estimate(registry: dale.DataRegistry, params: DictDiffParams) -> dale.CostEstimate:
    current, previous, pairing = _paired(registry, params)
    size = dale.size_of(_keys(current, previous, pairing).values)
    size += pairing.height * dale.size_of(_STATUSES.head(1))
    for side in (current, previous):
        gaps = pairing.height - side.table.size
        widths = dale.blank_row_bytes(side.table.frame)
        size += side.table.nbytes + gaps * widths + (pairing.height * 8 if side.lengths is not None else 0)
    return dale.CostEstimate(pairing.height, size, grows=False)


@dale.primitive(
    "dict_diff",
    DictDiffParams,
    cost_estimator=_estimate,
    decimals=True,
    says=lambda p: f"compare {p.current_handle} with {p.previous_handle}, key by key{loosely(p.match)}",
    splits=splits.dict_diff,
    creates_handle=True,
    keywords="compare changes difference added deleted modified snapshot before after since migration",
    example=dale.Example(
        data={"today": {"ana": "gold", "cy": "silver"}, "last_week": {"ana": "silver", "bo": "gold"}},
        params={"current_handle": "today", "previous_handle": "last_week"},
        gives=[
            {"key": "ana", "status": "changed", "previous_value": "silver", "current_value": "gold"},
            {"key": "cy", "status": "new", "previous_value": None, "current_value": "silver"},
            {"key": "bo", "status": "removed", "previous_value": "gold", "current_value": None},
        ],
    ),
)
def dict_diff(registry: dale.DataRegistry, params: DictDiffParams) -> dale.Table:
    """Compare two dicts: {key, status: new|removed|changed|unchanged, previous_value, current_value}.

    Values are compared by value: 2 equals 2.0, the order of a record's fields does not count, and neither
    does a key field that only one side's records hold. The order of a list does count. A key whose value is
    missing is still a key. A field that is all text on one side and all numbers on the other is
    `TYPE_MISMATCH`. The current keys come first, in their order, and then the removed ones in theirs.
    A new and a removed key that differ only in case or spaces stop the step, unless `match` is set.
    """
    current, previous, pairing = _paired(registry, params)
    now = pairing.left(current.column("current_value"))
    before = pairing.right(previous.column("previous_value"))
    a, b = now, before
    if unshared := _unshared_keys(current, before):
        a = pairing.left(current.column(now.name, unshared))
    if unshared := _unshared_keys(previous, now):
        b = pairing.right(previous.column(before.name, unshared))
    new, removed = pairing.unpaired
    codes = differ(a, b).cast(pl.UInt32).scatter(new, 2).scatter(removed, 3)
    status = dale.Column("status", _STATUSES.gather(codes))
    return dale.Table.of([_keys(current, previous, pairing), status, before, now])


def _unshared_keys(side: _Entries, other: dale.Column) -> frozenset[str]:
    """The key fields that this side's records hold and the other side's values do not."""
    if side.table.holds == "value" or not side.table.keys_in_records:
        return frozenset()
    if other.kind == "mixed":
        return frozenset(name for name in side.table.key_fields if other.part(name) is None)
    return frozenset(side.table.key_fields) - _field_names(other.values.dtype)
