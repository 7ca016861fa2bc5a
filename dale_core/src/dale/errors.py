"""Errors that say how to repair a step, with cell values and paths kept apart from the message."""

import difflib
import reprlib
import sys
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any, Self

_MAX_MESSAGE_BYTES = 720
_NOTHING: Any = object()
_WORDING_FRAMES = 4


def clip(text: str, limit: int) -> str:
    """`text` cut to about `limit` bytes of UTF-8."""
    encoded = text[: limit + 1].encode(errors="replace")
    return encoded.decode() if len(encoded) <= limit else encoded[:limit].decode(errors="ignore") + "..."


def quote(name: object) -> str:
    """A name or parameter, short and quoted, for use in a message."""
    return repr(clip(name, 60)) if isinstance(name, str) else clip(reprlib.repr(name), 60)


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices nearest to `name`, or lists some when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(name[:100].casefold(), by_folded, n=3)
    if near:
        return f"Did you mean {' or '.join(quote(by_folded[match]) for match in near)}?"
    if not by_folded:
        return "There are none."
    shown = clip(", ".join(map(quote, list(by_folded.values())[:30])), 360)
    return f"Choose from: {shown}{', ...' if len(by_folded) > 30 else '.'}"


class DaleError(Exception):
    """A failure with a stable code and a repair.

    `message` and `details` may reach a model, so they name fields and row numbers, never a cell value
    or a path. Give that as `found`: only the host's copy of the message shows it.

    Attributes:
        safe_parts: The phrases of the message that its author wrote out, which no data can be in. The rest
            was filled in, and is searched for cell values before a model reads it.
    """

    code = "DALE_ERROR"

    def __init__(self, message: str, details: Mapping[str, Any] | None = None, *, found: Any = _NOTHING):
        super().__init__(message)
        self.safe_message = clip(message, _MAX_MESSAGE_BYTES)
        self.safe_parts = _written_out(self.safe_message, sys._getframe(1))
        self.details = dict(details or {})
        # The log entry of the step at fault, if its rows were only worked out during a later step.
        self.origin: Any = None
        self._found = "" if found is _NOTHING else f" Found: {_show(found)}"

    @property
    def message(self) -> str:
        """The host's copy of the message, with the offending value."""
        return self.safe_message + self._found

    def __str__(self) -> str:
        return self.message

    def within(self, place: str) -> Self:
        """This error, with the place where it arose put in front."""
        self.safe_message = f"{clip(place, 80)}: {self.safe_message}"
        return self

    def to_payload(self) -> dict[str, Any]:
        """The error as JSON, without the offending value."""
        return {"status": "error", "code": self.code, "message": self.safe_message, "details": self.details}


def _written_out(message: str, frame: FrameType | None) -> tuple[str, ...]:
    """The phrases of a message that are literal text in the functions that made it."""
    constants: list[object] = []
    for _ in range(_WORDING_FRAMES):
        if frame is not None:
            constants += frame.f_code.co_consts
            frame = frame.f_back
    return tuple(text for text in constants if isinstance(text, str) and " " in text and text in message)


def _show(value: object) -> str:
    if isinstance(value, str):
        return clip(repr(value[:200]), 180)
    return clip(reprlib.repr(value) if isinstance(value, list | dict | tuple | set) else str(value), 180)


class HandleNotFoundError(DaleError):
    """No live handle has that name."""

    code = "HANDLE_NOT_FOUND"


class FieldNotFoundError(DaleError):
    """The handle has no such field."""

    code = "FIELD_NOT_FOUND"


class TypeMismatchError(DaleError):
    """A handle, field or value is of the wrong kind for the step."""

    code = "TYPE_MISMATCH"


class DuplicateKeyError(DaleError):
    """A key that must be unique is repeated."""

    code = "DUPLICATE_KEY"


class DuplicateHandleError(DaleError):
    """A live handle already has that name."""

    code = "DUPLICATE_HANDLE"


class FieldCollisionError(DaleError):
    """The step would overwrite a field that it does not name."""

    code = "FIELD_COLLISION"


class DivisionByZeroError(DaleError):
    """A divisor is zero."""

    code = "DIVISION_BY_ZERO"


class NumberOverflowError(DaleError):
    """A result does not fit a 64-bit number, a 38-digit decimal or the calendar."""

    code = "OVERFLOW"


class RegistryLimitError(DaleError):
    """A hard limit on handles, memory or shape is passed."""

    code = "REGISTRY_LIMIT"


class ToolCallLimitError(DaleError):
    """The run has used all the steps that it is allowed."""

    code = "TOOL_CALL_LIMIT"


class LoadError(DaleError):
    """A file cannot be read as what it should be."""

    code = "LOAD_ERROR"


class ExportError(DaleError):
    """A file cannot be written."""

    code = "EXPORT_ERROR"


class FileNotRegisteredError(DaleError):
    """The host registered no file under that name."""

    code = "FILE_NOT_REGISTERED"


class InvalidParamsError(DaleError):
    """A step's parameters are wrong."""

    code = "INVALID_PARAMS"


class InvalidPlanError(DaleError):
    """A plan is not in the plan format."""

    code = "INVALID_PLAN"


class PrimitiveNotFoundError(DaleError):
    """The catalog has no such primitive."""

    code = "PRIMITIVE_NOT_FOUND"


class GraphCycleError(DaleError):
    """Links that must not loop do."""

    code = "GRAPH_CYCLE"


class CostGateError(DaleError):
    """A plan's step was priced over a ceiling, and the host did not approve it."""

    code = "COST_GATE_EXCEEDED"


class CheckFailedError(DaleError):
    """The data failed a check in the plan. `rows` is a table of the offending rows, for the host alone."""

    code = "CHECK_FAILED"
    rows: Any = None


class PolicyError(DaleError):
    """A policy, its lock or a plugin's veto forbids this."""

    code = "POLICY_REFUSED"


class InternalError(DaleError):
    """A bug in DALE or in the plugin that the message names."""

    code = "INTERNAL_ERROR"
