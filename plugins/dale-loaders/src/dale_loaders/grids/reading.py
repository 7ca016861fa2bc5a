"""One way to read a column of text, or a piece of one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

import dale
from dale_loaders.grids.shapes import is_gap

Signs = dict[str, int]


@dataclass(frozen=True, eq=False)
class Reading:
    """What some cells would become.

    A cell's value never depends on its neighbours, so a column may be read in pieces. Whatever does depend
    on the whole column is judged afterwards, from the signs.

    Attributes:
        values: Missing for gaps and for unreadable cells.
        signs: What the cells showed, such as `unread` or `percent`, with the first row that showed it.
    """

    values: pl.Series
    signs: Mapping[str, int] = field(default_factory=dict)


def first_true(mask: pl.Series) -> int | None:
    """The first row where `mask` is true."""
    return mask.arg_true()[0] if mask.any() else None


def shown(**masks: pl.Series) -> Signs:
    """The signs whose masks are true anywhere."""
    return {sign: row for sign, mask in masks.items() if (row := first_true(mask)) is not None}


def only(values: pl.Series, wanted: pl.Series) -> pl.Series:
    """`values`, missing wherever `wanted` is not true."""
    return dale.blank_where(values, ~wanted.fill_null(False) & values.is_not_null())


def account_for(text: pl.Series, values: pl.Series) -> Signs:
    """The first cell with no value that is a `gap`, such as NA, and the first that is `unread`."""
    if values.null_count() == text.null_count():
        return {}
    rows = (values.is_null() & text.is_not_null()).arg_true()
    gaps = is_gap(text.gather(rows))
    return {sign: rows[row] for sign, row in shown(gap=gaps, unread=~gaps).items()}
