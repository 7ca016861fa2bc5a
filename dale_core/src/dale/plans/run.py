"""Runs a plan: checked whole, handles freed as it goes, outputs only if every step succeeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from dale.catalog.catalog import Catalog
from dale.data.table import Table
from dale.engine.gate import Approve
from dale.engine.journal import logging_once, require_log
from dale.engine.later import Later, look_ahead
from dale.engine.limits import RegistryLimits
from dale.engine.log import ActionLog, LogEntry
from dale.engine.receipt import receipt_of
from dale.engine.registry import DataRegistry
from dale.engine.steps import run_step
from dale.errors import DaleError, InternalError, InvalidParamsError, RegistryLimitError, quote
from dale.plans.answer import Answer, Outputs, bind, check_options
from dale.plans.assumptions import hold_to
from dale.plans.check import Step, at_step
from dale.plans.plan import Plan, PlanSource, read_plan
from dale.plans.prepare import Prepared, prepare
from dale.plans.unread import Noting
from dale.primitives.params import HandleRef
from dale.primitives.references import References
from dale.sources.files import PathLike

# An answer that is going to a file or a terminal is held in memory only up to this size.
_HELD_BYTES = 250_000_000
_FETCHED_BYTES = 20_000_000


def run_plan(
    plan: PlanSource,
    /,
    *,
    out: Outputs = None,
    limits: RegistryLimits | None = None,
    approve: Approve | None = None,
    catalog: Catalog | None = None,
    log_file: PathLike | None = None,
    **data: Any,
) -> Answer:
    """Run a plan with no model, and give its last step's answer.

    Args:
        plan: A plan file's path, its JSON as a dict, or a `Plan`.
        out: Where to write: a path, or a path for each destination that the plan names.
        limits: Ceilings other than the defaults.
        approve: Asked about each step that the cost gate refuses. With none, a refusal raises.
        catalog: A catalog other than the default.
        log_file: A file to append the log to.
        **data: The inputs by name: a path for a file, or records, a dict, a set or a table for a handle.
    """
    check_options(out=out, limits=limits, approve=approve, catalog=catalog, log_file=log_file)
    plan, registry = read_plan(plan), DataRegistry(limits, catalog=catalog)
    for name in data.keys() & plan.parameters.keys():
        raise InvalidParamsError(f"{quote(name)} is a parameter, not an input. Set it with plan.bind.")
    bind(registry, data, out, log_file)
    return execute(plan, registry, ActionLog(), approve)


async def run_plan_async(plan: PlanSource, /, **arguments: Any) -> Answer:
    """`run_plan` on a worker thread."""
    import asyncio

    return await asyncio.to_thread(run_plan, plan, **arguments)


def execute(
    plan: Plan, registry: DataRegistry, log: ActionLog, approve: Approve | None = None, *, hold: bool = True
) -> Answer:
    """Run a plan on a registry that already has its inputs and outputs.

    The answer must fit in memory, unless an output takes it or `hold` is false.
    """
    with logging_once(registry, log):
        prepared = begin(plan, registry, log)
        given, waiting = set(registry.handle_names()), dict(prepared.assumes)
        for name in given & waiting.keys():
            log.notes += hold_to(registry, name, waiting.pop(name))
        log.seed_from_registry(registry)
        steps, streams = prepared.steps, bool(registry.files.outputs) or not hold
        # A primitive without handle markers may read any handle, so none can be freed before it has run.
        opaque = max((n for n, step in enumerate(steps) if _is_opaque(step)), default=-1)
        last_use = {name: n for n, step in enumerate(steps) for name in step.call.references.handle_names}
        last_use[prepared.answer or ""] = len(steps)
        ahead = list(zip(steps, _laters(prepared, streams), strict=True))
        if registry.runner:
            registry.runner.begin([(step.label, step.call, later) for step, later in ahead])
        with registry.files.transaction(), _on_steady_files(registry), _naming_the_step(log):
            for place, (step, later) in enumerate(ahead):
                for name in registry.handle_names() if place > opaque else ():
                    if name not in given and last_use.get(name, -1) < place:
                        registry.release(name)
                last = run_held(registry, step, log, prepared, waiting, approve, later)
            data = registry.data(prepared.answer) if prepared.answer else None
            if data is not None:
                _work_out(data, registry, streams, check=not prepared.exports)
            for step in prepared.exports:
                run_step(registry, step.raw, log, label=step.label)
    written = registry.data(last.reads[0]) if last.writes and last.reads else None
    return Answer(data, last.output.result if last.output else None, plan, log, written=written)


def begin(plan: Plan, registry: DataRegistry, log: ActionLog) -> Prepared:
    """What comes before step one: protect the plan's file, make out the receipt and check the plan."""
    require_log(registry)
    if plan.path:
        registry.files.protect(plan.path, "the plan")
    for name in registry.files.outputs:
        registry.files.output(name)
    log.receipt = receipt = receipt_of(registry)
    receipt.plan_text = plan.source_text
    prepared = prepare(plan, registry)
    receipt.parameters, log.parameters = prepared.values, plan.parameters
    log.notes += prepared.notes
    return prepared


