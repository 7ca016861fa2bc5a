import json
import os

import fake_plugins
import pytest
from fake_plugins import HEADER, commanding, count, counting_plan, offering

import dale

machine = fake_plugins.machine

LISTED = '[plugins]\ntools = ">=1"\n'
UNUSABLE = {
    "empty file": ("", "[plugins]"),
    "limits alone": ("[limits]\nmax_result_rows = 5", "[plugins]"),
    "not TOML": ("[plugins", "not valid TOML"),
    "unknown table": (LISTED + "[primitive]\ndeny = []", "Did you mean 'primitives'"),
    "unknown list": (LISTED + "[primitives]\ndenny = ['risky']", "Did you mean 'deny'"),
    "unknown limit": (LISTED + "[limits]\nmax_rows = 5", "max_result_rows"),
    "plugins as a list": ("plugins = ['tools']", "must be a table"),
    "range as true": ("[plugins]\ntools = true", "range"),
    "bare version": ("[plugins]\ntools = '1.0'", "range"),
    "no [primitives]": (LISTED + "deny = ['risky']", "go under [primitives]"),
    "no [limits]": (LISTED + "privacy_mode = true", "go under [limits]"),
    "dotted name": (LISTED + "acme.tools = '*'", "quotes"),
    "the core": (LISTED + "dale_core = '*'", "is no plugin"),
    "the whole": (LISTED + "dale = '*'", "is no plugin"),
    "plugin twice": ("[plugins]\ntools = '*'\nTools = '>=2'", "twice"),
    "deny as text": (LISTED + "[primitives]\ndeny = 'risky'", "list of names"),
    "allow of numbers": (LISTED + "[primitives]\nallow = [1]", "list of names"),
    "limit as text": (LISTED + "[limits]\nmax_result_rows = '5'", "whole number"),
    "limit as true": (LISTED + "[limits]\nmax_handles = true", "whole number"),
    "negative limit": (LISTED + "[limits]\nmax_handles = -1", "whole number"),
    "privacy as text": (LISTED + "[limits]\nprivacy_mode = 'false'", "true or false"),
    "misspelt deny": (LISTED + "[primitives]\ndeny = ['riskey']", "Did you mean 'risky'"),
    "misspelt allow": (LISTED + "[primitives]\nallow = ['save']", "Did you mean 'safe'"),
    "absent plugin": (LISTED + "tool = '*'", "Did you mean 'tools'"),
    "out of range": ("[plugins]\ntools = '>=2'", "1.0 is installed"),
    "unknown preference": (LISTED + "[prefer.primitive]\nsafe = 'tools'", "Did you mean 'primitives'"),
    "prefers the unlisted": (LISTED + "[prefer.primitives]\nsafe = 'other'", "one of the [plugins]"),
    "misspelt preference": (LISTED + "[prefer.primitives]\nsave = 'tools'", "does not claim it"),
    "misspelt function": (LISTED + "[functions]\ndeny = ['rownd']", "Did you mean 'round'"),
    "misspelt capability": (LISTED + "[capabilities]\ndeny = ['write_file']", "Did you mean 'write_files'"),
    "allowed capability": (LISTED + "[capabilities]\nallow = ['network']", "unknown key"),
    "lock as text": (LISTED + "[require]\nlock = 'yes'", "true or false"),
    "misspelt suffix": (LISTED + "[prefer.suffixes]\nabc = 'tools'", "does not claim it"),
}


@pytest.fixture
def tools(machine):
    command = commanding(
        "grow",
        "print(dale.call_primitive(dale.DataRegistry(), 'risky', "
        "{'name': 'x', 'rows': 11, 'confirm': True}).status)",
    )
    machine.install("tools", offering("safe", "risky") + command)
    return machine


@pytest.mark.parametrize(("text", "repair"), UNUSABLE.values(), ids=UNUSABLE)
def test_a_policy_that_cannot_be_obeyed_stops_everything(tools, text, repair):
    tools.policy(text)
    for done in (tools.run(counting_plan("safe")), tools.dale("grow"), tools.dale("catalog", "lock")):
        assert (done.status, done.out) == (3, "")
        assert repair in done.err
    for _ in range(2):
        with pytest.raises(dale.PolicyError):
            dale.DataRegistry()
    assert not tools.lock_file.exists()


