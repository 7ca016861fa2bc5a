import fake_plugins
import pytest
from fake_plugins import count, counting_plan, offering

import dale

machine = fake_plugins.machine


def needing(requires):
    return counting_plan("tally", requires=requires)


def test_the_log_and_a_saved_plan_say_who_ran_each_step(machine):
    machine.install("tools", offering("tally"), version="1.4")
    log = dale.run_plan(counting_plan("tally")).log
    plan = dale.plan_from_log(log, "count", "made")
    assert (log.entries[0].distribution, log.entries[0].version) == ("tools", "1.4")
    assert (plan.requires, plan.ran_with) == ({"tools": ">=1.4,<2"}, {"tally": "tools 1.4"})
    assert dale.run_plan(plan).log.entries[0].status == "ok"


def test_a_plan_says_everything_that_must_be_installed(machine):
    machine.install("tools", offering("tally"))
    with pytest.raises(dale.PrimitiveNotFoundError) as caught:
        dale.run_plan(needing({"Tools": ">=2", "maps": "*", "dale-core": ">=0.1"}))
    assert "tools>=2 (1.0 is installed) and maps (not installed)" in str(caught.value)
    assert "a source that you trust" in str(caught.value)


def test_a_plan_may_require_a_distribution_that_is_no_plugin(machine):
    machine.install("tools", offering("tally"))
    assert dale.run_plan(needing({"pytest": f"=={pytest.__version__}"})).value == [{"n": 0}]
    with pytest.raises(dale.PrimitiveNotFoundError, match=f"{pytest.__version__} is installed"):
        dale.run_plan(needing({"pytest": "<1"}))


def test_a_plan_says_what_the_policy_must_allow(machine):
    machine.install("tools", offering("tally"))
    machine.policy("[plugins]")
    with pytest.raises(dale.PolicyError, match=r'tools = "==1.0" under \[plugins\]'):
        dale.run_plan(needing({"tools": ">=1"}))
    assert not machine.imported()


def test_a_plan_says_that_its_family_is_broken(machine):
    machine.install("tools", "import absent_library")
    with pytest.raises(dale.PrimitiveNotFoundError, match=r"tools 1.0, which is broken.*absent_library"):
        dale.run_plan(needing({"tools": ">=1"}))


@pytest.mark.parametrize("requires", [{"tools": "1.0"}, {"--index-url=x": ""}, {"tools": '==="$(id)'}])
def test_only_a_name_and_a_range_can_be_required(machine, requires):
    with pytest.raises(dale.InvalidPlanError, match="version range"):
        dale.run_plan(needing(requires))


AUDITOR = """
import dale
heard = []

@dale.hookimpl
def dale_before_call(call):
    return "too many" if call.params.rows > 5 else None

@dale.hookimpl
def dale_after_call(call, outcome):
    heard.append((call.primitive.owner, outcome.error.code if outcome.error else outcome.output.status))
"""


def test_a_veto_refuses_and_an_auditor_hears_every_ending(machine):
    machine.install("tools", offering("tally"))
    machine.install("auditor", AUDITOR)
    count("tally")
    count("tally", 3, dale.DataRegistry(dale.RegistryLimits(max_result_rows=2)))
    with pytest.raises(dale.PolicyError, match="Refused by auditor: too many"):
        count("tally", 6, confirm=True)
    endings = ["ok", "cost_gate_exceeded", "POLICY_REFUSED"]
    assert __import__("auditor").heard == [("tools 1.0", ending) for ending in endings]


@pytest.mark.parametrize("hook", ["dale_before_call", "dale_after_call"])
def test_a_call_hook_that_raises_fails_the_step(machine, hook):
    machine.install("tools", offering("tally"))
    machine.install("auditor", f"import dale\n@dale.hookimpl\ndef {hook}(): 1 / 0")
    registry = dale.DataRegistry()
    with pytest.raises(dale.InternalError, match=r"auditor 1\.0"):
        count("tally", registry=registry)
    assert registry.handle_count() == 0
    assert [plugin.distribution for plugin in registry.catalog.watchers(hook)] == ["auditor"]
