"""An id that differs from a node only in spelling stops the step, until `match` settles it."""

import pytest

import dale
from dale.testing import run


def settled(primitive, **step):
    with pytest.raises(dale.TypeMismatchError) as caught:
        run(primitive, **step)
    assert caught.value.details["settle"] == ["match"]
    return [[tuple(row.values()) for row in run(primitive, **step, match=way)] for way in ("loose", "exact")]


@pytest.mark.parametrize("primitive", ["graph_bfs", "graph_dfs"])
def test_a_start(primitive):
    step = {"handle": [{"a": "app", "b": "db"}], "source_field": "a", "target_field": "b"}
    loose, exact = settled(primitive, **step, start=["App "])
    assert (loose, exact) == ([("app", 0, None), ("db", 1, "app")], [("App ", 0, None)])


@pytest.mark.parametrize(("manager", "who", "reached"), [("ANA", "ana", ["ana"]), ("ana", "Ana", [])])
def test_a_parent_or_a_rule(manager, who, reached):
    loose, exact = settled(
        "graph_walk_resolve",
        nodes_index_handle={"ana": {"manager": None}, "bo": {"manager": manager}},
        parent_field="manager",
        rules_handle=[{"who": who, "system": "wiki", "effect": "deny"}],
        rule_node_field="who",
        group_field="system",
        value_field="effect",
        priority=["deny"],
    )
    assert ([row[0] for row in loose], [row[0] for row in exact]) == (["ana", "bo"], reached)
