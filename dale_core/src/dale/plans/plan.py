"""The plan format, and the plan behind an answer."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from dale.engine.log import ActionLog, LogEntry
from dale.errors import InvalidPlanError, quote
from dale.grammar.model import Params
from dale.plans.parameters import Parameter
from dale.primitives.validation import validate
from dale.sources.files import FileRegistry, PathLike

MAX_STEPS = 10_000
MAX_PLAN_BYTES = 20_000_000
_SHAPE = 'A plan is an object, with nothing around it: {"version": 1, "steps": [...]}.'
_SYNTAX = "JSON has no trailing commas, comments or single quotes."


class Plan(Params):
    """Steps that run with no model.

    Attributes:
        requires: A version range for each distribution that the steps need.
        ran_with: The distribution and version that ran each primitive when the plan was saved.
    """

    version: Literal[1]
    task: str = ""
    requires: dict[str, str] = Field(default_factory=dict)
    ran_with: dict[str, str] = Field(default_factory=dict)
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)

    def to_json(self) -> str:
        """The plan as text, with a step to a line so that a change reads well in a diff."""
        head = self.model_dump(mode="json", exclude_defaults=True)
        steps = ",\n".join(f"    {json.dumps(step, ensure_ascii=False)}" for step in head.pop("steps"))
        lines = [
            f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in head.items()
        ]
        return "\n".join(["{", *lines, '  "steps": [', steps, "  ]", "}\n"])

    def save(self, path: PathLike) -> None:
        """Write the plan to a file, whole or not at all."""
        files = FileRegistry()
        files.register_output("plan", path)
        files.write_text("plan", self.to_json())


PlanSource = Plan | Mapping[str, Any] | PathLike


def read_plan(source: PlanSource) -> Plan:
    """A plan from a file, or from the JSON of one."""
    if isinstance(source, Plan):
        return source
    raw = source if isinstance(source, Mapping | list) else _read_json(Path(source))
    if not isinstance(raw, Mapping):
        raise InvalidPlanError(_SHAPE)
    if isinstance(version := raw.get("version"), int) and version > 1:
        raise InvalidPlanError(f"This DALE reads version 1 plans, not {quote(version)}. Upgrade dale-core.")
    try:
        return validate(Plan, raw, InvalidPlanError)
    except InvalidPlanError as error:
        raise error.within("Not a plan") from None


def _read_json(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_PLAN_BYTES + 1)
        if len(text) > MAX_PLAN_BYTES:
            raise InvalidPlanError(f"A plan file may hold at most {MAX_PLAN_BYTES:,} bytes.", found=str(path))
        return json.loads(text, object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InvalidPlanError(f"The plan cannot be read: {error.strerror}.", found=str(path)) from None
    except json.JSONDecodeError as error:
        repair = _SYNTAX if error.doc.lstrip().startswith("{") else _SHAPE
        raise InvalidPlanError(f"The plan is not valid JSON: {error}. {repair}", found=str(path)) from None
    except (ValueError, RecursionError) as error:
        raise InvalidPlanError(f"The plan is not valid JSON: {error}.", found=str(path)) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # A reviewer reads the first of a repeated key, and a parser keeps the last.
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {quote(key)} is repeated in one object")
        found[key] = value
    return found


def plan_from_log(
    log: ActionLog,
    task: str,
    handle: str | None = None,
    outputs: tuple[str, ...] = (),
    parameters: Mapping[str, Parameter] | None = None,
) -> Plan:
    """The logged steps that `handle` and the last write to each of `outputs` depend on."""
    wanted, unwritten, remade = {handle} - {None}, set(outputs), set[str]()
    kept: list[LogEntry] = []
    for entry in reversed(log.entries):
        made = entry.handle.handle if entry.handle else None
        if entry.status == "ok" and (made in wanted or unwritten.intersection(entry.writes)):
            kept.append(entry)
            wanted = (wanted - {made}) | set(entry.reads)
            unwritten -= set(entry.writes)
            remade |= {made} if made else set()
        elif entry.status == "ok" and remade.intersection(entry.releases):
            kept.append(entry)
    kept = _without_idle_releases(kept[::-1], {meta.handle for meta in log.inputs})
    if not kept:
        raise InvalidPlanError("No step led to this answer, so there is no plan to save.")
    ran_with = {entry.primitive: f"{entry.distribution} {entry.version}" for entry in kept if entry.version}
    ran_with |= {f"{name}()": owner for entry in kept for name, owner in entry.functions.items()}
    versions = dict(owner.split(" ", 1) for owner in ran_with.values())
    return Plan(
        version=1,
        task=task,
        requires={name: f">={version.partition('+')[0]}" for name, version in versions.items()},
        ran_with=ran_with,
        parameters=dict(parameters or {}),
        steps=[{"primitive": e.primitive, **(e.as_written or e.params), "intent": e.intent} for e in kept],
    )


def _without_idle_releases(entries: list[LogEntry], given: set[str]) -> list[LogEntry]:
    """A release stays only where it frees a name that the plan has used and will use again."""
    live, kept = set(given), []
    for entry in entries:
        if live.issuperset(entry.releases):
            kept.append(entry)
            live = (live - set(entry.releases)) | ({entry.handle.handle} if entry.handle else set())
    return kept
