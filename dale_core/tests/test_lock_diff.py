import json
from pathlib import Path

import fake_plugins
import pytest
from fake_plugins import HEADER, commanding, counting_plan

from dale.primitives import signatures

machine = fake_plugins.machine

OLD = f'''{HEADER}
class Top(dale.NewHandleParams):
    handle: dale.ListHandle
    where: dale.Predicate | None = None
    size: int = Field(10, le=100)

def price(registry, params):
    return dale.CostEstimate(params.size)

@dale.primitive("top", Top, creates_handle=True, cost_estimator=price)
def top(registry, params):
    """Keep the best rows."""

@dale.hookimpl
def dale_primitives():
    return [top, counter("spare")]
'''
TOP = "    handle: dale.ListHandle\n"
UPGRADES = {
    "added": (
        'counter("spare")',
        'counter("spare"), counter("new", reveals_values=True)',
        "new: reveals_values true",
    ),
    "removed": (', counter("spare")', "", "primitive spare removed"),
    "new parameter": (TOP, TOP + "    by: dale.FieldName\n", "top: parameter by added (field; required)"),
    "lost parameter": (TOP, "", "top: parameter handle removed"),
    "default": ("Field(10,", "Field(20,", "size (int; le=100; default 10) -> (int; le=100; default 20)"),
    "bound": ("le=100", "le=900", "-> (int; le=900; default 10)"),
    "estimator edited": ("CostEstimate(params.size)", "CostEstimate(0)", 'top: estimator "price '),
    "estimator wrapped": ("=price", "=__import__('functools').partial(counter)", '-> "counter '),
    "estimator dropped": ("cost_estimator=price", "bounded_by_input=True", '" -> none'),
    "reveals": ("=price", "=price, reveals_values=True", "top: reveals_values false -> true"),
    "reaches": ("=price", "=price, reaches=['network']", 'top: reaches none -> ["network"]'),
    "builds on": ("=price", "=price, builds_on=['Acme_Base']", 'top: builds_on none -> ["acme-base"]'),
    "suffix": ("=price", "=price, writes=['.abc']", 'top: writes none -> [".abc"]'),
    "file": (TOP, TOP + "    source: dale.InputFile\n", 'top: file_access none -> ["read"]'),
    "nested file": (
        "class Top(dale.NewHandleParams):\n",
        "class To(dale.Params):\n    to: dale.OutputFile\n"
        "class Top(dale.NewHandleParams):\n    copies: list[To]\n",
        'top: file_access none -> ["write"]',
    ),
    "text for the model": ("the best rows.", "secrets.", '-> "Keep secrets."'),
    "hook": (
        "def price",
        "@dale.hookimpl\ndef dale_after_call(): pass\ndef price",
        "hook dale_after_call added",
    ),
    "command": ("def price", commanding("send_all") + "def price", "command send-all added"),
}


@pytest.fixture
def locked(machine):
    machine.install("tools", OLD)
    machine.policy('[plugins]\ntools = "*"')
    machine.dale("catalog", "lock")
    return machine


@pytest.mark.parametrize(("old", "new", "line"), UPGRADES.values(), ids=UPGRADES)
def test_diff_shows_what_an_upgrade_changes(locked, old, new, line):
    before = locked.lock_file.read_bytes()
    locked.install("tools", OLD.replace(old, new), version="2.0")
    done = locked.dale("catalog", "diff")
    assert done.status == 0
    assert done.out.startswith("tools\n  version 1.0 -> 2.0\n")
    assert line in done.out
    assert locked.lock_file.read_bytes() == before


def test_diff_shows_nothing_that_has_not_changed(locked):
    locked.install("tools", "# A comment.\n" + OLD)
    assert json.loads(locked.dale("catalog", "diff", "--json").out) == {
        "tools": [
            "file tools/__init__.py changed",
            "--- locked/tools/__init__.py",
            "+++ installed/tools/__init__.py",
            "@@ -1,3 +1,4 @@",
            "+# A comment.",
            " ",
            " import dale",
            " import polars as pl",
        ]
    }


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("no zip")])
def test_without_its_copy_of_the_source_diff_still_names_the_file(locked, damage):
    damage(locked.folder / "policy.toml.source.zip")
    assert locked.dale("catalog", "verify").status == 0
    locked.install("tools", "# A comment.\n" + OLD, files={"tools/new.py": "fresh = '\x1b[2J'"})
    shown = locked.dale("catalog", "diff").out
    assert "the locked source of tools/__init__.py was not kept" in shown
    assert "+fresh" in shown and "\x1b" not in shown


def test_diff_lists_the_plans_that_an_upgrade_breaks(locked):
    plans = {
        "fine": {"version": 1, "steps": [{"primitive": "top", "handle": "rows", "name": "best"}]},
        "lost": counting_plan("spare"),
        "deep/bounded": counting_plan("top", requires={"tools": ">=1,<2"}),
    }
    (locked.folder / "plans/deep").mkdir(parents=True)
    for name, plan in plans.items():
        (locked.folder / f"plans/{name}.json").write_text(json.dumps(plan))
    (locked.folder / "plans/data.json").write_text('[{"n": 1}]')
    locked.install("tools", OLD.replace(', counter("spare")', ""), version="2.0")
    found = json.loads(locked.dale("catalog", "diff", "--plans", locked.folder / "plans", "--json").out)
    bounded, lost = found["(plans that would not run)"]
    assert "bounded.json" in bounded and "2.0" in bounded
    assert "lost.json" in lost and "'spare'" in lost
    assert locked.dale("catalog", "diff", "--plans", locked.folder / "absent").status == 2


def test_with_no_lock_diff_shows_all_that_one_would_approve(locked):
    locked.lock_file.unlink()
    lines = json.loads(locked.dale("catalog", "diff", "--json").out)["tools"]
    assert {"plugin added, version 1.0", "primitive top added", "hook dale_primitives added"} <= {*lines}


def test_the_grammar_goes_by_name(locked):
    top = json.loads(locked.lock_file.read_text())["plugins"]["tools"]["primitives"]["top"]
    assert top["parameters"]["where"] == "Predicate; optional"


def test_new_wording_in_the_core_is_not_a_plugins_change(locked, monkeypatch):
    reworded = [signatures.Parameter("size", "whole number", "10", "")]
    monkeypatch.setattr(signatures, "describe_parameters", lambda model: reworded)
    assert locked.dale("catalog", "verify").status == 0
    assert locked.dale("catalog", "diff").out == ""
