"""One field of a handle, and the checked ways to read it."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from dale.data.convert import canonical_cells
from dale.data.from_python import to_series
from dale.data.rows import Rows
from dale.data.stages import Stages
from dale.data.term import Term
from dale.data.times import settle_traits
from dale.data.to_python import to_values
from dale.data.typed import PLAIN, Collate, Doubt, Traits, Typed
from dale.data.types import gather, record_parts
from dale.errors import DaleError, TypeMismatchError, quote

_ITSELF = pl.col("values")


@dataclass(frozen=True, eq=False)
class Column(Typed):
    """A field's values. `values` is nameless, because Polars reads some names as patterns."""

    name: str
    values: pl.Series
    doubt: Doubt | None = None
    traits: Traits = PLAIN

    def __post_init__(self) -> None:
        if self.values.name:
            object.__setattr__(self, "values", self.values.alias(""))

    @property
    def dtype(self) -> pl.DataType:  # type: ignore[override]
        """The Polars dtype of the values."""
        return self.values.dtype

    @property
    def is_blank(self) -> bool:
        """Whether no row has a value."""
        return self.values.null_count() == len(self.values)

    def cell(self, row: int) -> Any:
        """The Python value in one row, counted from 0."""
        return to_values(self.values.slice(row, 1))[0]

    def named(self, name: str) -> "Column":
        """The same values under another name."""
        return replace(self, name=name)

    def take(self, rows: pl.Series) -> "Column":
        """The cells at these row numbers; a missing number gives a missing cell."""
        return replace(self, values=gather(self.values, rows))

    def numbers(self) -> pl.Series:
        """The values as Int64 or Float64, or `TYPE_MISMATCH`. Decimals become floats."""
        values = self.exact()
        return values.cast(pl.Float64) if values.dtype.is_decimal() else values

    def exact(self) -> pl.Series:
        """The values as Int64, Decimal or Float64, or `TYPE_MISMATCH`."""
        return self.values_of(self.term().exact())

    def text(self) -> pl.Series:
        """The values as String, or `TYPE_MISMATCH`."""
        return self.values_of(self.term().text())

    def times(self) -> pl.Series:
        """The values as Date or Datetime, reading ISO 8601 text, or `TYPE_MISMATCH`."""
        return self.values_of(self.term().times())

    def ordered(self, collate: Collate | None = None, *, tie_breaker: bool = False) -> pl.Series:
        """The values in a form that sorts, once it is certain that their order means something."""
        return self.values_of(self.term().ordered(collate, tie_breaker=tie_breaker))

    def keys(self) -> pl.Series:
        """The values in a form where equal ones are identical, for grouping and counting."""
        return self.values_of(self.term().keys())

    def canonical(self) -> pl.Series:
        """The values as mixed cells that are identical when equal, whatever the field's type."""
        return canonical_cells(self.values)

    def term(self) -> Term:
        """This column as a term, so that columns and terms follow one set of rules."""
        stages = Stages(Rows(self.values.to_frame("values")))
        return Term(self.name, _ITSELF, self.dtype, stages, self.doubt, self.traits)

    def values_of(self, term: Term) -> pl.Series:
        """The values of a term that was made from `term()`."""
        plan, source = term.stages.plan(), term.stages.source
        if term.expr is _ITSELF:
            return self.values
        return source.derived(plan.select(term.expr), term.stages.checks).build().to_series().alias("")

    def part(self, name: str) -> "Column | None":
        """The field `name` inside this field's records, if any of them has it."""
        values, traits = None, self.traits.parts.get(name, PLAIN)
        if self.kind == "record":
            values = record_parts(self.values).get(name)
        elif self.kind == "mixed":
            records = [cell if isinstance(cell, dict) else {} for cell in to_values(self.values)]
            if not records or any(name in record for record in records):
                values = to_series([record.get(name) for record in records])
                traits = settle_traits(values)
        elif self.kind == "null":
            values = self.values
        return None if values is None else Column(f"{self.name}.{name}", values, None, traits)

    def reject(self, bad: pl.Series, problem: str, error: type[DaleError] = TypeMismatchError) -> None:
        """Raise `error` for the first row where `bad` is true, as "Row 3 of 'x' `problem`"."""
        if bad.any():
            row = bad.alias("").arg_true()[0]
            raise error(
                f"Row {row + 1} of {quote(self.name)} {problem}", {"row": row + 1}, found=self.cell(row)
            )
