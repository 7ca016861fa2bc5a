"""Prices bringing fields to one type, which is slow where they become `mixed`, without doing it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

import dale

_NESTED = ("list", "record", "tuple")
# The longest that a value is as a mixed cell. Any other single value, such as a time, fits in 64 bytes.
_SPELT_BYTES = {"null": 0, "bool": 5, "int": 20, "float": 24}


@dataclass(frozen=True)
class Stack:
    """Fields that are to lie one below another."""

    columns: Sequence[dale.Column]

    @cached_property
    def pieces(self) -> list[pl.Series]:
        """Each field's values, in the type that they share."""
        return dale.unify(self.columns, allow_mixed=True)

    @cached_property
    def dtype(self) -> pl.DataType:
        """The type that they share."""
        if self._must_be_built:
            return self.pieces[0].dtype
        return dale.unify(list(map(_extremes, self.columns)), allow_mixed=True)[0].dtype

    def sizes(self) -> list[int]:
        """A bound on the size of each piece."""
        if self._must_be_built:
            return list(map(dale.size_of, self.pieces))
        width = dale.cell_width(self.dtype)
        spelt = self.dtype == dale.MIXED
        return [
            width * len(c.values) + (_spelt_bytes(c) if spelt else _content_bytes(c)) for c in self.columns
        ]

    @cached_property
    def _must_be_built(self) -> bool:
        """Whether the pieces are at hand anyway, or are nested, where only the values can tell the type."""
        dtypes = {column.values.dtype for column in self.columns}
        return len(dtypes) == 1 or any(column.kind in _NESTED for column in self.columns)


def _extremes(column: dale.Column) -> dale.Column:
    """The few values that decide what type a field can share."""
    present = column.values.drop_nulls()
    if column.kind in ("int", "decimal"):
        return dale.Column(column.name, pl.concat([present.top_k(1), present.bottom_k(1)]))
    return dale.Column(column.name, present.head(1))


def _content_bytes(column: dale.Column) -> int:
    return dale.size_of(column.values) - dale.cell_width(column.values.dtype) * len(column.values)


def _spelt_bytes(column: dale.Column) -> int:
    if column.kind == "mixed":
        return _content_bytes(column)
    if column.kind == "str":
        escapes = column.values.str.count_matches(r'["\\\x00-\x1f]').cast(pl.Int64).sum()
        return _content_bytes(column) + 2 * column.values.count() + 5 * int(escapes)
    return _SPELT_BYTES.get(column.kind, 64) * column.values.count()
