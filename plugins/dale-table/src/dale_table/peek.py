"""A small sample of a handle."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from pydantic import Field

import dale
from dale_table.clip import MAX_BYTES, MAX_ITEMS, Branch, Clipper, branch_of, is_list, json_bytes
from dale_table.views import Entries, Items, Record, rows_of

_NOTHING = object()
_MAX_SEARCHED = 200


class PeekParams(dale.Params):
    handle: dale.Handle
    n: int = Field(1, ge=0)
    path: list[str | int] = Field([], max_length=32, description="keys, fields or positions to look inside")


@dale.primitive(
    "peek",
    PeekParams,
    bounded_by_input=True,
    decimals=True,
    basic=True,
    says=lambda params: f"show the first {params.n:,} of {params.handle}",
    reveals_values=True,
    keywords="sample preview look inspect show head example",
    example=dale.Example(
        data={"orders": [{"id": 1, "total": 40}, {"id": 2, "total": 250}]},
        params={"handle": "orders"},
        gives={"handle": "orders", "kind": "list", "sample": [{"id": 1, "total": 40}]},
    ),
)
def peek(registry: dale.DataRegistry, params: PeekParams) -> dale.PrimitiveOutput:
    """Show the first n items, up to 4 KB.

    No list or record shows more than 50 items. Each cut is marked where it falls, and sets `truncated`.
    In `path`, text picks a dict's key or a record's field (of each record, in a list), and a number picks
    a list's item, counted from 0.
    """
    table = registry.data(params.handle)
    if not params.path and params.n <= MAX_ITEMS and table.holds != "records" and not table.rows.is_built:
        # Nothing depends on how many rows follow, so they are not even counted.
        table = table.head(params.n)
        table.rows.build()
    value: Any = Entries(table) if table.kind == "dict" else rows_of(table)
    for step in params.path:
        value = _enter(value, step)
    result = {"handle": params.handle, "kind": table.kind, "sample": None}
    clipper = Clipper()
    room = MAX_BYTES - json_bytes(result | {"truncated": True})
    result["sample"] = clipper.fit(_first(value, params.n), room)
    return dale.PrimitiveOutput(result=result | {"truncated": True} if clipper.cut else result)


def _first(value: Any, count: int) -> Any:
    """The first items of a list or a dict. A record is one item, as is anything else."""
    shown = min(count, MAX_ITEMS)
    if isinstance(value, Entries):
        return Branch(value.first(shown), min(count, value.table.size), keyed=True)
    branch = None if isinstance(value, Mapping) else branch_of(value, shown)
    return replace(branch, total=min(count, branch.total)) if branch else value


def _enter(value: Any, step: str | int) -> Any:
    searched = islice(_within_lists(value), _MAX_SEARCHED) if isinstance(step, str) else [value]
    holders = [holder for holder in searched if holder is not None]
    if holders and all(_inside(holder, step) is _NOTHING for holder in holders):
        fields = holders[0] if isinstance(holders[0], Record) else None
        repair = (
            dale.suggest(str(step), fields) if fields else "Peek with a shorter path to see what is there."
        )
        raise dale.FieldNotFoundError(f"The path finds nothing at {dale.quote(step)}. {repair}")
    return _picked(value, step)


def _within_lists(value: Any) -> Iterator[Any]:
    """The values that a key would be looked up in: this one, or the first items of a list, to any depth."""
    if is_list(value) and len(value):
        for item in islice(value, MAX_ITEMS):
            yield from _within_lists(item)
    else:
        yield None if is_list(value) else value


def _picked(value: Any, step: str | int) -> Any:
    found = _inside(value, step)
    return None if found is _NOTHING else found


def _inside(value: Any, step: str | int) -> Any:
    if isinstance(value, Entries):
        return value.get(str(step), _NOTHING)
    if isinstance(value, Mapping):
        return value.get(step if step in value else str(step), _NOTHING)
    if not is_list(value):
        return _NOTHING
    if isinstance(step, int):
        return value[step] if -len(value) <= step < len(value) else _NOTHING
    return Items(len(value), cache(lambda place: _picked(value[place], step)))
