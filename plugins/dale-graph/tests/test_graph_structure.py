import random
import subprocess
import sys
from collections import Counter

import networkx as nx
import polars as pl
import pytest
from graph_checks import ENDS, edge_rows, priced, seeded
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call

nodes = st.sampled_from([*"abcdefghij", None])
edge_lists = st.lists(st.tuples(nodes, nodes), max_size=14)


def as_graph(edges):
    graph = nx.DiGraph()
    graph.add_nodes_from(node for edge in edges for node in edge if node is not None)
    graph.add_edges_from(edge for edge in edges if None not in edge)
    return graph


def components(edges):
    graph = as_graph(edges)
    found = {n: number for number, part in enumerate(nx.weakly_connected_components(graph), 1) for n in part}
    sizes = Counter(found.values())
    return [(node, found[node], sizes[found[node]]) for node in graph]


def levels(edges):
    graph = as_graph(edges)
    found = {node: level for level, layer in enumerate(nx.topological_generations(graph)) for node in layer}
    return [(node, found[node]) for node in sorted(graph, key=found.get)]


@seeded
@given(edge_lists)
def test_components_agree_with_networkx(edges):
    assert priced("graph_connected_components", handle=edge_rows(edges), **ENDS) == components(edges)


@seeded
@given(edge_lists)
def test_levels_agree_with_networkx(edges):
    edges = [(a, b) if None in (a, b) else (min(a, b), max(a, b)) for a, b in edges if a != b]
    assert priced("graph_topological_sort", handle=edge_rows(edges), **ENDS) == levels(edges)


@seeded
@given(edge_lists)
def test_a_loop_names_the_first_row_on_one(edges):
    edges = [*edges, ("a", "b"), ("b", "a")]
    graph = as_graph(edges)
    row = next(row for row, (a, b) in enumerate(edges, 1) if a and b and nx.has_path(graph, b, a))
    with pytest.raises(dale.GraphCycleError) as raised:
        call("graph_topological_sort", handle=edge_rows(edges), **ENDS)
    assert raised.value.details == {"row": row}


def test_a_large_graph_has_the_same_components_and_levels():
    rng = random.Random(3)
    names = [f"n{number}" for number in rng.sample(range(40_000), 40_000)]
    edges = [tuple(names[at] for at in sorted(rng.sample(range(40_000), 2))) for _ in range(50_000)]
    assert priced("graph_connected_components", handle=edge_rows(edges), **ENDS) == components(edges)
    assert priced("graph_topological_sort", handle=edge_rows(edges), **ENDS) == levels(edges)


def test_a_chain_of_a_million_nodes():
    ids = pl.int_range(999_999, eager=True).reverse()
    edges = pl.DataFrame({"a": ids, "b": ids + 1})
    ordered = call("graph_topological_sort", handle=edges, **ENDS)[1].table("result")
    assert ordered["level"].equals(pl.int_range(1_000_000, eager=True))
    assert ordered["node"].equals(ordered["level"])
    connected = call("graph_connected_components", handle=edges, **ENDS)[1].table("result")
    assert connected.drop("node").unique().rows() == [(1, 1_000_000)]


@pytest.mark.parametrize(
    "edges",
    [
        [(1, 2.0), (2, 3.5)],
        [(1, "x"), ("x", 2.5), (1.0, 2.5)],
        [((1, "a"), (2, "b")), ((2, "b"), (1, "b"))],
    ],
)
def test_nodes_of_any_type_are_told_apart_by_value(edges):
    assert priced("graph_topological_sort", handle=edge_rows(edges), **ENDS) == levels(edges)


def test_text_sources_and_number_targets_are_a_mismatch():
    with pytest.raises(dale.TypeMismatchError):
        call("graph_connected_components", handle=edge_rows([("1", 2)]), **ENDS)


def test_fields_may_be_named_like_patterns():
    found = priced(
        "graph_topological_sort", handle=[{"*": 1, "^a$": 2}], source_field="^a$", target_field="*"
    )
    assert found == [(2, 0), (1, 1)]


def test_listing_the_family_loads_no_heavy_library():
    code = "import sys, dale_graph; dale_graph.dale_primitives(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dale_graph.entities" in loaded
    assert not {"numpy", "scipy", "rapidfuzz"} & set(loaded)