@pytest.mark.parametrize("path", ["", " ", "absent.toml", ".", "~nobody-at-all/policy.toml"])
def test_a_policy_that_cannot_be_read_stops_everything(tools, path):
    os.environ["DALE_POLICY"] = path
    assert tools.dale("primitives").status == 3
    with pytest.raises(dale.PolicyError):
        dale.list_primitives()
    del os.environ["DALE_POLICY"]
    with pytest.raises(dale.PolicyError):
        dale.Catalog.discover(policy=path)
    assert tools.dale("primitives", "--policy", path).status == 3
    assert not tools.imported()


def test_the_flag_needs_a_file_and_may_stand_anywhere(tools):
    tools.policy_file.write_text(LISTED + "[primitives]\nallow = ['safe']")
    assert tools.dale("primitives", "--policy").status == 3
    for arguments in (
        ["--policy", tools.policy_file, "primitives"],
        ["primitives", f"--policy={tools.policy_file}"],
    ):
        assert [each["name"] for each in json.loads(tools.dale(*arguments, "--json").out)] == ["safe"]


def test_an_unlisted_plugin_is_never_imported(tools):
    tools.install("stranger", offering("odd") + commanding("hello"))
    tools.policy(LISTED)
    for arguments in (
        ["--help"],
        ["hello"],
        ["primitives"],
        ["catalog", "lock"],
        ["catalog", "diff"],
        ["plugins"],
    ):
        done = tools.dale(*arguments)
        assert tools.imported() == {"tools"}
    assert "excluded" in done.out
    with pytest.raises(dale.PrimitiveNotFoundError, match="not in the policy: stranger"):
        count("odd")


def test_names_are_compared_as_installers_compare_them(machine):
    machine.install("Acme_Tools", offering("safe"), version="2.0rc1")
    machine.policy('[plugins]\n"acme.tools" = ">=1"')
    assert dale.get_primitive("safe").owner == "acme-tools 2.0rc1"


@pytest.mark.parametrize(
    "rule", ["deny = ['risky']", "allow = ['safe']", "allow = ['safe', 'risky']\ndeny = ['risky']"]
)
def test_a_denial_binds_python_plans_and_plugin_commands(tools, rule):
    tools.policy(f"{LISTED}[primitives]\n{rule}")
    assert dale.list_primitives() == ["safe"]
    assert count("safe").status == "ok"
    with pytest.raises(dale.PolicyError, match="does not allow 'risky'"):
        count("risky")
    with pytest.raises(dale.PolicyError, match="does not allow 'risky'"):
        dale.run_plan(counting_plan("risky"))
    assert tools.run(counting_plan("risky")).status == 3
    assert tools.dale("grow").status == 3


ABLE = f"""{HEADER}
class Copies(dale.Params):
    copies: "list[To]"

class To(dale.Params):
    to: dale.OutputFile

@dale.primitive("nested", Copies)
def nested(registry, params): ...

@dale.hookimpl
def dale_primitives():
    return [nested, counter("plain"), counter("saves", writes=[".abc"]), counter("loads", reads=[".abc"]),
            counter("shows", reveals_values=True), counter("roams", reaches=["files"]),
            counter("calls", reaches=["network", "clock"])]
"""


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.parametrize(
    ("capability", "lost"),
    {
        "write_files": {"nested", "saves", "roams"},
        "read_files": {"loads", "roams"},
        "reveal_values": {"shows"},
        "network": {"calls"},
        "clock": {"calls"},
        "processes": set(),
    }.items(),
)
def test_a_capability_is_denied_whatever_the_primitive_is_called(machine, locked, capability, lost):
    machine.install("tools", ABLE)
    everything = set(dale.list_primitives())
    machine.policy(f"{LISTED}[capabilities]\ndeny = ['{capability}']")
    assert not locked or machine.dale("catalog", "lock").status == 0
    assert everything - set(dale.list_primitives()) == lost
    for name in lost:
        with pytest.raises(dale.PolicyError, match=f"denies the capability '{capability}'"):
            count(name)


def test_writing_is_denied_even_to_a_primitive_that_does_not_declare_it(tools, tmp_path):
    tools.policy(f"{LISTED}[capabilities]\ndeny = ['write_files']")
    files = dale.DataRegistry().files
    files.register_output("out", tmp_path / "out.csv")
    with pytest.raises(dale.PolicyError, match="write_files"):
        files.write_text("out", "rows")
    assert not (tmp_path / "out.csv").exists()


