"""Rules inherited down a hierarchy."""

import json
from dataclasses import dataclass, replace
from typing import Annotated

import polars as pl
from pydantic import Field

import dale
from dale_graph.edges import Match, find_nodes
from dale_graph.forest import ranges, roots
from dale_graph.inheritance import Inheritance

RuleField = Annotated[dale.FieldName, dale.FieldOf("rules_handle")]


class GraphWalkResolveParams(dale.NewHandleParams):
    nodes_index_handle: dale.DictHandle = Field(description="nodes keyed by id, from index_by")
    parent_field: dale.FieldName
    rules_handle: dale.ListHandle
    rule_node_field: RuleField
    group_field: RuleField
    value_field: RuleField
    priority: dale.Priority
    match: Match = None


@dataclass(frozen=True)
class _Walk:
    ids: dale.Column
    inheritance: Inheritance
    holder_of: pl.Series
    groups_by_holder: pl.Series
    idle_rules: int


def _tree(
    ids: dale.Column, parent: dale.Column, ruled: dale.Column, match: Match
) -> tuple[pl.Series, pl.Series]:
    """Each node's parent and each rule's node. Parents with no row follow the nodes, then one root."""
    parents, rule_nodes = find_nodes(parent, ids, match), find_nodes(ruled, ids, match)
    count = len(parents)
    orphans = (parents.is_null() & parent.values.is_not_null()).arg_true()
    if len(orphans):
        outside = parent.take(orphans)
        first = dale.first_rows([outside])
        distinct = first.unique()
        parents = parents.scatter(orphans, first + count)
        strays = replace(ruled, values=dale.blank_where(ruled.values, rule_nodes.is_not_null()))
        rule_nodes = rule_nodes.fill_null(distinct[find_nodes(strays, outside.take(distinct), match)] + count)
    root = count + len(orphans)
    parents = parents.extend_constant(None, len(orphans) + 1).fill_null(root).rechunk()
    ends = roots(parents)
    if (ends != root).any():
        looping = dale.row_numbers(count).is_in(ends.implode())
        parent.reject(looping, "leads back to its own node. Correct or clear it.", dale.GraphCycleError)
    return parents, rule_nodes


@dale.once_per_step
def _walk(registry: dale.DataRegistry, params: GraphWalkResolveParams) -> _Walk:
    nodes, rules = registry.data(params.nodes_index_handle), registry.data(params.rules_handle)
    if nodes.holds == "records":
        dale.require_unique(nodes.columns(nodes.key_fields), "A node has one parent: keep one row for each.")
    ranks = dale.priority_ranks(rules.column(params.value_field), params.priority)
    groups = dale.first_rows([rules.column(params.group_field)])
    ids = nodes.key()
    parents, rule_nodes = _tree(
        ids, nodes.column(params.parent_field), rules.column(params.rule_node_field), params.match
    )
    placed = pl.DataFrame({"node": rule_nodes, "group": groups, "rank": ranks}).with_row_index("row")
    inheritance = Inheritance.of(parents, placed.drop_nulls("node"))
    counts = inheritance.total_by_holder(pl.ones(rules.height, pl.Int64, eager=True))
    return _Walk(ids, inheritance, inheritance.holder_of.head(nodes.height), counts, rule_nodes.null_count())


def _estimate(registry: dale.DataRegistry, params: GraphWalkResolveParams) -> dale.CostEstimate:
    walk, rules = _walk(registry, params), registry.data(params.rules_handle)
    group, value = (
        dale.cell_bytes(c.values) for c in rules.columns([params.group_field, params.value_field])
    )
    counts = walk.groups_by_holder[walk.holder_of]
    rule_bytes = walk.inheritance.total_by_holder(group + (value.max() or 0))[walk.holder_of]
    size = (counts * dale.cell_bytes(walk.ids.values) + rule_bytes).cast(pl.Float64).sum()
    return dale.CostEstimate(int(counts.sum()), int(size))


def _says(params: GraphWalkResolveParams) -> str:
    return (
        f"for each node of {params.nodes_index_handle} and each {dale.in_words(params.group_field)}: of the "
        f"rules in {params.rules_handle} on it or above it by {dale.in_words(params.parent_field)}, the "
        f"{dale.in_words(params.value_field)} that comes first among "
        + json.dumps(params.priority, ensure_ascii=False)
    )


@dale.primitive(
    "graph_walk_resolve",
    GraphWalkResolveParams,
    cost_estimator=_estimate,
    decimals=True,
    needs="named",
    says=_says,
    creates_handle=True,
    keywords="inherit hierarchy tree org chart manager ancestor parent folder permissions access effective",
    example=dale.Example(
        data={
            "org": {"ana": {"manager": None}, "bo": {"manager": "ana"}},
            "rules": [
                {"who": "ana", "system": "wiki", "effect": "allow"},
                {"who": "bo", "system": "wiki", "effect": "deny"},
            ],
        },
        params={
            "nodes_index_handle": "org",
            "parent_field": "manager",
            "rules_handle": "rules",
            "rule_node_field": "who",
            "group_field": "system",
            "value_field": "effect",
            "priority": ["deny", "allow"],
        },
        gives=[
            {"node_id": "ana", "system": "wiki", "effect": "allow"},
            {"node_id": "bo", "system": "wiki", "effect": "deny"},
        ],
    ),
)
def graph_walk_resolve(registry: dale.DataRegistry, params: GraphWalkResolveParams) -> dale.Table:
    """Pass rules down a hierarchy: {node_id, <group_field>, <value_field>} with each node's winning values.

    A node has a row for each group with a rule on it or on an ancestor. The value earliest in `priority`
    wins, however far up it is set; a value that is not listed is an error. A parent that is no node ends the
    chain: its rules apply below it, but it gets no rows of its own. A loop is `GRAPH_CYCLE`. Nodes keep their
    order, and groups come in order of first appearance in the rules. A parent or a rule that differs from a
    node only in case or spaces stops the step, unless `match` is set.
    """
    walk, rules = _walk(registry, params), registry.data(params.rules_handle)
    counts = walk.groups_by_holder.cast(pl.UInt32)
    ends = counts.cum_sum()
    pairs = ranges((ends - counts)[walk.holder_of], ends[walk.holder_of])
    nodes = dale.list_items(dale.row_numbers(len(walk.holder_of)).repeat_by(counts[walk.holder_of]))
    winners = walk.inheritance.winners()[pairs]
    ruled = [column.take(winners) for column in rules.columns([params.group_field, params.value_field])]
    table = dale.Table.of([walk.ids.named("node_id").take(nodes), *ruled])
    idle = f"Rules that are on no node, and so apply nowhere: {walk.idle_rules:,}."
    return table.changed(remarks=(lambda: idle,)) if walk.idle_rules else table
