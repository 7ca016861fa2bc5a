"""Runs a plan: checked whole, handles freed as it goes, outputs only if every step succeeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dale.catalog.catalog import Catalog
from dale.engine.gate import Approve
from dale.engine.later import Later, look_ahead
from dale.engine.limits import RegistryLimits
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, handle_name, load_step, run_step
from dale.errors import DaleError, InvalidPlanError, quote
from dale.plans.answer import Answer, Outputs, bind
from dale.plans.check import at_step, check_wiring, parse_steps
from dale.plans.plan import Plan, PlanSource, read_plan
from dale.primitives.calls import Call


def run_plan(
    plan: PlanSource,
    /,
    *,
    out: Outputs = None,
    limits: RegistryLimits | None = None,
    approve: Approve | None = None,
    catalog: Catalog | None = None,
    **data: Any,
) -> Answer:
    """Run a plan with no model, and give its last step's answer.

    Args:
        plan: A plan file's path, its JSON as a dict, or a `Plan`.
        out: Where to write: a path, or a path for each destination that the plan names.
        limits: Ceilings other than the defaults.
        approve: Asked about each step that the cost gate refuses. With none, a refusal raises.
        catalog: A catalog other than the default.
        **data: The inputs by name: a path for a file, or records, a dict, a set or a table for a handle.
    """
    registry = DataRegistry(limits, catalog=catalog)
    bind(registry, data, out)
    return execute(read_plan(plan), registry, ActionLog(), approve)


async def run_plan_async(plan: PlanSource, /, **arguments: Any) -> Answer:
    """`run_plan` on a worker thread."""
    import asyncio

    return await asyncio.to_thread(run_plan, plan, **arguments)


def execute(plan: Plan, registry: DataRegistry, log: ActionLog, approve: Approve | None = None) -> Answer:
    """Run a plan on a registry that already has its inputs and outputs."""
    calls = parse_steps(plan, registry.catalog)
    loads = _implied_loads(calls, registry)
    exports = _implied_exports(calls, registry)
    check_wiring(plan, calls, registry, [step["name"] for step in loads])
    log.seed_from_registry(registry)
    given = set(registry.handle_names())
    # A primitive without handle markers may read any handle, so none can be freed before it has run.
    opaque = [n for n, call in enumerate(calls, 1) if not (call.references.handles or call.references.inputs)]
    last_use = {name: n for n, call in enumerate(calls, 1) for name in call.references.handle_names}
    laters, for_loads = look_ahead(calls, [step["name"] for step in loads])
    # The answer is built, unless it is too large and a file will take it piece by piece.
    last_later = Later(uses=2) if exports else None
    with registry.files.transaction(), _naming_the_step(plan, log, len(loads)):
        for step in loads:
            run_step(registry, step, log, later=for_loads[step["name"]])
        for number, (step, later) in enumerate(zip(plan.steps, [*laters[:-1], last_later], strict=True), 1):
            if number > max(opaque, default=0):
                for name in registry.handle_names():
                    if name not in given and last_use.get(name, 0) < number:
                        registry.release(name)
            last = run_step(registry, step, log, approve, later)
        for step in exports:
            run_step(registry, step, log)
    data = registry.data(last.handle.handle) if last.handle else None
    written = registry.data(last.reads[0]) if last.writes and last.reads else None
    return Answer(data, last.output.result if last.output else None, plan, log, written=written)


@contextmanager
def _naming_the_step(plan: Plan, log: ActionLog, loads: int) -> Iterator[None]:
    """Put the number of the step at fault in front of an error, even if a later step brought it to light."""
    before = len(log.entries) + loads
    try:
        yield
    except DaleError as error:
        number = (error.origin or log.entries[-1]).step - before
        if not 0 < number <= len(plan.steps):
            raise
        with at_step(number, plan.steps[number - 1]):
            raise


def _implied_loads(calls: list[Call], registry: DataRegistry) -> list[dict[str, Any]]:
    """Load steps for files given where the plan expects a handle, as one saved from Python data does."""
    made, expected = set(registry.handle_names()), set[str]()
    for call in calls:
        expected |= set(call.references.handle_names) - made
        made.add(call.new_handle or "")
    return [load_step(registry, file) for file in registry.files.inputs if handle_name(file) in expected]


def _implied_exports(calls: list[Call], registry: DataRegistry) -> list[dict[str, Any]]:
    """Export steps for outputs that the plan does not write itself: they get its last handle."""
    outputs = registry.files.outputs
    written = list(dict.fromkeys(name for call in calls for name in call.references.outputs))
    if len(written) == len(outputs) == 1:
        # One destination and one place to write can only mean each other.
        outputs[written[0]] = outputs.pop(next(iter(outputs)))
    spare = [name for name in outputs if name not in written]
    if not spare or not outputs.keys() >= set(written):
        return []
    if calls[-1].new_handle is None:
        raise InvalidPlanError(f"Nothing would be written to {quote(spare[0])}: no step names it.")
    return [export_step(registry, calls[-1].new_handle, name) for name in spare]
