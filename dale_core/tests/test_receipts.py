"""Receipts, the compulsory log, and plans that meet an upgrade."""

import hashlib
import json
from pathlib import Path

import fake_plugins
import pytest
from fake_plugins import count, counting_plan, offering
from test_run_command import cli  # noqa: F401

import dale
from dale.plans.check import why_not

machine = fake_plugins.machine


def sha(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_the_log_and_the_report_carry_the_receipt(cli):  # noqa: F811
    assert cli("run plan.json rows.toy --out out.toy --log log --report report")[0] == 0
    receipt = lines("log")[-1]["receipt"]
    assert receipt["sha256"] == {
        "plan": sha("plan.json"),
        "policy": {},
        "lock": {},
        "inputs": {"rows": sha("rows.toy")},
        "outputs": {"out": sha("out.toy")},
    }
    told = [receipt["run_id"], receipt["user"], *map(sha, ["plan.json", "rows.toy", "out.toy"])]
    assert all(each and each in Path("report").read_text() for each in told)
    assert "dale-core" in receipt["versions"]


def test_nothing_is_digested_unless_a_record_is_kept(cli, monkeypatch):  # noqa: F811
    monkeypatch.delattr(hashlib, "file_digest")
    monkeypatch.delattr(hashlib, "sha256")
    assert cli("run plan.json rows.toy --out out.toy")[0] == 0


def test_an_auditor_gets_the_same_receipt_with_the_policy_and_its_lock(machine):
    machine.install("tools", offering("tally"))
    machine.install(
        "auditor",
        "import dale\nheard = []\n@dale.hookimpl\ndef dale_after_call(call): heard.append(call.receipt)",
    )
    machine.policy('[plugins]\ntools = "*"\nauditor = "*"')
    assert machine.dale("catalog", "lock").status == 0
    assert machine.run(counting_plan("tally"), "--log", machine.folder / "log").status == 0
    (heard,), logged = __import__("auditor").heard, lines(machine.folder / "log")[-1]["receipt"]
    assert heard.items() <= logged.items()
    assert heard["versions"]["tools"] == "1.0"
    assert heard["sha256"]["policy"] == {str(machine.policy_file): sha(machine.policy_file)}
    assert heard["sha256"]["lock"] == {str(machine.lock_file): sha(machine.lock_file)}


def test_a_policy_makes_the_log_compulsory_everywhere(machine):
    machine.install("tools", offering("tally"))
    machine.policy('[plugins]\ntools = "*"\n[require]\nlog = true')
    log, plan = machine.folder / "log", counting_plan("tally")
    assert machine.run(plan).status == 3
    for refused in (lambda: dale.run_plan(plan), lambda: count("tally")):
        with pytest.raises(dale.PolicyError, match="requires a log"):
            refused()
    assert machine.run(plan, "--log", log).status == 0
    dale.run_plan(plan, log_file=log)
    dale.keep_log(registry := dale.DataRegistry(), log)
    count("tally", registry=registry)
    assert [(line["primitive"], "receipt" in line) for line in lines(log)] == [("tally", True)] * 3


@pytest.mark.parametrize(
    ("saved", "installed", "requires", "runs"),
    [
        ("1.4", "1.9", ">=1.4", True),
        ("1.4", "2.0", ">=1.4", False),
        ("1.4", "2.0rc1", ">=1.4", False),
        ("1.4", "3.0", None, False),
        ("1.4", "3.0", ">=1.4,<2", False),
        ("1.4", "3.0", ">=1.4,<4", True),
        ("1.4", "3.0", ">=3", True),
        ("0.1.0", "0.1.7", ">=0.1.0", True),
        ("0.1.0", "0.2.0", ">=0.1.0", False),
    ],
)
def test_a_breaking_upgrade_stops_a_plan_until_someone_accepts_it(machine, saved, installed, requires, runs):
    machine.install("tools", offering("tally"), version=installed)
    needs = {"tools": requires} if requires else {}
    plan = counting_plan("tally", requires=needs, ran_with={"tally": f"tools {saved}"})
    ran, reason = machine.run(plan), why_not(plan, dale.DataRegistry().catalog)
    assert (ran.status, reason is None) == (0 if runs else 1, runs)
    assert runs or all(f"tools {saved}, but {installed} is" in text for text in (ran.err, reason))


def test_a_renamed_parameter_lets_an_old_plan_run_and_is_saved_under_its_new_name(machine):
    machine.install("tools", offering("tally", renamed={"length": "rows"}), version="1.5")
    old = {"version": 1, "ran_with": {"tally": "tools 1.4"}, "steps": [{"primitive": "tally", "length": 3}]}
    answer = dale.run_plan(old)
    assert len(answer.value) == dale.plan_from_log(answer.log, "", "step_1").steps[0]["rows"] == 3
