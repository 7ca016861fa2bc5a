"""`dale primitives`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from dale.cli.options import AsJson
from dale.cli.terminal import print_json, print_table
from dale.engine.progress import plain, say

if TYPE_CHECKING:
    from dale.primitives.spec import Primitive


def primitives(
    name: Annotated[str | None, Argument(metavar="NAME", help="One primitive to show in full.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the primitives in the catalog, or show one."""
    from dale.catalog.catalog import default_catalog

    catalog = default_catalog()
    if as_json:
        print_json(_describe(catalog.get(name)) if name else [_describe(spec) for spec in catalog])
    elif name:
        _show(catalog.get(name))
    else:
        specs = sorted(catalog, key=lambda spec: spec.distribution)
        print_table(
            ["primitive", "from", "what it does"], [(s.name, s.distribution, s.summary) for s in specs]
        )


def _describe(spec: Primitive) -> dict[str, Any]:
    from dale.data.text import to_jsonable

    return {
        "name": spec.name,
        "distribution": spec.distribution,
        "version": spec.version,
        "summary": spec.summary,
        "creates_handle": spec.creates_handle,
        "bounded_by_input": spec.bounded_by_input,
        "has_estimator": spec.cost_estimator is not None,
        "reveals_values": spec.reveals_values,
        "reads": spec.reads,
        "writes": spec.writes,
        "parameters": _schema(spec),
        "example": to_jsonable(spec.example.params) if spec.example else None,
    }


def _schema(spec: Primitive) -> dict[str, Any] | None:
    try:
        return spec.param_schema.model_json_schema()
    except Exception as error:
        say(f"warning: {spec.name} has no schema ({type(error).__name__}). This is a bug in {spec.owner}.")
        return None


def _show(spec: Primitive) -> None:
    from dale.data.text import to_jsonable
    from dale.primitives.signatures import describe_parameters

    print(*map(plain, [f"{spec.name} ({spec.owner})", "", *spec.doc.splitlines(), ""]), sep="\n")
    if _schema(spec) is not None:
        rows = [(p.name, p.type, p.default, p.description) for p in describe_parameters(spec.param_schema)]
        print_table(["parameter", "type", "default", "meaning"], rows)
    if spec.example:
        naming = {"name": "result"} if spec.creates_handle else {}
        print(
            "\nExample:", json.dumps(to_jsonable({"primitive": spec.name, **spec.example.params, **naming}))
        )
