"""The closed set of primitives that a registry may run."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, lru_cache
from pathlib import PurePath

from dale.catalog.claims import MISSPELT, Claims
from dale.catalog.curation.policy import Policy
from dale.catalog.curation.policy_file import environment_policy, read_policy
from dale.catalog.discovery import load_plugins
from dale.catalog.offers import Offer, check_policy, offer, offers_of, record_offer, record_offers_of, refusal
from dale.catalog.plugin import CALL_HOOKS, Plugin, warn_once
from dale.catalog.records import Records
from dale.errors import (
    DaleError,
    ExportError,
    LoadError,
    PolicyError,
    PrimitiveNotFoundError,
    clip,
    quote,
    suggest,
)
from dale.grammar.records import Record
from dale.primitives.decorator import declared
from dale.primitives.decorator import primitive as primitive
from dale.primitives.spec import Primitive


class _NotApprovedError(PrimitiveNotFoundError, PolicyError):
    """An unknown name that may belong to a plugin which the policy keeps from being imported."""


class Catalog:
    """An immutable set of primitives, with the plugins that supplied them and the policy that binds them.

    It holds the primitives of `plugins` and, unless a policy is in force, the other `primitives` given.
    With no `policy`, the environment's own applies.
    """

    def __init__(
        self,
        primitives: Iterable[Primitive] = (),
        *,
        plugins: Iterable[Plugin] = (),
        policy: Policy | None = None,
    ) -> None:
        self._plugins = tuple(sorted(plugins, key=lambda plugin: plugin.distribution))
        self._policy = policy or environment_policy()
        offers = [each for plugin in self._plugins for each in offers_of(plugin)]
        self._settle(offers if self._policy.path else [*offers, *map(offer, primitives)])
        records = [each for plugin in self._plugins for each in record_offers_of(plugin)]
        if policy or self._plugins:
            check_policy(self._policy, offers, records)
        excluded = [plugin.distribution for plugin in self._plugins if not plugin.allowed]
        self._records = Records(records, self._policy, excluded)
        self._watchers = {
            hook: tuple(plugin for plugin in self._plugins if hook in plugin.hooks) for hook in CALL_HOOKS
        }
        for watchers in self._watchers.values():
            for plugin in watchers:
                plugin.load()

    @classmethod
    def discover(cls, policy: str | os.PathLike[str] | None = None) -> Catalog:
        """What is installed, under the environment's policy and the `policy` file, or `DALE_POLICY`."""
        rules = read_policy(policy)
        catalog = cls(plugins=load_plugins(rules), policy=rules)
        for plugin in catalog.plugins:
            if plugin.required and not plugin.pin:
                # Load its commands so that any fault stops DALE now. A locked plugin has passed this.
                plugin.commands()
        for clash in catalog.clashes():
            warn_once(clash)
        return catalog

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        """Every installed plugin by name, whatever its `status`."""
        return self._plugins

    @property
    def policy(self) -> Policy:
        """The policy in force; with no policy file, one that allows everything."""
        return self._policy

    @property
    def records(self) -> Records:
        """The functions and measures that a step may use, by name."""
        return self._records

    def with_functions(self, *records: Record) -> Catalog:
        """A catalog with these functions and measures as well. Under a policy, nothing is added."""
        if self._policy.path or not records:
            return self
        larger = copy(self)
        own = (record if record.version else replace(record, distribution="host") for record in records)
        larger._records = Records([*self._records.offers, *map(record_offer, own)], self._policy)
        return larger

    def watchers(self, hook: str) -> tuple[Plugin, ...]:
        """The plugins that implement `dale_before_call` or `dale_after_call`, by name."""
        return self._watchers[hook]

    def with_primitives(self, *primitives: Primitive) -> Catalog:
        """A catalog with these as well. Under a policy, which names all that may run, nothing is added."""
        if self._policy.path or not primitives:
            return self
        larger = copy(self)
        larger._settle([*self._offers, *map(offer, primitives)])
        return larger

    def names(self) -> list[str]:
        """The primitives that may be called, sorted."""
        return list(self._callable)

    def clashes(self) -> list[str]:
        """A message for each name or file suffix that has several claimants, and so goes to none."""
        contested = (self._names, self._readers, self._writers)
        clashes = [clash for claims in contested for clash in claims.clashes().values()]
        return list(dict.fromkeys([*clashes, *self._records.clashes()]))

    def get(self, name: str) -> Primitive:
        """The primitive called `name`, if it exists and may be called."""
        if name in self:
            return self._callable[name].fetch()
        reasons = [refusal(self._policy, each) for each in self._offers if each.name == name]
        if not reasons:
            raise self._unknown(str(name))
        if all(reasons):
            raise PolicyError(str(reasons[0]))
        return self._names.winner(name).fetch()

    def loader_for(self, file_name: str) -> Primitive:
        """The primitive that reads files with this name's suffix."""
        return self._by_suffix(file_name, self._readers, LoadError, "reads")

    def exporter_for(self, file_name: str) -> Primitive:
        """The primitive that writes files with this name's suffix."""
        return self._by_suffix(file_name, self._writers, ExportError, "writes")

    def __iter__(self) -> Iterator[Primitive]:
        return map(self.get, self._callable)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._callable

    def _settle(self, offers: list[Offer[Primitive]]) -> None:
        policy, self._offers = self._policy, offers
        self._names = Claims("primitives", ((o.name, o) for o in offers if not refusal(policy, o)), policy)
        self._callable = self._names.settled()
        usable = self._callable.values()
        self._readers = Claims("suffixes", ((s, o) for o in usable for s in set(o.reads)), policy)
        self._writers = Claims("suffixes", ((s, o) for o in usable for s in set(o.writes)), policy)

    def _by_suffix(
        self, file_name: str, claims: Claims[Offer[Primitive]], error: type[DaleError], verb: str
    ) -> Primitive:
        standing = (o for o in self._offers if o in self._names.by_name.get(o.name, [o]))
        claimed = [(s, o) for o in standing for s in getattr(o, verb) if file_name.lower().endswith(s)]
        if not claimed:
            suffix = PurePath(file_name).suffix
            raise error(
                f"No primitive {verb} {quote(suffix)} files. "
                f"{suggest(suffix, claims.settled())}{self._not_loaded()}",
                found=file_name,
            )
        suffix, first = max(claimed, key=lambda pair: len(pair[0]))
        # With no claimant left, `get` says whether that is the policy's doing or a clash of names.
        return claims.winner(suffix).fetch() if suffix in claims.by_name else self.get(first.name)

    def _unknown(self, name: str) -> PrimitiveNotFoundError:
        excluded = any(plugin.status == "excluded" for plugin in self._plugins)
        if excluded and not get_close_matches(name[:100], self._callable, cutoff=MISSPELT):
            return _NotApprovedError(f"No plugin in the policy has {quote(name)}.{self._not_loaded()}")
        return PrimitiveNotFoundError(
            f"No primitive {quote(name)}. {suggest(name, self._callable)}{self._not_loaded()}"
        )

    def _not_loaded(self) -> str:
        said = ""
        for status, label in (("broken", "Broken plugins"), ("excluded", "Plugins not in the policy")):
            if names := [plugin.distribution for plugin in self._plugins if plugin.status == status]:
                said += f" {label}: {clip(', '.join(names), 120)}."
        return said


def default_catalog() -> Catalog:
    """The installed plugins' primitives and, unless a policy is in force, those in the host's own script."""
    return _with_host_primitives(_installed(os.environ.get("DALE_POLICY")), len(declared))


@cache
def _installed(policy: str | None) -> Catalog:
    return Catalog.discover(policy)


@lru_cache(maxsize=1)
def _with_host_primitives(installed: Catalog, count: int) -> Catalog:
    # A declaration that runs again, as a notebook's cell does, replaces the earlier one.
    latest = {(spec.fn.__module__, spec.name): spec for spec in declared[:count]}
    if installed.policy.path or not latest:
        return installed
    # The host may have imported a plugin's modules itself, before discovery did.
    packaged = {package for plugin in installed.plugins for package in plugin.packages}
    supplied = {spec.fn for plugin in installed.plugins for spec in plugin.primitives()}
    return installed.with_primitives(
        *(
            spec
            for (module, _), spec in latest.items()
            if module.partition(".")[0] not in packaged and spec.fn not in supplied
        )
    )


def list_primitives() -> list[str]:
    """The names in the default catalog, sorted."""
    return default_catalog().names()


def get_primitive(name: str) -> Primitive:
    """One primitive of the default catalog."""
    return default_catalog().get(name)
