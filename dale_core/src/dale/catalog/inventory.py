"""What a plugin holds, in the form that the lock stores. Taking it imports the plugin."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from dale.catalog.commands import commands_of
from dale.catalog.curation.capabilities import traits
from dale.catalog.curation.dependencies import Dependency, dependencies_of, dependency_entry
from dale.catalog.curation.digest import file_digests
from dale.catalog.curation.lock import Lock, Pin
from dale.catalog.curation.policy import Policy
from dale.catalog.plugin import Plugin
from dale.errors import quote

if TYPE_CHECKING:
    from dale.grammar.records import Record
    from dale.primitives.spec import Primitive

_BOUNDS = ("gt", "ge", "lt", "le", "min_length", "max_length", "pattern")


def lock_of(layer: Policy, plugins: list[Plugin]) -> Lock:
    """The lock that one policy file would have, with these plugins as they are now."""
    dependencies = {name: dependency_entry(each) for name, each in needed_by(layer, plugins).items()}
    return Lock(pins_of(layer, plugins), layer.document, dependencies)


def pins_of(layer: Policy, plugins: list[Plugin]) -> dict[str, Pin]:
    """The plugins' part of that lock."""
    return {
        each.distribution: Pin(
            each.distribution,
            {"version": each.version, "files": file_digests(each.installed), **contents(each)},
        )
        for each in listed_by(layer, plugins)
    }


def needed_by(layer: Policy, plugins: list[Plugin]) -> dict[str, Dependency]:
    """The core and the dependencies of the plugins that one policy file lists."""
    return dependencies_of([plugin.installed for plugin in listed_by(layer, plugins)], layer)


def listed_by(layer: Policy, plugins: Iterable[Plugin]) -> list[Plugin]:
    """The plugins that one policy file lists, less any that the environment's keeps out."""
    return [plugin for plugin in plugins if plugin.required and plugin.distribution in layer.plugins]


def contents(plugin: Plugin) -> dict[str, Any]:
    """All that a plugin adds. Every part is tried, so every fault comes to light."""
    from dale.grammar.records import Function

    records = sorted(plugin.records(), key=lambda record: record.name)
    primitives = {}
    for spec in plugin.primitives():
        with plugin.guarded(f"building the parameters of {quote(spec.name)}"):
            primitives[spec.name] = _describe(spec)
    return {
        "commands": sorted(command.name for command in commands_of(plugin)),
        "functions": {r.name: _describe_record(r) for r in records if isinstance(r, Function)},
        "measures": {r.name: _describe_record(r) for r in records if not isinstance(r, Function)},
        "hooks": list(plugin.hooks),
        "primitives": dict(sorted(primitives.items())),
    }


def _describe(spec: Primitive) -> dict[str, Any]:
    return {
        **traits(spec),
        "summary": spec.summary,
        "estimator": _fingerprint(spec.cost_estimator) if spec.cost_estimator else None,
        "renamed": [f"{old} -> {new}" for old, new in sorted(spec.renamed.items())],
        "parameters": _parameters(spec),
    }


def _describe_record(record: Record) -> dict[str, Any]:
    return {
        "signature": record.signature,
        "summary": record.summary,
        "takes": [record.takes] if isinstance(record.takes, str) else list(record.takes),
        "gives": record.gives,
        "faults": [fault.problem for fault in record.faults],
    }


def _parameters(spec: Primitive) -> dict[str, str]:
    # Not JSON Schema, which spells out dale-core's whole grammar, and in pydantic's wording of the day.
    from dale.primitives.signatures import describe_parameters

    described = describe_parameters(spec.param_schema)
    markers = {info.alias or name: info.metadata for name, info in spec.param_schema.model_fields.items()}
    parameters = {}
    for each in described:
        bounds = [
            f"{bound}={getattr(marker, bound)}"
            for bound in _BOUNDS
            for marker in markers.get(each.name, ())
            if getattr(marker, bound, None) is not None
        ]
        need = {"required": "required", "": "optional"}.get(each.default, f"default {each.default}")
        parameters[each.name] = "; ".join(filter(None, [each.type, *bounds, need, each.description]))
    return parameters


def _fingerprint(function: Callable[..., Any]) -> str:
    """A function's name and a digest of its own text, so that a diff can tell when it was edited."""
    while isinstance(function, partial):
        function = function.func
    name = getattr(function, "__name__", type(function).__name__)
    try:
        return f"{name} {hashlib.sha256(inspect.getsource(function).encode()).hexdigest()[:12]}"
    except (OSError, TypeError):
        return name
