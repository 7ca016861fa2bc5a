"""Lets another process run a catalog's primitives, once it is known to have the same code."""

import hashlib
import json
from collections.abc import Collection

from dale.catalog.catalog import Catalog
from dale.catalog.curation.installed import find_distribution, find_installed
from dale.catalog.curation.policy_file import read_policy
from dale.catalog.discovery import load_plugins


def installed_code() -> dict[str, str]:
    """The version and a digest of the files of the core and of each plugin. None is imported."""
    from dale.catalog.curation.digest import file_digests

    found = {}
    for each in filter(None, [find_distribution("dale-core"), *find_installed()]):
        files = {name: digest for name, digest in file_digests(each).items() if ".dist-info" not in name}
        found[each.name] = f"{each.version} ({hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]})"
    return found


def locked_versions(catalog: Catalog) -> dict[str, str]:
    """The version of each dependency that a lock of the catalog's policy pins."""
    from dale.catalog.curation.lock_file import read_lock

    locks = filter(None, map(read_lock, catalog.policy.layers if catalog.policy.path else ()))
    entries = (entry for lock in locks for entry in (lock.dependencies or {}).items())
    return {name: entry["version"] for name, entry in entries if entry["version"]}


def catalog_of(distributions: Collection[str]) -> Catalog:
    """A catalog of just these plugins. This environment's own policy still binds it."""
    policy = read_policy(None)
    plugins = [each for each in load_plugins(policy) if each.distribution in distributions or each.required]
    return Catalog(plugins=plugins, policy=policy)
