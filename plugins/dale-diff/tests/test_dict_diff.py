import random
from datetime import date

import pytest
from diff_checks import seeded, within_estimate
from hypothesis import given, settings
from hypothesis import strategies as st

import dale


def diff(current, previous):
    return within_estimate("dict_diff", current_handle=current, previous_handle=previous)


def statuses(current, previous):
    return [status for _, status, _, _ in diff(current, previous)]


def by_python(current, previous):
    def status(key):
        if key in current and key in previous:
            return "unchanged" if current[key] == previous[key] else "changed"
        return "new" if key in current else "removed"

    return [(key, status(key), previous.get(key), current.get(key)) for key in current | previous]


def keyed(rows, *key_fields, holds="record"):
    return dale.to_table(rows).as_dict(key_fields, holds)


numbers = st.sampled_from([1, 2, 2.0, 2.5, 2**53, 2**53 + 1, None])
records = st.fixed_dictionaries({"n": numbers, "s": st.sampled_from(["", "x", None])})
values = [
    numbers,
    records,
    records | st.none(),
    st.lists(numbers, max_size=2) | st.none(),
    st.lists(records, min_size=1, max_size=2),
    st.lists(records, max_size=1),
    st.tuples(numbers, numbers),
    st.dates(date(2026, 1, 1), date(2026, 1, 2)),
    st.fixed_dictionaries({"inner": records, "tags": st.lists(st.sampled_from("ab"), max_size=1)}),
]
keys = [
    st.sampled_from(["a", "b", "c", None]),
    st.tuples(st.sampled_from("ab"), st.sampled_from([1, 2, None])),
]


@pytest.mark.parametrize("value", values, ids=range(len(values)))
@settings(seeded, max_examples=40)
@given(data=st.data())
def test_agrees_with_comparing_python_dicts(value, data):
    dicts = st.dictionaries(data.draw(st.sampled_from(keys)), value, max_size=4)
    current, previous = data.draw(dicts), data.draw(dicts)
    assert diff(current, previous) == by_python(current, previous)


def test_many_keys():
    rng = random.Random(6)
    current, previous = (
        {(f"t{key % 7}", key): rng.choice("aab") for key in rng.sample(range(80_000), 70_000)}
        for _ in range(2)
    )
    assert diff(current, previous) == by_python(current, previous)


def test_mixed_values_and_keys():
    current = {"a": 2, "b": "2", 3: {"x": 1, "y": [1]}, (1, 2): True}
    previous = {"a": 2.0, "b": 2, 3.0: {"y": [1.0], "x": 1}, "d": None}
    assert diff(current, previous) == by_python(current, previous)


def test_a_missing_value_is_not_an_absent_key():
    assert statuses({"a": None, "b": None}, {"a": None, "c": None}) == ["unchanged", "new", "removed"]


def test_field_order_and_absent_fields_do_not_count():
    assert statuses({1: {"a": 1, "b": 2, "c": None}}, {1: {"b": 2.0, "a": 1}}) == ["unchanged"]


def test_an_index_compares_with_records_that_do_not_hold_the_key():
    index = keyed([{"id": "a", "n": 1}, {"id": "b", "n": 2}], "id")
    assert diff(index, {"a": {"n": 1}, "b": {"n": 3}}) == [
        ("a", "unchanged", {"n": 1}, {"id": "a", "n": 1}),
        ("b", "changed", {"n": 3}, {"id": "b", "n": 2}),
    ]
    assert statuses({"a": {"n": 1}, "b": None}, index) == ["unchanged", "changed"]
    assert statuses({"a": {"n": 1}, "b": 5}, index) == ["unchanged", "changed"]
    assert statuses(index, {"a": {"id": "a", "n": 1}, "b": {"id": "B", "n": 2}}) == ["unchanged", "changed"]


def test_indexes_may_name_their_keys_differently():
    assert statuses(keyed([{"id": 1, "n": 2}], "id"), keyed([{"ID": 1, "n": 2}], "ID")) == ["unchanged"]
    assert statuses(keyed([{"id": 1}], "id"), keyed([{"ID": 1}, {"ID": 2}], "ID")) == ["unchanged", "removed"]


def test_groups_compare_as_lists():
    groups = keyed([{"k": k, "n": n} for k, n in ["a1", "b1", "a2", "b2", "c1"]], "k", holds="records")
    previous = {"a": [{"n": "1"}, {"n": "2"}], "b": [{"n": "2"}, {"n": "1"}], "c": []}
    assert statuses(groups, previous) == ["unchanged", "changed", "changed"]
    assert diff(groups, groups) == by_python(groups.to_python(), groups.to_python())


def test_a_change_of_shape_is_a_change():
    assert statuses({"a": [1]}, {"a": 1}) == statuses({"a": {"n": 1}}, {"a": [1]}) == ["changed"]


@pytest.mark.parametrize(
    ("current", "previous"), [({"1": 1}, {1: 1}), ({"a": {"zip": "10001"}}, {"a": {"zip": 10001}})]
)
def test_text_against_numbers_is_a_mismatch(current, previous):
    with pytest.raises(dale.TypeMismatchError):
        diff(current, previous)


def test_two_spellings_of_one_key_are_a_repeat():
    spelt, typed = {"2026-01-01": 1, "2026-01-01T00:00": 2}, {date(2026, 1, 1): 1}
    for sides in (spelt, typed), (typed, spelt):
        with pytest.raises(dale.DuplicateKeyError):
            diff(*sides)


def test_two_float_keys_that_only_rounding_separates_are_a_repeat():
    with pytest.raises(dale.DuplicateKeyError, match="Rows 1 and 2"):
        diff({0.3: 1, 0.1 + 0.2: 2}, {0.3: 1})
