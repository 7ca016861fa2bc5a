"""Formats that other plugins write."""

from contextlib import suppress
from typing import get_args

import dale


def exporter_for(registry: dale.DataRegistry, file_name: str) -> dale.Primitive | None:
    """The primitive that writes such files, compressed or not. One that the policy denies is an error."""
    for name in dict.fromkeys([file_name, file_name.lower().removesuffix(".gz")]):
        with suppress(dale.ExportError):
            found = registry.catalog.exporter_for(name)
            return None if found.name == "export_handle" else found
    return None


def export_with(
    registry: dale.DataRegistry, exporter: dale.Primitive, handle: str, destination: str
) -> dale.PrimitiveOutput:
    """Run another exporter as a step of its own, so that the policy and the hooks see it."""
    params = {}
    for name, field in exporter.param_schema.model_fields.items():
        if name == "handle" or any(isinstance(marker, dale.HandleRef) for marker in field.metadata):
            params[field.alias or name] = handle
        elif name == "destination" or get_args(dale.OutputFile)[1] in field.metadata:
            params[field.alias or name] = destination
    output = dale.call_primitive(registry, exporter.name, params)
    if output.status != "ok":
        raise dale.CostGateError(f"{exporter.name} would pass the cost gate. Make it a step of its own.")
    # What a primitive reveals is budgeted only when it is the step itself.
    return dale.PrimitiveOutput(result=None if exporter.reveals_values else output.result)
