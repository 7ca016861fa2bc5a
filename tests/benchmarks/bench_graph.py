"""The graph primitives beside NetworkX, building the graph included: bench_graph.py [EDGES] [NAME...]."""

import sys
from itertools import pairwise

import networkx as nx
import numpy as np
import polars as pl
from timing import best_times, print_header, print_row

import dale

EDGES = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
rng = np.random.default_rng(0)


def shapes():
    """Edge lists without loops, each with the node that reaches the most."""
    nodes = EDGES // 4
    low, high = np.sort([rng.integers(0, nodes, EDGES), rng.integers(0, nodes, EDGES)], axis=0)
    names = rng.permutation(nodes + 1)
    random = pl.DataFrame({"a": names[low], "b": names[high + 1]})
    yield "random", random, int(names[0])
    yield "text ids", random.select(("node-" + pl.all().cast(pl.String)).name.keep()), f"node-{names[0]}"
    numbers = np.arange(EDGES)
    yield "chain", pl.DataFrame({"a": numbers, "b": numbers + 1}), 0
    yield "star", pl.DataFrame({"a": numbers * 0, "b": numbers + 1}), 0


def searched(search, pairs, start):
    rows = {start: (0, None)}
    for parent, node in search(nx.Graph(pairs), start):
        rows[node] = (rows[parent][0] + 1, parent)
    return rows


def grouped(groups):
    return [(node, number, len(group)) for number, group in enumerate(groups) for node in group]


def edge_jobs(pairs, start):
    search = {"start": [start], "directed": False}
    yield "graph_bfs", search, lambda: searched(nx.bfs_edges, pairs, start)
    yield "graph_dfs", search, lambda: searched(nx.dfs_edges, pairs, start)
    yield "graph_topological_sort", {}, lambda: grouped(nx.topological_generations(nx.DiGraph(pairs)))
    yield "graph_connected_components", {}, lambda: grouped(nx.connected_components(nx.Graph(pairs)))


def inherited(links, rules):
    graph, effective = nx.DiGraph(links), {}
    for node in nx.topological_sort(graph):
        effects = effective[node] = dict(effective.get(next(graph.predecessors(node), None), ()))
        for area, effect in rules.get(node, ()):
            effects[area] = max(effect, effects.get(area, effect))
    return [(node, *rule) for node, effects in effective.items() for rule in effects.items()]


def linked(columns):
    graph = nx.empty_graph(len(columns[0]))
    for column in columns:
        rows_by_value = {}
        for row, value in enumerate(column):
            rows_by_value.setdefault(value, []).append(row)
        graph.add_edges_from(link for rows in rows_by_value.values() for link in pairwise(rows))
    return grouped(nx.connected_components(graph))


def compare(primitive, shape, rival, data, params):
    if sys.argv[2:] and not {primitive, shape} & set(sys.argv[2:]):
        return
    registry = dale.DataRegistry()
    for name, table in data.items():
        registry.create(table.kind, table, name=name)
    params = {name: name for name in data} | params | {"name": "result", "confirm": True}
    sizes = []

    def ours():
        sizes.append(dale.call_primitive(registry, primitive, params).handle.size)
        registry.release("result")

    (mine,) = best_times(ours)
    (theirs,) = best_times(lambda: sizes.append(len(rival())), rounds=1)
    assert len(set(sizes)) == 1, sizes
    print_row(primitive, shape, mine, theirs, theirs / mine)


def compare_hierarchy():
    ids = np.arange(1, EDGES + 1)
    nodes = pl.DataFrame({"id": ids, "up": rng.integers(ids // 8, ids // 2 + 1)})
    holders = (EDGES ** rng.random(EDGES // 50)).astype(int)
    areas, effects = rng.integers(0, 4, len(holders)), rng.choice(["allow", "deny"], len(holders))
    rules = pl.DataFrame({"on": holders, "area": areas, "effect": effects})
    links, by_node = nodes.select("up", "id").rows(), rules.rows_by_key("on")
    data = {
        "nodes_index_handle": dale.Table(nodes).as_dict(["id"], "record"),
        "rules_handle": dale.Table(rules),
    }
    params = {"parent_field": "up", "rule_node_field": "on", "group_field": "area", "value_field": "effect"}
    params["priority"] = ["deny", "allow"]
    compare("graph_walk_resolve", "tree", lambda: inherited(links, by_node), data, params)


def compare_entities():
    people = pl.DataFrame({name: rng.integers(0, EDGES, EDGES) for name in ("phone", "card")})
    columns = [column.to_list() for column in people]
    params = {"match_fields": people.columns, "as": "person"}
    compare("resolve_entities", "two fields", lambda: linked(columns), {"handle": dale.Table(people)}, params)


print_header("Primitive", "Graph", "DALE, s", "NetworkX, s", "Times faster")
for shape, edges, start in shapes():
    for primitive, options, rival in edge_jobs(edges.rows(), start):
        # NetworkX takes seconds a run, so the other shapes are timed only when they are named.
        if shape == "random" or sys.argv[2:]:
            ends = {"source_field": "a", "target_field": "b"}
            compare(primitive, shape, rival, {"handle": dale.Table(edges)}, ends | options)
compare_hierarchy()
compare_entities()
