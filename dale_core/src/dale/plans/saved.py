"""The plan behind an answer: the steps that matter, with what they decided and assumed."""

from collections.abc import Mapping
from typing import Any

from dale.engine.log import ActionLog, LogEntry
from dale.errors import InvalidPlanError
from dale.plans.assumptions import assumed_by
from dale.plans.check import sheet_of
from dale.plans.parameters import Parameter, references
from dale.plans.plan import Plan
from dale.plans.requirements import compatible_range


def plan_from_log(
    log: ActionLog,
    task: str,
    handle: str | None = None,
    outputs: tuple[str, ...] = (),
    parameters: Mapping[str, Parameter] | None = None,
) -> Plan:
    """The logged steps that `handle` and the last write to each of `outputs` depend on, and every check."""
    path = _needed(log, handle, outputs, checks=False)
    if not path:
        raise InvalidPlanError("No step led to this answer, so there is no plan to save.")
    kept, last = _needed(log, handle, outputs, checks=True), path[-1]
    if handle is None and not any(entry.releases for entry in kept if entry.step > last.step):
        # The last write is what the plan answers with, so no check comes after it.
        kept = [*(entry for entry in kept if entry is not last), last]
    made = [entry.handle and entry.handle.handle for entry in kept]
    answer = handle if handle in made and handle != made[-1] else None
    ran_with = {entry.primitive: f"{entry.distribution} {entry.version}" for entry in kept if entry.version}
    ran_with |= {f"{name}()": owner for entry in kept for name, owner in entry.functions.items()}
    versions = dict(owner.split(" ", 1) for owner in ran_with.values())
    declared = log.parameters if parameters is None else parameters
    steps = [_step(entry, declared) for entry in kept]
    used = set(references(steps))
    return Plan(
        version=1,
        task=task,
        requires={name: compatible_range(version) for name, version in versions.items()},
        ran_with=ran_with,
        parameters={name: parameter for name, parameter in declared.items() if name in used},
        assumes=assumed_by(kept, log),
        answer=answer,
        steps=steps,
    )


def _needed(log: ActionLog, handle: str | None, outputs: tuple[str, ...], checks: bool) -> list[LogEntry]:
    wanted, remade = set[str](), set[str]()
    # The sheets of each output that a later step has written. `None` stands for the whole file.
    covered: dict[str, set[str | None]] = {output: set() for output in outputs}
    kept: list[LogEntry] = []
    for entry in reversed([entry for entry in log.entries if entry.status == "ok" and not entry.off_plan]):
        made = entry.handle.handle if entry.handle else None
        sheet = sheet_of(entry.call) if entry.call else None
        writes = [name for name in entry.writes if name in covered and _adds_to(covered[name], sheet)]
        is_answer = made is not None and made == handle
        if is_answer or made in wanted or writes or (checks and entry.call and entry.call.primitive.is_check):
            kept.append(entry)
            wanted = (wanted - {made}) | set(entry.reads)
            remade |= {made} if made else set()
            handle = None if is_answer else handle
            for name in writes:
                covered[name].add(sheet)
        elif remade.intersection(entry.releases):
            kept.append(entry)
    return _without_idle_releases(kept[::-1], {meta.handle for meta in log.inputs})


def _adds_to(later_sheets: set[str | None], sheet: str | None) -> bool:
    return not later_sheets or (sheet is not None and later_sheets.isdisjoint({sheet, None}))


def _without_idle_releases(entries: list[LogEntry], given: set[str]) -> list[LogEntry]:
    """A release stays only where it frees a name that the plan has used and will use again."""
    live, kept = set(given), []
    for entry in entries:
        if live.issuperset(entry.releases):
            kept.append(entry)
            live = (live - set(entry.releases)) | ({entry.handle.handle} if entry.handle else set())
    return kept


def _step(entry: LogEntry, declared: Mapping[str, Parameter]) -> dict[str, Any]:
    """The step, with each decision that its own parameters left open."""
    written = entry.as_written
    params = dict(written if written and declared.keys() >= set(references(written)) else entry.params)
    renamed = entry.call.primitive.renamed if entry.call else {}
    params = {renamed.get(key, key): value for key, value in params.items()}
    for key, decision in entry.handle.decisions.items() if entry.handle else ():
        given = params.get(key)
        if isinstance(decision, Mapping) and isinstance(given, Mapping):
            params[key] = {**decision, **given}
        elif given is None:
            params[key] = decision
    return {"primitive": entry.primitive, **params, "intent": entry.intent}
