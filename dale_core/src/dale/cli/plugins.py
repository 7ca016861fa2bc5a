"""`dale plugins`."""

from dale.cli.options import AsJson
from dale.cli.terminal import print_json, print_table


def plugins(as_json: AsJson = False) -> None:
    """List the installed plugins."""
    from dale.catalog import default_catalog

    listed = [
        {"distribution": p.distribution, "version": p.version, "primitives": [s.name for s in p.primitives()]}
        for p in default_catalog().plugins
    ]
    if as_json:
        print_json(listed)
    else:
        print_table(["plugin", "version"], [(str(p["distribution"]), str(p["version"])) for p in listed])
