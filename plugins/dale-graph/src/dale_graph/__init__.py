"""DALE primitives over hierarchies, networks and linked records."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_graph.walking import graph_walk_resolve

    return [graph_walk_resolve]
