"""Measures: what many rows come to. Every measure skips missing values."""

from typing import Literal, Self

import polars as pl
from pydantic import Field, field_validator, model_validator

from dale.data.column import Column
from dale.data.table import Table
from dale.data.types import blank_where, missing
from dale.errors import NumberOverflowError, quote
from dale.grammar.evaluate import matches
from dale.grammar.model import FieldName, NewField, Params
from dale.grammar.nodes import Predicate, name_only

MeasureName = Literal[
    "count",
    "count_distinct",
    "sum",
    "mean",
    "median",
    "min",
    "max",
    "std",
    "first",
    "last",
    "list",
    "quantile",
    "corr",
]
PICKS = ("min", "max", "first", "last")


class Measure(Params):
    """One figure for a set of rows. Its methods let a primitive work it out over sets of its own."""

    fn: MeasureName
    field: FieldName | None = None
    where: Predicate | None = None
    as_: NewField
    q: float | None = Field(None, ge=0, le=1)
    with_: FieldName | None = None

    _field_is_a_name = field_validator("field", "with_", mode="before")(name_only)

    @model_validator(mode="after")
    def _validate(self) -> Self:
        self.check_parts()
        return self

    def check_parts(self) -> None:
        """Raise `ValueError` unless `field`, `q` and `with` suit `fn`."""
        if self.field is None and self.fn != "count":
            raise ValueError(f"'{self.fn}' needs a 'field'")
        if (self.q is None) == (self.fn == "quantile"):
            raise ValueError("'quantile' needs 'q', from 0 to 1, and no other fn takes it")
        if (self.with_ is None) == (self.fn == "corr"):
            raise ValueError("'corr' needs a second field in 'with', and no other fn takes it")

    def operands(self, table: Table) -> list[pl.Series]:
        """The values to measure (a pair for `corr`), type-checked, and missing in rows that do not count."""
        fields = table.columns(name for name in (self.field, self.with_) if name is not None)
        operands = [self._read(field) for field in fields] or [pl.repeat(True, table.height, eager=True)]
        if self.where is not None:
            operands = [blank_where(operands[0], ~matches(self.where, table)), *operands[1:]]
        if self.fn == "corr":
            unpaired = operands[0].is_null() | operands[1].is_null()
            operands = [blank_where(operand, unpaired) for operand in operands]
        # Float sums depend on where chunks end, and that depends on the number of threads.
        return [operand.alias("").rechunk() for operand in operands]

    def column(self, values: pl.Series, table: Table) -> Column:
        """Worked-out values as the field `as`. Sums come in as Int128; what does not fit is `OVERFLOW`."""
        if self.fn in PICKS:
            source = table.column(self.field or "")
            # A field with no type might have held text or times, so what is picked from it has none either.
            return Column(self.as_, missing(len(values)) if source.kind == "null" else values, source.doubt)
        if values.dtype.is_integer():
            result = values.cast(pl.Int64, strict=False)
            if result.null_count() > values.null_count():
                raise self._overflow()
            return Column(self.as_, result)
        if values.dtype == pl.Float64 and not values.is_finite().all():
            raise self._overflow()
        return Column(self.as_, values)

    def _read(self, field: Column) -> pl.Series:
        if self.fn == "count_distinct":
            return field.keys()
        if self.fn in ("count", "first", "last", "list"):
            return field.values
        if self.fn in ("min", "max"):
            if field.kind == "tuple":
                raise field.mismatch("single values")
            return field.numbers() if field.kind == "null" else field.ordered()
        if field.kind == "bool":
            raise field.mismatch("numbers", "Count with a 'where', or convert it with to_number.")
        if self.fn == "sum" and isinstance(dtype := field.values.dtype, pl.Decimal):
            if field.numbers().abs().sum() >= 10.0 ** (37 - dtype.scale):
                raise self._overflow()
            return field.values.cast(pl.Decimal(38, dtype.scale))
        return field.numbers()

    def _overflow(self) -> NumberOverflowError:
        return NumberOverflowError(
            f"The {self.fn} of {quote(self.field)} is infinite or too large to hold. "
            "Divide the field first, or filter out its extreme values."
        )
