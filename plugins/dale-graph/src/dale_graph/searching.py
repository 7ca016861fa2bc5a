"""Breadth-first and depth-first search from several starts at once."""

import numpy as np
import polars as pl

from dale_graph import sparse
from dale_graph.edges import Graph
from dale_graph.forest import depths
from dale_graph.sparse import Numbers


def search(
    graph: Graph, starts: pl.Series, max_depth: int | None, *, directed: bool, depth_first: bool
) -> pl.DataFrame:
    """The `node`, `depth` and `parent` of each visit, in order. Starts may lie past the graph's nodes."""
    sources, targets, first = sparse.array(graph.sources), sparse.array(graph.targets), sparse.array(starts)
    if not directed:
        sources, targets = (
            np.column_stack([sources, targets]).ravel(),
            np.column_stack([targets, sources]).ravel(),
        )
    # One more node leads to every start, and nothing else does.
    root = max(graph.size, int(first.max(initial=0)) + 1)
    is_start = np.zeros(root, bool)
    is_start[first] = True
    onwards = ~is_start[targets]
    sources = np.concatenate([np.full(len(first), root, np.int32), sources[onwards]])
    targets = np.concatenate([first, targets[onwards]])
    if depth_first and max_depth is not None:
        hops = _depths(root, sparse.breadth_first(root, sources, targets)[1])
        shortest = hops[targets] == hops[sources] + 1
        sources, targets = sources[shortest], targets[shortest]
    order, parents = (sparse.depth_first if depth_first else sparse.breadth_first)(root, sources, targets)
    order = order[1:]
    steps = pl.DataFrame({"node": order, "depth": _depths(root, parents)[order], "parent": parents[order]})
    steps = steps.with_columns(pl.when(pl.col("parent") != root).then("parent").cast(pl.UInt32))
    return steps if max_depth is None else steps.filter(pl.col("depth") <= max_depth)


def _depths(root: int, parents: Numbers) -> Numbers:
    """Each node's depth, which is 0 for a start and -1 for the root and for a node not reached."""
    tree = pl.Series(np.where(parents < 0, np.arange(root + 1), parents)).cast(pl.UInt32)
    return (depths(tree).cast(pl.Int64) - 1).to_numpy()
