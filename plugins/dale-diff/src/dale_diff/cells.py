"""Whether two cells hold the same value."""

from dataclasses import replace
from typing import Any

import polars as pl

import dale

_NESTED = {"list", "record", "tuple"}


def differ(current: dale.Column, previous: dale.Column) -> pl.Series:
    """Row by row, whether the values differ. 2 is 2.0, and in a record an absent field is a missing one."""
    kinds = {current.kind, previous.kind}
    if "null" in kinds or (kinds & _NESTED and not kinds <= _NESTED | {"mixed"}):
        return current.values.is_not_null() | previous.values.is_not_null()
    if kinds == {"record"}:
        return _records_differ(current, previous)
    if kinds == {"list"}:
        return _lists_differ(current, previous)
    if {(side.traits.time or side.dtype).base_type() for side in (current, previous)} == {
        pl.Date,
        pl.Datetime,
    }:
        # A date that has gained a time of day has changed, though it would match as a key.
        current, previous = (_as_time(side) for side in (current, previous))
    a, b = dale.comparable(current, previous)
    return a.ne_missing(b)


def _as_time(column: dale.Column) -> dale.Column:
    clock = column.values_of(column.term().local())
    return dale.Column(
        column.name,
        (clock.dt.replace_time_zone(None) if clock.dtype != pl.Date else clock).cast(pl.Datetime("us")),
    )


def _records_differ(current: dale.Column, previous: dale.Column) -> pl.Series:
    changed = current.values.is_null() != previous.values.is_null()
    ours, theirs = dale.record_parts(current.values), dale.record_parts(previous.values)
    absent = dale.Column("", dale.missing(len(changed)))
    for name in ours | theirs:
        changed |= differ(current.part(name) or absent, previous.part(name) or absent)
    return changed


def _lists_differ(current: dale.Column, previous: dale.Column) -> pl.Series:
    lengths = current.values.list.len()
    changed = lengths.ne_missing(previous.values.list.len())
    alike = (~changed & (lengths > 0)).arg_true()
    a, b = (replace(c, values=dale.list_items(c.values.gather(alike))) for c in (current, previous))
    owners = dale.list_items(alike.repeat_by(lengths.gather(alike)))
    return changed.scatter(owners.filter(differ(a, b)), True)


def stackable(column: dale.Column, as_mixed: bool) -> dale.Column:
    """The column, as `mixed` cells if it must share a field with other types."""
    if not as_mixed or column.kind in ("mixed", "null"):
        return column
    values = column.values
    if values.is_empty():
        return dale.Column(column.name, dale.missing(0, dale.MIXED))
    if _is_json(values.dtype):
        return dale.Column(
            column.name, dale.blank_where(dale.to_json_text(values), values.is_null()).cast(dale.MIXED)
        )
    # Only Python can spell these, so each distinct value is spelt once.
    first = dale.first_rows([column])
    distinct = first.unique().sort()
    spelt = dale.unify([column.take(distinct), dale.Column("", dale.missing(0, dale.MIXED))])[0]
    return dale.Column(column.name, spelt.gather(distinct.search_sorted(first)))


def _is_json(dtype: Any) -> bool:
    kind = dale.kind_of(dtype)
    if kind == "list":
        return _is_json(dtype.inner)
    if kind == "record":
        return all(_is_json(field.dtype) for field in dtype.fields)
    return kind in ("str", "int", "float", "bool", "null")
