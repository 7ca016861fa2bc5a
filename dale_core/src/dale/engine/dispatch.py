"""The one path to a primitive: look up, validate, check, price, gate, run, record."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from dale.data.query import Query
from dale.data.table import Table
from dale.engine.floats import with_floats
from dale.engine.gate import Approve, judge, opens, price, price_remote
from dale.engine.journal import logged
from dale.engine.later import Later, needs_of
from dale.engine.log import ActionLog, LogEntry
from dale.engine.receipt import receipt_of
from dale.engine.registry import DataRegistry
from dale.engine.results import broken_promise, check_rows, new_table, scheduled
from dale.errors import (
    DaleError,
    FieldNotFoundError,
    InternalError,
    InvalidParamsError,
    LoadError,
    PolicyError,
    RegistryLimitError,
    ToolCallLimitError,
    TypeMismatchError,
    clip,
    quote,
    suggest,
)
from dale.grammar.vocabulary import speaking
from dale.primitives.calls import Call, Outcome, parse_call
from dale.primitives.memo import step_memory
from dale.primitives.spec import PrimitiveOutput


class _Ahead(NamedTuple):
    later: Later | None
    blame: Callable[[DaleError], None]
    params: Mapping[str, Any]


def call_primitive(registry: DataRegistry, name: str, params: Mapping[str, Any]) -> PrimitiveOutput:
    """Run one primitive. `"confirm": true` among the parameters opens the cost gate. Failures raise."""
    if not isinstance(params, Mapping):
        raise InvalidParamsError("The parameters must be a dict.")
    params = dict(params)
    confirmed = params.pop("confirm", False) is True
    entry = LogEntry(0, name, "", params)
    with logged(registry, ActionLog(), entry):
        entry.output = dispatch(registry, name, params, lambda estimate: confirmed, entry.note_wiring)
    return entry.output


def dispatch(
    registry: DataRegistry,
    name: str,
    params: Mapping[str, Any],
    approve: Approve | None = None,
    on_parsed: Callable[[Call], None] = lambda call: None,
    later: Later | None = None,
    blame: Callable[[DaleError], None] = lambda error: None,
) -> PrimitiveOutput:
    """Run one primitive, asking `approve` if the gate refuses. A step that fails leaves no handle or file.

    With `later`, large results stay unbuilt. `blame` hears of this step's faults that then come to light.
    """
    with registry.lock, step_memory(), speaking(registry.catalog.records), _offering_dropped_fields(registry):
        _count_call(registry)
        spec = registry.catalog.get(name)
        with blaming(spec.owner, name):
            call = parse_call(spec, params, registry.catalog.records)
            on_parsed(call)
            call = _checked(registry, call)
        existing = set(registry.handle_names())
        suffixes = (*spec.reads, *spec.writes)
        plain_only = suffixes and not any(suffix.endswith(".gz") for suffix in suffixes)
        try:
            with (
                registry.files.transaction(),
                registry.files.handling_gzip(registry.require_room if plain_only else None),
                registry.during_step(partial(seen_by, call, later), later),
            ):
                return _watched_run(registry, call, approve, _Ahead(later, blame, params))
        except BaseException:
            for handle in set(registry.handle_names()) - existing:
                registry.release(handle)
            raise


@contextmanager
def _offering_dropped_fields(registry: DataRegistry) -> Iterator[None]:
    """Suggest a field that was dropped as unused, if a step's unknown field is a misspelling of it."""
    try:
        yield
    except FieldNotFoundError as error:
        hint = suggest(str(error.details.get("field", "")), sorted(registry.dropped_fields))
        if registry.dropped_fields and "Did you mean" not in error.safe_message:
            error.safe_message += f" The data has further fields. {hint}"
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
            if field not in registry.stored(handle):
                Query(registry.stored(handle)).field(field)
        except DaleError as error:
            raise error.within(f"Handle {quote(handle)}") from None
    for file in named.inputs:
        if registry.files.is_group(file) and "file_field" not in call.primitive.param_schema.model_fields:
            raise LoadError(
                f"Input {quote(file)} is several files, but {call.primitive.name} reads only one."
            )
        size = registry.files.begin_reading(file)
        # A loader that says what it needs may read its file in pieces, and prices that itself.
        registry.require_room(size if call.primitive.needs == "all" else 0, f"File {quote(file)}")
    for file in named.outputs:
        registry.files.output(file)
    if call.new_handle is not None:
        registry.check_new_name(call.new_handle)
    return replace(
        call, inputs=tuple(map(registry.meta, named.handle_names)), make_receipt=receipt_of(registry).to_json
    )


