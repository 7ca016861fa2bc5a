"""Keys that differ only in spelling stop a comparison, until `match` settles it."""

import pytest

import dale
from dale.testing import run


def steps(ours, theirs):
    """Each primitive's step, and how many rows it gives if the keys match and if they do not."""
    left, right = [{"k": ours, "v": 1}], [{"k": theirs, "v": 1}]
    yield "reconcile", {"left_handle": left, "right_handle": right, "on": ["v", "k"]}, 1, 2
    yield "table_diff", {"current_handle": left, "previous_handle": right, "key_fields": ["k"]}, 0, 2
    yield "dict_diff", {"current_handle": {ours: 1}, "previous_handle": {theirs: 1}}, 1, 2
    yield "set_difference", {"handle": left, "other_handle": right, "field": "k"}, 0, 1


@pytest.mark.parametrize("other", ["CAFÉ", "Café ", "Cafe\u0301", "Ca\u200bfé"])
def test_a_near_miss_stops_and_match_settles_it_each_way(other):
    for primitive, step, matched, apart in steps("Café", other):
        with pytest.raises(dale.TypeMismatchError) as caught:
            run(primitive, **step)
        assert caught.value.details["settle"] == ["match"] and "Café" not in caught.value.safe_message
        assert len(run(primitive, **step, match="loose")) == matched
        assert len(run(primitive, **step, match="exact")) == apart


def test_keys_that_really_differ_do_not_stop():
    for primitive, step, _, apart in steps("Café", "Cafe"):
        assert len(run(primitive, **step)) == apart


def test_two_spellings_that_each_find_their_match_do_not_stop():
    rows = [{"k": "a"}, {"k": "A"}]
    step = {"current_handle": rows, "previous_handle": rows, "key_fields": ["k"]}
    assert run("table_diff", **step) == []
    with pytest.raises(dale.DuplicateKeyError):
        run("table_diff", **step, match="loose")


def test_a_blank_reference_pairs_with_nothing_but_a_blank_part_of_a_key_does():
    left, right = [{"ref": "", "k": "a"}], [{"ref": "", "k": "A"}]
    sides = {"left_handle": left, "right_handle": right}
    assert len(run("reconcile", **sides, on=["ref"])) == 2
    assert len(run("reconcile", **sides, on=["ref"], match="exact")) == 1
    assert len(run("reconcile", **sides, on=["ref", "k"], match="loose")) == 1


def test_a_number_and_its_text_in_a_mixed_field_are_a_near_miss():
    step = {"handle": [{"k": 7}, {"k": "A"}], "other_handle": [{"k": "7"}, {"k": 8}], "field": "k"}
    with pytest.raises(dale.TypeMismatchError, match="match"):
        run("set_difference", **step)
    assert run("set_difference", **step, match="loose") == {"A"}
    step = {"handle": [{"k": 7}, {"k": 9}], "other_handle": [{"k": "7"}, {"k": 8}], "field": "k"}
    with pytest.raises(dale.TypeMismatchError, match="match"):
        run("set_difference", **step)
    assert run("set_difference", **step, match="loose") == {9}
