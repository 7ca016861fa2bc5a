import random

import polars as pl
import pytest
from graph_checks import priced, priced_table, seeded
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call

PRIORITY = ["deny", "ask", "allow"]
FIELDS = {
    "parent_field": "up",
    "rule_node_field": "on",
    "group_field": "area",
    "value_field": "effect",
    "priority": PRIORITY,
}


def step(parents, rules, **changes):
    nodes = {node: {"up": parent} for node, parent in parents.items()}
    rows = [{"on": on, "area": area, "effect": effect} for on, area, effect in rules]
    return {"nodes_index_handle": nodes, "rules_handle": rows} | FIELDS | changes


def by_climbing(parents, rules):
    areas = list(dict.fromkeys(area for _, area, _ in rules))
    held = {}
    for on, area, effect in rules:
        held.setdefault(on, []).append((area, effect))
    rows = []
    for node in parents:
        found, at = {}, node
        while at is not None:
            for area, effect in held.get(at, ()):
                found.setdefault(area, []).append(effect)
            at = parents.get(at)
        rows += [(node, area, min(found[area], key=PRIORITY.index)) for area in areas if area in found]
    return rows


@st.composite
def forests(draw):
    names = [f"n{number}" for number in range(draw(st.integers(0, 14)))]
    links = [
        (name, draw(st.sampled_from([*names[:at][::-1], None, "x", "y"]))) for at, name in enumerate(names)
    ]
    holder = st.sampled_from([*names, "x", "y", "nobody", None])
    rule = st.tuples(holder, st.sampled_from(["wiki", "payroll", "", None]), st.sampled_from(PRIORITY))
    return dict(draw(st.permutations(links))), draw(st.lists(rule, max_size=16))


@seeded
@given(forests())
def test_agrees_with_climbing_from_each_node(forest):
    assert priced("graph_walk_resolve", **step(*forest)) == by_climbing(*forest)


def test_a_large_organisation_is_right_and_priced_to_the_row():
    rng = random.Random(1)
    parents = {node: rng.randrange(node // 6, node // 2 + 1) if node else None for node in range(40_000)}
    parents = dict(rng.sample(list(parents.items()), len(parents)))
    rules = [(int(40_000 ** rng.random()) - 1, rng.randrange(6), rng.choice(PRIORITY)) for _ in range(400)]
    output, registry = call("graph_walk_resolve", **step(parents, rules))
    assert registry.table("result").rows() == by_climbing(parents, rules)
    assert output.estimate.estimated_rows == output.handle.size


def test_a_parent_that_is_no_node_passes_its_rules_down():
    rules = [("board", "wiki", "deny"), ("ana", "wiki", "allow")]
    assert priced("graph_walk_resolve", **step({"ana": "board"}, rules)) == [("ana", "wiki", "deny")]


def chain(length):
    ids = pl.int_range(length, eager=True)
    return ids, dale.Table(pl.DataFrame({"id": ids, "up": ids - 1})).as_dict(["id"], "record")


def test_a_long_chain_with_a_rule_on_every_node():
    ids, nodes = chain(200_000)
    rules = ids.to_frame("on").with_columns(
        area=0, effect=pl.when(pl.col("on") == 777).then(pl.lit("deny")).otherwise(pl.lit("allow"))
    )
    table = priced_table("graph_walk_resolve", nodes_index_handle=nodes, rules_handle=rules, **FIELDS)
    assert table.frame["effect"].to_list() == ["allow"] * 777 + ["deny"] * (200_000 - 777)


def test_a_result_of_billions_is_counted_and_refused():
    ids, nodes = chain(100_000)
    rules = pl.DataFrame({"on": ids, "area": ids}).with_columns(effect=pl.lit("deny"))
    output, _ = call("graph_walk_resolve", nodes_index_handle=nodes, rules_handle=rules, **FIELDS)
    assert output.status == "cost_gate_exceeded"
    assert output.estimate.estimated_rows == 100_000 * 100_001 // 2


@pytest.mark.parametrize("length", [1, 2, 3, 4, 7, 8])
def test_a_loop_names_a_row_that_is_on_it(length):
    parents = {"top": None, "under": "n0"} | {f"n{n}": f"n{(n + 1) % length}" for n in range(length)}
    with pytest.raises(dale.GraphCycleError) as raised:
        call("graph_walk_resolve", **step(parents, []))
    assert raised.value.details == {"row": 3}
    assert "n0" not in raised.value.safe_message


@pytest.mark.parametrize("effect", ["Deny", None])
def test_a_value_outside_the_priority_is_an_error(effect):
    with pytest.raises(dale.InvalidParamsError, match="Row 2 of 'effect'"):
        call("graph_walk_resolve", **step({"a": None}, [("a", "wiki", "allow"), ("a", "wiki", effect)]))


def test_text_ids_do_not_match_numbers():
    with pytest.raises(dale.TypeMismatchError):
        call("graph_walk_resolve", **step({1: None}, [("1", "wiki", "deny")]))


def test_whole_ids_match_fractional_parents():
    assert len(priced("graph_walk_resolve", **step({1: None, 2: 1.0}, [(1.0, "wiki", "deny")]))) == 2


def test_composite_ids():
    parents = {("uk", 1): None, ("uk", 2): ("uk", 1), ("fr", 1): None}
    found = priced("graph_walk_resolve", **step(parents, [(("uk", 1), "wiki", "ask")]))
    assert found == [(("uk", 1), "wiki", "ask"), (("uk", 2), "wiki", "ask")]


def test_a_node_with_two_parents_is_refused():
    nodes = {"a": [{"up": "b"}, {"up": "c"}]}
    with pytest.raises(dale.DuplicateKeyError):
        call("graph_walk_resolve", **step({}, [], nodes_index_handle=nodes))


def test_rules_that_reach_no_node_are_counted():
    output, _ = call("graph_walk_resolve", **step({"a": None}, [("b", "wiki", "deny")]))
    assert output.handle.remarks() == ["Rules that are on no node, and so apply nowhere: 1."]
