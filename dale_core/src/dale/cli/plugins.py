"""`dale plugins`."""

from dale.catalog.commands import claim_commands
from dale.catalog.inventory import contents
from dale.catalog.plugin import warn_once
from dale.cli.options import AsJson
from dale.cli.terminal import print_json, print_table

_COUNTED = ("primitives", "functions", "measures")


def plugins(as_json: AsJson = False) -> None:
    """List the installed plugins, what each adds, and any faults."""
    from dale.catalog.catalog import default_catalog

    catalog = default_catalog()
    listed = []
    for plugin in catalog.plugins:
        held = contents(plugin)
        listed.append(
            {
                "distribution": plugin.distribution,
                "version": plugin.version,
                "status": plugin.status,
                "fault": plugin.fault,
                "locked": plugin.pin is not None,
                **held,
                "primitives": list(held["primitives"]),
                "functions": list(held["functions"]),
                "measures": list(held["measures"]),
            }
        )
    for clash in claim_commands(catalog.plugins, catalog.policy).clashes().values():
        warn_once(clash)
    if as_json:
        print_json(listed)
        return
    rows = [
        (
            each["distribution"],
            each["version"],
            *(str(len(each[kind])) for kind in _COUNTED),
            ", ".join(each["commands"]),
            ", ".join(hook for hook in each["hooks"] if hook.endswith("_call")),
            f"broken: {each['fault']}" if each["fault"] else each["status"] + ", locked" * each["locked"],
        )
        for each in listed
    ]
    print_table(["plugin", "version", *_COUNTED, "commands", "call hooks", "status"], rows, _COUNTED)
