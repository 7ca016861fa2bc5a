"""Graph algorithms on numbered nodes. SciPy is slow to load, so import this only when a step runs."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csgraph, csr_array  # type: ignore[import-untyped, unused-ignore]

Numbers = NDArray[Any]


def components(size: int, sources: Numbers, targets: Numbers) -> Numbers:
    """Each node's connected group, numbered from 0 in order of the groups' lowest nodes."""
    labels: Numbers = csgraph.connected_components(_matrix(size, sources, targets), directed=False)[1]
    return labels


def strong_components(size: int, sources: Numbers, targets: Numbers) -> Numbers:
    """A label shared by nodes that reach each other. No edge leads to a higher label."""
    labels: Numbers = csgraph.connected_components(_matrix(size, sources, targets), connection="strong")[1]
    # That order comes from SciPy's algorithm and is not among its promises.
    assert (labels[sources] >= labels[targets]).all()
    return labels


def longest_paths(sources: Numbers, targets: Numbers, heights: Numbers) -> Numbers:
    """The most edges on any path into each node, given `heights` that fall along every edge."""
    # An edge costs its fall less a half, so of all the ways down to a node the cheapest has the most edges.
    size = len(heights)
    drops = size - heights
    costs = np.concatenate([heights[sources] - heights[targets] - 0.5, drops])
    rows = np.concatenate([sources, np.full(size, size, sources.dtype)])
    columns = np.concatenate([targets, np.arange(size, dtype=targets.dtype)])
    cheapest = csgraph.dijkstra(_in_order(size + 1, rows, columns, costs), indices=size)
    levels: Numbers = (2 * (drops - cheapest[:size])).astype(np.int64)
    return levels


def breadth_first(root: int, sources: Numbers, targets: Numbers) -> tuple[Numbers, Numbers]:
    """The nodes in visiting order from `root`, the last node, and each node's parent (negative for none)."""
    order, parents = csgraph.breadth_first_order(_in_order(root + 1, sources, targets), root)
    return order, parents


def depth_first(root: int, sources: Numbers, targets: Numbers) -> tuple[Numbers, Numbers]:
    """As `breadth_first`, depth first."""
    # SciPy rescans a node's edges each time it comes back to it, which is quadratic on a hub. So each edge
    # becomes a node of its own, which leads to the edge's target and then to the next edge from its source.
    size = root + 1
    graph = _in_order(size, sources, targets)
    sources, targets = np.repeat(np.arange(size, dtype=np.int32), np.diff(graph.indptr)), graph.indices
    links = np.arange(size, size + len(sources), dtype=np.int32)
    follows = np.append(False, sources[1:] == sources[:-1])[: len(sources)]
    rows = np.concatenate([links, np.where(follows, links - 1, sources)])
    chained = _matrix(size + len(sources), rows, np.concatenate([targets, links]))
    visited, through = csgraph.depth_first_order(chained, root)
    visited = visited[visited < size]
    parents = np.full(size, -1, np.int32)
    parents[visited[1:]] = sources[through[visited[1:]] - size]
    return visited, parents


def _matrix(size: int, sources: Numbers, targets: Numbers) -> Any:
    return csr_array((np.ones(len(sources)), (sources, targets)), shape=(size, size))


def _in_order(size: int, sources: Numbers, targets: Numbers, costs: Numbers | None = None) -> Any:
    """A matrix that keeps each node's edges in their order, where SciPy would sort and merge them."""
    count = len(sources)
    by_source = csr_array((targets, (sources, np.arange(count, dtype=np.int32))), shape=(size, count))
    weights = np.ones(count) if costs is None else costs[by_source.indices]
    return csr_array((weights, by_source.data, by_source.indptr), shape=(size, size))


def array(numbers: pl.Series) -> Numbers:
    """Node numbers in the form that SciPy works on."""
    return numbers.cast(pl.Int32).to_numpy()
