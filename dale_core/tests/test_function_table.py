"""What holds for every function: checked calls, checked types, and a price that is never low."""

from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from grammar_support import WORK_OUT, A, B, ValueParams, fn, seeded, worked
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.grammar.built_in import FUNCTIONS as RECORDS
from dale.testing import run

FUNCTIONS = {record.name: record for record in RECORDS}

OPTIONS = {
    "old": "a",
    "new": "bb",
    "separator": "a",
    "n": 1,
    "template": "a{}",
    "unit": "month",
    "part": "hour",
}
SAMPLES = [
    [None, None],
    [-(2**63), None],
    [-1.2345678901234567e-100, float("inf")],
    ['a"\x01é', None],
    [True, None],
    [date(1, 1, 1), date(9999, 12, 31)],
    [datetime(9999, 12, 31, 23, 59, 59, 999_999), None],
    [datetime(2024, 1, 1, tzinfo=UTC), None],
    [time(1, 2, 3, 4), None],
    [timedelta(-99_999, 1, 1), None],
    [Decimal("-1234567890123456789012345678.90"), None],
    [["\x01", None], []],
    [[{"k": None}] * 9, None],
    [{"a long name": True}, None],
    [{"other": [1.5]}, {"other": []}],
    [(1, "a"), None],
    [1, "a"],
]


def plain_call(function):
    required = [name for name in function.parameters if not name.endswith(("?", "..."))]
    return fn(function.name, *(OPTIONS.get(name, B if place else A) for place, name in enumerate(required)))


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_any_type_gives_an_answer_or_the_error_that_an_empty_table_gets(function):
    value = plain_call(function)
    assert worked(value, [None]) == [None]
    assert run(WORK_OUT, handle=[], value=value) == []
    for cells in SAMPLES:
        try:
            worked(value, cells, cells)
        except (dale.TypeMismatchError, dale.NumberOverflowError) as error:
            if "row" not in error.details:
                empty = dale.to_frame([{"a": cell, "b": cell} for cell in cells]).clear()
                with pytest.raises(type(error)):
                    run(WORK_OUT, handle=dale.Table(empty), value=value)


def test_a_choice_between_any_two_types_is_priced():
    for first in SAMPLES:
        for second in SAMPLES:
            with suppress(dale.TypeMismatchError, dale.NumberOverflowError):
                gaps = [x is None and y is None for x, y in zip(first[::-1], second, strict=True)]
                for value in (fn("coalesce", A, B), fn("to_text", fn("coalesce", A, B))):
                    assert [cell is None for cell in worked(value, first[::-1], second)] == gaps


pieces = st.text("abΐ", max_size=3)
growing = st.recursive(
    st.sampled_from([A, B]) | st.builds(lambda text: {"const": text}, pieces),
    lambda inner: (
        st.builds(fn, st.just("replace"), inner, pieces.filter(len), pieces)
        | st.builds(fn, st.sampled_from(["concat", "coalesce", "greatest"]), inner, inner)
        | st.builds(fn, st.sampled_from(["upper", "lower", "trim", "to_text"]), inner)
    ),
    max_leaves=4,
)


def parsed(value):
    return ValueParams(handle="h", name="n", value=value).value


@seeded(200)
@given(growing, growing, st.lists(st.tuples(pieces | st.none(), pieces), min_size=1, max_size=4))
def test_values_that_build_on_each_other_are_never_priced_low(first, second, rows):
    table = dale.to_table([{"a": a, "b": b} for a, b in rows])
    values = [("a", parsed(first)), ("b", parsed(second)), ("c", parsed(first))]
    for (name, value), bound in zip(values, dale.value_bytes(values, table, 0), strict=True):
        table = table.with_columns(dale.evaluate(value, table).named(name), overwrite=True)
        assert dale.size_of(table.column(name).values) <= bound


def test_text_that_swells_out_of_sight_is_priced():
    table, swollen = dale.to_table([{"a": "a" * 100}]), A
    for _ in range(4):
        swollen = fn("replace", swollen, "a", "a" * 100)
    hidden = {"case": [{"when": {"field": fn("length", swollen), "op": ">", "value": 1}, "then": 1}]}
    assert dale.scratch_bytes(parsed(hidden), table) >= 100**5
    assert dale.value_bytes([("n", parsed(hidden))], table)[0] >= 100**5
    assert dale.scratch_bytes(parsed(fn("length", A)), table) == 0
    assert dale.value_bytes([("a", parsed(swollen))] * 2000, table)[-1] >= 2**62


def test_everyday_tidying_is_priced_near_its_size():
    table, tidied = dale.to_table([{"a": "12 High St & 3 Mill Rd, Northampton"}] * 100), A
    for old, new in [(" St", " Street"), (" Rd", " Road"), ("&", "and"), ("#", "number"), ("/", " or ")]:
        tidied = fn("replace", tidied, old, new)
    real = dale.size_of(dale.evaluate(parsed(tidied), table).values)
    assert dale.value_bytes([("a", parsed(tidied))], table, ceiling=2 * real)[0] < 10 * real


def test_an_option_may_be_written_bare():
    assert worked({"fn": "truncate_time", "args": [A, "month"]}, ["2024-03-09"]) == [date(2024, 3, 1)]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (fn("lowr", A), "Did you mean 'lower'"),
        (fn("subtract", A), r"the call is subtract\(a, b\)"),
        (fn("lower", A, A), r"lower\(text\)"),
        (fn("truncate_time", A, "mnth"), "Did you mean 'month'"),
        (fn("truncate_time", A, B), "unit must be a constant"),
        (fn("round", A, 1.5), "whole number"),
        (fn("split_part", A, ",", 0), "counts from 1"),
        (fn("replace", A, "", "x"), "old must be text"),
        (fn("extract", A, r"(\d+)"), "holes"),
        (fn("extract", A, "a{}", 2), "no hole 2"),
        (fn("to_time", A, "DD/MM/YYYY"), "%d/%m/%Y"),
        (fn("to_time", A, "%b %d"), "needs a year"),
        (fn("to_time", A, "%Y-%M-%d"), "%m is the month"),
        (fn("to_time", A, "%F %H:%M %Z"), "from the codes"),
        (fn("to_time", A, None, "Tokyo"), "Asia/Tokyo"),
        (fn("to_text", A, "%Q"), "from the codes"),
    ],
)
def test_a_bad_call_says_how_to_repair_it(value, words):
    with pytest.raises(dale.InvalidParamsError, match=words):
        worked(value, [None])
