"""Nodes in dependency order."""

from functools import partial

import polars as pl

import dale
from dale_graph.edges import EdgeParams, price_nodes, read_graph
from dale_graph.searches import Links, levels


@dale.primitive(
    "graph_topological_sort",
    EdgeParams,
    cost_estimator=partial(price_nodes, numbers=1),
    decimals=True,
    needs="named",
    says=lambda params: f"order the nodes so that every link {params.links()} leads forward",
    creates_handle=True,
    keywords="dependency order prerequisite build schedule stage before after cycle circular loop",
    example=dale.Example(
        data={"steps": [{"first": "test", "then": "ship"}, {"first": "build", "then": "test"}]},
        params={"handle": "steps", "source_field": "first", "target_field": "then"},
        gives=[{"node": "build", "level": 0}, {"node": "test", "level": 1}, {"node": "ship", "level": 2}],
    ),
)
def graph_topological_sort(registry: dale.DataRegistry, params: EdgeParams) -> dale.Table:
    """Order nodes so that each edge's source comes before its target: {node, level}.

    A node that no edge leads to has level 0; any other is one above the highest of its sources. Rows are
    sorted by level, then by first appearance. A loop is `GRAPH_CYCLE`, which names the first row on one. A
    row that lacks one end is no edge, but its other end is a node.
    """
    graph = read_graph(registry, params)
    found = levels(Links.of(graph, graph.size))
    if found.has_nulls():
        from dale_graph import sparse

        looping = sparse.on_a_loop(graph.size, sparse.array(graph.sources), sparse.array(graph.targets))
        source = registry.data(params.handle).column(params.source_field)
        bad = pl.repeat(False, len(source.values), eager=True).scatter(
            graph.rows.filter(pl.Series(looping)), True
        )
        source.reject(bad, "is on a loop, so there is no order. Remove an edge of it.", dale.GraphCycleError)
    table = dale.Table.of([graph.nodes, dale.Column("level", found)])
    return table.take(dale.sort_order(table, [dale.SortKey(field="level")]))
