"""What a plan would do, checked by running it on empty tables of its inputs' types."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from dale.data.query import Query
from dale.data.table import Table
from dale.engine.later import Later
from dale.engine.log import ActionLog
from dale.engine.registry import DataRegistry
from dale.engine.words import step_in_words
from dale.errors import (
    CheckFailedError,
    DaleError,
    FieldCollisionError,
    FieldNotFoundError,
    InvalidParamsError,
    PolicyError,
    TypeMismatchError,
)
from dale.plans.assumptions import hold_to
from dale.plans.check import Step, at_step, parse_alone
from dale.plans.parameters import references
from dale.plans.plan import Plan
from dale.plans.prepare import Prepared, prepare
from dale.plans.run import run_held

# Any other failure on empty tables may be for want of rows.
_CERTAIN = (FieldNotFoundError, TypeMismatchError, FieldCollisionError, InvalidParamsError, PolicyError)


@dataclass
class Explained:
    """One step, for a reader.

    Attributes:
        fields: The type of each field of its result, where that is known.
        checked: Whether it was tried against its inputs' fields and types.
    """

    step: str
    primitive: str
    says: str
    reads: list[str]
    makes: str | None
    parameters: list[str]
    fields: dict[str, str] | None = None
    checked: bool = False


@dataclass
class Explanation:
    """A plan's steps. `error` is why it could not run, if that is known."""

    steps: list[Explained] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: DaleError | None = None


def explain(plan: Plan, registry: DataRegistry) -> Explanation:
    """Explain a plan, using up the registry. With no input, fields and types go unchecked."""
    told = Explanation()
    try:
        if not (registry.files.inputs or registry.handle_count()):
            told.steps = list(map(_explained, parse_alone(plan, registry.catalog)))
            told.notes.append("No file was given, so fields and types were not checked.")
            return told
        prepared = prepare(plan, registry, outputs=bool(registry.files.outputs))
        told.steps = list(map(_explained, [*prepared.steps, *prepared.exports]))
        told.notes += prepared.notes
        for note in _dry_run(prepared, registry, told.steps):
            told.notes.append(note)
    except DaleError as error:
        told.error = error
    return told


def _explained(step: Step) -> Explained:
    call = step.call
    reads, parameters = list(call.references.handle_names), list(dict.fromkeys(references(step.written)))
    return Explained(step.label, call.primitive.name, step_in_words(call), reads, call.new_handle, parameters)


def _dry_run(prepared: Prepared, registry: DataRegistry, told: list[Explained]) -> Iterator[str]:
    registry.dry_run = True
    log, waiting = ActionLog(), dict(prepared.assumes)
    for name in registry.handle_names():
        yield from hold_to(registry, name, waiting.pop(name, {}))
        _put(registry, name, registry.stored(name).head(0))
    # Handles that may have further fields, once there are rows.
    unsure: set[str] = set()
    for step, line in zip([*prepared.steps, *prepared.exports], told, strict=True):
        call, made = step.call, step.call.new_handle
        sure = unsure.isdisjoint(call.references.handle_names)
        try:
            with at_step(step.label, step.raw):
                if call.references.outputs:
                    _check_fields(step, registry)
                else:
                    run_held(registry, step, log, prepared, waiting, None, Later())
            line.checked = sure
        except DaleError as error:
            if isinstance(error, CheckFailedError) and made and call.references.handles:
                _put(registry, made, registry.stored(call.references.handle_names[0]))
                line.checked = sure
            elif call.references.inputs or (sure and isinstance(error, _CERTAIN)):
                raise
        if (
            made
            and line.checked
            and made in registry
            and (call.references.inputs or not call.primitive.data_typed)
        ):
            _put(registry, made, registry.stored(made).head(0))
            line.fields = registry.stored(made).types
        elif made:
            unsure.add(made)
            _put(registry, made, Table.of([], open_ended=True))
    yield from log.notes
    if unchecked := [line.step for line in told if not line.checked]:
        yield f"These steps depend on the rows, so only a run can check their fields: {', '.join(unchecked)}."


def _check_fields(step: Step, registry: DataRegistry) -> None:
    for handle, name in step.call.references.fields:
        Query(registry.stored(handle)).field(name)


def _put(registry: DataRegistry, name: str, table: Table) -> None:
    if name in registry:
        registry.release(name)
    registry.create(table.kind, table, name=name)
