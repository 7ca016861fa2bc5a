"""What a plugin holds, in the form that the lock stores. Taking it imports the plugin."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

from dale.catalog.commands import commands_of
from dale.catalog.curation.lock import digests_of, traits
from dale.catalog.plugin import Plugin
from dale.errors import quote

if TYPE_CHECKING:
    from dale.primitives.spec import Primitive

_BOUNDS = ("gt", "ge", "lt", "le", "min_length", "max_length", "pattern")


def lock_entry(plugin: Plugin) -> dict[str, Any]:
    """A plugin's entry in the lock."""
    return {"version": plugin.version, "files": digests_of(plugin.installed), **contents(plugin)}


def contents(plugin: Plugin) -> dict[str, Any]:
    """A plugin's hooks, commands and primitives. Every part is tried, so every fault comes to light."""
    primitives = {}
    for spec in plugin.primitives():
        with plugin.guarded(f"building the parameters of {quote(spec.name)}"):
            primitives[spec.name] = _describe(spec)
    return {
        "commands": sorted(command.name for command in commands_of(plugin)),
        "hooks": list(plugin.hooks),
        "primitives": dict(sorted(primitives.items())),
    }


def _describe(spec: Primitive) -> dict[str, Any]:
    return {
        **traits(spec),
        "summary": spec.summary,
        "estimator": _fingerprint(spec.cost_estimator) if spec.cost_estimator else None,
        "file_access": sorted(set(_file_access(spec.param_schema, set()))),
        "parameters": _parameters(spec),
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


def _file_access(annotation: Any, seen: set[type]) -> Iterator[str]:
    from pydantic import BaseModel

    from dale.primitives.params import FileRef

    inner = list(get_args(annotation))
    if isinstance(annotation, FileRef):
        yield "write" if annotation.output else "read"
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel) and annotation not in seen:
        seen.add(annotation)
        inner = [
            part for info in annotation.model_fields.values() for part in (info.annotation, *info.metadata)
        ]
    for part in inner:
        yield from _file_access(part, seen)
