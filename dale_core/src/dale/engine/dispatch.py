"""The one path to a primitive: look up, validate, check, price, gate, run, record."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from dale.data.build import to_table
from dale.data.normal import normalise
from dale.data.table import Table
from dale.engine.gate import Approve, judge, opens, price
from dale.engine.registry import DataRegistry
from dale.errors import (
    DaleError,
    InternalError,
    InvalidParamsError,
    PolicyError,
    RegistryLimitError,
    ToolCallLimitError,
    TypeMismatchError,
    clip,
    quote,
)
from dale.primitives.calls import Call, Outcome, parse_call
from dale.primitives.memo import step_memory
from dale.primitives.spec import CostEstimate, PrimitiveOutput


def call_primitive(registry: DataRegistry, name: str, params: Mapping[str, Any]) -> PrimitiveOutput:
    """Run one primitive. `"confirm": true` among the parameters opens the cost gate. Failures raise."""
    if not isinstance(params, Mapping):
        raise InvalidParamsError("The parameters must be a dict.")
    params = dict(params)
    confirmed = params.pop("confirm", False) is True
    return dispatch(registry, name, params, lambda estimate: confirmed)


def dispatch(
    registry: DataRegistry,
    name: str,
    params: Mapping[str, Any],
    approve: Approve | None = None,
    on_parsed: Callable[[Call], None] = lambda call: None,
) -> PrimitiveOutput:
    """Run one primitive, asking `approve` if the gate refuses. A step that fails leaves no handle or file."""
    with registry.lock, step_memory():
        _count_call(registry)
        spec = registry.catalog.get(name)
        with _blaming(spec.owner, name):
            call = parse_call(spec, params)
            on_parsed(call)
            call = _checked(registry, call)
        existing = set(registry.handle_names())
        try:
            with registry.files.transaction():
                return _watched_run(registry, call, approve)
        except BaseException:
            for handle in set(registry.handle_names()) - existing:
                registry.release(handle)
            raise


def _count_call(registry: DataRegistry) -> None:
    allowed = registry.limits.max_tool_calls
    if allowed is not None and registry.calls_made >= allowed:
        raise ToolCallLimitError(f"The limit of {allowed:,} steps is reached.")
    registry.calls_made += 1


def _checked(registry: DataRegistry, call: Call) -> Call:
    named = call.references
    for handle, marker in named.handles:
        kind = registry.meta(handle).kind
        if marker.kinds and kind not in marker.kinds:
            raise TypeMismatchError(
                f"{quote(handle)} is a {kind}, but {call.primitive.name} needs a "
                f"{' or a '.join(marker.kinds)} there. {_conversion(registry, marker.kinds)}"
            )
    for handle, field in named.fields:
        try:
            registry.data(handle).column(field)
        except DaleError as error:
            raise error.within(f"Handle {quote(handle)}") from None
    for file in named.inputs:
        registry.require_room(registry.files.size(file), f"File {quote(file)}")
    for file in named.outputs:
        registry.files.output(file)
    if call.new_handle is not None:
        registry.check_new_name(call.new_handle)
    return replace(call, inputs=tuple(map(registry.meta, named.handle_names)))


def _conversion(registry: DataRegistry, wanted: tuple[str, ...]) -> str:
    """The repair for a handle of the wrong kind. Examples show which primitives make the `wanted` one."""
    converters = [
        spec.name
        for spec in registry.catalog
        if spec.example
        and spec.creates_handle
        and type(spec.example.gives).__name__ in wanted
        and [type(given).__name__ in wanted for given in spec.example.data.values()] == [False]
    ]
    how = f", as with {' or '.join(sorted(converters, key=len)[:2])}" if converters else ""
    return f"Give another handle, or convert this one first{how}."


def _watched_run(registry: DataRegistry, call: Call, approve: Approve | None) -> PrimitiveOutput:
    """Price and run the call, unless a plugin vetoes it, and tell the auditors how it ended."""
    start = time.perf_counter()
    try:
        for plugin in registry.catalog.watchers("dale_before_call"):
            with _blaming(plugin.owner, "dale_before_call"):
                refusals = plugin.call("dale_before_call", call=call)
            if refusals:
                raise PolicyError(f"Refused by {plugin.distribution}: {clip(str(refusals[0]), 500)}")
        output = _price_and_run(registry, call, approve)
    except DaleError as error:
        _audit(registry, call, Outcome(time.perf_counter() - start, error=error))
        raise
    if faults := _audit(registry, call, Outcome(time.perf_counter() - start, output)):
        raise faults[0]
    return output


def _audit(registry: DataRegistry, call: Call, outcome: Outcome) -> list[DaleError]:
    """Tell every auditor, even if one fails, and give their failures."""
    faults = []
    for plugin in registry.catalog.watchers("dale_after_call"):
        try:
            with _blaming(plugin.owner, "dale_after_call"):
                plugin.call("dale_after_call", call=call, outcome=outcome)
        except DaleError as fault:
            faults.append(fault)
    return faults


def _price_and_run(registry: DataRegistry, call: Call, approve: Approve | None) -> PrimitiveOutput:
    spec = call.primitive
    with _blaming(spec.owner, spec.name):
        estimate = price(registry, call)
    if not opens(estimate, approve):
        return PrimitiveOutput("cost_gate_exceeded", estimate=estimate)
    if estimate is not None:
        registry.require_room(estimate.estimated_bytes, "The result")
    with _blaming(spec.owner, spec.name):
        returned = spec.fn(registry, call.params)
        if call.new_handle is None:
            if not isinstance(returned, PrimitiveOutput) or returned.status != "ok":
                raise _broken_promise(call, "returned something other than an ok PrimitiveOutput")
            return replace(returned, estimate=estimate)
        table = _new_table(registry, call, returned)
        _check_rows(registry, call, table, estimate)
    if spec.cost_estimator and estimate and table.nbytes > estimate.estimated_bytes:
        estimate = judge(registry, call, estimate.estimated_rows, table.nbytes)
        if not opens(estimate, approve):
            return PrimitiveOutput("cost_gate_exceeded", estimate=estimate)
    meta = registry.create(
        table.kind,
        table,
        name=call.new_handle,
        description=getattr(call.params, "description", ""),
        created_by=spec.name,
        source_handles=call.references.handle_names or _stated_sources(returned),
    )
    return PrimitiveOutput("ok", meta, getattr(returned, "result", None), estimate, table.warnings)


def _new_table(registry: DataRegistry, call: Call, returned: object) -> Table:
    """Whatever the primitive returned, as a table in DALE's dtypes that is not yet a handle."""
    if (
        isinstance(returned, PrimitiveOutput)
        and returned.handle
        and returned.handle.handle == call.new_handle
    ):
        table = registry.data(returned.handle.handle)
        registry.release(returned.handle.handle)
    elif isinstance(returned, pl.DataFrame):
        # A bare frame cannot say which fields are in doubt, so text that kept its name keeps its doubt.
        doubts = {
            name: doubt
            for source in call.inputs
            for name, doubt in registry.data(source.handle).doubts.items()
            if returned.schema.get(name) == pl.String
        }
        table = Table(returned, doubts=doubts)
    elif isinstance(returned, Table | list | dict | set):
        table = to_table(returned)
    else:
        raise _broken_promise(call, "returned no table")
    frame = normalise(table.frame)
    return table if frame is table.frame else replace(table, frame=frame)


