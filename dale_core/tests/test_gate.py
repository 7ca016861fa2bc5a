"""The cost gate, and who may open it."""

import pytest
from toy_primitives import CATALOG, ROWS, maker, plan, registry_with_rows, repeat, step

import dale

TEN_ROWS = {"handle": "rows", "times": 5, "name": "made"}


@pytest.mark.parametrize("limit", [{"max_result_rows": 9}, {"max_result_bytes": 100}])
def test_growth_past_either_ceiling_is_refused_until_the_host_confirms(limit):
    registry = registry_with_rows(**limit)
    refused = dale.call_primitive(registry, "repeat", TEN_ROWS)
    assert (refused.status, refused.handle, registry.handle_count()) == ("cost_gate_exceeded", None, 1)
    assert (refused.estimate.estimated_rows, refused.estimate.exceeds_threshold) == (10, True)
    assert (
        dale.call_primitive(registry, "repeat", TEN_ROWS | {"confirm": "no"}).status == "cost_gate_exceeded"
    )
    assert dale.call_primitive(registry, "repeat", TEN_ROWS | {"confirm": True}).handle.size == 10


def test_a_step_at_the_ceiling_or_no_larger_than_its_inputs_passes():
    assert dale.call_primitive(registry_with_rows(max_result_rows=10), "repeat", TEN_ROWS).status == "ok"
    registry = registry_with_rows(max_result_rows=1)
    registry.create("list", ROWS, name="more")
    assert (
        dale.call_primitive(registry, "stack", {"handles": ["rows", "more"], "name": "both"}).status == "ok"
    )


@pytest.mark.parametrize("other", ["rows", "copy"])
def test_stacking_a_table_on_itself_or_its_copy_counts_as_growth(other):
    registry = registry_with_rows(max_result_rows=3)
    dale.call_primitive(registry, "repeat", {"handle": "rows", "name": "copy"})
    doubled = dale.call_primitive(registry, "stack", {"handles": ["rows", other], "name": "doubled"})
    assert doubled.status == "cost_gate_exceeded"


def test_a_low_estimate_gains_nothing():
    few_rows = maker("few_rows", repeat, cost_estimator=lambda r, p: dale.CostEstimate(1, 10**6))
    few_bytes = maker("few_bytes", repeat, cost_estimator=lambda r, p: dale.CostEstimate(10, 1))
    with pytest.raises(dale.InternalError, match="more rows than it estimated"):
        dale.call_primitive(registry_with_rows(few_rows), "few_rows", TEN_ROWS)
    registry = registry_with_rows(few_bytes, max_result_bytes=100)
    assert dale.call_primitive(registry, "few_bytes", TEN_ROWS).status == "cost_gate_exceeded"
    assert "made" not in registry


def test_a_plan_asks_the_host_and_cannot_confirm_for_itself():
    options = {"catalog": CATALOG, "limits": dale.RegistryLimits(max_result_rows=5), "rows": ROWS}
    growing, asked = plan(step("repeat", **TEN_ROWS)), []
    with pytest.raises(dale.CostGateError, match="10 rows"):
        dale.run_plan(growing, approve=asked.append, **options)
    assert [(estimate.primitive, estimate.estimated_rows) for estimate in asked] == [("repeat", 10)]
    answer = dale.run_plan(growing, approve=lambda estimate: True, **options)
    assert (answer.value, answer.log.entries[0].approved) == (ROWS * 5, True)
    with pytest.raises(dale.InvalidParamsError, match="only the host"):
        dale.run_plan(plan(step("repeat", **TEN_ROWS, confirm=True)), **options)


def test_text_built_inside_a_predicate_is_priced_for_any_primitive():
    class Params(dale.NewHandleParams):
        handle: dale.ListHandle
        predicate: dale.Predicate

    text = {"field": "city"}
    for _ in range(8):
        text = {"fn": "replace", "args": [text, {"const": "o"}, {"const": "o" * 100}]}
    registry = registry_with_rows(maker("keep", lambda r, p: pytest.fail("it ran"), Params))
    params = {"handle": "rows", "name": "made", "predicate": {"field": "city", "op": "==", "value": text}}
    assert dale.call_primitive(registry, "keep", params).estimate.estimated_bytes >= 100**8
