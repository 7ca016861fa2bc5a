"""The core, and the other distributions that it and the plugins need in order to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from dale.catalog.curation.digest import file_digests
from dale.catalog.curation.installed import CORE, Installed, canonical, find_distribution
from dale.catalog.curation.policy import Policy
from dale.errors import PolicyError, quote


@dataclass(frozen=True)
class Dependency:
    """A distribution, and the plugins that need it. What the core needs is put down to the core alone."""

    name: str
    installed: Installed | None
    needed_by: tuple[str, ...]


def dependencies_of(plugins: Sequence[Installed], policy: Policy) -> dict[str, Dependency]:
    """All that these plugins need on this platform, however indirectly, by name. Nothing is imported."""
    known: dict[str, Installed | None] = {plugin.name: plugin for plugin in plugins}
    users: dict[str, list[str]] = {}
    for name in _needed((CORE,), CORE, known):
        users[name] = [CORE]
    roots = {plugin.name: plugin.requirements for plugin in plugins} | {"the policy": policy.extras}
    for user, requirements in roots.items():
        for name in _needed(requirements, user, known):
            if users.setdefault(name, []) != [CORE]:
                users[name].append(user)
    for name in _needed(policy.extras, "the policy", known):
        if known[name] is None:
            raise policy.error(f"extras under [require] needs {quote(name)}, which is not installed.")
    listed = {plugin.name for plugin in plugins}
    return {name: Dependency(name, known[name], tuple(users[name])) for name in sorted(users.keys() - listed)}


def dependency_entry(dependency: Dependency) -> dict[str, Any]:
    """Its entry in the lock. One that is not installed has no version, so its arrival is drift."""
    installed = dependency.installed
    return {
        "version": installed.version if installed else "",
        "needed_by": list(dependency.needed_by),
        "build": build_of(installed) if installed else "",
        "files": file_digests(installed) if installed else {},
    }


def build_of(installed: Installed) -> str:
    """The end of its wheel's name, such as `py3-none-any`, which says where that wheel can run."""
    lines = (installed.source.read_text("WHEEL") or "").splitlines()
    tags = [line.removeprefix("Tag:").strip().split("-") for line in lines if line.startswith("Tag:")]
    return "-".join(".".join(sorted(set(part))) for part in zip(*tags, strict=False)) or "py3-none-any"


def _needed(requirements: tuple[str, ...], user: str, known: dict[str, Installed | None]) -> set[str]:
    seen: set[tuple[str, str]] = set()
    pending = list(_wanted(requirements, "", user))
    while pending:
        name, extra = wanted = pending.pop()
        if wanted not in seen:
            seen.add(wanted)
            if name not in known:
                known[name] = find_distribution(name)
            if installed := known[name]:
                pending += _wanted(installed.requirements, extra, name)
    return {name for name, _ in seen}


@cache
def _wanted(requirements: tuple[str, ...], extra: str, user: str) -> tuple[tuple[str, str], ...]:
    """Each distribution that applies here, once for itself and once for each extra that is asked of it."""
    from packaging.requirements import Requirement

    wanted: list[tuple[str, str]] = []
    for text in requirements:
        try:
            requirement = Requirement(text)
            applies = requirement.marker is None or requirement.marker.evaluate({"extra": extra})
        except ValueError:
            raise PolicyError(f"The requirement {quote(text)} of {user} is malformed.") from None
        if applies:
            wanted += ((canonical(requirement.name), each) for each in ("", *requirement.extras))
    return tuple(wanted)
