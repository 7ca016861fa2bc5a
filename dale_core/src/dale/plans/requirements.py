"""Whether the plugins that a plan names are at hand, and what to do about one that is not."""

from importlib import metadata

from dale.catalog.catalog import Catalog
from dale.catalog.curation.installed import canonical, in_range, is_name, is_range
from dale.catalog.plugin import Plugin
from dale.errors import DaleError, InvalidPlanError, PolicyError, PrimitiveNotFoundError, quote
from dale.plans.plan import Plan


def check_requirements(plan: Plan, catalog: Catalog) -> None:
    """Raise unless each distribution in `requires` is installed, in range, allowed and working."""
    plugins = {plugin.distribution: plugin for plugin in catalog.plugins}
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
        if version is None or not in_range(version, versions):
            absent.append((name, versions.strip(" *") and versions, version))
        elif plugin and plugin.status != "ok":
            raise _unusable(plugin)
    if absent:
        raise _to_install(absent, catalog)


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
