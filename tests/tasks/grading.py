"""Compares an answer with the right rows. The plan behind it plays no part."""

import math
from datetime import date, datetime, time
from decimal import Decimal
from typing import NamedTuple

# Sums of fractions differ in their last digits with the order of adding.
TOLERANCE = 1e-9


class Fault(NamedTuple):
    kind: str
    detail: str


def fault(task, answer, expected):
    """What is wrong with an answer, given as Python data, or `None` if it is right."""
    rows = list(answer.values()) if isinstance(answer, dict) else answer
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        return Fault("wrong_fields", "the answer is not rows with named fields")
    rows = [spread_out(row, task.spread) for row in rows] if task.spread else rows
    if rows and expected:
        found, asked = rows[0].keys(), expected[0].keys()
        if asked - found or (task.exact_fields and found - asked):
            return Fault("wrong_fields", f"expected {list(asked)}, found {list(found)}")
    if len(rows) != len(expected):
        return Fault("wrong_row_count", f"expected {len(expected):,}, found {len(rows):,}")
    return _compare(rows, expected, task.ordered) if rows else None


def _compare(rows, expected, ordered):
    # Fractions sort last, so that their noise cannot pair the wrong rows.
    fields = sorted(expected[0], key=lambda name: any(isinstance(row[name], float) for row in expected))
    ours, theirs = ([[_plain(row.get(name)) for name in fields] for row in side] for side in (rows, expected))
    if _first_difference(ours, theirs) is None:
        return None
    if difference := _first_difference(sorted(ours, key=_place), sorted(theirs, key=_place)):
        found, right = (dict(zip(fields, row, strict=True)) for row in difference)
        return Fault("wrong_values", f"expected {right}, found {found}"[:500])
    return Fault("wrong_order", "the right rows in another order") if ordered else None


def spread_out(row, spread):
    for name, asked in spread.items():
        if name in row:
            parts = row[name] if isinstance(row[name], list | tuple) else [row[name]]
            row = dict(zip(asked, parts, strict=False)) | row
    return row


def _plain(cell):
    """A time is its ISO 8601 text, and midnight is its day."""
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    if isinstance(cell, date):
        return cell.isoformat()
    return float(cell) if isinstance(cell, Decimal) else cell


def _place(row):
    return [(0, cell) if type(cell) in (int, float) else (1, repr(cell)) for cell in row]


def _first_difference(ours, theirs):
    return next((pair for pair in zip(ours, theirs, strict=True) if not all(map(_same, *pair))), None)


def _same(found, right):
    if type(right) is float and type(found) in (int, float):
        return math.isclose(found, right, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return found == right and isinstance(found, bool) == isinstance(right, bool)
