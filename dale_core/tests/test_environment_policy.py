import json
import os

import fake_plugins
import pytest
from fake_plugins import commanding, count, counting_plan, offering

import dale

machine = fake_plugins.machine

BOTH = '[plugins]\ntools = "*"\nrules = "*"\n'
VETO = (
    "@dale.hookimpl\ndef dale_before_call(call):\n    return 'too many' if call.params.rows > 5 else None\n"
)


@pytest.fixture
def office(machine):
    machine.install("tools", offering("safe", "risky", "spare"))
    machine.install("rules", offering("ruled") + commanding("hello") + VETO)
    machine.install("stranger", offering("odd"))
    machine.own_policy(
        BOTH + "[primitives]\ndeny = ['risky']\n[limits]\nmax_handles = 4\nprivacy_mode = true"
    )
    return machine


def test_it_binds_unasked(office):
    assert dale.list_primitives() == ["ruled", "safe", "spare"]
    assert office.run(counting_plan("risky")).status == 3
    assert dale.DataRegistry(catalog=dale.Catalog()).privacy_mode


def test_no_other_policy_loosens_it(office):
    mine = office.folder / "mine.toml"
    mine.write_text(
        BOTH + "stranger = '*'\n[primitives]\nallow = ['safe', 'risky', 'odd']\n"
        "[limits]\nmax_handles = 99\nprivacy_mode = false"
    )
    registry = dale.DataRegistry(catalog=dale.Catalog.discover(policy=mine))
    assert (registry.catalog.names(), registry.limits.max_handles, registry.privacy_mode) == (
        ["safe"],
        4,
        True,
    )
    for name, status in (("safe", 0), ("risky", 3), ("odd", 3)):
        done = office.run(counting_plan(name), "--policy", mine)
        assert done.status == status
        assert "does not allow stranger" in done.err and "stranger" not in office.imported()


def test_another_policy_tightens_it_and_needs_no_plugins_table(office):
    office.policy("[primitives]\ndeny = ['spare']\n[limits]\nmax_handles = 2\n[require]\nlog = true")
    registry = dale.DataRegistry()
    assert (registry.catalog.names(), registry.limits.max_handles) == (["ruled", "safe"], 2)
    assert registry.catalog.policy.require_log
    assert [each.path for each in registry.catalog.policy.layers] == [office.own_file, office.policy_file]


@pytest.mark.parametrize("listed", ["", BOTH + "stranger = '*'\n"])
def test_a_misspelling_in_the_second_policy_still_stops(office, listed):
    office.policy(listed + "[primitives]\ndeny = ['sparre']")
    assert "Did you mean 'spare'" in office.dale("primitives").err


@pytest.mark.parametrize("locked", [False, True])
def test_leaving_out_a_plugin_does_not_shed_its_veto(office, locked):
    assert not locked or office.dale("catalog", "lock").status == 0
    office.policy('[plugins]\ntools = "*"')
    assert dale.list_primitives() == ["safe", "spare"]
    with pytest.raises(dale.PolicyError, match="Refused by rules"):
        count("safe", 6)
    assert office.run(counting_plan("ruled")).status == 3
    assert office.dale("hello").status == 2


def test_a_second_lock_cannot_hide_a_veto(office):
    office.policy(BOTH)
    office.dale("catalog", "lock")
    lock = json.loads(office.lock_file.read_text())
    lock["plugins"]["rules"]["hooks"].remove("dale_before_call")
    office.lock_file.write_text(json.dumps(lock))
    assert "Refused by rules" in office.run(counting_plan("safe", 6)).err


def test_its_choice_among_rivals_stands(office):
    office.install("rules", offering("safe"))
    office.own_policy(BOTH + "[prefer.primitives]\nsafe = 'tools'")
    office.policy(BOTH + "[prefer.primitives]\nsafe = 'rules'")
    assert dale.get_primitive("safe").distribution == "tools"
    office.policy("[plugins]\nrules = '*'")
    with pytest.raises(dale.PolicyError, match="does not allow 'safe'"):
        count("safe")


def test_its_lock_and_ranges_bind_under_another_policy(office):
    office.own_policy('[plugins]\ntools = "<2"\n[require]\nlock = true')
    office.policy('[plugins]\ntools = "*"\n[require]\nlock = false')
    assert "requires its lock" in office.dale("catalog", "lock").err
    assert office.dale("catalog", "lock", "--policy", office.own_file).status == 0
    os.environ["DALE_POLICY"] = str(office.policy_file)
    assert [office.dale("catalog", command).status for command in ("lock", "verify")] == [0, 0]
    for version, reason in (("1.1", "1.0 is locked"), ("2.0", "allows tools <2")):
        office.install("tools", offering("safe"), version)
        assert reason in office.dale("catalog", "lock").err


@pytest.mark.parametrize("damage", [lambda p: p.write_text(""), lambda p: p.symlink_to("gone"), os.mkdir])
def test_one_that_cannot_be_read_stops_everything(office, damage):
    office.own_file.unlink()
    damage(office.own_file)
    office.policy(BOTH)
    assert (office.dale("primitives").status, office.imported()) == (3, set())
