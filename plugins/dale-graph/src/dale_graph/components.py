"""Groups of connected nodes."""

from functools import partial

import polars as pl

import dale
from dale_graph.edges import EdgeParams, price_nodes, read_graph


@dale.primitive(
    "graph_connected_components",
    EdgeParams,
    cost_estimator=partial(price_nodes, numbers=2),
    decimals=True,
    needs="named",
    says=lambda params: f"group the nodes that links {params.links()} connect, in either direction",
    creates_handle=True,
    keywords="cluster linked network ring island community connected together",
    example=dale.Example(
        data={"transfers": [{"a": "ana", "b": "bo"}, {"a": "cy", "b": None}, {"a": "di", "b": "bo"}]},
        params={"handle": "transfers", "source_field": "a", "target_field": "b"},
        gives=[
            {"node": "ana", "component": 1, "size": 3},
            {"node": "bo", "component": 1, "size": 3},
            {"node": "cy", "component": 2, "size": 1},
            {"node": "di", "component": 1, "size": 3},
        ],
    ),
)
def graph_connected_components(registry: dale.DataRegistry, params: EdgeParams) -> dale.Table:
    """Group the nodes that edges connect, in either direction: {node, component, size}.

    Nodes come in order of first appearance, and components are numbered from 1 in that order. A row that
    lacks one end is no edge, but its other end is a node.
    """
    from dale_graph import sparse

    graph = read_graph(registry, params)
    found = sparse.components(graph.size, sparse.array(graph.sources), sparse.array(graph.targets))
    labels = pl.Series(found, dtype=pl.Int64)
    sizes = labels.unique_counts().gather(labels)
    return dale.Table.of([graph.nodes, dale.Column("component", labels + 1), dale.Column("size", sizes)])
