"""One entry in the function table, and the checks on its constant options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.compare import unify
from dale.data.text import to_text
from dale.data.types import NUMBERS, TIMES, blank_where
from dale.errors import NumberOverflowError, quote, suggest

# Gives an option as `apply` wants it, or raises `ValueError` with the end of a sentence about it.
Check = Callable[[Any], Any]


@dataclass(frozen=True)
class Function:
    """`apply` takes a full-length `Column` for each argument, and then its `options` by name.

    In `signature`, `?` marks an optional parameter and `...` allows more. Options are constants of the plan.
    """

    signature: str
    summary: str
    apply: Callable[..., pl.Series]
    options: Mapping[str, Check] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.signature.partition("(")[0]

    @cached_property
    def parameters(self) -> list[str]:
        return self.signature.partition("(")[2].removesuffix(")").split(", ")

    def option_at(self, place: int) -> str | None:
        """The name of the option that stands at this place among the arguments, if one does."""
        name = self.parameters[min(place, len(self.parameters) - 1)].removesuffix("?")
        return name if name in self.options else None

    def check_count(self, count: int) -> None:
        required = sum(not name.endswith(("?", "...")) for name in self.parameters)
        if count < required or (count > len(self.parameters) and "..." not in self.parameters):
            raise ValueError(f"the call is {self.signature}")

    def read_option(self, name: str, value: Any) -> Any:
        """An option as `apply` wants it. Null leaves an optional one out."""
        if value is None and f"{name}?" in self.parameters:
            return None
        try:
            return self.options[name](value)
        except ValueError as problem:
            raise ValueError(f"in {self.signature}, {name} {problem}") from None


def some_text(shortest: int = 1, longest: int = 1_000) -> Check:
    def check(value: Any) -> str:
        if not (isinstance(value, str) and shortest <= len(value) <= longest):
            raise ValueError(f"must be text of {shortest} to {longest:,} characters")
        return value

    return check


def whole_number(low: int, high: int) -> Check:
    def check(value: Any) -> int:
        if type(value) not in (int, float) or value % 1 or not low <= value <= high:
            raise ValueError(f"must be a whole number from {low:,} to {high:,}")
        return int(value)

    return check


def one_of(*choices: str) -> Check:
    """Accepts plurals and capitals too, as in "Days"."""

    def check(value: Any) -> str:
        word = str(value).lower()
        for spelling in (word, word.removesuffix("s")):
            if spelling in choices:
                return spelling
        raise ValueError(f"cannot be {quote(value)}. {suggest(word, choices)}")

    return check


def whole_numbers(column: Column) -> pl.Series:
    """The values as Int64. 3.0 passes, and 3.5 is an error."""
    numbers = column.numbers()
    whole = numbers.cast(pl.Int64, strict=False)
    column.reject(whole.ne_missing(numbers), "is not a whole number of at most 18 digits. Round it first.")
    return whole


def filled_text(column: Column) -> pl.Series:
    """The cells as trimmed text. Blank text holds no value, so it is missing."""
    text = to_text(column.values).str.strip_chars()
    return blank_where(text, (text == "").fill_null(False))


def one_type(columns: Sequence[Column]) -> list[pl.Series]:
    """Alternatives for one result, in one dtype. JSON has no times, so text beside times is read as one."""
    kinds = {column.kind for column in columns} - {"null"}
    if kinds & TIMES and "str" in kinds:
        columns = [Column(c.name, c.times()) if c.kind == "str" else c for c in columns]
    if len(kinds) > 1 and kinds <= NUMBERS:
        return [exact_floats(column, column.numbers()) for column in columns]
    return unify(columns)


def exact_floats(column: Column, numbers: pl.Series) -> pl.Series:
    """`numbers` as floats, unless that would alter a whole number."""
    floats = numbers.cast(pl.Float64)
    if numbers.dtype == pl.Int64:
        problem = "is a whole number too large to share a field with fractions. Round those, or use text."
        column.reject(floats.cast(pl.Int64, strict=False).ne_missing(numbers), problem, NumberOverflowError)
    return floats
