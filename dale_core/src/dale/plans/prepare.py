"""A plan, matched to the inputs and outputs that it was given and checked whole."""

from dataclasses import dataclass
from typing import Any

from dale.catalog.catalog import Catalog
from dale.engine.registry import DataRegistry
from dale.engine.steps import export_step, handle_name, load_step
from dale.errors import InvalidParamsError, InvalidPlanError, quote
from dale.plans.assumptions import Assumes, still_named
from dale.plans.check import Step, check_files, check_handles, expected_handles, parse_step, parse_steps
from dale.plans.parameters import references, resolve
from dale.plans.plan import Plan
from dale.plans.unread import Unread


@dataclass(frozen=True)
class Prepared:
    """What a run will do.

    Attributes:
        steps: The plan's own, after a load of each file that was given in place of a handle.
        exports: A write of the answer to each output that no step names.
        answer: The handle that is the answer, unless the plan ends in a step that makes none.
    """

    values: dict[str, Any]
    steps: list[Step]
    exports: list[Step]
    answer: str | None
    assumes: Assumes
    unread: Unread
    notes: list[str]


def prepare(plan: Plan, registry: DataRegistry, outputs: bool = True) -> Prepared:
    """Raise whatever can be known to be wrong before step one. `outputs` is whether those must be given."""
    catalog, handles = registry.catalog, registry.handle_names()
    values = resolve(plan.parameters, {})
    files = {handle_name(file): file for file in reversed(registry.files.inputs)}
    own = parse_steps(plan, catalog, values, [*handles, *files])
    loaded = [name for name in expected_handles(own) if name in files and name not in handles]
    loads = [_implied("in", load_step(registry, files[name]), catalog) for name in loaded]
    answer = plan.answer or own[-1].call.new_handle
    exports = [_implied("out", step, catalog) for step in _implied_exports(own, answer, registry)]
    check_handles(own, [*handles, *loaded], plan.answer)
    check_files(own, registry, outputs)
    unread = Unread(registry, [step.call for step in (*loads, *own)])
    idle = [name for name in values if name not in set(references(plan.steps))]
    notes = [*unread.notes(), *(f"No step uses the parameter {quote(name)}." for name in idle)]
    assumes = still_named(plan.assumes, [step.raw for step in own])
    return Prepared(values, [*loads, *own], exports, answer, assumes, unread, notes)


def _implied(label: str, step: dict[str, Any], catalog: Catalog) -> Step:
    """A load or an export that the plan leaves to the host, which has no options to give it."""
    try:
        return parse_step(label, step, catalog)
    except InvalidParamsError as error:
        raise error.within(f"To {step['intent']}, the plan needs a {step['primitive']} step") from None


def _implied_exports(steps: list[Step], answer: str | None, registry: DataRegistry) -> list[dict[str, Any]]:
    outputs = registry.files.outputs
    written = list(dict.fromkeys(name for step in steps for name in step.call.references.outputs))
    if len(written) == len(outputs) == 1:
        # One destination and one place to write can only mean each other.
        outputs[written[0]] = outputs.pop(next(iter(outputs)))
    spare = [name for name in outputs if name not in written]
    if not spare or not outputs.keys() >= set(written):
        return []
    if answer is None:
        raise InvalidPlanError(f"Nothing would be written to {quote(spare[0])}: no step names it.")
    return [export_step(registry, answer, name) for name in spare]
