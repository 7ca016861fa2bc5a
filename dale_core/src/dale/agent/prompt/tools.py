"""The three tools that a model is given.

Their schemas are small, flat and the same for any catalog, so every provider takes them and can cache them.
A step is validated in full on the host.
"""

import re
from dataclasses import dataclass
from typing import Any

from pydantic import Field, field_validator
from pydantic_core import from_json

from dale.grammar.model import Params
from dale.plans.parameters import Parameter

_TEXT = {"type": "string"}
_ENDING = {
    "type": "object",
    "properties": {"handle": _TEXT, "exported_to": _TEXT, "note": _TEXT, "blocked": _TEXT},
}
_STEP = {
    "type": "object",
    "properties": {"primitive": _TEXT},
    "required": ["primitive"],
    "additionalProperties": True,
}


@dataclass(frozen=True)
class Tool:
    """A tool as a model sees it."""

    name: str
    description: str
    schema: dict[str, Any]


TOOLS = (
    Tool(
        "run_plan",
        "Run steps in order, stopping at the first failure.",
        {
            "type": "object",
            "properties": {
                "parameters": {"type": "object", "additionalProperties": True},
                "replace": {"type": "integer"},
                "steps": {"type": "array", "items": _STEP},
                "finish": _ENDING,
            },
            "required": ["steps"],
        },
    ),
    Tool(
        "find_primitives",
        "Look up primitives, functions, and unlisted tables or fields.",
        {"type": "object", "properties": {"query": _TEXT}, "required": ["query"]},
    ),
    Tool("final_result", "End the task with an existing handle or export, or as blocked.", _ENDING),
)


class Ending(Params):
    """The arguments of `final_result`, and of a plan's `finish`."""

    handle: str | None = None
    exported_to: str | None = None
    note: str | None = None
    blocked: str | None = None


class PlanArguments(Params):
    """The arguments of `run_plan`."""

    steps: list[Any] = Field(default_factory=list)
    finish: Ending | None = None
    replace: int | None = None
    parameters: dict[str, Parameter] = Field(default_factory=dict)

    @field_validator("steps", "finish", mode="before")
    @classmethod
    def _unquote(cls, raw: Any) -> Any:
        # Models often send a nested argument as JSON in a string, or fill an unused one with blanks.
        raw = from_json(raw) if isinstance(raw, str) else raw
        return None if isinstance(raw, dict) and not any(raw.values()) else raw

    @field_validator("replace", mode="before")
    @classmethod
    def _zero_is_none(cls, raw: Any) -> Any:
        return raw or None

    @field_validator("parameters", mode="before")
    @classmethod
    def _declare(cls, raw: Any) -> Any:
        raw = (from_json(raw) if raw and isinstance(raw, str) else raw) or {}
        return {name: _declared(value) for name, value in raw.items()} if isinstance(raw, dict) else raw


def _declared(value: Any) -> Any:
    """A parameter in full. A model need only give its value, which shows its type."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list):
        raise ValueError("a parameter is one value; write a list in its step")
    if isinstance(value, str):
        shapes = {"date": r"\d{4}-\d\d-\d\d", "datetime": r"\d{4}-\d\d-\d\d[T ]\d\d:.*"}
        kind = next((kind for kind, shape in shapes.items() if re.fullmatch(shape, value)), "str")
    else:
        kind = "bool" if isinstance(value, bool) else "decimal"
    return {"type": kind, "default": value}


@dataclass(frozen=True)
class DaleResult:
    """How a model ended its task.

    Attributes:
        handle: The live handle that holds the answer.
        exported_to: The output that the answer was written to.
        note: What was computed, in the model's words.
        blocked: Why the task cannot be done, or a question for the person. There is no answer then.
        warnings: Reasons to doubt the answer, for the person.
        choices: How the model settled each stop or loaded a file, for the person.
    """

    handle: str | None = None
    exported_to: str | None = None
    note: str = ""
    blocked: str | None = None
    warnings: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
