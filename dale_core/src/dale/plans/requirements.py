"""Whether the plugins that a plan names are at hand, and what to do about one that is not."""

import re
from importlib import metadata

from dale.catalog.catalog import Catalog
from dale.catalog.curation.installed import canonical, in_range, is_name, is_range
from dale.catalog.plugin import Plugin
from dale.errors import DaleError, InvalidPlanError, PolicyError, PrimitiveNotFoundError, clip, quote
from dale.plans.plan import Plan

_RELEASE = re.compile(r"(\d{1,9}!)?(\d{1,20})(?:\.(\d{1,20}))?")


def check_requirements(plan: Plan, catalog: Catalog) -> None:
    """Raise unless each distribution in `requires` is installed, in range, allowed and working."""
    plugins = {plugin.distribution: plugin for plugin in catalog.plugins}
    owners = (owner.partition(" ") for owner in plan.ran_with.values())
    saved_with = {canonical(name): version for name, _, version in owners if _RELEASE.match(version)}
    absent = []
    for given, versions in plan.requires.items():
        # The repair shows these unquoted, so they must be a name and a range and nothing more.
        if not (is_name(given) and is_range(versions)):
            raise InvalidPlanError(
                f"'requires' must pair a distribution with a version range like '>=0.1', "
                f"not {quote(given)} with {quote(versions)}."
            )
        name, plugin = canonical(given), plugins.get(canonical(given))
        version = plugin.version if plugin else _version_of(name)
        if version is not None:
            _check_upgrade(name, versions, saved_with.pop(name, None), version)
        if version is None or not in_range(version, versions):
            absent.append((name, versions.strip(" *") and versions, version))
        elif plugin and plugin.status != "ok":
            raise _unusable(plugin)
    if absent:
        raise _to_install(absent, catalog)
    for name in saved_with.keys() & plugins.keys():
        _check_upgrade(name, "", saved_with[name], plugins[name].version)


def compatible_range(version: str) -> str:
    """From this version up to the next that may break a plan: 2 after 1.4, and 0.2 after 0.1.3."""
    bound = _next_breaking(version)
    return f">={version.partition('+')[0]}" + (f",<{bound}" if bound else "")


def _next_breaking(version: str) -> str | None:
    if not (parts := _RELEASE.match(version)):
        return None
    epoch, major, minor = parts[1] or "", int(parts[2]), int(parts[3] or 0)
    return f"{epoch}{major + 1}" if major else f"{epoch}0.{minor + 1}"


def _check_upgrade(name: str, versions: str, saved_with: str | None, installed: str) -> None:
    """Stop past a breaking version, unless `requires` has been changed to accept it."""
    if saved_with is None or in_range(installed, f"<{_next_breaking(saved_with)}"):
        return
    # Older plans have only a lower bound, which says nothing of later versions.
    chosen = re.search(r"[<*]|[=~]=", versions) or not in_range(saved_with, versions)
    if not (chosen and in_range(installed, versions)):
        raise PrimitiveNotFoundError(
            f"The plan was saved with {name} {clip(saved_with, 40)}, but {installed} is installed, "
            "which may give another answer. Go back to that version, or check the plan against the new one "
            "and then "
            f'put "{name}": "{compatible_range(installed)}" under \'requires\'.'
        )


def _version_of(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _unusable(plugin: Plugin) -> DaleError:
    if plugin.allowed:
        return PrimitiveNotFoundError(
            f"The plan needs {plugin.owner}, which is broken. Repair or reinstall it.", found=plugin.fault
        )
    return PolicyError(
        f"The plan needs {plugin.distribution}, which is installed but not in the policy. "
        f'To allow it, put {plugin.distribution} = "=={plugin.version}" under [plugins].'
    )


def _to_install(absent: list[tuple[str, str, str | None]], catalog: Catalog) -> DaleError:
    needs = [
        f"{name}{wanted} ({f'{found} is' if found else 'not'} installed)" for name, wanted, found in absent
    ]
    then = " The policy must allow that under [plugins]." if catalog.policy.path else ""
    # Not a command to paste: on an index, the name that a plan gives may be anyone's.
    return PrimitiveNotFoundError(
        f"The plan needs {' and '.join(needs)}. Use pip install with a source that you trust.{then}"
    )
