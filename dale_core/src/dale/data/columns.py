"""Brings columns of different types to one dtype, to be compared or stacked."""

from collections.abc import Sequence

import polars as pl

from dale.data.align import aligned, shared_type
from dale.data.column import Column
from dale.data.convert import convert
from dale.data.types import NUMBERS, cut_like
from dale.errors import DaleError, quote


def comparable(left: Column, right: Column, *, ordered: bool = False) -> tuple[pl.Series, pl.Series]:
    """Stand-ins for two fields, of one dtype, that are equal (or `ordered`) exactly as the values are.

    Text against numbers, or any other pair that could never match, is `TYPE_MISMATCH`.
    """
    a, b = aligned(left.term(), right.term(), ordered=ordered or {left.kind, right.kind} <= NUMBERS)
    if ordered and left.kind == right.kind == a.kind == "str":
        both = Column(left.name, pl.concat([left.values, right.values])).ordered()
        first, second = cut_like(both, [left.values, right.values])
        return first, second
    return left.values_of(a), right.values_of(b)


def unify(columns: Sequence[Column], *, allow_mixed: bool = False) -> list[pl.Series]:
    """The fields' own values in one dtype, ready to be stacked or chosen between.

    Types that share no dtype are `TYPE_MISMATCH`, or become `mixed` if that is allowed.
    """
    dtype, unified = shared_type(columns, allow_mixed), []
    for column in columns:
        try:
            unified.append(convert(column.values, dtype))
        except DaleError as error:
            raise error.within(quote(column.name)) from None
    return unified
