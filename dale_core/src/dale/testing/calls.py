"""Calls a primitive through the real dispatch, with data written straight into its parameters."""

import os
from pathlib import Path
from typing import Any, get_origin

from dale.catalog.catalog import Catalog, default_catalog
from dale.data.build import to_table
from dale.engine.dispatch import call_primitive
from dale.engine.journal import excuse
from dale.engine.limits import RegistryLimits
from dale.engine.registry import DataRegistry
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.references import markers_of
from dale.primitives.spec import Primitive, PrimitiveOutput
from dale.testing.cases import example_case, naming
from dale.testing.trials import CatalogWith


def call(
    primitive: str | Primitive, /, *, limits: RegistryLimits | None = None, **params: Any
) -> tuple[PrimitiveOutput, DataRegistry]:
    """Call a primitive in a fresh registry, and give its output and that registry.

    A handle parameter takes the data itself, and a file parameter a path. The new handle is `result`.
    """
    spec, registry, params = prepare(primitive, limits, params)
    return call_primitive(registry, spec.name, params), registry


def prepare(
    primitive: str | Primitive, limits: RegistryLimits | None, params: dict[str, Any]
) -> tuple[Primitive, DataRegistry, dict[str, Any]]:
    """A registry that holds the data and files in `params`, and the parameters with names in their place."""
    registry = DataRegistry(limits, catalog=None if isinstance(primitive, str) else catalog_for(primitive))
    excuse(registry)
    spec = registry.catalog.get(primitive) if isinstance(primitive, str) else primitive
    for name, markers in markers_of(spec.param_schema).items():
        for marker in markers if params.get(name) is not None else ():
            if isinstance(marker, HandleRef):
                many = get_origin(spec.param_schema.model_fields[name].annotation) is list
                values = params[name] if many else [params[name]]
                handles = [
                    _store(registry, f"{name}_{n}" if many else name, v) for n, v in enumerate(values, 1)
                ]
                params[name] = handles if many else handles[0]
            elif isinstance(marker, FileRef) and isinstance(params[name], os.PathLike):
                (registry.files.register_output if marker.output else registry.files.register)(
                    name, params[name]
                )
                params[name] = name
    return spec, registry, naming(spec) | params


def run(primitive: str | Primitive, /, **params: Any) -> Any:
    """Like `call`, giving the new handle as a Python value, or else the result.

    >>> run("filter_where", handle=[{"n": 1}, {"n": 2}], predicate={"field": "n", "op": ">", "value": 1})
    [{'n': 2}]
    """
    return value_of(*call(primitive, **params))


def run_example(spec: Primitive, folder: Path) -> Any:
    """What a primitive's worked example really gives. Its files are made in `folder`."""
    case, registry = example_case(spec, folder), DataRegistry(catalog=catalog_for(spec))
    excuse(registry)
    case.set_up(registry, folder, folder)
    return value_of(call_primitive(registry, spec.name, case.params), registry)


def catalog_for(spec: Primitive) -> Catalog:
    """A catalog of one primitive, with the installed families as well if it builds on any."""
    return CatalogWith(default_catalog(), spec) if spec.builds_on else Catalog([spec])


def _store(registry: DataRegistry, name: str, value: Any) -> str:
    table = to_table(value)
    return registry.create(table.kind, table, name=name).handle


def value_of(output: PrimitiveOutput, registry: DataRegistry) -> Any:
    """The new handle as a Python value, or else the result."""
    assert output.status == "ok", f"the gate refused: {output.estimate}"
    return registry.materialize(output.handle.handle) if output.handle else output.result