def run_held(
    registry: DataRegistry,
    step: Step,
    log: ActionLog,
    prepared: Prepared,
    waiting: dict[str, Any],
    approve: Approve | None,
    later: Later | None,
) -> LogEntry:
    """Run a step. If it loads a table, check the plan's assumptions and take them out of `waiting`."""
    if not step.call.references.inputs:
        return run_step(registry, step.raw, log, approve, later, as_written=step.written, label=step.label)
    noting = Noting(later.names, later.uses) if later else None
    entry = run_step(registry, step.raw, log, approve, noting, as_written=step.written, label=step.label)
    asked = noting.asked if noting else set()
    prepared.unread.refuse_twins(entry, asked)
    if entry.handle and (name := entry.handle.handle) in waiting:
        log.notes += hold_to(registry, name, waiting.pop(name), asked)
    return entry


def _is_opaque(step: Step) -> bool:
    return not (step.call.references.handles or step.call.references.inputs)


def _laters(prepared: Prepared, streams: bool) -> list[Later | None]:
    """What is wanted from each step. The answer is wanted whole, as if one more step read it."""
    calls = [step.call for step in prepared.steps]
    if prepared.answer is None:
        return [*look_ahead(calls)[0][:-1], None]
    reader = replace(
        calls[-1],
        primitive=replace(calls[-1].primitive, needs="all", creates_handle=False),
        references=References(handles=[(prepared.answer, HandleRef())]),
    )
    *laters, last, _ = look_ahead([*calls, reader])[0]
    if calls[-1].new_handle != prepared.answer:
        return [*laters, last]
    return [*laters, Later(uses=2) if streams else None]


def _work_out(answer: Table, registry: DataRegistry, streams: bool, check: bool) -> None:
    """Build the answer. If it `streams` and is large it stays a query, which `check` runs to its end."""
    rows, room = answer.rows, answer.rows.room
    if streams:
        most = _FETCHED_BYTES if registry.runner else _HELD_BYTES
        rows.room = lambda: min(registry.free_bytes // 4, most)
    try:
        try:
            rows.build()
        except RegistryLimitError as error:
            if not (streams and error.details.get("out_of_room")):
                raise
            if check:
                rows.max_rows, rows.counted = sum(batch.height for batch in rows.batches()), True
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        # Its text may hold data, so only its kind is told.
        raise InternalError(f"Working out the answer failed with {type(error).__name__}.") from error
    finally:
        rows.room = room


@contextmanager
def _on_steady_files(registry: DataRegistry) -> Iterator[None]:
    """Stop if an input changes meanwhile. That is also the likeliest cause of a query that breaks."""
    try:
        yield
    except InternalError:
        registry.files.require_unchanged()
        raise
    registry.files.require_unchanged()


@contextmanager
def _naming_the_step(log: ActionLog) -> Iterator[None]:
    """Put the number of the step at fault in front of an error, even if a later step brought it to light."""
    before = len(log.entries)
    try:
        yield
    except DaleError as error:
        entry = error.origin or (log.entries[-1] if len(log.entries) > before else None)
        if error.origin is not None:
            error.origin.status, error.origin.error = "error", error
        if entry is None or not entry.label.isdigit():
            raise
        with at_step(entry.label, {"primitive": entry.primitive}):
            raise
