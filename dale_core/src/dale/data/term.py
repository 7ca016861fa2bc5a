"""A field or a value as a Polars expression of a known type, and the checked ways to read it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from dale.data.convert import canonical_cells
from dale.data.quantities import QUANTITY, misordered_pair, natural_order
from dale.data.rules import Rule
from dale.data.stages import Stages
from dale.data.text import plain_text, to_text
from dale.data.times import LOCAL, OFFSET, SHIFTED, read_iso
from dale.data.typed import PLAIN, Collate, Doubt, Traits, Typed
from dale.data.types import MIXED, NESTED, NUMBERS, TIMES, contains_kind
from dale.errors import DaleError, TypeMismatchError, quote

# The longest that a number or a time is as text.
SCALAR_TEXT = 48
_TO_NUMBERS = dict.fromkeys(TIMES, "Use time_diff, add_time or time_part.") | {
    "time": "Convert it with to_duration, to sum lengths of time or to subtract times of day. That reads "
    "3:45 as hours. For minutes, load it as 'mm:ss' with the loader's 'types'.",
    "duration": "to_number gives its seconds. Divide those by 3600 for hours.",
    "bool": "Count with a 'where', or convert it with to_number.",
}
_CLOCK = "^[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?$"
_TIMES_OF_DAY = "Put a date in front with concat, or take the time since midnight with to_duration."


@dataclass(frozen=True, eq=False)
class Term(Typed):
    """What a function or a measure is given for each argument. `expr` is its Polars expression.

    Attributes:
        constant: Its one value, if that is the same in every row.
        text_width: A bound on the bytes that a cell takes as text, on average.
        is_field: Whether it is a field as it stands, and not a computed value.
        written: For times read from text with offsets, what their own clocks showed.
    """

    name: str
    expr: pl.Expr
    dtype: pl.DataType
    stages: Stages
    doubt: Doubt | None = None
    traits: Traits = PLAIN
    constant: pl.Series | None = None
    text_width: float = SCALAR_TEXT
    is_field: bool = False
    written: pl.Expr | None = None

    def becomes(self, expr: pl.Expr, dtype: pl.DataType | None = None, **changes: Any) -> "Term":
        """This term with another expression. A constant stays one."""
        changed = replace(self, expr=expr, dtype=self.dtype if dtype is None else dtype, **changes)
        if self.constant is None or expr.meta.root_names():
            return replace(changed, constant=None)
        try:
            value = pl.select(expr).to_series().alias("")
        except pl.exceptions.ComputeError:
            # An overflow belongs to the rows that need this value, and there may be none.
            return replace(changed, constant=None)
        return replace(changed, expr=literal(value), constant=value)

    def staged(self) -> "Term":
        """This term as a hidden column, for an expression that uses it more than once."""
        if self.constant is not None or self.expr.meta.is_column():
            return self
        return replace(self, expr=self.stages.stage(self.expr))

    def checked(
        self, result: "Term", bad: pl.Expr, problem: str, error: type[DaleError] = TypeMismatchError
    ) -> "Term":
        """`result`, unless `bad` is true in some row, which is then named as "Row 3 of 'x' `problem`"."""
        if not bad.meta.root_names():
            if not pl.select(bad).item():
                return result
            bad = self.stages.stage(bad)
        return result.becomes(self.stages.guard(result.expr, bad, self.name, self.expr, problem, error))

    def converted(
        self,
        expr: pl.Expr,
        dtype: pl.DataType,
        problem: str,
        error: type[DaleError] = TypeMismatchError,
        *others: "Term",
    ) -> "Term":
        """`expr`, where a missing result for this term and any `others` is an error."""
        result = self.becomes(expr, dtype).staged()
        present = pl.all_horizontal(term.expr.is_not_null() for term in (self, *others))
        return self.checked(result, result.expr.is_null() & present, problem, error)

    def mapped(self, change: Callable[[pl.Series], pl.Series], dtype: pl.DataType) -> "Term":
        """This term with `change` applied to batches of cells, for what Polars has no expression for."""
        return self.becomes(self.expr.map_batches(change, dtype, is_elementwise=True), dtype)

    def exact(self) -> "Term":
        """Numbers as they are held: whole, decimal or float."""
        kind = "date" if self.traits.time else self.kind
        repair = _TO_NUMBERS.get(kind, "Convert it with to_number, or a length of time with to_duration.")
        return self._of_kind(NUMBERS, pl.Int64(), "numbers", repair)

    def amounts(self) -> "Term":
        """Numbers as they are held, or durations."""
        return self if self.kind == "duration" else self.exact()

    def floats(self) -> "Term":
        """Numbers as Float64."""
        return (
            self if self.kind == "float" else self.becomes(self.exact().expr.cast(pl.Float64), pl.Float64())
        )

    def whole(self) -> "Term":
        """Numbers as Int64. 3.0 passes, and 3.5 is an error."""
        numbers = self.exact()
        if numbers.kind == "int":
            return numbers
        numbers = numbers.staged()
        whole = pl.when(numbers.expr == numbers.expr.floor()).then(numbers.expr.cast(pl.Int64, strict=False))
        return numbers.converted(
            whole, pl.Int64(), "is not a whole number of at most 18 digits. Round it first."
        )

    def text(self) -> "Term":
        """Text, which must be text already."""
        return self._of_kind(frozenset({"str"}), pl.String(), "text", "Convert it with to_text.")

    def as_text(self) -> "Term":
        """Any value as text, the way that it is exported."""
        if self.kind in NESTED or self.kind == "mixed":
            return self.mapped(to_text, pl.String())
        return self if self.kind == "str" else self.becomes(plain_text(self.expr, self.dtype), pl.String())

    def filled(self) -> "Term":
        """Any value as trimmed text. Blank text holds no value, so it is missing."""
        text = self.as_text()
        text = text.becomes(text.expr.str.strip_chars()).staged()
        return text.becomes(pl.when(text.expr != "").then(text.expr)).staged()

    def times(self) -> "Term":
        """Dates or times. ISO 8601 text is read as the type that it was found to have when it was loaded."""
        if self.kind != "str" or self.doubt:
            repair = _TIMES_OF_DAY if self.kind == "time" else "Convert it with to_time."
            return self._of_kind(TIMES, pl.Date(), "dates or times", repair)
        text, dtype = self.filled(), self.traits.time or LOCAL
        problem = "is not an ISO 8601 time. Convert it with to_time and a format, or guard it with a case."
        if self.traits.time is None:
            text = text.checked(text, text.expr.str.contains(_CLOCK), f"has no date. {_TIMES_OF_DAY}")
        times = text.converted(read_iso(text.expr, dtype), dtype, problem)
        if self.traits.time is None:
            problem = "has an offset from UTC. Read it with to_time, and give the zone to count it in."
            times = text.checked(times, text.expr.str.contains(SHIFTED), problem)
        own_clock = read_iso(text.expr.str.replace(OFFSET, "$1"), LOCAL) if self.traits.shifted else None
        return replace(times, traits=Traits(shifted=self.traits.shifted), written=own_clock)

    def local(self) -> "Term":
        """Times for a question about the calendar. One that was written with an offset keeps its own day."""
        times = self.times()
        if not times.traits.shifted:
            return times
        if times.written is None:
            raise TypeMismatchError(
                f"{quote(self.name)} was moved to UTC from other offsets, so its day is not settled. "
                "Give to_time a zone, such as 'America/New_York' or 'UTC'.",
                {"settle": ["zone"]},
            )
        clock = pl.when(times.expr.is_not_null()).then(times.written)
        return times.becomes(clock, LOCAL, traits=PLAIN, written=None).staged()

    def ordered(self, collate: Collate | None = None, *, tie_breaker: bool = False) -> "Term":
        """A stand-in that sorts, once it is certain that the order means something."""
        if collate == "natural" and self.kind in ("decimal", "float"):
            raise self.mismatch(
                "text, since as a number 2.60 is 2.6", "Load it as text with the loader's 'types'."
            )
        if self.kind == "str" and collate:
            return self.becomes(natural_order(self.expr)) if collate == "natural" else self
        # A doubt that no load option settles is about numbers that the source itself holds as text.
        if tie_breaker and self.doubt and self.doubt.looks_like == "number" and not self.doubt.settle:
            return self
        if self.doubt or self.kind in ("mixed", "list", "record"):
            raise self.mismatch(
                "values that can be ordered", "Convert it with to_number, to_time or to_text."
            )
        if self.kind == "tuple" and contains_kind(self.dtype, "mixed"):
            raise self.mismatch("values that can be ordered", "Order by its parts instead.")
        if self.kind != "str":
            return self.keys()
        if self.traits.shifted and not tie_breaker:
            bare = self.expr.str.contains(":") & ~self.expr.str.strip_chars().str.contains(OFFSET)
            problem = "has no offset from UTC, as other rows have. Read it with to_time, and give its zone."
            return self.checked(self.times(), bare, problem)
        if self.traits.time:
            return self.times()
        if tie_breaker or self.constant is not None:
            return self
        rule, suspect = Rule(_judge_order, (self.name,)), self.expr.str.contains(QUANTITY)
        return self.becomes(
            self.stages.watch(self.expr, suspect, rule, lambda rows: rows.select(cell=self.expr).unique())
        )

    def keys(self) -> "Term":
        """A stand-in whose cells are identical when they are equal, for grouping and counting."""
        if contains_kind(self.dtype, "mixed"):
            return self.mapped(canonical_cells, MIXED)
        if self.kind == "str" and self.traits.time == pl.Datetime:
            return self.becomes(pl.coalesce(read_iso(self.expr, LOCAL).cast(pl.String), self.expr))
        return self.becomes(self.expr.cast(pl.Boolean), pl.Boolean()) if self.kind == "null" else self

    def _of_kind(self, kinds: frozenset[str], blank: pl.DataType, wanted: str, repair: str) -> "Term":
        if self.kind in kinds:
            return self
        # An empty field of a known type is still the wrong type: the same plan must fail on any day's data.
        if self.kind == "null":
            return self.becomes(self.expr.cast(blank), blank)
        raise self.mismatch(wanted, repair)


def _judge_order(cells: pl.DataFrame, name: str) -> None:
    if found := misordered_pair(cells.to_series(), name):
        pair, repair = found
        raise TypeMismatchError(
            f"{quote(name)} holds quantities as text, which alphabetical order would misrank. {repair}",
            {"field": name[:60], "settle": ["collate"]},
            found=pair,
        )


def literal(value: pl.Series) -> pl.Expr:
    """The one value of a Series, as an expression of the same dtype that stands for every row."""
    if value.dtype.is_nested():
        return pl.lit(value.alias("")).first()
    if value.dtype.is_decimal():
        # Given a Decimal, Polars imports NumPy, which takes longer than most plans.
        return pl.lit(value.cast(pl.String).item(), pl.String).cast(value.dtype)
    if value.dtype.is_temporal():
        return literal(value.to_physical()).cast(value.dtype)
    return pl.lit(value.item(), value.dtype)
