"""A row for each element, with the fields of what held it."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dale
from dale.testing import call, run

SHOPS = [
    {"id": "north", "orders": [{"id": 1, "paid": True, "items": [{"sku": "A"}, {"sku": "B"}]}, None]},
    {"id": "closed", "orders": None},
    {
        "id": "south",
        "orders": [{"id": 2, "paid": True, "items": []}, {"id": 3, "paid": False, "items": [{"sku": "C"}]}],
    },
]


def flatten(handle, path, carry=None, **params):
    return run("flatten_json", handle=handle, path=path, carry_fields=carry, **params)


def test_absent_null_and_empty_give_no_row():
    rows = [{"id": 1}, {"id": 2, "xs": None}, {"id": 3, "xs": []}, {"id": 4, "xs": [{"n": 5}]}]
    assert flatten(rows, ["xs"], ["id"]) == [{"id": 4, "n": 5}]


def test_fields_are_carried_from_every_level():
    assert flatten(SHOPS, ["orders", "items"], ["id", "orders.id", "paid"]) == [
        {"id": "north", "orders.id": 1, "paid": True, "sku": "A"},
        {"id": "north", "orders.id": 1, "paid": True, "sku": "B"},
        {"id": "south", "orders.id": 3, "paid": False, "sku": "C"},
    ]


@pytest.mark.parametrize("path", [["post", "tags"], ["post.tags"]])
def test_a_path_passes_through_records_to_scalars(path):
    rows = [{"post": None}, {"post": {"by": "u1", "tags": ["a", None]}}]
    assert flatten(rows, path, ["post.by"], as_="tag") == [
        {"post.by": "u1", "tag": "a"},
        {"post.by": "u1", "tag": None},
    ]


def test_scalars_are_named_after_their_array_by_default():
    assert flatten([{"tags": ["a", 2]}], ["tags"]) == [{"tags": "a"}, {"tags": 2}]


def test_arrays_of_arrays_on_the_way_are_opened():
    assert flatten([{"grid": [[{"v": [1]}], [{"v": [2, 3]}]]}], ["grid", "v"]) == [
        {"v": 1},
        {"v": 2},
        {"v": 3},
    ]


def test_a_lone_value_among_arrays_is_one_element():
    rows = [{"id": 1, "to": {"n": 5}}, {"id": 2, "to": [{"n": 6}, {"n": 7}]}]
    assert flatten(rows, ["to"], ["id"]) == [{"id": 1, "n": 5}, {"id": 2, "n": 6}, {"id": 2, "n": 7}]


def test_records_with_little_in_common_still_become_rows():
    rows = flatten([{"events": [{f"k{n}": n} for n in range(40)]}], ["events"])
    assert [row[f"k{n}"] for n, row in enumerate(rows)] == list(range(40))


def test_records_among_scalars_need_a_field():
    rows = [{"xs": [{"n": 1}, "two"]}]
    with pytest.raises(dale.TypeMismatchError, match="Set 'as'"):
        flatten(rows, ["xs"])
    assert flatten(rows, ["xs"], as_="x") == [{"x": {"n": 1}}, {"x": "two"}]


@pytest.mark.parametrize(
    ("document", "path", "carry", "rows"),
    [
        ({"Records": [{"n": 1}, {"n": 2}]}, ["Records"], [], [{"n": 1}, {"n": 2}]),
        ({"a": [{"n": 1}], "b": [{"m": 2}]}, ["b"], [], [{"m": 2}]),
        ({"page": 3, "value": [{"n": 1}]}, ["value"], ["page"], [{"page": 3, "n": 1}]),
        ({"meta": {"v": 2}, "data": {"xs": [4]}}, ["data", "xs"], ["meta.v"], [{"meta.v": 2, "xs": 4}]),
        ({"ann": ["x", "y"], "bo": []}, ["value"], ["key"], [{"key": "ann", "value": v} for v in "xy"]),
        ({"ann": {"roles": ["x"]}}, ["roles"], ["key"], [{"key": "ann", "roles": "x"}]),
    ],
)
def test_a_loaded_object_is_entered_by_key_or_by_field(document, path, carry, rows):
    assert flatten(document, path, carry) == rows


@pytest.mark.parametrize(("path", "carry"), [(["ann_"], []), (["rows"], ["ann_"])])
def test_an_objects_keys_are_never_suggested(path, carry):
    with pytest.raises(dale.FieldNotFoundError) as caught:
        flatten({"rows": [1], "ann_1984": 2}, path, carry)
    assert "1984" not in caught.value.safe_message


@pytest.mark.parametrize("rows", [[], [{"xs": []}], [{"xs": None}]])
def test_no_elements_today_is_an_empty_answer(rows):
    assert flatten(rows, ["xs", "ys"]) == []


@pytest.mark.parametrize(
    ("path", "carry", "error", "words"),
    [
        (["order"], [], dale.FieldNotFoundError, "'orders'"),
        (["orders", "item"], [], dale.FieldNotFoundError, "'orders.items'"),
        (["orders", "items"], ["nope"], dale.FieldNotFoundError, "nope"),
        (["id"], [], dale.TypeMismatchError, "needs arrays"),
        (["orders"], ["id"], dale.FieldCollisionError, "set 'as'"),
    ],
)
def test_mistakes_name_the_repair(path, carry, error, words):
    with pytest.raises(error, match=words):
        flatten(SHOPS, path, carry)


def test_the_gate_prices_the_text_that_is_repeated():
    limits = dale.RegistryLimits(max_result_bytes=1_000_000)
    rows = [{"text": "x" * 10_000, "xs": list(range(200))}]
    output, _ = call("flatten_json", handle=rows, path=["xs"], carry_fields=["text"], limits=limits)
    assert (output.status, output.estimate.estimated_rows) == ("cost_gate_exceeded", 200)


leaves = st.none() | st.lists(st.integers(0, 9) | st.text("ab", max_size=2), max_size=3)
middles = st.lists(st.fixed_dictionaries({"m": st.text("ab"), "*": leaves}), min_size=1, max_size=3)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.fixed_dictionaries({"t": st.text("ab"), "mid": st.none() | middles}), max_size=4))
def test_rows_and_estimate_match_nested_loops(tops):
    expected = [
        {"t": top["t"], "mid.m": middle["m"], "leaf": leaf}
        for top in tops
        for middle in top["mid"] or ()
        for leaf in middle["*"] or ()
    ]
    output, registry = call(
        "flatten_json", handle=tops, path=["mid", "*"], carry_fields=["t", "mid.m"], as_="leaf"
    )
    assert registry.materialize("result") == expected
    assert output.estimate.estimated_rows == len(expected)
    assert output.estimate.estimated_bytes == registry.data("result").nbytes


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ('{"page": 1, "rows": [A, B]}', ["rows"]),
        ('{"page": 1, "data": {"rows": [A, B]}}', ["data", "rows"]),
        ('[{"rows": A}, {"rows": [B]}]', ["rows"]),
        ('[{"data": "none"}, {"data": {"rows": [A, B]}}]', ["data", "rows"]),
        ('[{"rows": [A, B]}]', ["rows"]),
    ],
)
def test_amounts_and_times_come_out_as_if_loaded_as_rows(tmp_path, text, path):
    text = text.replace("A", '{"due": 14.50, "at": "2024-01-01T23:00-05:00"}').replace(
        "B", '{"due": 3, "at": ""}'
    )
    (file := tmp_path / "data.json").write_text(text)
    _, registry = call("load_json", file=file)
    dale.call_primitive(registry, "flatten_json", {"handle": "result", "path": path, "name": "rows"})
    rows = [{"due": Decimal("14.50"), "at": "2024-01-01T23:00-05:00"}, {"due": Decimal("3.00"), "at": None}]
    assert repr(registry.get("rows")) == repr(rows)
    assert registry.data("rows").traits["at"].shifted


def test_elements_that_would_be_nearly_all_gaps_are_refused():
    rows = [{"events": [{f"k{n % 2000}": n} for n in range(20_000)]}]
    with pytest.raises(dale.RegistryLimitError, match="Set 'as'"):
        flatten(rows, ["events"])
    assert len(flatten(rows, ["events"], as_="event")) == 20_000
