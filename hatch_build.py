"""Makes the `dale` wheel depend on every member of the workspace, though none is on an index."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PLUGINS = ("loaders", "table", "window", "graph", "diff", "stats", "sql", "chart", "text", "dialogue", "mcp")
# The core is also named without its extra, or pip would look for it on an index when a plugin asks for it.
CORE = {"dale-core": "dale_core", "dale-core[agent]": "dale_core"}
MEMBERS = CORE | {f"dale-{name}": f"plugins/dale-{name}" for name in PLUGINS}

# Installed on their own by users, and with the `test` extra so that their tests run.
APART = {"dale-dask": "plugins/dale-dask"}


class MembersHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for name, folder in (MEMBERS | APART).items():
            path = Path(self.root, folder)
            # An sdist has no member folders, so wheels built from one name plain versions.
            # Without a last dot, pip takes `dale-table` for a name and version, and reuses an old build.
            address = path.as_uri() + "/." * (name not in CORE)
            source = f" @ {address}" if path.is_dir() else ">=0.1,<0.2"
            build_data["dependencies"].append(name + source + " ; extra == 'test'" * (name in APART))
