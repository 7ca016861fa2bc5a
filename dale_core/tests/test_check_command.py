"""`dale check`, on made-up distributions."""

import importlib.util
import json
import os
import re
import subprocess
import sys

import fake_plugins
import pytest
from fake_plugins import commanding

machine = fake_plugins.machine

CORE = ["dale-core>=0.1,<0.2"]
SOURCE = '''
import dale

class Params(dale.NewHandleParams):
    handle: dale.ListHandle

def declare(name, rows):
    @dale.primitive(name, Params, bounded_by_input=True, creates_handle=True, example=dale.Example(
        data={"pets": [{"age": 3}, {"age": 5}]}, params={"handle": "pets"}, gives=[{"age": 3}]))
    def first(registry, params):
        """Keep the first row."""
        print("chatter from", name)
        return registry.data(params.handle).head(rows)
    return first

@dale.hookimpl
def dale_primitives():
    return [declare("first", 1), declare("second", ROWS)]
'''
SOUND, FAULTY = SOURCE.replace("ROWS", "1"), SOURCE.replace("ROWS", "2")


def test_a_sound_plugin_exits_0(machine):
    machine.install("acme-pets", SOUND, requires=CORE)
    ran = machine.dale("check", "Acme_Pets")
    assert (ran.status, ran.out.splitlines()[-1]) == (0, "acme-pets 1.0 passes")
    assert "Require" not in ran.out


def test_a_failed_check_exits_1_and_stdout_is_only_json(machine):
    machine.install("acme-pets", FAULTY, requires=CORE)
    ran = machine.dale("check", "acme-pets", "--json")
    report = json.loads(ran.out)
    assert (ran.status, report["passed"], list(report["cases"])) == (1, False, ["first", "second"])
    assert [(each["primitive"], each["check"]) for each in report["findings"]] == [("second", "example")]


@pytest.mark.parametrize(
    ("source", "requires", "said"),
    [
        ("raise OSError('no driver')", CORE, "no driver"),
        (SOUND, ["dale-core>=7"], "it needs dale-core>=7"),
        (
            commanding("greet").replace("greet()", "greet(whom: list[list[int]])"),
            CORE,
            "building the command 'greet'",
        ),
    ],
)
def test_a_broken_plugin_fails(machine, source, requires, said):
    machine.install("acme-pets", source, requires=requires)
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 1
    assert "[plugin]" in ran.out and said in ran.out


def test_an_open_requirement_on_the_core_gets_advice(machine):
    machine.install("acme-pets", SOUND, requires=["dale-core>=0.1"])
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 0 and "Require dale-core>=0.1,<0.2" in ran.out


def test_a_variable_that_is_read_at_import_fails(machine):
    machine.install("acme-pets", SOUND + "import os\nRATE = float(os.environ.get('RATE', 1))\n")
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 1 and "reads the environment at acme_pets:" in ran.out


def test_a_misspelt_name_is_no_pass(machine):
    machine.install("acme-pets", SOUND)
    ran = machine.dale("check", "acme-pest")
    assert ran.status == 1 and "Did you mean 'acme-pets'?" in ran.err


def test_a_contested_name_is_checked_for_the_plugin_named(machine):
    machine.install("acme-pets", SOUND)
    machine.install("other-pets", FAULTY)
    assert [machine.dale("check", name).status for name in ("acme-pets", "other-pets")] == [0, 1]


def test_a_plugin_outside_the_policy_is_not_imported(machine):
    machine.install("acme-pets", SOUND)
    machine.policy("[plugins]")
    assert machine.dale("check", "acme-pets").status == 3
    assert machine.imported() == set()


def test_a_denied_primitive_is_not_run(machine):
    machine.install("acme-pets", FAULTY)
    machine.policy('[plugins]\nacme-pets = "*"\n[primitives]\ndeny = ["second"]')
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 0 and "second was not checked" in ran.out
    assert "chatter from first" in ran.out and "chatter from second" not in ran.out


def test_a_veto_holds(machine):
    machine.install("acme-pets", SOUND)
    machine.install("rules", "import dale\n@dale.hookimpl\ndef dale_before_call(call): return 'not today'")
    machine.policy('[plugins]\nacme-pets = "*"\nrules = "*"')
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 1 and "It was not checked" in ran.out and "not today" in ran.out
    assert "chatter" not in ran.out


