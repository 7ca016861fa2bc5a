"""DALE primitives over hierarchies, networks and linked records."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_graph.components import graph_connected_components
    from dale_graph.entities import resolve_entities
    from dale_graph.topological import graph_topological_sort
    from dale_graph.traversal import graph_bfs, graph_dfs
    from dale_graph.walk_resolve import graph_walk_resolve

    return [
        graph_bfs,
        graph_connected_components,
        graph_dfs,
        graph_topological_sort,
        graph_walk_resolve,
        resolve_entities,
    ]
