"""A saved plan still runs on the day when one of its files is an empty list."""

import pytest

import dale

ORDERS = [{"id": 1, "amount": 5}]
NET = {"fn": "subtract", "args": [{"field": "amount"}, {"fn": "coalesce", "args": [{"field": "back"}, 0]}]}


def chain(*steps, **data):
    """Each step's handle is called `s1`, `s2`, ..."""
    registry = dale.DataRegistry()
    for name, rows in data.items():
        registry.create("list", rows, name=name)
    for place, (primitive, params) in enumerate(steps, 1):
        output = dale.call_primitive(registry, primitive, params | {"name": f"s{place}"})
    return registry.materialize(output.handle.handle), output


JOIN = ("join", {"left_handle": "orders", "right_handle": "refunds", "on": ["id"], "how": "left"})
INDEX = ("index_by", {"handle": "refunds", "key_fields": ["id"]})
LOOKUP = ("join_lookup", {"base_handle": "orders", "index_handle": "s1", "on": ["id"]})
RENAME = ("select_fields", {"handle": "s1", "rename": {"amount": "amount"}, "drop": ["reason"]})


@pytest.mark.parametrize("steps", [[JOIN], [INDEX, LOOKUP], [JOIN, RENAME]])
def test_the_fields_of_an_empty_side_are_missing(steps):
    net = {"handle": f"s{len(steps)}", "add": [{"as": "net", "value": NET}], "keep": ["id", "net"]}
    assert chain(*steps, ("select_fields", net), orders=ORDERS, refunds=[])[0] == [{"id": 1, "net": 5}]


def test_the_join_says_so():
    assert "empty" in chain(JOIN, orders=ORDERS, refunds=[])[1].handle.notes[0]


def test_names_are_checked_again_once_the_fields_are_known():
    keep = ("select_fields", {"handle": "s1", "keep": ["id"]})
    with pytest.raises(dale.FieldNotFoundError):
        chain(
            JOIN, keep, ("sort_by", {"handle": "s2", "keys": [{"field": "back"}]}), orders=ORDERS, refunds=[]
        )


def test_a_suffixed_name_is_never_guessed_to_be_missing():
    full = (JOIN[0], JOIN[1] | {"how": "full"})
    keep = ("select_fields", {"handle": "s1", "keep": ["amount_right"]})
    with pytest.raises(dale.FieldNotFoundError):
        chain(full, keep, orders=[], refunds=ORDERS)


def test_an_empty_result_has_the_fields_that_were_asked_for():
    _, output = chain(("select_fields", {"handle": "rows", "keep": ["id", "amount"]}), rows=[])
    assert list(output.handle.fields) == ["id", "amount"]


KEEP = ("select_fields", {"handle": "refunds", "keep": ["id", "back"]})


@pytest.mark.parametrize(
    "step", [(JOIN[0], JOIN[1] | {"right_handle": "s1"}), ("concat", {"handles": ["orders", "s1"]})]
)
def test_a_misspelt_name_is_caught_once_the_empty_side_has_named_its_fields(step):
    assert chain(KEEP, step, orders=ORDERS, refunds=[])[0] == [{"id": 1, "amount": 5, "back": None}]
    total = ("aggregate", {"handle": "s2", "measures": [{"fn": "sum", "field": "amuont", "as": "total"}]})
    with pytest.raises(dale.FieldNotFoundError):
        chain(KEEP, step, total, orders=ORDERS, refunds=[])


def test_a_lookup_brings_the_named_fields_of_an_empty_side():
    index, lookup = (INDEX[0], INDEX[1] | {"handle": "s1"}), (LOOKUP[0], LOOKUP[1] | {"index_handle": "s2"})
    assert chain(KEEP, index, lookup, orders=ORDERS, refunds=[])[0] == [{"id": 1, "amount": 5, "back": None}]


@pytest.mark.parametrize("rows", [[], [{"day": None}]])
@pytest.mark.parametrize("fn", ["min", "max"])
def test_the_extreme_of_no_values_suits_any_later_step(fn, rows):
    extreme = ("aggregate", {"handle": "rows", "measures": [{"fn": fn, "field": "day", "as": "day"}]})
    recent = (
        "filter_where",
        {"handle": "s1", "predicate": {"field": "day", "op": ">", "value": "2024-01-01"}},
    )
    assert chain(extreme, recent, rows=rows)[0] == []


def test_a_stack_that_stays_open_to_any_name_says_so():
    add = ("select_fields", {"handle": "refunds", "add": [{"as": "net", "value": NET}]})
    _, output = chain(add, ("concat", {"handles": ["orders", "s1"]}), orders=ORDERS, refunds=[])
    assert "empty" in output.handle.notes[0]
