"""Finds the plugins in the entry-point group `dale`, and vets them all before any is imported."""

from dale.catalog.curation.installed import Installed, find_installed, in_range
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin
from dale.errors import PolicyError, quote, suggest
from dale.hooks import loading


def load_plugins(policy: Policy, *, locked: bool = True) -> list[Plugin]:
    """The installed plugins by name, each to be imported when it is first asked for something.

    `locked=False` ignores the policy's lock, in order to write a new one or compare with it.
    """
    if loading.get():
        raise RuntimeError("a plugin cannot use the catalog while it is being loaded")
    installed = find_installed()
    if policy.path is None:
        plugins = [Plugin(each) for each in installed]
    else:
        from dale.catalog.curation.lock import verified_pins

        listed = _listed(policy, installed)
        pins = verified_pins(policy, listed) if locked else {}
        plugins = [
            Plugin(each, allowed=each.name in policy.plugins, required=True, pin=pins.get(each.name))
            for each in installed
        ]
    for plugin in plugins:
        if plugin.allowed and (unmet := plugin.installed.unmet_requirement()):
            plugin.fail(unmet)
    return plugins


def _listed(policy: Policy, installed: list[Installed]) -> list[Installed]:
    by_name = {each.name: each for each in installed}
    for name, versions in policy.plugins.items():
        if name not in by_name:
            raise PolicyError(
                f"The policy lists {quote(name)}, but no such plugin is installed. "
                f"Install it, or correct [plugins]. {suggest(name, by_name)}"
            )
        if not in_range(by_name[name].version, versions):
            raise PolicyError(
                f"The policy allows {name} {versions}, but {by_name[name].version} is installed. "
                "Install a version in that range, or change [plugins]."
            )
    return [each for each in installed if each.name in policy.plugins]
