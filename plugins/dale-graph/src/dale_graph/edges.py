"""A list of edges, read as a graph whose nodes are numbered in order of first appearance."""

from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

import dale

Match = Literal["exact", "loose"] | None


class EdgeParams(dale.NewHandleParams):
    handle: dale.ListHandle
    source_field: dale.FieldName
    target_field: dale.FieldName

    def links(self) -> str:
        """The edges in words."""
        return f"from {dale.in_words(self.source_field)} to {dale.in_words(self.target_field)}"


@dataclass(frozen=True)
class Graph:
    """Nodes, and the edges between their numbers.

    Attributes:
        nodes: Each node's value. A row that lacks one end is no edge, but its other end is a node.
        rows: The row that each edge comes from.
    """

    nodes: dale.Column
    sources: pl.Series
    targets: pl.Series
    rows: pl.Series

    @property
    def size(self) -> int:
        """The number of nodes."""
        return len(self.nodes.values)


@dale.once_per_step
def read_graph(registry: dale.DataRegistry, params: EdgeParams) -> Graph:
    """The graph that a step names."""
    table = registry.data(params.handle)
    source, target = table.columns([params.source_field, params.target_field])
    places = dale.row_numbers(2 * table.height)
    both = pl.concat(dale.unify([source, target]), rechunk=True)
    ends = dale.Column("node", both, dale.first_doubt([source, target]), dale.shared_traits([source, target]))
    ends = ends.take(places // 2 + places % 2 * table.height)
    first = dale.first_rows([ends])
    is_new = (first == places) & ends.values.is_not_null()
    codes = (is_new.cum_sum() - 1)[first]
    edges = pl.DataFrame({"source": codes.gather_every(2), "target": codes.gather_every(2, 1)})
    edges = edges.with_row_index("row").filter(source.values.is_not_null() & target.values.is_not_null())
    return Graph(ends.take(is_new.arg_true()), edges["source"], edges["target"], edges["row"])


def find_nodes(values: dale.Column, nodes: dale.Column, match: Match) -> pl.Series:
    """Each value's place among the distinct `nodes`, or missing. `match` settles near misses."""
    places = _places(values, dale.Matches.on([values], [nodes], right_unique=True))
    lost = places.is_null() & values.values.is_not_null()
    if match == "exact" or not values.kind == nodes.kind == "str" or not lost.any():
        return places
    strays = replace(values, values=dale.blank_where(values.values, ~lost))
    near = dale.Matches.on([_loose(strays)], [_loose(nodes)])
    if match is None and (near.counts > 0).any():
        row = (near.counts > 0).arg_true()[0]
        raise dale.TypeMismatchError(
            f"A value of {dale.quote(values.name)} matches no node, but differs from one only in letter "
            'case, spaces, invisible characters or Unicode form. Set "match": "loose" to match them, or '
            '"exact" to keep them apart.',
            {"field": values.name[:60], "settle": ["match"]},
            found=values.cell(row),
        )
    return places.fill_null(_places(values, near))


def _places(values: dale.Column, found: dale.Matches) -> pl.Series:
    values.reject(found.counts > 1, "matches several nodes. Spell each id one way.", dale.DuplicateKeyError)
    return found.pairs(keep_unmatched=True)[1]


def _loose(ids: dale.Column) -> dale.Column:
    return dale.Column(ids.name, ids.values.to_frame("id").select(dale.loose_key(pl.col("id"))).to_series())


def price_nodes(registry: dale.DataRegistry, params: EdgeParams, numbers: int) -> dale.CostEstimate:
    """The price of a row for each node, with this many whole numbers beside it."""
    graph = read_graph(registry, params)
    return dale.CostEstimate(graph.size, dale.size_of(graph.nodes.values) + 8 * numbers * graph.size)
