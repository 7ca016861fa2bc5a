"""What a reviewer needs to know of the difference between two locks."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from dale.catalog.curation.lock import Lock, file_changes, policy_changes

Entry = Mapping[str, Any]

# No distribution can have this name.
POLICY = "(policy)"
_HELD = ("primitives", "functions", "measures")
_NOTHING: Entry = {"files": {}, "hooks": [], "commands": []} | {kind: {} for kind in _HELD}


def changes(locked: Lock, found: Lock) -> dict[str, list[str]]:
    """A line for each change, by distribution. One that has not changed is left out."""
    lines = {POLICY: policy_changes(locked.policy or {}, found.policy or {})} | plugin_changes(locked, found)
    old, new = locked.dependencies or {}, found.dependencies or {}
    for name in sorted({*old, *new}):
        lines.setdefault(name, []).extend(_dependency(old.get(name), new.get(name)))
    return {name: changed for name, changed in lines.items() if changed}


def plugin_changes(locked: Lock, found: Lock) -> dict[str, list[str]]:
    """A line for each change to a plugin itself."""
    old, new = ({name: pin.entry for name, pin in lock.pins.items()} for lock in (locked, found))
    return {name: list(_plugin(old.get(name), new.get(name))) for name in sorted({*old, *new})}


def _dependency(old: Entry | None, new: Entry | None) -> Iterator[str]:
    if new is None:
        yield "dependency removed"
        return
    version, users = new["version"] or "none", ", ".join(new["needed_by"])
    if old is None:
        yield f"dependency added, version {version}, needed by {users}"
        return
    if old["version"] != new["version"]:
        yield f"version {old['version'] or 'none'} -> {version}, needed by {users}"
    for user in sorted({*new["needed_by"]} - {*old["needed_by"]}):
        yield f"now needed by {user}"
    if old["build"] != new["build"]:
        yield f"build {old['build']} -> {new['build']}"
    yield from file_changes(old["files"], new["files"])


def _plugin(old: Entry | None, new: Entry | None) -> Iterator[str]:
    if old is None or new is None:
        yield f"plugin {'removed' if old else 'added'}, version {(old or new or {})['version']}"
    elif old["version"] != new["version"]:
        yield f"version {old['version']} -> {new['version']}"
    files = file_changes(old["files"], new["files"]) if old and new else []
    if old and new and not files:
        # The plugin's code is the same, so any other wording comes from dale-core or pydantic.
        old, new = _without_wording(old), _without_wording(new)
    old, new = old or _NOTHING, new or _NOTHING
    for kind, key in (("hook", "hooks"), ("command", "commands")):
        for name in sorted({*old[key]} ^ {*new[key]}):
            yield f"{kind} {name} {'added' if name in new[key] else 'removed'}"
    for kind in _HELD:
        for name in sorted({*old[kind], *new[kind]}):
            yield from _held(f"{kind.removesuffix('s')} {name}", old[kind].get(name), new[kind].get(name))
    yield from files


def _without_wording(entry: Entry) -> Entry:
    """A plugin's entry without the parts whose text can change with dale-core, pydantic or Python."""
    primitives = {
        name: {**each, "parameters": {}, "summary": "", "estimator": bool(each.get("estimator"))}
        for name, each in entry["primitives"].items()
    }
    return {**entry, "primitives": primitives}


def _held(label: str, old: Entry | None, new: Entry | None) -> Iterator[str]:
    if new is None:
        yield f"{label} removed"
    elif old is None:
        yield f"{label} added"
        yield from (
            f"{label}: {key} {_show(new[key])}" for key in sorted(new) if key != "parameters" and new[key]
        )
    else:
        for key in sorted({*old, *new} - {"parameters"}):
            if old.get(key) != new.get(key):
                yield f"{label}: {key} {_show(old.get(key))} -> {_show(new.get(key))}"
    if new is not None:
        yield from _parameters(label, (old or {}).get("parameters", {}), new.get("parameters", {}))


def _parameters(label: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[str]:
    for name in sorted({*old, *new}):
        if name not in new:
            yield f"{label}: parameter {name} removed"
        elif name not in old:
            yield f"{label}: parameter {name} added ({new[name]})"
        elif old[name] != new[name]:
            yield f"{label}: parameter {name} ({old[name]}) -> ({new[name]})"


def _show(value: Any) -> str:
    return "none" if value in (None, []) else json.dumps(value, ensure_ascii=False)
