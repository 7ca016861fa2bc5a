"""SQLite's columns as DALE's types. Any cell may hold anything, so each reading tests what it assumes."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal
from typing import Any

import polars as pl

import dale
from dale_sql.schema import Compare, Reading, as_mixed, comparing, comparing_text, in_calendar, literal

# Adding this to a float and taking it off again rounds it, several times as fast as SQLite's round().
_ROUNDER = "6755399441055744.0"
_NOT_NUMBERS = dale.Doubt(
    "number",
    "its column is declared as numbers, but some cells hold other text. "
    "Convert it with to_number, or set its entry in load_table's types to text.",
    settle=("types",),
)


def readings(column: str, declared: str) -> list[Reading]:
    """The ways to read a column, by the type that it is declared with."""
    declared = declared.upper()
    # A column's own collation may be one that only its application has.
    cell = f"{column} COLLATE BINARY"
    text = Reading(pl.String(), column, f"{cell} >= x''", compare=comparing_text(cell))
    anything = forced(column, "text")
    if re.search("CHAR|CLOB|TEXT", declared) and "INT" not in declared:
        return [text, anything]
    text = replace(text, misfit=f"typeof({column}) NOT IN ('text', 'null')")
    if numbers := _numbers(cell, declared):
        return [*_allowing_blanks(cell, numbers), replace(anything, doubt=_NOT_NUMBERS)]
    raw = Reading(
        dale.MIXED, column, f"typeof({column}) NOT IN ('blob', 'null')", finish=as_mixed, sent_as="x''"
    )
    plain = _allowing_blanks(cell, [_whole(cell), _float(cell)])
    if "BOOL" in declared:
        flag = Reading(
            pl.Boolean(), cell, f"{cell} NOT IN (0, 1)", compare=comparing(cell, str, bool), sent_as="0"
        )
        first = _allowing_blanks(cell, [flag])
    elif "DATE" in declared or "TIMESTAMP" in declared:
        first = _allowing_blanks(cell, _times(cell)[:: -1 if "TIME" in declared else 1])
    elif "BLOB" in declared:
        first = [raw]
    else:
        first = [text] if declared else [Reading(pl.Null(), "NULL", f"{column} IS NOT NULL", sent_as="0")]
    return [*first, text, *plain, raw, anything]


def forced(column: str, kind: str) -> Reading:
    """Any column as `text` or `float`."""
    text = f"CAST({column} AS TEXT)"
    if kind == "text":
        return Reading(pl.String(), text)
    return Reading(
        pl.Float64(),
        f"nullif({text}, '')",
        finish=lambda s: s.cast(pl.Float64).fill_nan(None),
        same_nulls=False,
    )


def _numbers(cell: str, declared: str) -> list[Reading]:
    if re.search("(?<!PO)INT(?!ERVAL)", declared):
        return [_whole(cell), *_decimals(cell, 1), _float(cell)]
    if re.search("REAL|FLOA|DOUB", declared):
        return [_float(cell), *_decimals(cell, 0)]
    if re.search(r"\bNUM|\bDEC|MONEY|CURRENCY", declared):
        places = re.search(r",\s*([0-9]+)", declared)
        least = min(int(places[1]), dale.MAX_PLACES) if places else 0
        return [*_decimals(cell, least, declared=bool(places)), _float(cell)]
    return []


def _whole(cell: str) -> Reading:
    misfit = f"typeof({cell}) != 'integer' AND {cell} IS NOT NULL"
    return Reading(pl.Int64(), cell, misfit, compare=comparing(cell, str, int), sent_as="0")


def _float(cell: str) -> Reading:
    compare = _near(cell, lambda number: abs(number) * 1e-12 + 1e-300)
    return Reading(pl.Float64(), cell, f"+{cell} != +{cell} + 0.0", compare=compare, sent_as="0.0")


def _decimals(cell: str, least: int, declared: bool = False) -> list[Reading]:
    """SQLite holds a decimal as a float. It is read as the decimal of fewest places that the floats mean."""
    narrow, wide = [], []
    for places in range(least, dale.MAX_PLACES + 1):
        # Arithmetic in the database leaves errors in the last bits, as in 0.1 + 0.2.
        slack = f"abs({cell} * 3e-16)" + (f" + 1e-{places + 6}" if declared and places == least else "")
        rounded = f"({cell} * 1e{places} + {_ROUNDER} - {_ROUNDER}) / 1e{places}"
        inexact = f"{rounded} != +{cell} AND abs({rounded} - {cell}) > {slack}"
        misfit = f"{cell} NOT BETWEEN -1e{15 - places} AND 1e{15 - places} OR ({inexact})"
        dtype, compare = pl.Decimal(38, places), _near(cell, lambda number: abs(number) * 1e-12 + 1e-5)
        narrow.append(Reading(dtype, cell, misfit, compare=compare, sent_as="0.0"))
        # Whole numbers past 15 digits are exact in SQLite, but not as floats.
        inexact = f"typeof({cell}) = 'real' AND abs(round({cell}, {places}) - {cell}) > {slack}"
        misfit = f"{cell} NOT BETWEEN -1e25 AND 1e25 OR ({inexact})"
        wide.append(Reading(dtype, f"CAST({cell} AS TEXT)", misfit, compare=compare))
    return [each for pair in zip(narrow, wide, strict=True) for each in pair]


def _near(cell: str, margin: Callable[[float], float]) -> Compare:
    """Compares with a margin, since the stored float may lie on either side of the number that it means."""

    def compare(operator: str, constants: list[Any]) -> str | None:
        if not all(type(each) in (int, float, Decimal) and abs(each) < 1e300 for each in constants):
            return None
        low, high = float(min(constants)), float(max(constants))
        above, below = f"{cell} >= {low - margin(low)!r}", f"{cell} <= {high + margin(high)!r}"
        return {">": above, "<": below}.get(operator[0], f"({above} AND {below})")

    return compare


def _times(cell: str) -> list[Reading]:
    """Dates and times as SQLite itself spells them, so that alphabetical order is the order in time."""

    def spell(when: date) -> str | None:
        return None if getattr(when, "tzinfo", None) else literal(str(when))

    return [
        Reading(
            pl.Date(),
            cell,
            f"{cell} IS NOT date({cell})",
            finish=lambda text: in_calendar(text.str.to_date("%F", cache=False)),
            compare=comparing(cell, spell, date),
        ),
        Reading(
            pl.Datetime("us"),
            cell,
            f"{cell} IS NOT datetime({cell}, '+0 days')",
            finish=lambda text: in_calendar(text.str.to_datetime("%F %T", time_unit="us", cache=False)),
            compare=comparing(cell, spell, datetime),
        ),
    ]


def _allowing_blanks(cell: str, strict: list[Reading]) -> list[Reading]:
    """Each reading, and then its twin for a column in which an import left '' for a missing value."""
    found = []
    for each in strict:
        select, misfit = f"CASE WHEN {cell} != '' THEN {each.select} END", f"({each.misfit}) AND {cell} != ''"
        found += [each, replace(each, select=select, misfit=misfit, same_nulls=False)]
    return found
