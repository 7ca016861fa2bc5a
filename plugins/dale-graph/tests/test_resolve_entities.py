import random
from itertools import combinations

import networkx as nx
import polars as pl
import pytest
from graph_checks import ROOMY, priced, seeded
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Indel

import dale
from dale.testing import call


def ids(rows, **params):
    return [row[-1] for row in priced("resolve_entities", handle=rows, **params, **{"as": "entity"})]


def by_all_pairs(rows, match_fields, similar=None):
    def linked(a, b):
        if any(a[field] == b[field] and a[field] not in (None, "", " ") for field in match_fields):
            return True
        if not similar or any(a[field] is None or a[field] != b[field] for field in similar["block_by"]):
            return False
        x, y = ((row["name"] or "").strip().casefold() for row in (a, b))
        return x and y and Indel.normalized_similarity(x, y) >= similar["threshold"]

    graph = nx.empty_graph(len(rows))
    graph.add_edges_from((i, j) for (i, a), (j, b) in combinations(enumerate(rows), 2) if linked(a, b))
    found = {row: number for number, part in enumerate(nx.connected_components(graph), 1) for row in part}
    return [found[row] for row in range(len(rows))]


people = st.fixed_dictionaries(
    {
        "name": st.none() | st.text("abAsß ", max_size=6),
        "email": st.sampled_from([None, "", " ", "p", "q", "r"]),
        "phone": st.none() | st.integers(0, 9),
        "town": st.sampled_from([None, "x", "y"]),
    }
)
likeness = st.fixed_dictionaries(
    {
        "field": st.just("name"),
        "threshold": st.sampled_from([0.5, 0.75, 0.8, 1]),
        "block_by": st.sampled_from([[], ["town"], ["town", "phone"]]),
    }
)


@seeded
@given(
    st.lists(people, max_size=12),
    st.lists(st.sampled_from(["email", "phone"]), max_size=2),
    st.none() | likeness,
)
def test_agrees_with_checking_every_pair(rows, match_fields, similar):
    match_fields = match_fields or ([] if similar else ["phone"])
    assert ids(rows, match_fields=match_fields, similar=similar) == by_all_pairs(rows, match_fields, similar)


def test_large_and_small_blocks_together():
    rng = random.Random(4)
    rows = [
        {"name": "".join(rng.choices("abcd", k=rng.randint(5, 9))), "town": int(60 * rng.random() ** 6)}
        for _ in range(700)
    ]
    similar = {"field": "name", "threshold": 0.8, "block_by": ["town"]}
    assert ids(rows, similar=similar) == by_all_pairs(rows, [], similar)


def test_millions_of_links_fold_into_their_groups():
    rows = [{"name": f"{'abc'[number % 3] * 20}{number}"} for number in range(4500)]
    found = ids(rows, similar={"field": "name", "threshold": 0.7}, limits=ROOMY)
    assert found == [1, 2, 3] * 1500


def test_a_chain_of_shared_values():
    numbers = pl.int_range(300_000, eager=True)
    rows = pl.DataFrame({"a": numbers // 2, "b": (numbers + 1) // 2})
    _, registry = call("resolve_entities", handle=rows, match_fields=["a", "b"], **{"as": "entity"})
    assert registry.table("result")["entity"].unique().to_list() == [1]


def price(names, **similar):
    rows = [{"name": name, "town": place % 100} for place, name in enumerate(names)]
    similar |= {"field": "name", "threshold": 0.9}
    return call("resolve_entities", handle=rows, similar=similar, **{"as": "entity"})[0]


def test_the_gate_counts_comparisons():
    names = [f"name {number}" for number in range(2000)]
    assert price(names).status == "cost_gate_exceeded"
    assert price(names).estimate.estimated_rows == 2000 * 1999 // 2
    assert price(names, block_by=["town"]).estimate.estimated_rows == 100 * (20 * 19 // 2)
    assert price(["Ana", "ana ", "Bo"] * 1000).estimate.estimated_rows == 3000


def test_long_text_costs_more_and_has_a_limit():
    assert price(["a" * 640, "b" * 641]).estimate.estimated_rows == 10 * 11
    with pytest.raises(dale.InvalidParamsError, match="Row 2 of 'name'"):
        price(["a", "b" * 10_001])


@pytest.mark.parametrize("values", [[[], [], [1], [1]], [" ", " ", 2, 2.0]])
def test_empty_lists_and_blanks_among_mixed_values_link_nothing(values):
    assert ids([{"x": value} for value in values], match_fields=["x"]) == [1, 2, 3, 3]


@pytest.mark.parametrize(
    ("params", "error"),
    [
        ({"as": "entity"}, dale.InvalidParamsError),
        ({"as": "n", "match_fields": ["n"]}, dale.FieldCollisionError),
        ({"as": "entity", "similar": {"field": "n", "threshold": 0.9}}, dale.TypeMismatchError),
        ({"as": "entity", "similar": {"field": "n", "threshold": 90}}, dale.InvalidParamsError),
    ],
)
def test_bad_steps_are_refused(params, error):
    with pytest.raises(error):
        call("resolve_entities", handle=[{"n": 1}], **params)
