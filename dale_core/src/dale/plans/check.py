"""Everything that can be known to be wrong with a plan before any data is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dale.catalog.catalog import Catalog
from dale.engine.registry import DataRegistry, check_handle_name, unknown_handle
from dale.engine.steps import split_step
from dale.errors import DaleError, HandleNotFoundError, clip, quote
from dale.plans.plan import Plan
from dale.plans.requirements import check_requirements
from dale.primitives.calls import Call, parse_call


@contextmanager
def at_step(number: int, step: Any) -> Iterator[None]:
    """Put the step's number and primitive in front of any error."""
    try:
        yield
    except DaleError as error:
        name = step.get("primitive") if isinstance(step, dict) else None
        raise error.within(
            f"Step {number}" + (f" ({clip(name, 40)})" if isinstance(name, str) else "")
        ) from error.__cause__


def parse_steps(plan: Plan, catalog: Catalog) -> list[Call]:
    """Check that the plan's families are installed, and that each step's parameters are valid."""
    check_requirements(plan, catalog)
    calls = []
    for number, step in enumerate(plan.steps, 1):
        with at_step(number, step):
            name, params, _ = split_step(step)
            calls.append(parse_call(catalog.get(name), params, catalog.records))
    return calls


def check_wiring(plan: Plan, calls: list[Call], registry: DataRegistry, loaded: list[str]) -> None:
    """Check that each handle exists when it is used, and that each file is registered and usable."""
    live = dict.fromkeys([*registry.handle_names(), *loaded])
    made = {*live, *(call.new_handle for call in calls)}
    for number, (step, call) in enumerate(zip(plan.steps, calls, strict=True), 1):
        with at_step(number, step):
            for handle in call.references.handle_names:
                if handle not in live:
                    error = unknown_handle(handle, live)
                    raise error if handle in made else _with_input_hint(error, handle)
            for file in call.references.inputs:
                registry.files.size(file)
            for file in call.references.outputs:
                registry.files.output(file)
            for handle in call.references.released:
                live.pop(handle, None)
            if call.new_handle is not None:
                check_handle_name(call.new_handle, live)
                live[call.new_handle] = None


def _with_input_hint(error: HandleNotFoundError, handle: str) -> HandleNotFoundError:
    return HandleNotFoundError(f"{error} To give an input that name, pass {quote(f'{handle}=PATH')}.")
