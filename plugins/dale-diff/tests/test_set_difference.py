import random

import pytest
from diff_checks import seeded
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call, run

SHAPES = [list, set, dict.fromkeys, lambda values: [{"*": value} for value in values]]
members = [
    st.sampled_from([1, 2, 2.0, 3.5, 2**53 + 1, None]),
    st.sampled_from(["", "a", "b", None]),
    st.tuples(st.sampled_from("ab"), st.sampled_from([1, 2, None])),
]


@seeded
@given(st.sampled_from(members), st.sampled_from(SHAPES), st.sampled_from(SHAPES), st.data())
def test_agrees_with_python_sets(member, first_shape, second_shape, data):
    first, second = (data.draw(st.lists(member, max_size=5)) for _ in range(2))
    found = run("set_difference", handle=first_shape(first), other_handle=second_shape(second))
    assert found == set(first) - set(second)


def test_many_values_keep_the_order_of_first_appearance():
    rng = random.Random(8)
    first, second = ([f"v{rng.randrange(90_000)}" for _ in range(150_000)] for _ in range(2))
    _, registry = call("set_difference", handle=first, other_handle=second)
    known = set(second)
    assert registry.table("result")["value"].to_list() == [v for v in dict.fromkeys(first) if v not in known]


ROWS = [{"id": 1, "boss": 2}, {"id": 2, "boss": 3}]


def test_the_other_field_defaults_to_the_first():
    assert run("set_difference", handle=ROWS, other_handle=ROWS[:1], field="id") == {2}
    assert run("set_difference", handle=ROWS, other_handle=ROWS, field="boss", other_field="id") == {3}


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"handle": ROWS, "other_handle": {1}}, dale.InvalidParamsError),
        ({"handle": {1}, "other_handle": ROWS}, dale.FieldNotFoundError),
        ({"handle": {1}, "other_handle": {"1"}}, dale.TypeMismatchError),
    ],
)
def test_unclear_steps_are_refused(params, error):
    with pytest.raises(error):
        run("set_difference", **params)
