import random
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from diff_checks import seeded, within_estimate
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call, run


def step(left, right, on=(), **tolerances):
    return {
        "left_handle": left,
        "right_handle": right,
        "on": [{"left": name, "right": name} for name in on],
        "within": [{"left": name, "right": name, "tolerance": gap} for name, gap in tolerances.items()],
    }


def by_python(left, right, on=(), **tolerances):
    keyed, pairs = {}, []
    for j, b in enumerate(right):
        keyed.setdefault(tuple(b[name] for name in on), []).append((j, b))
    for i, a in enumerate(left):
        for j, b in keyed.get(tuple(a[name] for name in on), ()):
            complete = all(row[name] is not None for row in (a, b) for name in (*on, *tolerances))
            if complete and all(abs(a[name] - b[name]) <= gap for name, gap in tolerances.items()):
                pairs.append(
                    (sum(abs(a[name] - b[name]) / (gap or 1) for name, gap in tolerances.items()), i, j)
                )
    partners, free = {}, dict(enumerate(right))
    for _, i, j in sorted(pairs):
        if i not in partners and j in free:
            partners[i] = free.pop(j)
    no_left, no_right = (dict.fromkeys(rows[0] if rows else ()) for rows in (left, right))
    lines = [
        ("matched", a, partners[i]) if i in partners else ("left_only", a, no_right)
        for i, a in enumerate(left)
    ]
    lines += [("right_only", no_left, b) for b in free.values()]
    return [(status, *a.values(), *b.values()) for status, a, b in lines]


line = st.fixed_dictionaries(
    {
        "k": st.sampled_from([1, 1, 1.0, 2, None]),
        "*": st.sampled_from(["a", "a", "b", None]),
        "t": st.sampled_from([*range(8), None]),
        "x": st.sampled_from([0, 0.25, 0.5, 1, None]),
    }
)
ledgers = st.lists(line, max_size=14).map(
    lambda rows: [dict(sorted(row.items()), n=n) for n, row in enumerate(rows)]
)
keys = st.sampled_from([["k"], ["k", "*"]])


@seeded
@given(ledgers, ledgers, keys)
def test_equal_keys_pair_off_in_turn(left, right, on):
    assert within_estimate("reconcile", **step(left, right, on)) == by_python(left, right, on)


@seeded
@given(
    ledgers,
    ledgers,
    st.just([]) | keys,
    st.dictionaries(st.sampled_from("tx"), st.sampled_from([0, 0.5, 1, 4]), min_size=1),
)
def test_the_closest_pairs_go_first(left, right, on, gaps):
    assert within_estimate("reconcile", **step(left, right, on, **gaps)) == by_python(left, right, on, **gaps)


@pytest.mark.parametrize("gaps", [{}, {"t": 8}])
def test_many_lines(gaps):
    rng = random.Random(9)
    left, right = (
        [{"n": n, "k": rng.randrange(9000), "t": rng.randrange(40)} for n in range(40_000)] for _ in "lr"
    )
    assert within_estimate("reconcile", **step(left, right, ["k"], **gaps)) == by_python(
        left, right, ["k"], **gaps
    )


def test_many_equal_amounts_need_no_candidates():
    lines = pl.int_range(300_000, eager=True).to_frame("n").with_columns(amount=9.99)
    output, registry = call("reconcile", **step(lines, lines, ["amount"]))
    assert output.estimate.estimated_rows == 300_000
    assert registry.table("result")["n_right"].equals(lines["n"])


def test_a_long_chain_of_ties():
    times = pl.int_range(100_000, eager=True) * 2
    found = call("reconcile", **step(times.to_frame("t"), (times + 1).to_frame("t"), t=1))[1].table("result")
    assert found["t_right"].equals(times + 1)


def test_the_gate_counts_candidates_on_the_most_selective_scale():
    lines = [{"same": 1, "t": t} for t in range(2000)]
    refused = call("reconcile", **step(lines, lines, same=1))[0]
    assert (refused.status, refused.estimate.estimated_rows) == ("cost_gate_exceeded", 2000 * 2000)
    assert call("reconcile", **step(lines, lines, same=1, t=1))[0].estimate.estimated_rows == 3 * 2000 - 2


@pytest.mark.parametrize(
    ("a", "b", "enough", "too_little"),
    [
        (1.0, 1.01, 0.01, 0.009),
        (2**62, 2**62 + 2, 2, 1.9),
        (date(2026, 3, 1), date(2026, 3, 4), 3 * 86400, 3 * 86400 - 1),
        (date(2026, 3, 1), datetime(2026, 3, 1, 0, 1), 60, 59),
        ("2026-03-01T10:00:00", datetime(2026, 3, 1, 10, 0, 0, 290_000), 0.29, 0.289),
        (
            datetime(2026, 7, 1, 12, tzinfo=ZoneInfo("Europe/Paris")),
            datetime(2026, 7, 1, 11, tzinfo=UTC),
            3600,
            3599,
        ),
        (timedelta(minutes=1), timedelta(minutes=2), 60, 59),
    ],
)
def test_a_tolerance_is_inclusive_and_in_seconds_for_times(a, b, enough, too_little):
    assert len(run("reconcile", **step([{"t": a}], [{"t": b}], t=enough))) == 1
    assert len(run("reconcile", **step([{"t": a}], [{"t": b}], t=too_little))) == 2


def test_days_given_as_a_tolerance_are_caught():
    rows = [{"t": date(2026, 3, 1)}]
    with pytest.raises(dale.InvalidParamsError, match="86400"):
        run("reconcile", **step(rows, rows, t=5))


@pytest.mark.parametrize(
    ("a", "b"), [("soon", "later"), (1, date(2026, 1, 1)), ("5", 5), (True, True), ([1], [1])]
)
def test_a_tolerance_needs_numbers_or_times(a, b):
    with pytest.raises(dale.TypeMismatchError):
        run("reconcile", **step([{"t": a}], [{"t": b}], t=86400))


def test_no_field_is_overwritten():
    rows = [{"k": 1, "status": "open"}]
    with pytest.raises(dale.FieldCollisionError):
        run("reconcile", **step(rows, rows, ["k"]))
    found = run("reconcile", **step(rows, rows, ["k"]), suffix="2", **{"as": "outcome"})
    assert found == [{"outcome": "matched", "k": 1, "status": "open", "k2": 1, "status2": "open"}]


def test_something_must_be_compared():
    with pytest.raises(dale.InvalidParamsError, match="on, within or both"):
        run("reconcile", **step([], []))


def test_pairing_nothing_gives_a_warning():
    assert call("reconcile", **step([{"k": 5}], [{"k": -5}], ["k"]))[0].warnings


def test_text_with_no_values_is_not_taken_for_dates():
    blank = pl.DataFrame({"at": [None]}, schema={"at": pl.String})
    assert [row["status"] for row in run("reconcile", **step(blank, blank, at=60))] == [
        "left_only",
        "right_only",
    ]


def test_one_name_stands_for_both_sides():
    left, right = [{"ref": "a"}, {"ref": "b"}], [{"ref": "b"}]
    rows = run("reconcile", left_handle=left, right_handle=right, on=["ref"])
    assert [(row["ref"], row["status"]) for row in rows] == [("a", "left_only"), ("b", "matched")]
