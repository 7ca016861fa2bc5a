"""The lock beside a policy: what each approved plugin was when it was reviewed."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dale.catalog.curation.digest import file_digests
from dale.catalog.curation.installed import Installed
from dale.catalog.curation.policy import Policy
from dale.errors import PolicyError, clip, quote

if TYPE_CHECKING:
    from dale.primitives.spec import Primitive

LOCK_VERSION = 1
_REPAIR = "Reinstall what was locked, or review with `dale catalog diff` and accept with `dale catalog lock`."
_PLUGIN = {"version": str, "files": dict, "hooks": list, "commands": list, "primitives": dict}
_PRIMITIVE = {"reads": list, "writes": list, "parameters": dict}


def traits(spec: Primitive) -> dict[str, Any]:
    """The part of a primitive's entry that is compared each time its plugin loads."""
    return {
        "bounded_by_input": spec.bounded_by_input,
        "creates_handle": spec.creates_handle,
        "reveals_values": spec.reveals_values,
        "reads": sorted(spec.reads),
        "writes": sorted(spec.writes),
    }


@dataclass(frozen=True)
class Pin:
    """One plugin's entry in the lock."""

    name: str
    entry: Mapping[str, Any]

    @property
    def hooks(self) -> tuple[str, ...]:
        """The hooks that the plugin implements."""
        return tuple(sorted(self.entry["hooks"]))

    def drift(self, installed: Installed) -> list[str]:
        """How the installed version and files differ from these. Nothing is imported."""
        if installed.version != self.entry["version"]:
            return [f"{self.name} is {installed.version}, but {self.entry['version']} is locked"]
        return [f"{self.name}: {line}" for line in file_changes(self.entry["files"], digests_of(installed))]

    def require_files(self, installed: Installed) -> None:
        """Raise if the plugin's files have changed."""
        _refuse(self.drift(installed))

    def require_hooks(self, hooks: tuple[str, ...]) -> None:
        """Raise if the imported plugin has other hooks, as one that looks at its surroundings may."""
        if hooks != self.hooks:
            _refuse([f"{self.name} has other hooks than are locked"])

    def require_primitives(self, specs: Iterable[Primitive]) -> None:
        """Raise if the imported plugin has other primitives."""
        found, locked = {spec.name: traits(spec) for spec in specs}, self.entry["primitives"]
        _refuse(
            [
                f"{self.name}: its primitive {quote(name)} is not as locked"
                for name in sorted(found.keys() | locked.keys())
                if name not in found or name not in locked or locked[name] | found[name] != locked[name]
            ]
        )


def digests_of(installed: Installed) -> dict[str, str]:
    """A plugin's file digests. One that cannot be read cannot be trusted."""
    try:
        return file_digests(installed)
    except (OSError, ValueError, TypeError, AttributeError, ImportError) as error:
        raise PolicyError(
            f"The files of {installed.name} cannot be read. Reinstall it.", found=error
        ) from None


def file_changes(locked: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """A line for each file that was added, removed or changed."""
    return [
        f"file {name} {'added' if name not in locked else 'removed' if name not in found else 'changed'}"
        for name in sorted(locked.keys() | found.keys())
        if locked.get(name) != found.get(name)
    ]


def lock_path(policy: Policy) -> Path:
    """`FILE.lock`. A link to a policy does not shed the lock that lies beside the real file."""
    assert policy.path
    given, real = (path.with_name(f"{path.name}.lock") for path in (policy.path, policy.path.resolve()))
    return real if not os.path.lexists(given) and os.path.lexists(real) else given


def read_lock(policy: Policy) -> dict[str, Pin] | None:
    """The pins by distribution, or `None` if there is no lock. A lock that cannot be read raises."""
    path = lock_path(policy)
    if not os.path.lexists(path):
        return None
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise _unusable(path, str(error.strerror)) from None
    except (ValueError, RecursionError):
        raise _unusable(path, "it is not valid JSON") from None
    if _fits(document, {"lock_version": int}) and document["lock_version"] != LOCK_VERSION:
        raise _unusable(path, f"it has format {document['lock_version']}, and this DALE reads {LOCK_VERSION}")
    if not _fits(document, {"lock_version": int, "plugins": dict}) or not all(
        _fits(entry, _PLUGIN) and all(_fits(each, _PRIMITIVE) for each in entry["primitives"].values())
        for entry in document["plugins"].values()
    ):
        raise _unusable(path, "it is not in the lock format")
    return {name: Pin(name, entry) for name, entry in document["plugins"].items()}


def lock_text(entries: Mapping[str, Mapping[str, Any]]) -> str:
    """A lock for these plugins' entries."""
    return json.dumps({"lock_version": LOCK_VERSION, "plugins": entries}, indent=2, sort_keys=True) + "\n"


def verified_pins(policy: Policy, listed: list[Installed]) -> dict[str, Pin]:
    """The lock's pins, if there is a lock, once every listed plugin is found to match."""
    pins = read_lock(policy)
    if pins is None:
        return {}
    drift = [f"{name} is locked, but not in the policy" for name in pins if name not in policy.plugins]
    for each in listed:
        drift += pins[each.name].drift(each) if each.name in pins else [f"{each.name} is not in the lock"]
    _refuse(drift)
    return pins


def _fits(value: Any, shape: Mapping[str, type]) -> bool:
    return (
        isinstance(value, dict)
        and all(isinstance(value.get(key), kind) for key, kind in shape.items())
        and all(isinstance(item, str) for key, kind in shape.items() if kind is list for item in value[key])
    )


def _unusable(path: Path, why: str) -> PolicyError:
    return PolicyError(
        f"The lock cannot be used: {why}. Restore it, or write a new one with `dale catalog lock`.",
        found=str(path),
    )


def _refuse(drift: list[str]) -> None:
    if drift:
        more = f"; and {len(drift) - 4} more" if len(drift) > 4 else ""
        raise PolicyError(
            f"The plugins do not match the lock: {clip('; '.join(drift[:4]), 500)}{more}. {_REPAIR}"
        )
