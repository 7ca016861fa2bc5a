"""One field of a handle, and the checked ways to read it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from dale.data.from_python import to_series
from dale.data.mixed import canonical, encode_mixed
from dale.data.times import chronological, parse_iso
from dale.data.to_python import to_values
from dale.data.types import NESTED, NUMBERS, TIMES, contains_kind, gather, kind_of, record_parts
from dale.errors import DaleError, TypeMismatchError, quote


@dataclass(frozen=True)
class Doubt:
    """Why a field that looks like numbers or dates was left as text.

    `reason` gives the line and the override to use, and no cell value; that goes in `found`.
    """

    looks_like: Literal["number", "date"]
    reason: str
    found: str | None = None


@dataclass(frozen=True, eq=False)
class Column:
    """A field's values. `values` is nameless, because Polars reads some names as patterns."""

    name: str
    values: pl.Series
    doubt: Doubt | None = None

    def __post_init__(self) -> None:
        if self.values.name:
            object.__setattr__(self, "values", self.values.alias(""))

    @property
    def kind(self) -> str:
        """The one-word type, such as `int`, `str`, `date`, `list`, `record` or `mixed`."""
        return kind_of(self.values.dtype)

    @property
    def is_blank(self) -> bool:
        """Whether no row has a value, so that the field can stand in for any type."""
        return self.values.null_count() == len(self.values)

    def cell(self, row: int) -> Any:
        """The Python value in one row, counted from 0."""
        return to_values(self.values.slice(row, 1))[0]

    def named(self, name: str) -> "Column":
        """The same values under another name."""
        return Column(name, self.values, self.doubt)

    def take(self, rows: pl.Series) -> "Column":
        """The cells at these row numbers; a missing number gives a missing cell."""
        return Column(self.name, gather(self.values, rows), self.doubt)

    def numbers(self) -> pl.Series:
        """The values as Int64 or Float64, or `TYPE_MISMATCH`."""
        repair = (
            "Use time_diff, add_time or time_part." if self.kind in TIMES else "Convert it with to_number."
        )
        values = self._of_kind(NUMBERS, pl.Int64(), "numbers", repair)
        return values.cast(pl.Float64) if values.dtype.is_decimal() else values

    def text(self) -> pl.Series:
        """The values as String, or `TYPE_MISMATCH`."""
        return self._of_kind(frozenset({"str"}), pl.String(), "text", "Convert it with to_text.")

    def times(self) -> pl.Series:
        """The values as Date or Datetime, reading ISO 8601 text, or `TYPE_MISMATCH`."""
        if self.kind != "str" or self.doubt:
            return self._of_kind(TIMES, pl.Date(), "dates or times", "Convert it with to_time.")
        times = parse_iso(self.values)
        unread = times.is_null() & self.values.is_not_null()
        self.reject(unread, "is not an ISO 8601 time. Convert it with to_time and a format.")
        return times

    def ordered(self) -> pl.Series:
        """The values in a form that sorts, once it is certain that their order means something."""
        if self.doubt or self.kind in ("mixed", "list", "record"):
            raise self.mismatch(
                "values that can be ordered", "Convert it with to_number, to_time or to_text."
            )
        if self.kind == "tuple" and contains_kind(self.values.dtype, "mixed"):
            raise self.mismatch("values that can be ordered", "Order by its parts instead.")
        if self.kind == "str":
            return chronological(self.values)[0]
        return self.values.cast(pl.Boolean) if self.kind == "null" else self.values

    def keys(self) -> pl.Series:
        """The values in a form where equal ones are identical, for grouping and counting."""
        if contains_kind(self.values.dtype, "mixed"):
            return self.canonical()
        return self.values.cast(pl.Boolean) if self.kind == "null" else self.values

    def canonical(self) -> pl.Series:
        """The values as mixed cells that are identical when equal, whatever the field's type."""
        if self.kind in NESTED or self.is_blank:
            return encode_mixed(map(canonical, to_values(self.values)))
        distinct = self.values.drop_nulls().unique().sort()
        spelt = encode_mixed(map(canonical, to_values(distinct)))
        places = distinct.search_sorted(self.values)
        return spelt.gather(places.set(self.values.is_null(), None))

    def part(self, name: str) -> "Column | None":
        """The field `name` inside this field's records, if any of them has it."""
        values = None
        if self.kind == "record":
            values = record_parts(self.values).get(name)
        elif self.kind == "mixed":
            records = [cell if isinstance(cell, dict) else {} for cell in to_values(self.values)]
            if any(name in record for record in records):
                values = to_series([record.get(name) for record in records])
        elif self.kind == "null":
            values = self.values
        return None if values is None else Column(f"{self.name}.{name}", values)

    def reject(self, bad: pl.Series, problem: str, error: type[DaleError] = TypeMismatchError) -> None:
        """Raise `error` for the first row where `bad` is true, as "Row 3 of 'x' `problem`"."""
        if bad.any():
            row = bad.alias("").arg_true()[0]
            raise error(
                f"Row {row + 1} of {quote(self.name)} {problem}", {"row": row + 1}, found=self.cell(row)
            )

    def mismatch(self, wanted: str, repair: str = "") -> TypeMismatchError:
        """The error for a step that needs `wanted` here, with the loader's reason if it had one."""
        details = {"field": self.name[:60], "type": self.kind}
        if self.doubt is None:
            message = f"{quote(self.name)} is {self.kind}, but the step needs {wanted}. {repair}"
            return TypeMismatchError(message.strip(), details)
        message = f"{quote(self.name)} was left as text: {self.doubt.reason}"
        if self.doubt.found is None:
            return TypeMismatchError(message, details)
        return TypeMismatchError(message, details, found=self.doubt.found)

    def _of_kind(self, kinds: frozenset[str], blank: pl.DataType, wanted: str, repair: str) -> pl.Series:
        if self.kind in kinds:
            return self.values
        # An empty field of a known type is still the wrong type: the same plan must fail on any day's data.
        if self.kind == "null":
            return self.values.cast(blank)
        raise self.mismatch(wanted, repair)


def first_doubt(columns: Iterable[Column]) -> Doubt | None:
    """The doubt that a field made from these inherits."""
    return next((column.doubt for column in columns if column.doubt), None)
