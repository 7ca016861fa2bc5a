import math
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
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


def allowed_pairs(left, right, on=(), **tolerances):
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
    return pairs


def best_by_brute_force(pairs):
    """The most pairs and their least distance, found by trying every set of right rows."""
    best = {frozenset(): 0}
    for left in {i for _, i, _ in pairs}:
        for used, total in list(best.items()):
            for distance, _, j in (pair for pair in pairs if pair[1] == left and pair[2] not in used):
                best[used | {j}] = min(best.get(used | {j}, math.inf), total + distance)
    most = max(map(len, best))
    return most, min(total for used, total in best.items() if len(used) == most)


def made(left, right, on=(), **tolerances):
    """The number of pairs that reconcile makes and their distance. Each pair must be allowed."""
    distances = {(i, j): distance for distance, i, j in allowed_pairs(left, right, on, **tolerances)}
    rows = run("reconcile", **step(left, right, on, **tolerances))
    pairs = [(row["n"], row["n_right"]) for row in rows if row["status"] == "matched"]
    assert len({j for _, j in pairs}) == len(pairs) == len(left) + len(right) - len(rows)
    return len(pairs), pytest.approx(sum(distances[pair] for pair in pairs))


def by_python(left, right, on=(), **tolerances):
    partners, free = {}, dict(enumerate(right))
    for _, i, j in sorted(allowed_pairs(left, right, on, **tolerances)):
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
ledgers = st.lists(line, max_size=10).map(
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
def test_the_most_pairs_are_made_and_then_the_closest(left, right, on, gaps):
    within_estimate("reconcile", **step(left, right, on, **gaps))
    assert made(left, right, on, **gaps) == best_by_brute_force(allowed_pairs(left, right, on, **gaps))


@pytest.mark.parametrize("gaps", [{"t": 3}, {"t": 4, "x": 0.02}, {"x": 0.01}])
def test_crowded_ledgers_agree_with_brute_force(gaps):
    rng, exact = random.Random(3), {name: Decimal(str(gap)) for name, gap in gaps.items()}
    sides, count, distance = ([], []), 0, 0
    for key in range(150):
        left, right = (
            [
                {"n": len(side) + n, "k": key, "t": rng.randrange(16), "x": Decimal(rng.randrange(6)) / 100}
                for n in range(rng.randint(1, 7))
            ]
            for side in sides
        )
        most, least = best_by_brute_force(allowed_pairs(left, right, **exact))
        count, distance = count + most, distance + least
        sides[0].extend(left), sides[1].extend(right)
    rows = [row for row in run("reconcile", **step(*sides, ["k"], **gaps)) if row["status"] == "matched"]
    shares = [abs(row[name] - row[f"{name}_right"]) / gap for row in rows for name, gap in exact.items()]
    assert len({row["n_right"] for row in rows}) == len(rows) == count and max(shares) <= 1
    assert float(sum(shares)) == pytest.approx(float(distance))


def test_a_close_pair_gives_way_to_two_pairs():
    ledger, bank = ([{"day": date(2026, 3, day)} for day in days] for days in ((2, 5), (5, 8)))
    rows = run("reconcile", **step(ledger, bank, day=3 * 86400))
    assert [(row["day"].day, row["day_right"].day) for row in rows] == [(2, 5), (5, 8)]


def test_a_long_chain_in_which_every_row_must_give_way():
    times = pl.int_range(100_000, eager=True) * 3
    found = call("reconcile", **step(times.to_frame("t"), (times + 3).to_frame("t"), t=3))[1].table("result")
    assert found["t_right"].equals(times + 3)


@seeded
@given(st.integers(-(10**24), 10**24), st.integers(-3, 3), st.sampled_from(["0", "0.01", "0.015", "0.02"]))
def test_a_tolerance_on_money_is_exact(cents, gap, tolerance):
    a, b = (Decimal(units).scaleb(-2) for units in (cents, cents + gap))
    near = abs(a - b) <= Decimal(tolerance)
    assert len(run("reconcile", **step([{"x": a}], [{"x": b}], x=float(tolerance)))) == (1 if near else 2)
    sides = {"current_handle": [{"k": 1, "x": a}], "previous_handle": [{"k": 1, "x": b}]}
    assert len(run("table_diff", **sides, key_fields=["k"], tolerance=float(tolerance))) == (0 if near else 1)


def test_many_lines():
    rng = random.Random(9)
    left, right = (
        [{"n": n, "k": rng.randrange(9000), "t": rng.randrange(40)} for n in range(40_000)] for _ in "lr"
    )
    assert within_estimate("reconcile", **step(left, right, ["k"])) == by_python(left, right, ["k"])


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


def test_pairing_nothing_is_remarked_on():
    assert call("reconcile", **step([{"k": 5}], [{"k": -5}], ["k"]))[0].handle.remarks()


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


def test_days_of_tolerance_count_whole_days_between_a_date_and_a_time():
    ledger, bank = [{"t": date(2025, 1, 2)}], [{"t": datetime(2025, 1, 5, 10)}]
    assert [len(run("reconcile", **step(ledger, bank, t=days * 86_400))) for days in (3, 2)] == [1, 2]


def test_float_keys_pair_despite_rounding_error():
    sides = {"left_handle": [{"sum": 0.1 + 0.2}], "right_handle": [{"sum": 0.3}]}
    assert len(run("reconcile", **sides, on=[{"left": "sum", "right": "sum"}])) == 1
