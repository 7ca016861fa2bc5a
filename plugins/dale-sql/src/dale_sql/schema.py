"""A database's tables, and the ways in which their columns can be read."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

import polars as pl

import dale

# Gives SQL that is true at least wherever `column OPERATOR constant` is, or `None` if there is none.
Compare = Callable[[str, list[Any]], str | None]


@dataclass(frozen=True)
class Relation:
    """A table or a view.

    Attributes:
        name: What a plan calls it.
        sql: What a query calls it.
        key: What the database's catalog knows it by.
        aliases: Other names that a plan may use.
    """

    name: str
    sql: str
    key: str
    is_view: bool
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """One way to read a column. A column has several, and the first that fits all its cells is used.

    Attributes:
        select: SQL for its cells.
        misfit: SQL that is true at a cell which this reading would lose or change.
        finish: Brings the driver's values to `dtype`, where a cast will not.
        compare: How the database can filter it, if it can.
        same_nulls: Whether the cells that are missing to DALE are exactly the database's NULLs.
        sent_as: A constant of the type that `select` gives, for a driver that types by the first row.
    """

    dtype: pl.DataType
    select: str
    misfit: str | None = None
    finish: Callable[[pl.Series], pl.Series] | None = None
    compare: Compare | None = None
    same_nulls: bool = True
    sent_as: str = "''"
    doubt: dale.Doubt | None = None


def quoted(name: str) -> str:
    """A name in SQL."""
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    """Text in SQL."""
    return "'" + text.replace("'", "''") + "'"


def comparing(column: str, spell: Callable[[Any], str | None], *types: type, ordered: bool = True) -> Compare:
    """Compares a column with constants of these `types`. If not `ordered`, only for equality."""

    def compare(operator: str, constants: list[Any]) -> str | None:
        spelt = [spell(each) if type(each) in types else None for each in constants]
        if None in spelt or not (ordered or operator == "IN"):
            return None
        return f"{column} {operator} ({', '.join(map(str, spelt))})"

    return compare


def comparing_text(column: str) -> Compare:
    """Collations order text in their own ways, but under all of them a text equals itself."""
    return comparing(column, lambda text: None if "\0" in text else literal(text), str, ordered=False)


def as_mixed(cells: pl.Series) -> pl.Series:
    """Raw bytes, as DALE holds them."""
    return dale.normalise(cells.cast(pl.Binary).to_frame(), foreign=True).to_series()


def in_calendar(times: pl.Series) -> pl.Series:
    """The times, once it is certain that none is infinite or in a year that Python cannot hold."""
    ticks = 1 if times.dtype == pl.Date else 86_400_000_000
    first, last = ((day - date(1970, 1, 1)).days for day in (date.min, date.max))
    if not times.to_physical().is_between(first * ticks, (last + 1) * ticks - 1).all():
        raise ValueError
    return times
