"""How a function or a measure is declared. Everything that DALE knows about one is on its record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import polars as pl

from dale.data.term import Term
from dale.errors import DaleError, TypeMismatchError
from dale.grammar.options import Check

Takes = Literal["float", "number", "amount", "whole", "text", "time", "clock", "ordered", "alike", "any"]
# How an argument of each declared type is read. `alike` arguments are then brought to one type.
READERS: Mapping[str, Callable[[Term], Term]] = {
    "float": Term.floats,
    "number": Term.exact,
    "amount": Term.amounts,
    "whole": Term.whole,
    "text": Term.text,
    "time": Term.times,
    "clock": lambda term: term if may_be_clock(term) else term.times(),
    "ordered": lambda term: term,
    "alike": lambda term: term,
    "any": lambda term: term,
}
_RESULTS: Mapping[str, pl.DataType] = {
    "int": pl.Int64(),
    "float": pl.Float64(),
    "str": pl.String(),
    "bool": pl.Boolean(),
    "date": pl.Date(),
    "datetime": pl.Datetime("us"),
    "duration": pl.Duration("us"),
}
_DEPENDENT = ("same", "number", "time", "list")


def may_be_clock(term: Term) -> bool:
    """Times of day have a type of their own, or are text that was not loaded as ISO 8601."""
    return term.kind == "time" or (term.kind == "str" and not term.traits.time and not term.doubt)


@dataclass(frozen=True)
class Fault:
    """Input that has no answer. It ends the step with "Row 3 of 'x' `problem`", and never leaves a gap.

    Attributes:
        problem: The rest of that sentence, with the repair.
        when: Takes what `expr` takes, and gives an expression that is true at a fault, or `None` if these
            types cannot have one. Without it, a fault is a missing result whose arguments are all present.
        argument: The place of the argument to blame, from 0.
        of_type: Only a result of this type is checked.
        most: A function's fault stops the step only if most rows have it.
        unless: With `most`, takes what `when` takes. If it is true in no row, one row at fault is enough.
    """

    problem: str
    when: Callable[..., pl.Expr | None] | None = None
    error: type[DaleError] = TypeMismatchError
    argument: int = 0
    of_type: str | None = None
    most: bool = False
    unless: Callable[..., pl.Expr] | None = None


@dataclass(frozen=True)
class Record:
    """What functions and measures have in common.

    Attributes:
        signature: Such as `round(number, digits?)`. `?` marks an optional parameter, and `...` allows more.
        summary: What it gives, in a few words. A model reads this.
        expr: Takes a `Term` for each argument, then the options by name, and gives a Polars expression.
        takes: The type of every argument, or of each in turn. `float` turns any number into one; `number`
            leaves whole numbers and decimals exact, and `amount` allows durations as well. `clock` is a
            `time`, or what may be a time of day.
        gives: `int`, `float`, `str`, `bool`, `date`, `datetime`, `duration`, or `same` as the first argument.
            With `number`, `time` or `list`, `expr` states the dtype by giving `term.becomes(expr, dtype)`.
        options: For each parameter that is a constant of the plan, the function that checks it.
        faults: The input that it refuses. A float that is infinite or not a number is always refused.
        keeps: Whether the result is one of the values given, at most tidied, and so keeps their traits.
        keywords: Everyday words that help a model find it.
        example: The arguments of one call, options last, and its result. A measure's fields are lists.
    """

    signature: str
    summary: str
    expr: Callable[..., pl.Expr | Term]
    takes: Takes | Sequence[Takes]
    gives: str
    options: Mapping[str, Check] = field(default_factory=dict)
    faults: Sequence[Fault] = ()
    keeps: bool = False
    keywords: str = ""
    example: tuple[Sequence[Any], Any] | None = None
    distribution: str = "dale-core"
    version: str = ""

    def __post_init__(self) -> None:
        if problem := self._problem():
            raise TypeError(f"{type(self).__name__} {self.signature!r} {problem}.")

    @property
    def name(self) -> str:
        """Its name in a plan."""
        return self.signature.partition("(")[0]

    @property
    def owner(self) -> str:
        """The distribution and version that ship it."""
        return f"{self.distribution} {self.version}".strip()

    @cached_property
    def parameters(self) -> list[str]:
        """The parameters as the signature spells them."""
        return [name.strip() for name in self.signature.partition("(")[2].removesuffix(")").split(",")]

    @cached_property
    def operands(self) -> list[str]:
        """The parameters that are not options."""
        return [name for name in self.parameters if name.removesuffix("?") not in self.options]

    def takes_at(self, place: int) -> Takes:
        """The declared type of an argument, counted among those that are not options."""
        return self.takes if isinstance(self.takes, str) else self.takes[min(place, len(self.takes) - 1)]

    def read_option(self, name: str, value: Any) -> Any:
        """An option as `expr` wants it. Null leaves an optional one out."""
        if value is None and f"{name}?" in self.parameters:
            return None
        try:
            return self.options[name](value)
        except ValueError as problem:
            raise ValueError(f"in {self.signature}, {name} {problem}") from None

    def result(self, made: pl.Expr | Term, first: Term) -> Term:
        """What `expr` made, in the declared type."""
        if isinstance(made, Term):
            return made
        dtype = first.dtype if self.gives == "same" else _RESULTS[self.gives]
        return first.becomes(made if self.gives == "same" and self.keeps else made.cast(dtype), dtype)

    def _problem(self) -> str | None:
        if not (self.name.isidentifier() and self.signature.endswith(")") and all(self.operands or [""])):
            return "needs a signature such as 'sqrt(number)', with at least one argument that is no option"
        if not self.takes or not READERS.keys() >= (
            {self.takes} if isinstance(self.takes, str) else {*self.takes}
        ):
            return f"must take arguments of the types {', '.join(READERS)}"
        if self.gives not in (*_RESULTS, *_DEPENDENT):
            return f"must give one of {', '.join([*_RESULTS, *_DEPENDENT])}"
        if not self.options.keys() <= {name.removesuffix("?") for name in self.parameters}:
            return "has an option that is not in its signature"
        return None


@dataclass(frozen=True)
class Function(Record):
    """A value for each row, from values in that row. `Record` describes most of its fields.

    Attributes:
        size: For text, a bound on its bytes, from each argument's bytes as text and then the options by
            name. By default that is the sum of the arguments'.
        may_miss: Whether it can give nothing for values that are present. The step then says how often.
        until_found: Whether an argument is needed only in rows where those before it are missing.
        scales: Whether it rounds or scales its `first` argument, or `any` one, so that a currency is kept.
        symbol: An operator, such as `+`, that stands for it when a plan is explained.
    """

    size: Callable[..., float] | None = None
    may_miss: bool = False
    until_found: bool = False
    symbol: str = ""
    scales: Literal["first", "any"] | None = None

    def option_at(self, place: int) -> str | None:
        """The name of the option that stands at this place among the arguments, if one does."""
        name = self.parameters[min(place, len(self.parameters) - 1)].removesuffix("?")
        return name if name in self.options else None

    def check_count(self, count: int) -> None:
        """Raise `ValueError` unless a call may have this many arguments."""
        required = sum(not name.endswith(("?", "...")) for name in self.parameters)
        if count < required or (count > len(self.parameters) and "..." not in self.parameters):
            raise ValueError(f"the call is {self.signature}")


@dataclass(frozen=True)
class Merge:
    """How a measure is put together from shares of a group's rows. Both functions give Polars aggregations.

    Attributes:
        parts: Takes what `expr` takes, and gives the figures to keep for a share. It skips missing values.
        merged: Takes a list with a column for each part, in the order of the shares, and then what `expr`
            takes, for its types alone. It must give the very bits that the measure does.
    """

    parts: Callable[..., Sequence[pl.Expr]]
    merged: Callable[..., pl.Expr | Term]


@dataclass(frozen=True)
class MeasureFunction(Record):
    """One value for a group of rows. Its arguments are a `field` and perhaps a second, `with`.

    `expr` and a fault's `when` are Polars aggregations. They see each group's rows in order, less those
    where an argument is missing, so that the same rows always give the same bits.

    Attributes:
        streamed: Like `expr`, but it skips missing values itself and does not depend on how the rows are
            split, so they need not fit in memory. Where it gives `None`, or NaN for a group, `expr` is used.
        any_order: Whether `streamed` gives the same in any order of the rows, as a sum does.
        merges: Lets a cluster work it out from partial results, so that a group need not fit on one machine.
    """

    streamed: Callable[..., pl.Expr | Term | None] | None = None
    any_order: bool = False
    merges: Merge | None = None
