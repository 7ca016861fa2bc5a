"""What a catalog knows of a primitive before its plugin is imported."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from dale.catalog.claims import check_preferences
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin
from dale.errors import quote, suggest

if TYPE_CHECKING:
    from dale.primitives.spec import Primitive


@dataclass(frozen=True, eq=False)
class Offer:
    """A primitive's name, owner and file suffixes, and the way to fetch it."""

    name: str
    distribution: str
    owner: str
    reads: Sequence[str]
    writes: Sequence[str]
    fetch: Callable[[], Primitive]


def offer(spec: Primitive) -> Offer:
    """The offer of a primitive that is already at hand."""
    return Offer(spec.name, spec.distribution, spec.owner, spec.reads, spec.writes, lambda: spec)


def offers_of(plugin: Plugin) -> list[Offer]:
    """A plugin's offers. A lock lists them, so a locked plugin is not imported until one is fetched."""
    if plugin.pin is None:
        return [offer(spec) for spec in plugin.primitives()]
    return [
        Offer(
            name,
            plugin.distribution,
            plugin.owner,
            entry["reads"],
            entry["writes"],
            partial(_fetch, plugin, name),
        )
        for name, entry in plugin.pin.entry["primitives"].items()
    ]


def check_policy(policy: Policy, offers: list[Offer]) -> None:
    """A misspelt name in a policy would deny nothing, so every name there must be a real one."""
    known = {each.name for each in offers}
    for name in sorted((policy.deny | (policy.allow or set())) - known):
        raise policy.error(
            f"[primitives] names {quote(name)}, which no listed plugin has. {suggest(name, sorted(known))}"
        )
    check_preferences(policy, "primitives", ((each.name, each) for each in offers))
    check_preferences(policy, "suffixes", ((s, each) for each in offers for s in (*each.reads, *each.writes)))


def _fetch(plugin: Plugin, name: str) -> Primitive:
    return next(spec for spec in plugin.primitives() if spec.name == name)
