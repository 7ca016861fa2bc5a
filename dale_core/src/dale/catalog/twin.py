"""Lets another process run a catalog's primitives, once it is known to have the same code."""

import hashlib
import json
from collections.abc import Collection

from dale.catalog.catalog import Catalog
from dale.catalog.curation.digest import file_digests
from dale.catalog.curation.installed import find_distribution, find_installed
from dale.catalog.curation.policy_file import read_policy
from dale.catalog.discovery import load_plugins


def installed_code() -> dict[str, str]:
    """The version and a digest of the files of the core and of each plugin. None is imported."""
    found = {}
    for each in filter(None, [find_distribution("dale-core"), *find_installed()]):
        files = {name: digest for name, digest in file_digests(each).items() if ".dist-info" not in name}
        found[each.name] = f"{each.version} ({hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]})"
    return found


def catalog_of(distributions: Collection[str]) -> Catalog:
    """A catalog of just these plugins. This environment's own policy still binds it."""
    policy = read_policy(None)
    plugins = [each for each in load_plugins(policy) if each.distribution in distributions or each.required]
    return Catalog(plugins=plugins, policy=policy)
