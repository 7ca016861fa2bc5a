"""Loads the plugins in the entry-point group `dale`."""

from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any

import pluggy

from dale import hooks
from dale.plugins.policy import Policy


@dataclass(frozen=True)
class Plugin:
    """One installed plugin. It has its own manager, so that every answer and fault has a known owner."""

    distribution: str
    version: str
    package: str
    manager: pluggy.PluginManager

    def call(self, hook: str, **arguments: Any) -> list[Any]:
        """The answers of this plugin's implementations of a hook."""
        return list(getattr(self.manager.hook, hook)(**arguments))

    def primitives(self) -> list[Any]:
        return [spec for answer in self.call("dale_primitives") for spec in answer]

    def commands(self) -> list[Any]:
        return [command for answer in self.call("dale_commands") for command in answer]


def load_plugins(policy: Policy) -> list[Plugin]:
    """The installed plugins, by distribution name."""
    plugins = []
    for entry in entry_points(group="dale"):
        assert entry.dist is not None
        manager = pluggy.PluginManager("dale")
        manager.add_hookspecs(hooks)
        manager.register(entry.load())
        plugins.append(Plugin(entry.dist.name, entry.dist.version, entry.module.partition(".")[0], manager))
    return sorted(plugins, key=lambda plugin: plugin.distribution)