@pytest.mark.parametrize(
    ("source", "rules"),
    [
        (SOUND, '[primitives]\ndeny = ["first", "second"]'),
        (SOUND.replace("return [declare", "return [] # "), ""),
    ],
)
def test_nothing_checked_is_no_pass(machine, source, rules):
    machine.install("acme-pets", source)
    machine.policy(f'[plugins]\nacme-pets = "*"\n{rules}')
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 1 and "Nothing was checked" in ran.out


def test_a_denied_family_that_it_needs_is_no_pass(machine):
    call = 'dale.call_primitive(registry, "other", {})'
    machine.install("acme-pets", SOUND.replace('print("chatter from", name)', call))
    machine.install("other-pets", SOUND.replace('"first"', '"other"').replace('"second"', '"another"'))
    machine.policy('[plugins]\nacme-pets = "*"')
    ran = machine.dale("check", "acme-pets")
    assert ran.status == 1 and "[coverage]" in ran.out and "other-pets" in ran.out


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (commanding("greet"), 0),
        ("import dale\n@dale.hookimpl\ndef dale_before_call(call): return 'not today'", 0),
        ("import dale\n@dale.hookimpl\ndef dale_after_call(call, outcome): call.params.field", 1),
    ],
)
def test_a_plugin_of_commands_or_call_hooks_has_those_checked(machine, source, status):
    machine.install("acme-pets", source)
    report = json.loads(machine.dale("check", "acme-pets", "--json").out)
    assert (report["passed"], list(report["cases"].values())) == (not status, [1])


FUNCTIONS = """
import dale

@dale.hookimpl
def dale_functions():
    return [dale.Function("half(x)", "half", lambda x: x.expr / 2, "TAKES", "float", example=([3], 1.5))]

@dale.hookimpl
def dale_measures():
    return [dale.MeasureFunction("top(x)", "the most", lambda x: x.expr.max(), "float", "float",
        example=([[3]], 3))]
"""


@pytest.mark.parametrize(("takes", "failed"), [("float", set()), ("any", {"half"})])
def test_a_plugin_of_functions_and_measures_alone(machine, takes, failed):
    machine.install("acme-maths", FUNCTIONS.replace("TAKES", takes))
    report = json.loads(machine.dale("check", "acme-maths", "--json").out)
    assert {finding["primitive"] for finding in report["findings"]} == failed
    assert list(report["cases"]) == ["half", "top"] and min(report["cases"].values()) > 20


def test_it_needs_no_test_or_model_library(machine):
    machine.install("acme-pets", SOUND)
    script = (
        "import sys; sys.modules.update(pytest=None, hypothesis=None, pydantic_ai=None)\n"
        "from dale.cli.main import main; main(['check', 'acme-pets'])"
    )
    environment = os.environ | {"PYTHONPATH": str(machine.site)}
    ran = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout.splitlines()[-1:]) == (0, ["acme-pets 1.0 passes"]), ran.stderr


CLUSTERS = """
import dale, polars as pl

class Params(dale.NewHandleParams):
    handle: dale.ListHandle

def declare(name, reaches):
    @dale.primitive(name, Params, bounded_by_input=True, creates_handle=True, reaches=reaches,
        example=dale.Example({"handle": "a"}, [{"high": False}, {"high": True}], {"a": [{"x": 1}, {"x": 9}]}))
    def cluster(registry, params):
        "Mark the higher of two clusters."
        from sklearn.cluster import KMeans
        column = registry.data(params.handle).column("x")
        x = column.numbers().cast(pl.Float64)
        column.reject(x.is_null() | x.is_infinite(), "is no number.")
        if x.n_unique() < 2:
            return (x > x).to_frame("high")
        model = KMeans(2, n_init=1, random_state=0).fit(x.to_numpy().reshape(-1, 1))
        return pl.DataFrame({"high": model.labels_ == model.cluster_centers_.argmax()})
    return cluster

@dale.hookimpl
def dale_primitives():
    return [declare("bare", []), declare("declared", ["files", "processes"])]
"""


def test_scikit_learn_passes_once_its_needs_are_declared(machine):
    if importlib.util.find_spec("sklearn") is None:
        pytest.skip("needs scikit-learn")
    machine.install("acme-clusters", CLUSTERS)
    # The library looks round the machine once in a process, so it needs a fresh one.
    command = [sys.executable, "-m", "dale", "check", "acme-clusters", "--json"]
    ran = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(machine.site)}, capture_output=True)
    report = json.loads(ran.stdout)
    assert {(each["primitive"], each["check"]) for each in report["findings"]} == {("bare", "isolation")}
    assert re.search(r" at \w+\.py:\d+\.$", report["findings"][0]["problem"])
    assert report["cases"]["declared"] > 20
