"""One way to read a column of text."""

from dataclasses import dataclass

import polars as pl

from dale_loaders.grids.shapes import is_gap


@dataclass(frozen=True, eq=False)
class Reading:
    """What a column's cells would become.

    Attributes:
        values: Missing for gaps, and for the cells that `spoiler` is the first of.
        notes: What was decided, each worded to follow a list of field names.
        spoiler: The first row that is neither a gap nor a value.
        caveat: Why these values are not to be taken unasked, and how to ask.
        convention: The decimal mark, or the order of day and month, that the cells rely on.
    """

    values: pl.Series
    notes: tuple[str, ...] = ()
    spoiler: int | None = None
    caveat: str | None = None
    convention: str | None = None


def first_true(mask: pl.Series) -> int | None:
    """The first row where `mask` is true."""
    return mask.arg_true()[0] if mask.any() else None


def account_for(text: pl.Series, values: pl.Series) -> tuple[tuple[str, ...], int | None]:
    """For the cells that gave no value: a note if some are gaps, and the first row that is not one."""
    if values.null_count() == text.null_count():
        return (), None
    rows = (values.is_null() & text.is_not_null()).arg_true()
    gaps = is_gap(text.gather(rows))
    notes = ("cells such as NA were read as missing",) if gaps.any() else ()
    spoiler = first_true(~gaps)
    return notes, None if spoiler is None else rows[spoiler]
