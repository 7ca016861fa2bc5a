"""The checks that `lock` and `verify` make beyond those of every start."""

from __future__ import annotations

from typing import TYPE_CHECKING

from dale.catalog.commands import claim_commands
from dale.catalog.curation.changes import plugin_changes
from dale.catalog.curation.installed import CORE, canonical
from dale.catalog.curation.lock import Lock, refuse
from dale.catalog.curation.lock_file import read_lock
from dale.catalog.curation.policy import Policy
from dale.catalog.inventory import needed_by, pins_of
from dale.catalog.plugin import Plugin, warn_once
from dale.errors import PolicyError, quote

if TYPE_CHECKING:
    from dale.catalog.catalog import Catalog


def verify_locks(policy: Policy, plugins: list[Plugin]) -> None:
    """Raise on any drift from a lock in force. Every file is checked before any plugin is imported."""
    locks = [(layer, lock) for layer in policy.layers if (lock := read_lock(layer))]
    for layer, lock in locks:
        needed = needed_by(layer, plugins)
        refuse(lock.dependency_drift(needed))
        if lock.dependencies is None:
            warn_once(
                "this lock has format 1, which does not pin the policy, the core or the dependencies. "
                "Write it again with `dale catalog lock`."
            )
        if others := [name for name, each in needed.items() if lock.is_other_build(each)]:
            warn_once(
                f"{', '.join(others)}: built for another Python or platform than was locked, so the files "
                "were checked against the installer's record and not the lock."
            )
    for layer, lock in locks:
        found = Lock(pins_of(layer, plugins))
        changed = plugin_changes(lock, found)
        refuse(f"{name}: {line}" for name in found.pins for line in changed[name])
    check_catalog(policy, plugins)


def check_catalog(policy: Policy, plugins: list[Plugin]) -> None:
    """Raise if the policy cannot work with these plugins, and warn of what it leaves contested."""
    from dale.catalog.catalog import Catalog

    commands, catalog = claim_commands(plugins, policy), Catalog(plugins=plugins, policy=policy)
    for clash in [*catalog.clashes(), *commands.clashes().values()]:
        warn_once(clash)
    _check_foundations(catalog)


def _check_foundations(catalog: Catalog) -> None:
    usable = {CORE, *(each.distribution for each in [*catalog, *catalog.records.values()])}
    for spec in catalog:
        for family in sorted(set(map(canonical, spec.builds_on)) - usable):
            repair = "Allow what it needs" if family in catalog.policy.plugins else "List it under [plugins]"
            raise PolicyError(
                f"{quote(spec.name)} of {spec.owner} builds on {quote(family)}, which the policy does not "
                f"allow. {repair}, or deny {quote(spec.name)}."
            )
