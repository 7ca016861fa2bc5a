"""What each comparison operator means. A comparison with a missing value is false."""

import operator
import re
from collections.abc import Sequence
from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.compare import comparable
from dale.data.from_python import to_series
from dale.data.keys import first_rows
from dale.data.text import to_text
from dale.data.times import OFFSET, in_zone, parse_iso
from dale.data.to_python import to_values
from dale.data.types import TIMES, blank_where, cut_like, gather, list_items, zone_of
from dale.errors import InvalidParamsError, TypeMismatchError, quote

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPLEMENTS = {"!=": "==", "not_in": "in"}


def compare(left: Column, op: str, right: Column) -> pl.Series:
    """Whether `left op right` holds in each row. `right` may be a single row that stands for all."""
    if op in _COMPLEMENTS:
        return ~compare(left, _COMPLEMENTS[op], right)
    if op == "==":
        a, b = comparable(left, right)
        held = (a == b) & a.is_not_null() & b.is_not_null() if a.dtype.is_nested() else a == b
    elif op in _ORDERINGS:
        held = _ORDERINGS[op](*_orderable(left, right))
    elif op == "in":
        held = _is_member(left, right)
    elif op == "contains" and left.kind == "list":
        held = _is_member(right, left)
    else:
        held = _match_text(left, op, right)
    return held.fill_null(False) if held.null_count() else held


def compare_with_constants(left: Column, op: str, constants: Sequence[Any]) -> pl.Series:
    """Like `compare`, against values written in the plan: one, or any number for `in` and `not_in`."""
    if op in ("in", "not_in"):
        found = _is_listed(left, constants)
        return found if op == "in" else ~found
    (constant,) = constants
    if isinstance(constant, list):
        if left.kind not in ("list", "tuple", "mixed", "null"):
            raise InvalidParamsError(
                f"{quote(left.name)} holds no lists. For one of several values, use 'in'."
            )
        return compare(left, op, _written([tuple(constant) if left.kind == "tuple" else constant]))
    if op == "contains" and left.kind == "list":
        return compare(left, op, _constants_for(Column(left.name, list_items(left.values)), [constant]))
    textual = op in ("starts_with", "ends_with", "contains")
    return compare(left, op, _written([constant]) if textual else _constants_for(left, [constant]))


def _is_listed(left: Column, constants: Sequence[Any]) -> pl.Series:
    found = pl.repeat(False, len(left.values), eager=True).alias("")
    # Sort by sort, so that a stray number among text is a mismatch, and one offset does not speak for all.
    sorts: dict[object, list[Any]] = {}
    for value in constants:
        sorts.setdefault((type(value), left.kind in TIMES and _offset(value) is None), []).append(value)
    for alike in sorts.values():
        a, b = comparable(left, _constants_for(left, alike))
        found = found | a.is_in(b.implode()).fill_null(False)
    return found


def _offset(constant: Any) -> str | None:
    found = re.search(OFFSET, str(constant)[:60])
    return found[1] if found else None


def _written(constants: Sequence[Any]) -> Column:
    return Column(str(constants[0])[:40], to_series(constants))


def _constants_for(field: Column, constants: Sequence[Any]) -> Column:
    """Constants as a column. JSON has no times, so text beside a field of times is read as one."""
    written = _written(constants)
    if field.kind == "list":
        raise field.mismatch("single values", "To look among its items, use 'contains'.")
    if written.kind != "str":
        return written
    if field.kind == "bool":
        raise field.mismatch("text to compare with text", "Write true or false without quotes.")
    if field.doubt and field.doubt.looks_like == "date" and parse_iso(written.values).is_not_null().any():
        raise field.mismatch("dates")
    if field.kind == "time":
        clock = parse_iso("2000-01-01T" + written.values)
        return written if clock.null_count() else Column(written.name, clock.dt.time())
    if field.kind not in TIMES:
        return written
    times = parse_iso(written.values)
    if times.null_count():
        raise TypeMismatchError(
            f"{quote(field.name)} is {field.kind}, but {quote(written.cell(times.is_null().arg_true()[0]))} "
            "is not ISO 8601. Write it as 2024-03-09 or 2024-03-09T14:30:00."
        )
    if field.kind == "datetime" and isinstance(times.dtype, pl.Datetime):
        zone = zone_of(field.values)
        shifted = any((_offset(value) or "").strip("Zz+-0:") for value in constants)
        if zone is None and shifted and not field.is_blank:
            raise field.mismatch("a time zone to compare with an offset", "Give it one with to_time.")
        if zone is None or times.dtype.time_zone is None:
            times = in_zone(times.dt.replace_time_zone(None), zone)
    return Column(written.name, times)


def _orderable(left: Column, right: Column) -> tuple[pl.Series, pl.Series]:
    if left.kind == "tuple":
        raise left.mismatch("single values")
    return comparable(left, right, ordered=True)


def _is_member(item: Column, lists: Column) -> pl.Series:
    """Whether each row's item is in that row's list."""
    if lists.kind == "null":
        return lists.values.is_not_null()
    if lists.kind != "list":
        raise lists.mismatch("a list", "Use == for one value.")
    rows = pl.int_range(len(lists.values), eager=True).alias("")
    owners = list_items(rows.repeat_by(lists.values.list.len().fill_null(0)))
    items, sought = comparable(Column(lists.name, list_items(lists.values)), item)
    if items.dtype.is_nested():
        # Labels stand in, since a copy for each of a row's items would grow with the square of the row.
        both = pl.concat([items, sought])
        items, sought = cut_like(blank_where(first_rows([Column("", both)]), both.is_null()), [items, sought])
    hits = items == (sought if len(sought) == 1 else gather(sought, owners))
    return rows.is_in(owners.filter(hits).implode())


def _match_text(left: Column, op: str, right: Column) -> pl.Series:
    if left.kind == "mixed":
        return _match_mixed(left, op, right)
    # A date reads as it is exported, so that starts_with "2024-03" finds a month.
    text = to_text(left.values) if left.kind in TIMES else left.text()
    strings, sought = pl.lit(text).str, pl.lit(right.text())
    if op == "contains":
        return pl.select(strings.contains(sought, literal=True)).to_series()
    return pl.select(
        strings.starts_with(sought) if op == "starts_with" else strings.ends_with(sought)
    ).to_series()


def _match_mixed(left: Column, op: str, right: Column) -> pl.Series:
    """Each cell answers as its own type would: text by its characters, a list by its items."""
    cells = to_values(left.values)
    held = pl.repeat(False, len(cells), eager=True).alias("")
    if op != "contains" or right.kind == "str":
        text = to_series([cell if isinstance(cell, str) else None for cell in cells])
        held = compare(Column(left.name, text), op, right)
    if op == "contains":
        lists = Column(left.name, to_series([cell if isinstance(cell, list) else None for cell in cells]))
        held = held | _is_member(right, lists)
    return held
