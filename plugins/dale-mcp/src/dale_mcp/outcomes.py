"""What a tool call can come to."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Told:
    """A tool's result, for the model."""

    text: str
    failed: bool = False


@dataclass(frozen=True)
class Question:
    """A decision that is the person's. `answer` carries on with it."""

    message: str
    answer: Callable[[bool], "Told | Question"]
