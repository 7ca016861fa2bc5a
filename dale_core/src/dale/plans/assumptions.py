"""What a saved plan assumes of its inputs: the fields that it uses, and their kinds."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel

from dale.data.table import Table
from dale.data.types import column_named, kind_of
from dale.engine.field_kinds import FieldKind, field_kind
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.errors import FieldNotFoundError, TypeMismatchError, quote, suggest
from dale.grammar.model import FieldRef
from dale.primitives.calls import Call
from dale.primitives.references import markers_of

Assumes = dict[str, dict[str, FieldKind]]


def assumed_by(entries: Sequence[LogEntry], log: ActionLog) -> Assumes:
    """The fields that these steps use from each table that they load or are given."""
    fields_at: list[dict[str, Mapping[str, str]]] = []
    live = {meta.handle: meta.fields for meta in log.inputs}
    for entry in entries:
        fields_at.append({name: live.get(name, {}) for name in entry.reads})
        live |= {entry.handle.handle: entry.handle.fields} if entry.handle else {}
    used: dict[str, set[str]] = {}
    assumes: Assumes = {}
    for entry, sources in zip(reversed(entries), reversed(fields_at), strict=True):
        made = entry.handle.handle if entry.handle else ""
        later = used.pop(made, set())
        if entry.kinds:
            assumes[made] = {name: kind for name, kind in entry.kinds.items() if name in later}
        for handle, fields in sources.items() if entry.call else ():
            assert entry.call is not None
            names = _names_for(entry.call, handle, later)
            tops = {name[:place] for name in names for place, letter in enumerate(name) if letter == "."}
            used.setdefault(handle, set()).update(fields.keys() & (names | tops))
    for handle, names in used.items():
        assumes[handle] = {name: kind for name, kind in log.kinds.get(handle, {}).items() if name in names}
    return {handle: kinds for handle, kinds in reversed(assumes.items()) if kinds}


def _names_for(call: Call, handle: str, later: set[str]) -> set[str]:
    """The names that a call, or a later one through it, may look for in one of its handles."""
    owned = call.references.fields
    own = {field for owner, field in owned if owner == handle}
    unowned = set(_fields_in(call.params, False)) - {field for _, field in owned}
    needs = call.primitive.needs
    carries = (needs if isinstance(needs, str) else needs(call.params)) != "named"
    return own | unowned | (later if carries else set())


def _fields_in(part: Any, marked: bool) -> Iterator[str]:
    if isinstance(part, BaseModel):
        for name, markers in markers_of(type(part)).items():
            yield from _fields_in(getattr(part, name), any(isinstance(m, FieldRef) for m in markers))
    elif isinstance(part, list | tuple | dict):
        for item in part:
            # A map such as `rename` has fields for its keys.
            yield from _fields_in(item, marked or isinstance(part, dict))
        for item in part.values() if isinstance(part, dict) else ():
            yield from _fields_in(item, False)
    elif isinstance(part, str) and marked:
        yield part


def still_named(assumes: Assumes, steps: Sequence[Any]) -> Assumes:
    """The assumptions without those about fields that have been edited out of the plan."""
    texts = set(_text_in(list(steps))) if assumes else set()
    texts |= {text[:place] for text in texts for place, letter in enumerate(text[:300]) if letter == "."}
    return {handle: {n: kind for n, kind in kinds.items() if n in texts} for handle, kinds in assumes.items()}


def _text_in(part: Any) -> Iterator[str]:
    if isinstance(part, str):
        yield part
    elif isinstance(part, list | tuple | dict):
        for item in (*part, *(part.values() if isinstance(part, dict) else ())):
            yield from _text_in(item)


def hold_to(
    registry: DataRegistry, handle: str, assumed: Mapping[str, FieldKind], unread: Iterable[str] = ()
) -> list[str]:
    """Raise unless a handle has these fields and kinds. One in another letter case is respelt, with a note.

    `unread` are the fields that its file has besides, one of which may be what was meant.
    """
    table = before = registry.stored(handle)
    if table.is_shapeless or not assumed:
        return []
    respelt = {
        _spelling([*table.names, *unread], handle, name, assumed): name
        for name in assumed
        if name not in table
    }
    if respelt:
        table = _renamed(table, respelt)
    if empty := [name for name, kind in assumed.items() if not _fits(table, handle, name, kind)]:
        # Whatever type an empty field was given, it now has none, and so suits any step.
        blanked = table.lazy.with_columns(pl.lit(None).alias(name) for name in empty)
        table = table.extended(blanked, counted=table.rows.counted)
    if table is not before:
        meta = registry.meta(handle)
        if before.rows.is_built:
            table.rows.build()
        registry.release(handle)
        registry.create(
            table.kind, table, name=handle, description=meta.description, created_by=meta.created_by
        )
    return [f"Field {quote(now)} of {quote(handle)} is read as {quote(was)}." for now, was in respelt.items()]


def _spelling(names: list[str], handle: str, name: str, assumed: Mapping[str, FieldKind]) -> str:
    folded = name.strip().casefold()
    near = [
        each for each in dict.fromkeys(names) if each.strip().casefold() == folded and each not in assumed
    ]
    if len(near) != 1:
        raise FieldNotFoundError(
            f"The plan was saved for a field {quote(name)} in {quote(handle)}, which it no longer has. "
            f"{suggest(name, names)} Restore the header, or change the name in the plan.",
            {"field": name[:60]},
        )
    return near[0]


def _renamed(table: Table, names: Mapping[str, str]) -> Table:
    renamed = table.extended(table.lazy.rename(dict(names)), counted=table.rows.counted)
    return renamed.changed(
        key_fields=tuple(names.get(name, name) for name in table.key_fields),
        doubts={names.get(name, name): doubt for name, doubt in table.doubts.items()},
        traits={names.get(name, name): traits for name, traits in table.traits.items()},
    )


def _fits(table: Table, handle: str, name: str, assumed: FieldKind) -> bool:
    """Whether a field is of the kind assumed. If it is not, and has any value, that raises."""
    stored, now = kind_of(table.schema[name]), field_kind(table, name)
    if assumed in ("any", now) or stored == "null" or (assumed, stored) == ("text", "str"):
        return True
    if not table.rows.run(table.lazy.select(column_named(name).count())).item():
        return False
    doubt = table.doubts.get(name)
    repair = (
        f"It was left as text: {doubt.reason}" if doubt else "Mend the data, or the plan and its 'assumes'."
    )
    raise TypeMismatchError(
        f"The plan was saved when {quote(name)} in {quote(handle)} was {assumed}, "
        f"but now it is {'mixed' if now == 'any' else now}. {repair}",
        {"field": name[:60], "assumed": assumed},
        **({"found": doubt.found} if doubt and doubt.found is not None else {}),
    )
