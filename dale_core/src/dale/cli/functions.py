"""`dale functions`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from dale.cli.options import AsJson
from dale.cli.terminal import print_json, print_table

if TYPE_CHECKING:
    from dale.grammar.records import Record


def functions(as_json: AsJson = False) -> None:
    """List the functions and measures that a step may use."""
    from dale.catalog.catalog import default_catalog

    listed = sorted(map(_describe, default_catalog().records.values()), key=lambda each: each["kind"])
    if as_json:
        print_json(listed)
        return
    columns = ("signature", "kind", "distribution", "summary")
    print_table(
        ["name", "kind", "from", "what it gives"], [[each[key] for key in columns] for each in listed]
    )


def _describe(record: Record) -> dict[str, Any]:
    from dale.catalog.curation.installed import core_version
    from dale.grammar.records import Function

    return {
        "name": record.name,
        "kind": "function" if isinstance(record, Function) else "measure",
        "signature": record.signature,
        "summary": record.summary,
        "takes": [record.takes_at(place) for place, name in enumerate(record.operands) if name != "..."],
        "gives": record.gives,
        "options": list(record.options),
        "distribution": record.distribution,
        "version": record.version or core_version(),
    }
