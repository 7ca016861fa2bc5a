"""Searches that follow each node's edges in row order.

They are plain loops because no graph library promises the order in which it visits nodes.
"""

from dataclasses import dataclass
from typing import Self

import polars as pl

import dale
from dale_graph.edges import Graph

_UNSEEN = -1


@dataclass(frozen=True)
class Links:
    """The nodes that node `n` leads to are `targets[offsets[n] : offsets[n + 1]]`."""

    offsets: list[int]
    targets: list[int]

    @classmethod
    def of(cls, graph: Graph, size: int, directed: bool = True) -> Self:
        edges = pl.DataFrame({"source": graph.sources, "target": graph.targets, "row": graph.rows})
        if not directed:
            edges = pl.concat([edges, edges.select(source="target", target="source", row="row")])
        edges = edges.sort(pl.col("source").cast(pl.Int64) * 2**32 + pl.col("row"))
        offsets = edges["source"].search_sorted(dale.row_numbers(size + 1), "left")
        return cls(offsets.to_list(), edges["target"].to_list())


def search(links: Links, starts: list[int], max_depth: int | None, *, depth_first: bool) -> pl.DataFrame:
    """The `node`, `depth` and `parent` of each visit, in order."""
    if not depth_first:
        order, depths, parents = _breadth_first(links, starts, max_depth)
    else:
        shortest = None if max_depth is None else _breadth_first(links, starts, max_depth)[1]
        order, depths, parents = _depth_first(links, starts, shortest)
    nodes = pl.Series(order, dtype=pl.UInt32)
    depth, parent = (pl.Series(each, dtype=pl.Int64).gather(nodes) for each in (depths, parents))
    return pl.DataFrame({"node": nodes, "depth": depth, "parent": parent.cast(pl.UInt32, strict=False)})


def levels(links: Links) -> pl.Series:
    """The most edges on any path into each node. It is missing for a node on or below a loop."""
    offsets, targets, size = links.offsets, links.targets, len(links.offsets) - 1
    waiting, found = [0] * size, [0] * size
    for target in targets:
        waiting[target] += 1
    # Nodes are taken level by level, so the last source to release a node is its highest.
    ready = [node for node in range(size) if not waiting[node]]
    for node in ready:
        for target in targets[offsets[node] : offsets[node + 1]]:
            waiting[target] -= 1
            if not waiting[target]:
                found[target] = found[node] + 1
                ready.append(target)
    return dale.blank_where(pl.Series(found, dtype=pl.Int64), pl.Series(waiting, dtype=pl.Int64) > 0)


def _started(links: Links, starts: list[int]) -> tuple[list[int], list[int]]:
    """Each node's depth and parent, when only the starts have been seen."""
    size = len(links.offsets) - 1
    depths = [_UNSEEN] * size
    for start in starts:
        depths[start] = 0
    return depths, [_UNSEEN] * size


def _breadth_first(
    links: Links, starts: list[int], max_depth: int | None
) -> tuple[list[int], list[int], list[int]]:
    offsets, targets = links.offsets, links.targets
    order, (depths, parents) = list(starts), _started(links, starts)
    for node in order:
        depth = depths[node]
        if depth == max_depth:
            break
        for target in targets[offsets[node] : offsets[node + 1]]:
            if depths[target] == _UNSEEN:
                depths[target], parents[target] = depth + 1, node
                order.append(target)
    return order, depths, parents


def _depth_first(
    links: Links, starts: list[int], shortest: list[int] | None
) -> tuple[list[int], list[int], list[int]]:
    """With `shortest`, each node's fewest hops, the walk takes no detour."""
    offsets, targets = links.offsets, links.targets
    order, (depths, parents), next_edges = list[int](), _started(links, starts), list(offsets)
    for node in starts:
        order.append(node)
        while node != _UNSEEN:
            depth = depths[node] + 1
            for edge in range(next_edges[node], offsets[node + 1]):
                target = targets[edge]
                if depths[target] == _UNSEEN and (shortest is None or shortest[target] == depth):
                    next_edges[node], depths[target], parents[target] = edge + 1, depth, node
                    order.append(node := target)
                    break
            else:
                node = parents[node]
    return order, depths, parents
