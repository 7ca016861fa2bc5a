"""What a catalog knows of a primitive, a function or a measure before its plugin is imported."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from dale.catalog.claims import check_names, check_preferences
from dale.catalog.curation.capabilities import CAPABILITIES, capabilities, traits
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin
from dale.errors import quote
from dale.grammar.built_in import BUILT_IN
from dale.grammar.records import Record
from dale.primitives.spec import Primitive

T = TypeVar("T", Primitive, Record)


@dataclass(frozen=True, eq=False)
class Offer(Generic[T]):
    """A name and its owner, and the way to fetch what it names. Only a primitive has suffixes and traits."""

    name: str
    distribution: str
    owner: str
    fetch: Callable[[], T]
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    traits: Callable[[], Mapping[str, Any]] = dict


def offer(spec: Primitive) -> Offer[Primitive]:
    """The offer of a primitive that is already at hand."""
    return Offer(
        spec.name, spec.distribution, spec.owner, lambda: spec, spec.reads, spec.writes, partial(traits, spec)
    )


def record_offer(record: Record) -> Offer[Record]:
    """The offer of a function or a measure that is already at hand."""
    return Offer(record.name, record.distribution, record.owner, lambda: record)


def offers_of(plugin: Plugin) -> list[Offer[Primitive]]:
    """A plugin's primitives. A lock lists them, so a locked plugin is not imported until one is fetched."""
    if plugin.pin is None:
        return list(map(offer, plugin.primitives()))
    return [
        Offer(
            name,
            plugin.distribution,
            plugin.owner,
            partial(_fetch, plugin.primitives, name),
            entry["reads"],
            entry["writes"],
            entry.copy,
        )
        for name, entry in plugin.pin.entry["primitives"].items()
    ]


def record_offers_of(plugin: Plugin) -> list[Offer[Record]]:
    """A plugin's functions and measures, which a lock lists too."""
    if plugin.pin is None:
        return list(map(record_offer, plugin.records()))
    return [
        Offer(name, plugin.distribution, plugin.owner, partial(_fetch, plugin.records, name))
        for name in [*plugin.pin.entry["functions"], *plugin.pin.entry["measures"]]
    ]


def refusal(policy: Policy, each: Offer[Primitive]) -> str | None:
    """Why the policy does not let this primitive be called, if it does not."""
    if not policy.allows(each.name) or policy.withholds("primitives", each.name, each.distribution):
        return f"The policy does not allow {quote(each.name)}."
    if policy.denied_capabilities and (denied := policy.denied_capabilities & capabilities(each.traits())):
        return f"The policy does not allow {quote(each.name)}: it denies the capability {quote(min(denied))}."
    return None


def check_policy(policy: Policy, offers: list[Offer[Primitive]], records: list[Offer[Record]]) -> None:
    """Raise if the policy names something that is not on offer."""
    check_names(policy, "primitives", {each.name for each in offers})
    check_names(policy, "functions", {*BUILT_IN, *(each.name for each in records)})
    if policy.denied_capabilities:
        declared = (word for each in offers for word in each.traits()["reaches"])
        check_names(policy, "capabilities", {*CAPABILITIES, *declared})
    check_preferences(policy, "primitives", ((each.name, each) for each in offers))
    check_preferences(policy, "functions", ((o.name, o) for o in records if o.name not in BUILT_IN))
    check_preferences(policy, "suffixes", ((s, each) for each in offers for s in (*each.reads, *each.writes)))


def _fetch(held: Callable[[], Iterable[T]], name: str) -> T:
    return next(each for each in held() if each.name == name)
