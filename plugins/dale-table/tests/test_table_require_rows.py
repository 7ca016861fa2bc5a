"""require_rows and distinct."""

from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import many_rows, rows_of, seeded, small, words

import dale
from dale.testing import run

POSITIVE = {"field": "n", "op": ">", "value": 0}


def offending(rows, **params):
    try:
        assert run("require_rows", handle=rows, message="Look again.", **params) == rows
    except dale.CheckFailedError as error:
        assert error.message.startswith("Look again.")
        return error.rows.to_python()
    return []


@seeded
@given(rows_of(n=small, s=words))
def test_the_offending_rows_are_kept_whole_and_in_order(rows):
    assert offending(rows, predicate=POSITIVE) == [row for row in rows if not row["n"]]
    counts = Counter((row["n"], row["s"]) for row in rows)
    assert offending(rows, unique=["n", "s"]) == [row for row in rows if counts[row["n"], row["s"]] > 1]
    assert offending(rows, min_rows=4) == (rows if len(rows) < 4 else [])


def test_no_rows_are_too_few():
    with pytest.raises(dale.CheckFailedError, match="0 rows, and needs at least 1"):
        run("require_rows", handle=[], min_rows=1)


def test_money_adds_up_exactly():
    rows = [{"net": Decimal("0.10"), "tax": Decimal("0.20"), "gross": Decimal("0.30")}]
    total = {"fn": "add", "args": [{"field": "net"}, {"field": "tax"}]}
    assert offending(rows, predicate={"field": "gross", "op": "==", "value": total}) == []


def test_a_check_needs_a_rule():
    with pytest.raises(dale.InvalidParamsError, match="'min_rows'"):
        run("require_rows", handle=[{"n": 1}], message="x")


def test_no_cell_reaches_the_message():
    with pytest.raises(dale.CheckFailedError) as caught:
        run("require_rows", handle=[{"who": "secret"}] * 2, unique=["who"])
    assert "secret" not in str(caught.value.to_payload())


@seeded
@given(
    rows_of(n=small, s=words, m=st.sampled_from([1, "1", [1], None])),
    st.sampled_from([[], ["n"], ["s", "m"]]),
)
def test_distinct_keeps_the_first_or_last_of_each_in_order(rows, by):
    keys = [repr([row[name] for name in by or row]) for row in rows]
    firsts = [row for place, row in enumerate(rows) if keys[place] not in keys[:place]]
    lasts = [row for place, row in enumerate(rows) if keys[place] not in keys[place + 1 :]]
    assert run("distinct", handle=rows, by=by) == firsts
    assert run("distinct", handle=rows, by=by, keep="last") == lasts


@pytest.mark.parametrize("keep", ["first", "last"])
def test_distinct_keeps_the_order_of_many_rows(keep):
    rows = many_rows(150_000)
    kept = {row["k"]: row for row in (rows if keep == "last" else rows[::-1])}
    assert run("distinct", handle=rows, by=["k"], keep=keep) == sorted(kept.values(), key=lambda r: r["id"])


def test_distinct_by_a_value():
    by = [{"fn": "lower", "args": [{"field": "s"}]}]
    assert run("distinct", handle=[{"s": "A"}, {"s": "a"}], by=by) == [{"s": "A"}]
