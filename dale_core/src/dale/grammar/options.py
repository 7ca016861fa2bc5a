"""Checks on the constant options of functions and measures."""

from collections.abc import Callable
from typing import Any

from dale.errors import quote, suggest

# Gives an option as `expr` wants it, or raises `ValueError` with the end of a sentence about it.
Check = Callable[[Any], Any]


def some_text(shortest: int = 1, longest: int = 1_000) -> Check:
    """Accepts text of this many characters."""

    def check(value: Any) -> str:
        if not (isinstance(value, str) and shortest <= len(value) <= longest):
            raise ValueError(f"must be text of {shortest} to {longest:,} characters")
        return value

    return check


def number_between(low: float, high: float) -> Check:
    """Accepts a number in this range."""

    def check(value: Any) -> float:
        if type(value) not in (int, float) or not low <= value <= high:
            raise ValueError(f"must be a number from {low:,} to {high:,}")
        return float(value)

    return check


def whole_number(low: int, high: int) -> Check:
    """Accepts a whole number in this range."""

    def check(value: Any) -> int:
        if type(value) not in (int, float) or value % 1 or not low <= value <= high:
            raise ValueError(f"must be a whole number from {low:,} to {high:,}")
        return int(value)

    return check


def one_of(*choices: str) -> Check:
    """Accepts one of these words, in the plural or in capitals too, as in "Days"."""

    def check(value: Any) -> str:
        word = str(value).lower()
        for spelling in (word, word.removesuffix("s")):
            if spelling in choices:
                return spelling
        raise ValueError(f"cannot be {quote(value)}. {suggest(word, choices)}")

    return check
