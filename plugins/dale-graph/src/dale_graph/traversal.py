"""Everything that can be reached from some nodes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_graph.edges import EdgeParams, Graph, Match, find_nodes, read_graph
from dale_graph.searches import Links, search


class TraversalParams(EdgeParams):
    start: list[dale.Scalar] | None = Field(None, min_length=1, max_length=10_000)
    start_handle: dale.Handle | None = Field(None, description="a set, a dict's keys, or rows")
    start_field: Annotated[dale.FieldName | None, dale.FieldOf("start_handle")] = None
    max_depth: int | None = Field(None, ge=0, lt=2**31)
    directed: bool = True
    match: Match = None

    @model_validator(mode="after")
    def _one_way_to_start(self) -> Self:
        if (self.start is None) == (self.start_handle is None):
            raise ValueError("give either start or start_handle")
        if self.start_field is not None and self.start_handle is None:
            raise ValueError("start_field needs start_handle")
        return self


@dataclass(frozen=True)
class _Visit:
    nodes: dale.Column
    steps: pl.DataFrame
    lone_starts: int


def _start_values(registry: dale.DataRegistry, params: TraversalParams) -> dale.Column:
    if params.start_handle is None:
        values = dale.to_series(list(map(dale.as_written, params.start or [])))
        return dale.Table.of([dale.Column("start", values)]).settled().column("start")
    table = registry.data(params.start_handle)
    if params.start_field is not None:
        return table.column(params.start_field)
    if table.kind == "dict":
        return table.key()
    if len(table.names) > 1:
        raise dale.InvalidParamsError(
            f"{dale.quote(params.start_handle)} has several fields. Give start_field."
        )
    return table.column(table.names[0] if table.names else "start")


def _place_starts(graph: Graph, starts: dale.Column, match: Match) -> tuple[dale.Column, pl.Series]:
    """The nodes, followed by any starts that are in no row, and each start's number."""
    if starts.kind == "str" and graph.nodes.kind in ("date", "datetime"):
        starts = dale.Column(starts.name, starts.times())
    elif starts.kind in ("date", "datetime") and graph.nodes.traits.time:
        text = dale.to_text(starts.values)
        starts = dale.Column(starts.name, text, None, dale.settle_traits(text))
    starts = starts.take((starts.keys().is_first_distinct() & starts.values.is_not_null()).arg_true())
    numbers = find_nodes(starts, graph.nodes, match)
    alone = numbers.is_null()
    values = pl.concat(dale.unify([graph.nodes, starts.take(alone.arg_true())]))
    return replace(graph.nodes, values=values), numbers.fill_null(alone.cum_sum() + graph.size - 1)


def _visit(registry: dale.DataRegistry, params: TraversalParams, *, depth_first: bool) -> _Visit:
    graph = read_graph(registry, params)
    nodes, starts = _place_starts(graph, _start_values(registry, params), params.match)
    links = Links.of(graph, len(nodes.values), params.directed)
    order = starts.unique(maintain_order=True).to_list()
    steps = search(links, order, params.max_depth, depth_first=depth_first)
    return _Visit(nodes, steps, len(nodes.values) - graph.size)


_breadth_first = dale.once_per_step(partial(_visit, depth_first=False))
_depth_first = dale.once_per_step(partial(_visit, depth_first=True))


def _price(
    search: Callable[[dale.DataRegistry, TraversalParams], _Visit],
    registry: dale.DataRegistry,
    params: TraversalParams,
) -> dale.CostEstimate:
    visit = search(registry, params)
    sizes = dale.cell_bytes(visit.nodes.values)
    gap = dale.cell_width(visit.nodes.values.dtype)
    by_row = sizes[visit.steps["node"]] + sizes[visit.steps["parent"]].fill_null(gap) + 8
    return dale.CostEstimate(visit.steps.height, int(by_row.sum()))


def _table(visit: _Visit) -> dale.Table:
    nodes, steps = visit.nodes, visit.steps
    parents = nodes.named("parent").take(steps["parent"])
    table = dale.Table.of([nodes.take(steps["node"]), dale.Column("depth", steps["depth"]), parents])
    lone = f"Starts that are in no row, and so reach only themselves: {visit.lone_starts:,}."
    return table.changed(remarks=(lambda: lone,)) if visit.lone_starts else table


def _needs(params: TraversalParams) -> Literal["all", "named"]:
    return "all" if params.start_handle and params.start_field is None else "named"


def _says(order: str, params: TraversalParams) -> str:
    starts = params.start_handle or dale.clip(json.dumps(params.start, ensure_ascii=False), 200)
    field = f"{dale.in_words(params.start_field)} of " if params.start_field else ""
    limit = "" if params.max_depth is None else f", to a depth of {params.max_depth:,}"
    links = params.links() + " and back" * (not params.directed)
    return f"follow links {links}, starting at {field}{starts}, {order}{limit}"


def _example(*visited: tuple[str, int, str | None]) -> dale.Example:
    return dale.Example(
        data={"uses": [{"a": "app", "b": "web"}, {"a": "app", "b": "db"}, {"a": "web", "b": "tls"}]},
        params={"handle": "uses", "source_field": "a", "target_field": "b", "start": ["app"]},
        gives=[{"node": node, "depth": depth, "parent": parent} for node, depth, parent in visited],
    )


@dale.primitive(
    "graph_bfs",
    TraversalParams,
    cost_estimator=partial(_price, _breadth_first),
    decimals=True,
    needs=_needs,
    says=partial(_says, "nearest first"),
    creates_handle=True,
    keywords="reachable downstream upstream impact descendants reports hops shortest path indirect",
    example=_example(("app", 0, None), ("web", 1, "app"), ("db", 1, "app"), ("tls", 2, "web")),
)
def graph_bfs(registry: dale.DataRegistry, params: TraversalParams) -> dale.Table:
    """Follow edges from the start nodes, nearest first: {node, depth (fewest hops), parent}.

    Starts have depth 0 and no parent, and are taken in the order given; a node's edges are followed in row
    order. Each node comes once, so loops are harmless. A start that is in no row reaches only itself. If it
    differs from a node only in case or spaces, the step stops unless `match` is set.
    """
    return _table(_breadth_first(registry, params))


@dale.primitive(
    "graph_dfs",
    TraversalParams,
    cost_estimator=partial(_price, _depth_first),
    decimals=True,
    needs=_needs,
    says=partial(_says, "one branch at a time"),
    creates_handle=True,
    keywords="depth first outline tree order indented preorder subtree bill of materials",
    example=_example(("app", 0, None), ("web", 1, "app"), ("tls", 2, "web"), ("db", 1, "app")),
)
def graph_dfs(registry: dale.DataRegistry, params: TraversalParams) -> dale.Table:
    """Follow edges from the start nodes, one branch at a time: {node, depth, parent}.

    It reaches the same nodes as `graph_bfs`, with starts and edges taken in the same order. `depth` counts
    the path that the walk took. With `max_depth` it keeps to shortest paths, so that a detour never hides a
    node that is within reach.
    """
    return _table(_depth_first(registry, params))
