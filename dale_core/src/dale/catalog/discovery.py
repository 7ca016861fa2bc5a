"""Finds the plugins in the entry-point group `dale`, and vets them all before any is imported."""

from dale.catalog.curation.installed import Installed, find_installed, in_range
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin, warn_once
from dale.errors import PolicyError, clip, quote, suggest
from dale.hooks import loading


def load_plugins(policy: Policy, *, locked: bool = True) -> list[Plugin]:
    """The installed plugins by name, each to be imported when it is first asked for something.

    `locked=False` ignores the last policy's lock, in order to write a new one or compare with it.
    """
    if loading.get():
        raise RuntimeError("a plugin cannot use the catalog while it is being loaded")
    installed = find_installed()
    plugins = _vetted(policy, installed, locked) if policy.path else [Plugin(each) for each in installed]
    for plugin in plugins:
        if (plugin.allowed or plugin.required) and (unmet := plugin.installed.unmet_requirement()):
            plugin.fail(unmet)
    return plugins


def _vetted(policy: Policy, installed: list[Installed], locked: bool) -> list[Plugin]:
    from dale.catalog.curation.lock_file import verified_pins

    first, last = policy.layers[0], policy.layers[-1]
    if beyond := sorted(last.plugins.keys() - first.plugins.keys()):
        warn_once(f"the environment's own policy does not allow {clip(', '.join(beyond), 300)}.")
    pins = []
    for layer in policy.layers:
        listed = _listed(
            {name: each for name, each in layer.plugins.items() if name not in beyond}, installed
        )
        pins.append(verified_pins(layer, listed) if locked or layer is not last else {})
    # Only the first lock may say what a plugin holds, or a second could hide the environment's call hooks.
    return [
        Plugin(
            each,
            allowed=each.name in policy.plugins,
            required=each.name in first.plugins,
            pin=pins[0].get(each.name),
        )
        for each in installed
    ]


def _listed(ranges: dict[str, str], installed: list[Installed]) -> list[Installed]:
    by_name = {each.name: each for each in installed}
    for name, versions in ranges.items():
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
    return [each for each in installed if each.name in ranges]