def _stated_sources(returned: object) -> list[str]:
    return returned.handle.source_handles if isinstance(returned, PrimitiveOutput) and returned.handle else []


def _check_rows(registry: DataRegistry, call: Call, table: Table, estimate: CostEstimate | None) -> None:
    if call.primitive.cost_estimator and estimate is not None:
        if table.size > estimate.estimated_rows:
            raise _broken_promise(call, "made more rows than it estimated")
    elif not call.references.inputs:
        # Without markers there is no telling which handles were read, but none can be more than all.
        sources = call.references.handle_names or registry.handle_names()
        if table.height > max(1, sum(registry.data(name).height for name in sources if name in registry)):
            raise _broken_promise(call, "is declared bounded_by_input, but made more rows than it was given")


def _broken_promise(call: Call, what: str) -> InternalError:
    spec = call.primitive
    return InternalError(f"{spec.name} {what}. This is a bug in {spec.owner}.", {"plugin": spec.distribution})


@contextmanager
def _blaming(owner: str, part: str) -> Iterator[None]:
    """Turn a plugin's exception into an error that names it, without its text, which may hold data."""
    try:
        yield
    except DaleError:
        raise
    except MemoryError:
        raise RegistryLimitError(f"{part} ran out of memory. Work on fewer rows or fields.") from None
    except (Exception, SystemExit, pl.exceptions.PanicException) as error:
        message = f"{part} failed with {type(error).__name__}. This is a bug in {owner}."
        raise InternalError(message, {"plugin": owner.partition(" ")[0]}) from error
