"""index_by, group_by, dict_frequency, to_list and release_handle."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from table_checks import failure, grouped, many_rows, rows_of, seeded, small, words

import dale
from dale.testing import call, run

key_fields = st.sampled_from([["n"], ["s"], ["s", "n"], ["n", "n"]])


@seeded
@given(rows_of(n=small, s=words, id=st.integers(0, 99)), key_fields)
def test_groups_and_counts_come_in_order_of_first_appearance(rows, fields):
    groups = grouped(rows, fields)
    output, registry = call("group_by", handle=rows, key_fields=fields)
    assert list(registry.get("result").items()) == list(groups.items())
    assert output.handle.size == len(groups)
    counts = run("dict_frequency", handle=rows, key_fields=fields)
    assert list(counts.items()) == [(key, len(group)) for key, group in groups.items()]
    assert run("to_list", handle=registry.data("result")) == rows


@seeded
@given(rows_of(n=small, s=words), key_fields)
def test_an_index_exists_just_when_no_key_repeats(rows, fields):
    groups = grouped(rows, fields)
    if len(groups) == len(rows):
        assert run("index_by", handle=rows, key_fields=fields) == {key: row for key, [row] in groups.items()}
    else:
        assert "group_by" in failure(dale.DuplicateKeyError, "index_by", handle=rows, key_fields=fields)


def test_many_rows_are_keyed_in_order():
    rows = many_rows()
    table, groups = dale.to_table(rows), grouped(rows, ["k"])
    assert list(run("group_by", handle=table, key_fields=["k"]).items()) == list(groups.items())
    assert list(run("dict_frequency", handle=table, key_fields=["k"]).items()) == [
        (k, len(g)) for k, g in groups.items()
    ]
    assert list(run("index_by", handle=table, key_fields=["id"]).items()) == list(enumerate(rows))


def test_a_key_may_be_called_count_or_be_nested():
    assert run("dict_frequency", handle=[{"count": 7}] * 2, key_fields=["count"]) == {7: 2}
    assert run("dict_frequency", handle=[{"a": {"b": 1}}] * 2, key_fields=["a.b"]) == {1: 2}


def test_a_number_and_its_text_are_different_keys():
    assert run("dict_frequency", handle=[{"k": 1}, {"k": "1"}, {"k": 1.0}], key_fields=["k"]) == {
        1: 2,
        "1": 1,
    }


@pytest.mark.parametrize(
    ("value", "rows"),
    [
        ({2, 1}, [{"value": 1}, {"value": 2}]),
        ({"a": {"n": 1}}, [{"key": "a", "n": 1}]),
        ({("a", 1): 5}, [{"key_1": "a", "key_2": 1, "value": 5}]),
        ({"a": [{"n": 1}, {"n": 2}]}, [{"key": "a", "n": 1}, {"key": "a", "n": 2}]),
        ({"a": [{"n": 1}], "b": []}, [{"key": "a", "value": [{"n": 1}]}, {"key": "b", "value": []}]),
        ({}, []),
    ],
)
def test_to_list_loses_no_key(value, rows):
    assert run("to_list", handle=value) == rows


def test_a_released_name_is_free_and_its_descendants_live():
    registry = dale.DataRegistry()
    registry.create("list", [{"n": 1}], name="rows")
    dale.call_primitive(registry, "index_by", {"handle": "rows", "key_fields": ["n"], "name": "index"})
    output = dale.call_primitive(registry, "release_handle", {"handle": "rows"})
    assert output.result == {"released": "rows", "handles_remaining": 1}
    assert registry.get("index") == {1: {"n": 1}}
    with pytest.raises(dale.HandleNotFoundError):
        dale.call_primitive(registry, "release_handle", {"handle": "rows"})


@pytest.mark.parametrize(
    ("primitive", "params", "repair"),
    [
        ("top_k", {"handle": "keyed", "k": 1}, "as with to_list"),
        ("join_lookup", {"base_handle": "rows", "index_handle": "rows", "on": ["a"]}, "group_by or index_by"),
    ],
)
def test_the_wrong_kind_of_handle_names_what_converts_it(primitive, params, repair):
    registry = dale.DataRegistry()
    registry.create("list", [{"a": 1}], name="rows")
    registry.create("dict", {"a": 1}, name="keyed")
    with pytest.raises(dale.TypeMismatchError, match=repair):
        dale.call_primitive(registry, primitive, params | {"name": "out"})
