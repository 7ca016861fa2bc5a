"""Arithmetic against Python's."""

import math
import operator
import random
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal

import pytest
from grammar_support import A, B, fn, seeded, worked
from hypothesis import given
from hypothesis import strategies as st

import dale

wholes = (
    st.integers(-9, 9) | st.integers(-(2**63), 2**63 - 1) | st.sampled_from([-(2**63), 2**63 - 1, 2**53 + 1])
)
fractions = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9999, 9999).map(
    lambda n: n / 1000
)
columns = st.sampled_from([wholes, fractions]).flatmap(
    lambda s: st.lists(s | st.none(), min_size=3, max_size=3)
)
PAIRS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "divide_or_null": lambda a, b: a / b if b else None,
    "modulo": operator.mod,
}


def agrees(value, python, *columns):
    try:
        expected = [None if None in row else python(*row) for row in zip(*columns, strict=True)]
        fits = all(math.isfinite(n) if type(n) is float else -(2**63) <= (n or 0) < 2**63 for n in expected)
    except (ZeroDivisionError, OverflowError):
        fits = False
    if fits:
        found = worked(value, *columns)
        assert list(map(type, found)) == list(map(type, expected))
        # A whole number past 2**53 is rounded before it is divided.
        assert all(
            a == b or ("divide" in str(value) and math.isclose(a, b, rel_tol=1e-15))
            for a, b in zip(found, expected, strict=True)
        )
    else:
        with pytest.raises((dale.NumberOverflowError, dale.DivisionByZeroError), match="Row"):
            worked(value, *columns)


@seeded(100)
@given(columns, columns)
def test_arithmetic_agrees_with_python_or_fails_with_the_row(a, b):
    for name, python in PAIRS.items():
        gaps = sum((x is None) != (y is None) for x, y in zip(a, b, strict=True))
        like_a_ledger = gaps > 1 or (gaps and not any(x and y for x, y in zip(a, b, strict=True)))
        if name not in ("add", "subtract") or not like_a_ledger:
            agrees(fn(name, A, B), python, a, b)


def as_written(number, digits=None, rule=ROUND_HALF_UP):
    rounded = Decimal(number if abs(number) > 2**53 else repr(number)).quantize(
        Decimal(10) ** -(digits or 0) if (digits or 0) >= 0 else Decimal(f"1e{-digits}"),
        rule,
        Context(prec=400),
    )
    return int(rounded) if digits is None else type(number)(rounded)


@seeded(100)
@given(columns, st.integers(-3, 3) | st.sampled_from([-18, 18]))
def test_rounding_agrees_with_python(a, digits):
    for name, python in {"round": as_written, "floor": math.floor, "ceil": math.ceil, "abs": abs}.items():
        agrees(fn(name, A), python, a)
    # A float this large has no last digit to round.
    a = [None if type(n) is float and abs(n) > 2**52 else n for n in a]
    agrees(fn("round", A, digits), lambda n: as_written(n, digits), a)
    agrees(fn("round", A, digits, "even"), lambda n: as_written(n, digits, ROUND_HALF_EVEN), a)


def test_large_frames_agree_too():
    draw = random.Random(0).randrange
    small, big = list(range(-30_000, 30_000)), [draw(2**62) for _ in range(60_000)]
    assert worked(fn("divide", A, 10), small) == [n / 10 for n in small]
    assert worked(fn("divide", A, 10**9), big) == [float(n) / 10**9 for n in big]
    assert worked(fn("round", fn("divide", A, 1000), 2), small) == [as_written(n / 1000, 2) for n in small]


def test_least_and_greatest_need_every_value():
    assert worked(fn("least", A, B, 2.5), [1, 3, None, 1], [2, 4, 1, None]) == [1, 2.5, None, None]
    assert worked(fn("greatest", A, B), ["a", "c"], ["b", "b"]) == ["b", "c"]


def test_a_case_or_a_coalesce_guards_a_division():
    ratio = fn("divide", 6, A)
    guarded = {"case": [{"when": {"field": "a", "op": "!=", "value": 0}, "then": ratio}], "else": -1}
    assert worked(guarded, [0, 4, None]) == [-1, 1.5, None]
    assert worked(fn("coalesce", B, ratio), [0, 4], [7, None]) == [7, 1.5]
    with pytest.raises(dale.DivisionByZeroError, match="Row 2"):
        worked(ratio, [4, 0])


def test_the_first_branch_that_holds_wins():
    bands = [{"when": {"field": "a", "op": "<", "value": n}, "then": {"const": f"<{n}"}} for n in (5, 10)]
    assert worked({"case": bands}, [1, 7, 12, None]) == ["<5", "<10", None, None]


def test_a_large_whole_number_is_never_rounded_to_sit_beside_a_fraction():
    assert worked(fn("coalesce", A, 0.5), [2**53 + 1, None]) == [2**53 + 1, 0.5]
    with pytest.raises(dale.NumberOverflowError, match="Row 1"):
        worked(fn("coalesce", A, B), [2**53 + 1, None], [0.5, 0.5])


def test_two_fields_that_take_turns_are_not_subtracted():
    debit, credit = [None, 40, 9], [900, None, None]
    with pytest.raises(dale.TypeMismatchError, match="coalesce"):
        worked(fn("subtract", B, A), debit, credit)
    assert worked(fn("subtract", fn("coalesce", B, 0), fn("coalesce", A, 0)), debit, credit) == [900, -40, -9]
    both = {"and": [{"field": name, "op": "is_not_null"} for name in "ab"]}
    assert worked({"case": [{"when": both, "then": fn("subtract", B, A)}]}, debit, credit) == [None] * 3
    assert worked(fn("subtract", B, A), [1, 2, None], [5, 5, 5]) == [4, 3, None]
