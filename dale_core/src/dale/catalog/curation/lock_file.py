"""Reads a lock of either format, and refuses one that is damaged."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dale.catalog.curation.installed import Installed
from dale.catalog.curation.lock import LOCK_VERSION, Lock, Pin, refuse
from dale.catalog.curation.policy import Policy
from dale.errors import PolicyError

_PLUGIN = {"version": str, "files": dict, "hooks": list, "commands": list}
_HELD: dict[str, dict[str, type]] = {
    "primitives": {"parameters": dict, "reveals_values": bool}
    | dict.fromkeys(("reads", "writes", "file_access", "reaches", "builds_on"), list),
    "functions": {},
    "measures": {},
}
_DEPENDENCY = {"version": str, "build": str, "files": dict, "needed_by": list}


def read_lock(policy: Policy) -> Lock | None:
    """The lock of one policy file, or `None` if it has none. A lock that cannot be read raises."""
    path = policy.lock_path
    if not os.path.lexists(path):
        return None
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise _unusable(path, str(error.strerror)) from None
    except (ValueError, RecursionError):
        raise _unusable(path, "it is not valid JSON") from None
    version = document["lock_version"] if _fits(document, {"lock_version": int}) else None
    if version not in (None, 1, LOCK_VERSION):
        raise _unusable(path, f"it has format {version}, and this DALE reads 1 and {LOCK_VERSION}")
    if version == 1:
        _fill_in(document)
    if version is None or not _is_lock(document):
        raise _unusable(path, "it is not in the lock format")
    pins = {name: Pin(name, entry) for name, entry in document["plugins"].items()}
    return Lock(pins) if version == 1 else Lock(pins, document["policy"], document["dependencies"])


def verified_pins(policy: Policy, listed: list[Installed]) -> Mapping[str, Pin]:
    """The pins of one policy file's lock, if it has one, once all that a start checks is found to match."""
    lock = read_lock(policy)
    if lock is None:
        if policy.require_lock:
            raise PolicyError(
                "The policy requires its lock, and there is none. Copy it with the policy, "
                "or write one with `dale catalog lock`.",
                found=str(policy.lock_path),
            )
        return {}
    refuse(lock.drift(policy, listed))
    return lock.pins


def _fill_in(document: dict[str, Any]) -> None:
    """Give a lock of format 1 the parts that nothing could have had when it was written."""
    document.update(policy={}, dependencies={})
    for entry in document["plugins"].values() if _fits(document, {"plugins": dict}) else ():
        if _all_fit(entry, "primitives", {}):
            entry.update(functions={}, measures={})
            for each in entry["primitives"].values():
                each.update(reaches=[], builds_on=[], renamed=[])


def _is_lock(document: dict[str, Any]) -> bool:
    return (
        _fits(document, {"policy": dict})
        and _all_fit(document, "dependencies", _DEPENDENCY)
        and _all_fit(document, "plugins", _PLUGIN)
        and all(_all_fit(entry, *held) for entry in document["plugins"].values() for held in _HELD.items())
    )


def _all_fit(value: Any, key: str, shape: Mapping[str, type]) -> bool:
    return _fits(value, {key: dict}) and all(_fits(each, shape) for each in value[key].values())


def _fits(value: Any, shape: Mapping[str, type]) -> bool:
    if not isinstance(value, dict):
        return False
    for key, kind in shape.items():
        part = value.get(key)
        if not isinstance(part, kind):
            return False
        if part and isinstance(part, list) and not all(isinstance(item, str) for item in part):
            return False
    return True


def _unusable(path: Path, why: str) -> PolicyError:
    return PolicyError(
        f"The lock cannot be used: {why}. Restore it, or write a new one with `dale catalog lock`.",
        found=str(path),
    )
