"""The plan format."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PrivateAttr

from dale.engine.field_kinds import FieldKind
from dale.errors import InvalidPlanError, quote
from dale.grammar.model import Params
from dale.plans.parameters import Parameter, resolve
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
        parameters: Values that steps name with `{"param": NAME}`, and that a run can set.
        assumes: The kind of each field that the steps use, for each table that is loaded or given.
        answer: The handle that is the answer, if that is not the last step's.
    """

    version: Literal[1]
    task: str = ""
    requires: dict[str, str] = Field(default_factory=dict)
    ran_with: dict[str, str] = Field(default_factory=dict)
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    assumes: dict[str, dict[str, FieldKind]] = Field(default_factory=dict)
    answer: str | None = None
    steps: list[dict[str, Any]] = Field(min_length=1, max_length=MAX_STEPS)
    _file: tuple[Path, bytes] | None = PrivateAttr(None)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and vars(self) == vars(other)

    @property
    def path(self) -> Path | None:
        """The file that the plan was read from."""
        return self._file[0] if self._file else None

    def source_text(self) -> bytes:
        """The plan as its file had it, or as it would be saved."""
        return self._file[1] if self._file else self.to_json().encode(errors="backslashreplace")

    def bind(self, /, **values: Any) -> Self:
        """This plan with these values for its parameters. A wrong name or value raises."""
        checked = resolve(self.parameters, values, whole=False)
        bound = {name: self.parameters[name].model_copy(update={"default": checked[name]}) for name in values}
        return self.model_copy(update={"parameters": self.parameters | bound})

    def to_json(self) -> str:
        """The plan as text, with a step to a line so that a change reads well in a diff."""
        head = self.model_dump(mode="json", exclude_defaults=True)
        steps = ",\n".join(f"    {json.dumps(step, ensure_ascii=False)}" for step in head.pop("steps"))
        lines = [
            f"  {json.dumps(key)}: {json.dumps(value, ensure_ascii=False)}," for key, value in head.items()
        ]
        return "\n".join(["{", *lines, '  "steps": [', steps, "  ]", "}\n"])

    def save(self, path: PathLike) -> None:
        """Write the plan to a file, whole or not at all. It replaces no file but a plan."""
        files = FileRegistry()
        files.register_output("plan", path, kind="plan")
        files.write_text("plan", self.to_json())


PlanSource = Plan | Mapping[str, Any] | PathLike


def read_plan(source: PlanSource) -> Plan:
    """A plan from a file, or from the JSON of one."""
    if isinstance(source, Plan):
        return source
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    raw, text = _read_json(path) if path else (source, b"")
    if not isinstance(raw, Mapping):
        raise InvalidPlanError(_SHAPE)
    if isinstance(version := raw.get("version"), int) and version > 1:
        raise InvalidPlanError(f"This DALE reads version 1 plans, not {quote(version)}. Upgrade dale-core.")
    try:
        plan = validate(Plan, raw, InvalidPlanError)
    except InvalidPlanError as error:
        raise error.within("Not a plan") from None
    plan._file = (path.absolute(), text) if path else None
    return plan


def _read_json(path: Path) -> tuple[Any, bytes]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_PLAN_BYTES + 1)
        if len(text) > MAX_PLAN_BYTES:
            raise InvalidPlanError(f"A plan file may hold at most {MAX_PLAN_BYTES:,} bytes.", found=str(path))
        return json.loads(text, object_pairs_hook=_without_repeats), text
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
