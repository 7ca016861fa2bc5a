"""A step as plans and models write it: `{"primitive": NAME, ...parameters, "intent": WHY}`."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from dale.engine.dispatch import dispatch
from dale.engine.gate import Approve
from dale.engine.journal import logged
from dale.engine.later import Later
from dale.engine.log import ActionLog, LogEntry
from dale.engine.registry import DataRegistry
from dale.errors import CostGateError, ExportError, InvalidParamsError, LoadError, quote
from dale.primitives.params import FileRef, HandleRef
from dale.primitives.references import parameter_marked
from dale.primitives.spec import Primitive


def split_step(step: Any) -> tuple[str, dict[str, Any], str]:
    """A step's primitive, parameters and intent."""
    params = dict(step) if isinstance(step, Mapping) else {}
    name, intent = params.pop("primitive", None), params.pop("intent", "")
    if not isinstance(name, str) or not isinstance(intent, str):
        raise InvalidParamsError('A step is an object: {"primitive": NAME, ...parameters, "intent": WHY}.')
    return name, params, intent


def run_step(
    registry: DataRegistry,
    step: Any,
    log: ActionLog,
    approve: Approve | None = None,
    later: Later | None = None,
    *,
    as_written: Mapping[str, Any] | None = None,
    label: str = "",
) -> LogEntry:
    """Run a step and log it. A failure raises, and so does a gate refusal that `approve` does not lift.

    With `later`, a large result stays unbuilt until a step needs it. An error raised then has this step's
    entry as its `origin`. `as_written` is the step with the plan's parameters still named, and `label` is its
    number in the plan.
    """
    name, params, intent = split_step(step)
    entry = LogEntry(
        0, name, intent, params, label=label, as_written=as_written and split_step(as_written)[1]
    )
    with logged(registry, log, entry):
        entry.output = dispatch(registry, name, params, approve, entry.note_wiring, later, entry.blame)
    assert entry.output is not None
    if entry.status != "ok" and (estimate := entry.output.estimate):
        repair = (
            "or have the host approve it"
            if estimate.approvable
            else "as the policy's ceiling cannot be raised"
        )
        raise CostGateError(
            f"The step would grow past the cost gate. Filter first or match on more keys, {repair}.",
            {"approvable": estimate.approvable},
            found=f"{estimate}.",
        )
    return entry


def handle_name(file: str) -> str:
    """A file's name as a handle's: `Q1 sales-2024` becomes `Q1_sales_2024`."""
    name = "".join(letter if f"_{letter}".isidentifier() else "_" for letter in file[:100])
    name = re.sub("__+", "_", name) if name != file else name
    return name if name.isidentifier() else f"_{name}"


def for_suffix(find: Callable[[str], Primitive], file_name: str) -> Primitive:
    """The loader or exporter for a file. If none claims it compressed, it is that of the file inside."""
    try:
        return find(file_name)
    except (LoadError, ExportError):
        if not file_name.lower().endswith(".gz"):
            raise
    return find(file_name[:-3])


def load_step(registry: DataRegistry, file: str) -> dict[str, Any]:
    """The step that loads a registered file under its own name, with the loader that its suffix calls for."""
    spec = for_suffix(registry.catalog.loader_for, registry.files.input(file).name)
    parameter = parameter_marked(spec.param_schema, FileRef) or "file"
    return {"primitive": spec.name, parameter: file, "name": handle_name(file), "intent": f"read {file}"}


def export_step(registry: DataRegistry, handle: str, output: str) -> dict[str, Any]:
    """The step that writes a handle to a registered output, with the exporter that its suffix calls for."""
    spec = for_suffix(registry.catalog.exporter_for, registry.files.output(output).file_name)
    return {
        "primitive": spec.name,
        parameter_marked(spec.param_schema, HandleRef) or "handle": handle,
        parameter_marked(spec.param_schema, FileRef) or "destination": output,
        "intent": f"write {quote(handle)} to {quote(output)}",
    }
