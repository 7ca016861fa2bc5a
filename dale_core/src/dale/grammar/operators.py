"""What each comparison operator means. A comparison with a missing value is false."""

import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

from dale.data.align import ROUNDING, aligned, is_time_and_day, require_one_currency
from dale.data.column import Column
from dale.data.durations import read_durations
from dale.data.from_python import to_series
from dale.data.quantities import QUANTITY, miscompared_pair
from dale.data.query import Query, as_written
from dale.data.rules import Rule
from dale.data.term import Term
from dale.data.times import LOCAL, settle_traits
from dale.data.typed import Collate
from dale.data.types import NUMBERS, TIMES, inner_types
from dale.errors import DaleError, InvalidParamsError, TypeMismatchError, quote
from dale.grammar.membership import is_member, match_mixed

_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_MIRRORED = {"==": "==", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_COMPLEMENTS = {"!=": "==", "not_in": "in"}
_TEXTUAL: dict[str, Callable[[pl.Expr, pl.Expr], pl.Expr]] = {
    "starts_with": lambda text, sought: text.str.starts_with(sought),
    "ends_with": lambda text, sought: text.str.ends_with(sought),
    "contains": lambda text, sought: text.str.contains(sought, literal=True),
}


def negated(mask: pl.Expr) -> pl.Expr:
    """The exact complement of a mask in which missing means false."""
    return ~mask.fill_null(False)


def compare(left: Term, op: str, right: Term, collate: Collate | None = None) -> pl.Expr:
    """True where `left op right` holds, and false or missing elsewhere."""
    if op in _COMPLEMENTS:
        return negated(compare(left, _COMPLEMENTS[op], right))
    if op == "==" or op in _ORDERINGS:
        _require_fraction(left, right)
        if right.constant is not None and is_time_and_day(left, right):
            return _against_a_day(left, op, right)
        if left.kind == "float" and _is_exact(right):
            return _against_an_exact_number(left, op, right)
        if right.kind == "float" and _is_exact(left):
            return _against_an_exact_number(right, _MIRRORED[op], left)
    if op == "==":
        # Two numbers are equal only if neither is the smaller.
        a, b = (term.expr for term in aligned(left, right, ordered={left.kind, right.kind} <= NUMBERS))
        return (a == b) & a.is_not_null() & b.is_not_null() if left.dtype.is_nested() else a == b
    if op in _ORDERINGS:
        held: pl.Expr = _ORDERINGS[op](*orderable(left, right, collate))
        return held
    if op == "in":
        return is_member(left, right)
    if op == "contains" and left.kind == "list":
        return is_member(right, left)
    if left.kind == "mixed":
        return match_mixed(left, right, _TEXTUAL[op], among_items=op == "contains")
    # A date reads as it is exported, so that starts_with "2024-03" finds a month.
    return _TEXTUAL[op]((left.as_text() if left.kind in TIMES else left.text()).expr, right.text().expr)


def orderable(left: Term, right: Term, collate: Collate | None = None) -> tuple[pl.Expr, pl.Expr]:
    """Stand-ins that are ordered as the values are. Text that they would misrank stops the query."""
    if left.kind == "tuple":
        raise left.mismatch("single values")
    if collate and left.kind == right.kind == "str":
        return left.ordered(collate).expr, right.ordered(collate).expr
    a, b = aligned(left, right, ordered=True)
    if a.kind != "str" or any(
        t.constant is not None and not t.constant.str.contains(QUANTITY)[0] for t in (a, b)
    ):
        return a.expr, b.expr
    # The start of a time, such as "2024", is ranked rightly among ISO text.
    if any(one.traits.time and other.constant is not None for one, other in ((a, b), (b, a))):
        return a.expr, b.expr
    a, b = a.becomes(a.stages.stage(a.expr)), b.staged()
    suspect = a.expr.str.contains(QUANTITY) & b.expr.str.contains(QUANTITY)

    def evidence(rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(suspect).with_columns(cell=a.expr, other=b.expr).select("cell", "other").unique()

    return a.stages.watch(a.expr, suspect, Rule(_judge_comparison, (a.name, b.name)), evidence), b.expr


def _judge_comparison(pairs: pl.DataFrame, name: str, other: str) -> None:
    if found := miscompared_pair(pairs, name):
        raise TypeMismatchError(
            f"{quote(name)} holds quantities as text, which alphabetical order would misrank against "
            f"{quote(other)}. {found[1]}",
            {"field": name[:60], "settle": ["collate"]},
            found=found[0],
        )


def between(field: Term, low: Term, high: Term, collate: Collate | None) -> pl.Expr:
    """Whether the field is in a range, both ends included."""
    return compare(field, ">=", low, collate) & compare(field, "<=", high, collate)


def _require_fraction(field: Term, limit: Term) -> None:
    """Beside a field of percentages, 10 is far more often a slip for 0.1 than a way to say 1000%."""
    if field.traits.unit != "%" or limit.constant is None or limit.kind not in NUMBERS:
        return
    if abs(limit.constant[0] or 0) >= 2:
        raise TypeMismatchError(
            f"{quote(field.name)} holds percentages as fractions, so write 10% as 0.1. To compare it with "
            "200% or more, wrap it in to_number.",
            {"field": field.name[:60], "settle": []},
        )


def _against_a_day(time: Term, op: str, day: Term) -> pl.Expr:
    """A day runs from one midnight to the next. Tests of those can be made while a source is being read."""
    if op == "==" and time.kind == "str":
        return time.filled().expr.str.starts_with(day.filled().expr)
    time, day = time.local().staged(), day.times()
    start = day.becomes(day.expr.cast(LOCAL), LOCAL)
    end = start.becomes(start.expr + timedelta(days=1))
    if op == "==":
        return compare(time, ">=", start) & compare(time, "<", end)
    return compare(time, ">=" if ">" in op else "<", start if op in ("<", ">=") else end)


def _is_exact(number: Term) -> bool:
    small = number.kind == "int" and number.constant is not None and abs(number.constant[0] or 0) < 10**14
    return number.kind == "decimal" or small


def _against_an_exact_number(near: Term, op: str, exact: Term) -> pl.Expr:
    """A float equals a number that it misses only by rounding, so 1/10 + 2/10 is 0.3."""
    require_one_currency([near, exact])
    x, exact = near.staged().expr, exact.floats().staged()
    low, high = (exact.becomes(exact.expr + exact.expr.abs() * share).expr for share in (-ROUNDING, ROUNDING))
    return {"==": (x >= low) & (x <= high), "<": x < low, "<=": x <= high, ">": x > high, ">=": x >= low}[op]


def is_listed(field: Term, constants: Sequence[Any], query: Query) -> pl.Expr:
    """Whether the field is one of these constants."""
    sorts: dict[object, list[Any]] = {}
    for value in map(as_written, constants):
        # Each type of constant is compared apart, so that a stray number among text is a mismatch.
        sorts.setdefault(type(value), []).append(value)
    field = field.staged()
    days = field.traits.time == pl.Datetime and any(":" not in str(value) for value in constants)
    one_by_one = field.traits.shifted or days or field.traits.unit == "%"
    if field.kind in (*TIMES, "time", "duration", "float") or one_by_one:
        tests = [compare(field, "==", written_for(field, "==", value, query)) for value in constants]
    else:
        tests = [_among(field, alike, query) for alike in sorts.values()]
    return pl.any_horizontal(tests) if len(tests) > 1 else tests[0] if tests else pl.lit(False)


def written_for(field: Term, op: str, constant: Any, query: Query) -> Term:
    """A constant to compare with `field`. JSON has no times, so text beside a time is read as one."""
    if isinstance(constant, list):
        if field.kind not in ("list", "tuple", "mixed", "null"):
            raise InvalidParamsError(
                f"{quote(field.name)} holds no lists. For one of several values, use 'in'."
            )
        return query.constant(tuple(constant) if field.kind == "tuple" else constant)
    if op == "contains" and field.kind == "list":
        return written_for(replace(field, dtype=inner_types(field.dtype)[0]), "==", constant, query)
    if op in _TEXTUAL:
        return query.constant(constant)
    if field.kind == "list":
        raise field.mismatch("single values", "To look among its items, use 'contains'.")
    return _text_for(field, op, constant, query) if isinstance(constant, str) else query.constant(constant)


def _text_for(field: Term, op: str, text: str, query: Query) -> Term:
    if field.kind in TIMES and re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
        # This is by far the commonest case, and Python reads it much sooner than a query does.
        with suppress(ValueError):
            return query.constant(date.fromisoformat(text))
    written = query.constant(text)
    if field.kind == "bool":
        raise field.mismatch("text to compare with text", "Write true or false without quotes.")
    if field.doubt and field.doubt.looks_like == "date" and written.traits.time:
        raise field.mismatch("dates")
    if field.kind in ("time", "duration"):
        value = _time_of_day(text) if field.kind == "time" else read_durations(pl.Series([text])).item()
        if value is None:
            raise TypeMismatchError(
                f"{quote(field.name)} is {field.kind}, so write {quote(text)} like '14:30:00'."
            )
        return query.constant(value)
    if field.kind not in TIMES:
        if field.traits.time and _is_no_iso_bound(op, text):
            raise TypeMismatchError(
                f"{quote(field.name)} holds ISO 8601 times, so write {quote(text)} in full, as 2024-03-09 or "
                "2024-03-09T14:30:00. For a month or a year, or to find other text, use starts_with."
            )
        return written
    with suppress(DaleError):
        if written.traits.time and (times := written.times()).constant is not None:
            return times
    raise TypeMismatchError(
        f"{quote(field.name)} is {field.kind}, but {quote(text)} is not ISO 8601. "
        "Write it as 2024-03-09 or 2024-03-09T14:30:00."
    )


def _is_no_iso_bound(op: str, text: str) -> bool:
    """Whether text such as `09/03/2024` would miss its day. 2024-03 sorts as the start of its month."""
    if re.fullmatch("[0-9]{4}(?:-[0-9]{2})?-?", text):
        return op not in ("<", ">=")
    return bool(re.search("[0-9]", text)) and not re.match(r"\s*[0-9]{4}-[0-9]{2}-[0-9]{2}", text)


def _time_of_day(text: str) -> time | None:
    for layout in ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p"):
        with suppress(ValueError):
            return datetime.strptime(text.strip(), layout).time()
    return None


def _among(field: Term, constants: list[Any], query: Query) -> pl.Expr:
    for constant in constants[: None if field.doubt else 1]:
        written_for(field, "==", constant, query)
    values = to_series(constants)
    column = Column(str(constants[0])[:40], values, None, settle_traits(values))
    a, b = aligned(field, column.term())
    return a.expr.is_in(pl.lit(column.values_of(b).implode()))
