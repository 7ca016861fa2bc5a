import random
from datetime import date

import networkx as nx
import polars as pl
import pytest
from graph_checks import ENDS, edge_rows, priced, priced_table, seeded
from hypothesis import given
from hypothesis import strategies as st

import dale
from dale.testing import call

SEARCHES = ["graph_bfs", "graph_dfs"]
nodes = st.integers(0, 9)
edge_lists = st.lists(st.tuples(nodes | st.none(), nodes | st.none()), max_size=25)
start_lists = st.lists(nodes, min_size=1, max_size=3)


def by_networkx(primitive, edges, starts, directed=True, max_depth=None):
    graph = nx.DiGraph(("root", start) for start in starts)
    for a, b in edges:
        for source, target in [(a, b)] if directed else [(a, b), (b, a)]:
            if source is not None and target is not None and target not in starts:
                graph.add_edge(source, target)
    if max_depth is not None:
        hops = nx.single_source_shortest_path_length(graph, "root", max_depth + 1)
        graph.remove_edges_from([(a, b) for a, b in graph.edges if hops.get(a, -9) + 1 != hops.get(b)])
    depths, rows = {"root": -1}, []
    for parent, node in (nx.bfs_edges if primitive == "graph_bfs" else nx.dfs_edges)(graph, "root"):
        depths[node] = depths[parent] + 1
        rows.append((node, depths[node], None if parent == "root" else parent))
    return rows


@pytest.mark.parametrize("primitive", SEARCHES)
@seeded
@given(edge_lists, start_lists, st.booleans(), st.none() | st.integers(0, 3))
def test_agrees_with_networkx(primitive, edges, starts, directed, max_depth):
    options = {"directed": directed, "max_depth": max_depth}
    found = priced(primitive, handle=edge_rows(edges), start=starts, **options, **ENDS)
    assert found == by_networkx(primitive, edges, starts, **options)


@pytest.mark.parametrize("primitive", SEARCHES)
def test_a_large_graph(primitive):
    rng = random.Random(2)
    edges = [(f"n{rng.randrange(20_000)}", f"n{rng.randrange(20_000)}") for _ in range(60_000)]
    found = priced(primitive, handle=edge_rows(edges), start=["n5", "n1"], **ENDS)
    assert found == by_networkx(primitive, edges, ["n5", "n1"])


@pytest.mark.parametrize("primitive", SEARCHES)
@pytest.mark.parametrize("shape", ["chain", "star"])
def test_a_million_nodes_deep_or_wide(primitive, shape):
    ids = pl.int_range(1, 1_000_000, eager=True)
    edges = pl.DataFrame({"a": ids - 1 if shape == "chain" else ids * 0, "b": ids})
    _, registry = call(primitive, handle=edges, start=[0], **ENDS)
    found = registry.table("result").slice(1)
    assert found["node"].equals(ids)
    assert found["parent"].equals(edges["a"])
    assert found["depth"].equals(edges["a"] + 1)


def test_a_detour_does_not_hide_a_node_within_max_depth():
    edges = edge_rows(["ab", "bc", "ac", "cd"])
    found = priced("graph_dfs", handle=edges, start=["a"], max_depth=2, **ENDS)
    assert found == [("a", 0, None), ("b", 1, "a"), ("c", 1, "a"), ("d", 2, "c")]


@pytest.mark.parametrize(
    "start",
    [
        {"start_handle": {"b"}},
        {"start_handle": ["b", None, "b"]},
        {"start_handle": {"b": 1}},
        {"start_handle": [{"id": "b"}]},
        {"start_handle": [{"n": 1, "id": "b"}], "start_field": "id"},
    ],
)
def test_starts_may_come_from_any_kind_of_handle(start):
    assert priced("graph_bfs", handle=edge_rows(["ab", "bc"]), **start, **ENDS) == [
        ("b", 0, None),
        ("c", 1, "b"),
    ]


@pytest.mark.parametrize("primitive", SEARCHES)
@pytest.mark.parametrize("edges", [[], ["ab"]])
def test_no_starts_reach_nothing(primitive, edges):
    assert priced(primitive, handle=edge_rows(edges), start_handle=[], **ENDS) == []


@pytest.mark.parametrize(
    "start",
    [
        {},
        {"start": ["a"], "start_handle": ["a"]},
        {"start": ["a"], "start_field": "a"},
        {"start_handle": [{"x": "a", "y": "b"}]},
    ],
)
def test_an_unclear_start_is_refused(start):
    with pytest.raises(dale.InvalidParamsError):
        call("graph_bfs", handle=edge_rows(["ab"]), **start, **ENDS)


def test_a_start_in_no_edge_is_remarked_on():
    output, registry = call("graph_bfs", handle=edge_rows(["ab"]), start=["z"], **ENDS)
    assert registry.get("result") == [{"node": "z", "depth": 0, "parent": None}]
    assert output.handle.remarks()


def test_a_start_of_another_type_is_a_mismatch():
    with pytest.raises(dale.TypeMismatchError):
        call("graph_bfs", handle=edge_rows([(1, 2)]), start=["1"], **ENDS)


def test_iso_text_starts_at_a_date():
    first, second = date(2026, 1, 1), date(2026, 1, 2)
    found = priced("graph_bfs", handle=edge_rows([(first, second)]), start=["2026-01-01"], **ENDS)
    assert found == [(first, 0, None), (second, 1, first)]


def test_a_long_name_is_priced_for_each_child():
    edges = edge_rows([("x" * 5000, str(leaf)) for leaf in range(100)])
    assert priced_table("graph_bfs", handle=edges, start=["x" * 5000], **ENDS).nbytes > 500_000


def test_a_date_finds_its_node_among_iso_text():
    edges = edge_rows([("2026-01-01", "2026-01-02")])
    _, registry = call("graph_bfs", handle=edges, start_handle=[date(2026, 1, 1)], **ENDS)
    assert registry.table("result")["node"].to_list() == ["2026-01-01", "2026-01-02"]
