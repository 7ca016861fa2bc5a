import random

import pytest
from diff_checks import seeded
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import run

TIERS = ["gold", None, "silver", "bronze"]


def check(rows, key_fields):
    expected = {}
    for row in rows:
        key = row[key_fields[0]] if len(key_fields) == 1 else tuple(map(row.get, key_fields))
        expected[key] = min(row["tier"], expected.get(key, row["tier"]), key=TIERS.index)
    found = run("priority_reduce", handle=rows, key_fields=key_fields, value_field="tier", priority=TIERS)
    assert list(found.items()) == list(expected.items())


grants = st.fixed_dictionaries(
    {
        "*": st.sampled_from(["a", "b", 1, 1.0, None]),
        "score": st.integers(0, 2),
        "tier": st.sampled_from(TIERS),
    }
)


@seeded
@given(st.lists(grants, max_size=15), st.sampled_from([["*"], ["score", "*"], ["tier"]]))
def test_agrees_with_a_loop(rows, key_fields):
    check(rows, key_fields)


def test_many_rows():
    rng = random.Random(5)
    check(
        [{"user": f"u{rng.randrange(60_000)}", "tier": rng.choice(TIERS)} for _ in range(150_000)], ["user"]
    )


def test_the_winner_is_the_value_in_the_data():
    found = run(
        "priority_reduce", handle=[{"k": 1, "v": 2}], key_fields=["k"], value_field="v", priority=[2.0]
    )
    assert repr(found) == "{1: 2}"


def test_an_unlisted_value_is_an_error():
    rows = [{"k": 1, "tier": "gold"}, {"k": 1, "tier": "Platinum"}]
    with pytest.raises(dale.InvalidParamsError, match="Row 2 of 'tier'"):
        run("priority_reduce", handle=rows, key_fields=["k"], value_field="tier", priority=TIERS)