def _conversion(registry: DataRegistry, wanted: tuple[str, ...]) -> str:
    """The repair for a handle of the wrong kind."""
    converters = [spec.name for spec in registry.catalog if spec.converts_to in wanted]
    how = f", as with {' or '.join(converters[:3])}" if converters else ""
    return f"Give another handle, or convert this one first{how}."


def _watched_run(
    registry: DataRegistry, call: Call, approve: Approve | None, ahead: _Ahead
) -> PrimitiveOutput:
    """Price and run the call, unless a plugin vetoes it, and tell the auditors how it ended."""
    start = time.perf_counter()
    try:
        for plugin in registry.catalog.watchers("dale_before_call"):
            with blaming(plugin.owner, "dale_before_call"):
                refusals = plugin.call("dale_before_call", call=call)
            if refusals:
                raise PolicyError(f"Refused by {plugin.distribution}: {clip(str(refusals[0]), 500)}")
        output = _price_and_run(registry, call, approve, ahead)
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
            with blaming(plugin.owner, "dale_after_call"):
                plugin.call("dale_after_call", call=call, outcome=outcome)
        except DaleError as fault:
            faults.append(fault)
    return faults


def _price_and_run(
    registry: DataRegistry, call: Call, approve: Approve | None, ahead: _Ahead
) -> PrimitiveOutput:
    spec = call.primitive
    remote = registry.runner and registry.runner.take(call, ahead.params, ahead.later, ahead.blame)
    with blaming(spec.owner, spec.name):
        estimate = price_remote(registry, call, remote) if remote else price(registry, call)
    if not opens(estimate, approve):
        return PrimitiveOutput("cost_gate_exceeded", estimate=estimate)
    if (
        estimate
        and not remote
        and (estimate.exceeds_threshold or (estimate.grows and _all_built(registry, call)))
    ):
        registry.require_room(estimate.estimated_bytes, "The result")
    with blaming(suspects(call), spec.name):
        returned = remote.run() if remote else spec.fn(registry, call.params)
        if call.new_handle is None:
            if not isinstance(returned, PrimitiveOutput) or returned.status != "ok":
                raise broken_promise(call, "returned something other than an ok PrimitiveOutput")
            return replace(returned, estimate=estimate)
        table = scheduled(registry, new_table(registry, call, returned), ahead.later, ahead.blame)
        check_rows(registry, call, table, estimate)
    if registry.runner and call.references.inputs:
        registry.runner.loaded(call, table)
    underpriced = (
        estimate and estimate.grows and table.rows.is_built and table.nbytes > estimate.estimated_bytes
    )
    if estimate and underpriced and not estimate.exceeds_threshold:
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


def suspects(call: Call) -> str:
    """Every package whose code a step runs, to name in an error. Polars does not say which one failed."""
    others = dict.fromkeys(
        f"{record.name} of {record.owner}" for record in call.references.records if record.version
    )
    return ", or in ".join([call.primitive.owner, *others])


def _all_built(registry: DataRegistry, call: Call) -> bool:
    return all(registry.stored(name).rows.is_built for name in call.references.handle_names)


def seen_by(call: Call, later: Later | None, table: Table) -> Table:
    """A handle as the primitive has declared that it wants it."""
    if not table.rows.is_built:
        table = table.keeping(needs_of(call, later or Later()).wants)
    return table if call.primitive.decimals else with_floats(table)


def _stated_sources(returned: object) -> list[str]:
    return returned.handle.source_handles if isinstance(returned, PrimitiveOutput) and returned.handle else []


@contextmanager
def blaming(owner: str, part: str) -> Iterator[None]:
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