def test_lock_and_verify_notice_a_foundation_that_is_not_allowed(tools):
    tools.install("upper", offering("tall", builds_on=["Tools", "dale-core"]))
    for rules, status in (
        ("", 3),
        ("[primitives]\ndeny = ['tall']", 0),
        ("tools = '*'\n[primitives]\nallow = ['tall']", 3),
        ("tools = '*'", 0),
    ):
        tools.policy(f"[plugins]\nupper = '*'\n{rules}")
        done = tools.dale("catalog", "lock")
        assert (done.status, "builds on 'tools'" in done.err) == (status, status == 3)
    assert tools.dale("catalog", "verify").status == 0


def test_empty_lists_allow_nothing(tools):
    for policy in ("[plugins]", LISTED + "[primitives]\nallow = []"):
        tools.policy(policy)
        assert dale.list_primitives() == []


@pytest.mark.parametrize("ceiling", ["max_result_rows = 10", "max_result_bytes = 80"])
def test_no_approval_passes_a_ceiling(tools, ceiling):
    assert tools.dale("grow").out == "ok\n"
    tools.policy(f"{LISTED}[limits]\n{ceiling}")
    roomy = dale.RegistryLimits(max_result_rows=10**6, max_result_bytes=10**9)
    assert count("safe", 10).status == "ok"
    assert count("safe", 11, dale.DataRegistry(roomy), confirm=True).status == "cost_gate_exceeded"
    with pytest.raises(dale.CostGateError):
        dale.run_plan(counting_plan("safe", 11), limits=roomy, approve=lambda estimate: True)
    done = tools.run(counting_plan("safe", 11), "--yes", "--max-rows", 100, "--max-bytes", 10_000)
    assert (done.status, done.out) == (3, "")
    assert "--yes" not in done.err
    assert tools.dale("grow").out == "cost_gate_exceeded\n"


def test_a_host_may_still_approve_below_the_ceiling(tools):
    tools.policy(LISTED + "[limits]\nmax_result_rows = 10")
    assert tools.run(counting_plan("safe", 8), "--max-rows", 5).status == 3
    assert len(json.loads(tools.run(counting_plan("safe", 8), "--max-rows", 5, "--yes").out)) == 8


def test_hard_limits_and_privacy_come_from_the_policy(tools):
    tools.policy(
        LISTED + "[limits]\nmax_tool_calls = 1\nmax_handles = 3\nmax_total_bytes = 999\nprivacy_mode = true"
    )
    registry = dale.DataRegistry(
        dale.RegistryLimits(max_handles=2, max_total_bytes=10**6), privacy_mode=False
    )
    assert (registry.limits.max_handles, registry.limits.max_total_bytes, registry.privacy_mode) == (
        2,
        999,
        True,
    )
    count("safe", registry=registry)
    with pytest.raises(dale.ToolCallLimitError):
        count("safe", registry=registry)


def test_the_host_adds_primitives_only_without_a_policy(tools):
    @dale.primitive("mine", dale.Params)
    def mine(registry, params):
        return dale.PrimitiveOutput(result=1)

    assert dale.list_primitives() == ["mine", "risky", "safe"]
    assert "mine" in dale.Catalog.discover().with_primitives(mine)
    tools.policy(LISTED)
    catalog = dale.Catalog.discover()
    assert dale.list_primitives() == catalog.with_primitives(mine).names() == ["risky", "safe"]
    assert dale.Catalog([mine], policy=catalog.policy).names() == []
    with pytest.raises(dale.PrimitiveNotFoundError):
        dale.call_primitive(dale.DataRegistry(), "mine", {})


def test_two_policies_live_in_one_process(tools):
    registries = {}
    for name in ("safe", "risky"):
        (tools.folder / name).write_text(f"{LISTED}[primitives]\nallow = ['{name}']")
        registries[name] = dale.DataRegistry(catalog=dale.Catalog.discover(policy=tools.folder / name))
    for name, other in (("safe", "risky"), ("risky", "safe")):
        assert count(name, registry=registries[name]).status == "ok"
        with pytest.raises(dale.PolicyError):
            count(other, registry=registries[name])


def test_what_an_excluded_plugin_may_hold_is_the_policys_refusal(machine):
    machine.install("tools", offering("tally_rows"))
    machine.install("stranger", offering("odd"))
    machine.policy('[plugins]\ntools = "*"')
    for name, status in (("odd", 3), ("tally_row", 1)):
        (machine.folder / "plan.json").write_text(json.dumps(counting_plan(name)))
        assert machine.dale("run", machine.folder / "plan.json").status == status
    assert "stranger" in machine.dale("hello").err
