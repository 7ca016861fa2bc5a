"""The lock beside a policy: what the policy, its plugins and their dependencies were when reviewed."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dale.catalog.curation.capabilities import traits
from dale.catalog.curation.dependencies import Dependency, build_of, dependencies_of
from dale.catalog.curation.digest import file_digests, is_litter, recorded_digests
from dale.catalog.curation.installed import Installed, find_distribution
from dale.catalog.curation.policy import Policy
from dale.errors import PolicyError, clip, quote

if TYPE_CHECKING:
    from dale.grammar.records import Record
    from dale.primitives.spec import Primitive

LOCK_VERSION = 2
_REPAIR = "Restore what was locked, or review with `dale catalog diff` and accept with `dale catalog lock`."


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
        return [f"{self.name}: {line}" for line in file_changes(self.entry["files"], file_digests(installed))]

    def require_files(self, installed: Installed) -> None:
        """Raise if the plugin's files have changed."""
        refuse(self.drift(installed))

    def require_hooks(self, hooks: tuple[str, ...]) -> None:
        """Raise if the imported plugin has other hooks, as one that looks at its surroundings may."""
        if hooks != self.hooks:
            refuse([f"{self.name} has other hooks than are locked"])

    def require_contents(
        self, specs: Iterable[Primitive], functions: Iterable[Record], measures: Iterable[Record]
    ) -> None:
        """Raise if the imported plugin has other primitives, functions or measures."""
        held: dict[str, dict[str, dict[str, Any]]] = {
            "primitives": {spec.name: traits(spec) for spec in specs},
            "functions": {each.name: {"signature": each.signature} for each in functions},
            "measures": {each.name: {"signature": each.signature} for each in measures},
        }
        refuse(
            f"{self.name}: its {kind.removesuffix('s')} {quote(name)} is not as locked"
            for kind, found in held.items()
            for locked in [self.entry[kind]]
            for name in sorted(found.keys() | locked.keys())
            if name not in found or name not in locked or locked[name] | found[name] != locked[name]
        )


@dataclass(frozen=True)
class Lock:
    """A lock's content. One of format 1 pins only the plugins, and has `None` for the rest."""

    pins: Mapping[str, Pin]
    policy: Mapping[str, Any] | None = None
    dependencies: Mapping[str, Mapping[str, Any]] | None = None

    def text(self) -> str:
        """The lock as its file holds it."""
        document = {
            "lock_version": LOCK_VERSION,
            "policy": self.policy,
            "plugins": {name: pin.entry for name, pin in self.pins.items()},
            "dependencies": self.dependencies,
        }
        return json.dumps(document, indent=2, sort_keys=True) + "\n"

    def drift(self, policy: Policy, listed: list[Installed]) -> Iterator[str]:
        """What every start checks: the plugins' files, the policy, and the dependencies' versions."""
        for name in sorted(self.pins.keys() - policy.plugins.keys()):
            yield f"{name} is locked, but not in the policy"
        for each in listed:
            pin = self.pins.get(each.name)
            yield from pin.drift(each) if pin else [f"{each.name} is not in the lock"]
        if self.policy is not None:
            yield from (f"in the policy, {line}" for line in policy_changes(self.policy, policy.document))
        for name, entry in (self.dependencies or {}).items():
            installed = find_distribution(name)
            version = installed.version if installed else ""
            # A locked dependency may be absent because only another platform needs it.
            if version != entry["version"] and (installed or name in dependencies_of(listed, policy)):
                yield f"{name} is {version or 'not installed'}, but {entry['version'] or 'none'} is locked"

    def dependency_drift(self, needed: Mapping[str, Dependency]) -> Iterator[str]:
        """What only `verify` has the time for: the files of the core and of every dependency."""
        if self.dependencies is None:
            return
        for name, dependency in needed.items():
            if name not in self.dependencies:
                yield f"{name}, which {dependency.needed_by[0]} needs, is not in the lock"
            elif installed := dependency.installed:
                locked, found = self.dependencies[name]["files"], file_digests(installed)
                if self.is_other_build(dependency):
                    locked = recorded_digests(installed)
                    found = {file: each for file, each in found.items() if not file.startswith(".dist-info/")}
                yield from (f"{name}: {line}" for line in file_changes(locked, found))

    def is_other_build(self, dependency: Dependency) -> bool:
        """Whether a dependency was compiled for another Python or platform than the one that was locked."""
        entry, installed = (self.dependencies or {}).get(dependency.name), dependency.installed
        if entry is None or installed is None:
            return False
        builds = {entry["build"], build_of(installed)}
        return len(builds) > 1 and not any(build.endswith("-none-any") for build in builds)


def policy_changes(locked: Mapping[str, Any], found: Mapping[str, Any]) -> list[str]:
    """A line for each setting that differs. Comments, layout and the order of a list do not count."""
    old, new = dict(_settings(locked)), dict(_settings(found))
    return [
        f"{key} {old.get(key, 'none')} -> {new.get(key, 'none')}"
        for key in sorted(old.keys() | new.keys())
        if old.get(key) != new.get(key)
    ]


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        else:
            yield prefix + key, json.dumps(sorted(value, key=str) if isinstance(value, list) else value)


def file_changes(locked: Mapping[str, str], found: Mapping[str, str]) -> list[str]:
    """A line for each file that was added, removed or changed."""
    if locked == found:
        return []
    return [
        f"file {name} {'added' if name not in locked else 'removed' if name not in found else 'changed'}"
        for name in sorted(locked.keys() | found.keys())
        if locked.get(name) != found.get(name) and not is_litter(name)
    ]


def refuse(lines: Iterable[str]) -> None:
    """Raise if there is any drift."""
    if drift := list(lines):
        more = f"; and {len(drift) - 4} more" if len(drift) > 4 else ""
        raise PolicyError(
            f"What is installed does not match the lock: {clip('; '.join(drift[:4]), 500)}{more}. {_REPAIR}"
        )
