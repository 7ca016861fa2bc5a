"""The three tools that a model is given.

Their schemas are small, flat and the same for any catalog, so every provider takes them and can cache them.
A step is validated in full on the host.
"""

from dataclasses import dataclass
from typing import Any

from pydantic import Field, field_validator
from pydantic_core import from_json

from dale.grammar.model import Params

_TEXT = {"type": "string"}
_ENDING = {
    "type": "object",
    "properties": {"handle": _TEXT, "exported_to": _TEXT, "note": _TEXT, "blocked": _TEXT},
}
_STEP = {
    "type": "object",
    "properties": {"primitive": _TEXT, "intent": _TEXT},
    "required": ["primitive", "intent"],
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
            "properties": {"steps": {"type": "array", "items": _STEP}, "finish": _ENDING},
            "required": ["steps"],
        },
    ),
    Tool(
        "find_primitives",
        "Look up primitives by name or purpose, and fields that were left unlisted.",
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

    @field_validator("steps", "finish", mode="before")
    @classmethod
    def _unquote(cls, raw: Any) -> Any:
        # Models often send a nested argument as JSON in a string, or fill an unused one with blanks.
        raw = from_json(raw) if isinstance(raw, str) else raw
        return None if isinstance(raw, dict) and not any(raw.values()) else raw


@dataclass(frozen=True)
class DaleResult:
    """How a model ended its task.

    Attributes:
        handle: The live handle that holds the answer.
        exported_to: The output that the answer was written to.
        note: What was computed, in the model's words.
        blocked: Why the task cannot be done, or a question for the person. There is no answer then.
        warnings: Reasons to doubt the answer, for the person.
    """

    handle: str | None = None
    exported_to: str | None = None
    note: str = ""
    blocked: str | None = None
    warnings: tuple[str, ...] = ()
