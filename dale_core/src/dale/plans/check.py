"""Everything that can be known to be wrong with a plan before any data is read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from dale.catalog.catalog import Catalog
from dale.engine.registry import DataRegistry, check_handle_name, unknown_handle
from dale.engine.steps import split_step
from dale.errors import DaleError, HandleNotFoundError, InvalidParamsError, InvalidPlanError, clip, quote
from dale.plans.parameters import filled, resolve, samples
from dale.plans.plan import Plan, PlanSource, read_plan
from dale.plans.requirements import check_requirements
from dale.plans.shorthand import spelt_out
from dale.primitives.calls import Call, parse_call


@dataclass(frozen=True)
class Step:
    """A step that is ready to run.

    Attributes:
        label: Its number in the plan, or `in` or `out` if the host added it.
        raw: Its JSON, with every name, handle and parameter filled in.
        written: Its JSON with the plan's parameters still named.
    """

    label: str
    raw: dict[str, Any]
    written: dict[str, Any]
    call: Call


@contextmanager
def at_step(number: int | str, step: Any) -> Iterator[None]:
    """Put the step's number and primitive in front of any error."""
    try:
        yield
    except DaleError as error:
        name = step.get("primitive") if isinstance(step, dict) else None
        raise error.within(
            f"Step {number}" + (f" ({clip(name, 40)})" if isinstance(name, str) else "")
        ) from error.__cause__


def parse_steps(
    plan: Plan, catalog: Catalog, values: Mapping[str, Any], given: Sequence[str] = ()
) -> list[Step]:
    """Check that the plan's families are installed, and that each step's parameters are valid.

    If one input is `given`, a first step that names no handle works on that.
    """
    check_requirements(plan, catalog)
    steps = []
    whole = spelt_out(plan.steps, catalog, given[0] if len(given) == 1 else None, given)
    for number, step in enumerate(whole, 1):
        with at_step(number, step):
            try:
                steps.append(parse_step(str(number), filled(step, values) if values else step, catalog, step))
            except InvalidParamsError:
                # In a plan with no parameters, `param` may be a field's name. If it is not, this says more.
                filled(step, values)
                raise
    check_destinations([step.call for step in steps])
    return steps


def parse_step(
    label: str, raw: dict[str, Any], catalog: Catalog, written: dict[str, Any] | None = None
) -> Step:
    """One step, with valid parameters."""
    name, params, _ = split_step(raw)
    return Step(label, raw, written or raw, parse_call(catalog.get(name), params, catalog.records))


def sheet_of(call: Call) -> str | None:
    """The part of its output that a call writes, or `None` if it writes the whole."""
    sheet = getattr(call.params, "sheet", None)
    return sheet.casefold() if isinstance(sheet, str) else None


def check_destinations(calls: Iterable[Call]) -> None:
    """Refuse two writes to one output, since the first would be lost, unless they are different sheets."""
    seen: dict[str, dict[str | None, int]] = {}
    for number, call in enumerate(calls, 1):
        for name in call.references.outputs:
            sheets, sheet = seen.setdefault(name, {}), sheet_of(call)
            if first := next(
                (n for each, n in sheets.items() if sheet is None or each in (sheet, None)), None
            ):
                raise InvalidPlanError(
                    f"Steps {first} and {number} both write {quote(name)}, so the first would be lost. "
                    "Give each its own destination or, in a workbook, its own 'sheet'."
                )
            sheets[sheet] = number


def check_handles(steps: Sequence[Step], given: Iterable[str], answer: str | None) -> None:
    """Check that each handle exists when it is used."""
    live = dict.fromkeys(given)
    made = {*live, *(step.call.new_handle for step in steps)}
    for step in steps:
        with at_step(step.label, step.raw):
            for handle in step.call.references.handle_names:
                if handle not in live:
                    error = unknown_handle(handle, live)
                    raise error if handle in made else _with_input_hint(error, handle)
            for handle in step.call.references.released:
                live.pop(handle, None)
            if step.call.new_handle is not None:
                check_handle_name(step.call.new_handle, live)
                live[step.call.new_handle] = None
    if answer is not None and answer not in live:
        raise unknown_handle(answer, live).within("'answer'")


def check_files(steps: Sequence[Step], registry: DataRegistry, outputs: bool = True) -> None:
    """Check that each file that a step names is registered and usable."""
    for step in steps:
        with at_step(step.label, step.raw):
            for file in step.call.references.inputs:
                registry.files.input(file)
            for file in step.call.references.outputs if outputs else ():
                registry.files.output(file)


def expected_handles(steps: Iterable[Step]) -> list[str]:
    """The handles that the steps use without making them, and which must therefore be given."""
    made, expected = set[str | None](), list[str]()
    for step in steps:
        expected += [name for name in step.call.references.handle_names if name not in made]
        made |= {*step.call.references.handle_names, step.call.new_handle}
    return expected


def parse_alone(plan: Plan, catalog: Catalog) -> list[Step]:
    """The steps, checked as far as they can be with no input. A parameter with no value gets a sample."""
    values = samples(plan.parameters) | resolve(plan.parameters, {}, whole=False)
    steps = parse_steps(plan, catalog, values, ["input"])
    check_handles(steps, expected_handles(steps), plan.answer)
    return steps


def why_not(plan: PlanSource, catalog: Catalog) -> str | None:
    """Why a plan would not run under a catalog whatever its files, or `None` if nothing stands in the way."""
    try:
        parse_alone(read_plan(plan), catalog)
    except DaleError as error:
        return error.message
    return None


def _with_input_hint(error: HandleNotFoundError, handle: str) -> HandleNotFoundError:
    return HandleNotFoundError(f"{error} To give an input that name, pass {quote(f'{handle}=PATH')}.")
