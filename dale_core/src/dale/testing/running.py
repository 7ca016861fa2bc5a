"""Calls a primitive through the real dispatch, with data written straight into its parameters."""

import os
from pathlib import Path
from typing import Any, get_origin

from dale.catalog import Catalog
from dale.data.build import to_table
from dale.dispatch import call_primitive
from dale.limits import RegistryLimits
from dale.params import FileRef, HandleRef
from dale.references import markers_of
from dale.registry import DataRegistry
from dale.spec import Primitive, PrimitiveOutput


def call(
    primitive: str | Primitive, /, *, limits: RegistryLimits | None = None, **params: Any
) -> tuple[PrimitiveOutput, DataRegistry]:
    """Call a primitive in a fresh registry, and give its output and that registry.

    A handle parameter takes the data itself, and a file parameter a path. The new handle is `result`.
    """
    registry = DataRegistry(limits, catalog=None if isinstance(primitive, str) else Catalog([primitive]))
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
    return call_primitive(registry, spec.name, _naming(spec) | params), registry


def run(primitive: str | Primitive, /, **params: Any) -> Any:
    """Like `call`, giving the new handle as a Python value, or else the result.

    >>> run("filter_where", handle=[{"n": 1}, {"n": 2}], predicate={"field": "n", "op": ">", "value": 1})
    [{'n': 2}]
    """
    return _value(*call(primitive, **params))


def run_example(spec: Primitive, folder: Path) -> Any:
    """What a primitive's worked example really gives. Its files are made in `folder`."""
    assert spec.example, f"{spec.name} has no example"
    registry = DataRegistry(catalog=Catalog([spec]))
    for name, value in spec.example.data.items():
        _store(registry, name, value)
    for name, content in spec.example.files.items():
        path = folder / name
        path.write_bytes(content.encode()) if isinstance(content, str) else content(path)
        registry.files.register(path.stem, path)
    for name in spec.example.outputs:
        registry.files.register_output(Path(name).stem, folder / name)
    return _value(call_primitive(registry, spec.name, _naming(spec) | dict(spec.example.params)), registry)


def _naming(spec: Primitive) -> dict[str, Any]:
    return {"name": "result", "description": "the result"} if spec.creates_handle else {}


def _store(registry: DataRegistry, name: str, value: Any) -> str:
    table = to_table(value)
    return registry.create(table.kind, table, name=name).handle


def _value(output: PrimitiveOutput, registry: DataRegistry) -> Any:
    assert output.status == "ok", f"the gate refused: {output.estimate}"
    return registry.materialize(output.handle.handle) if output.handle else output.result
