import json
import os
import subprocess
import sys

import fake_plugins
import pytest
from fake_plugins import HEADER, commanding, count, offering

import dale

machine = fake_plugins.machine


def hook(name, body, arguments=""):
    return f"{HEADER}\n@dale.hookimpl\ndef {name}({arguments}):\n    {body}\n"


FAULTS = {
    "missing dependency": ("import no_such_library", "No module named 'no_such_library'"),
    "syntax error": ("def (", "SyntaxError"),
    "exits": ("raise SystemExit(0)", "SystemExit"),
    "escape codes": ("raise ValueError('a\\x1b[2Jb\\nc')", "a [2Jb c"),
    "hook raises": (hook("dale_primitives", "1 / 0"), "dale_primitives raised ZeroDivisionError"),
    "misspelt hook": (hook("dale_primitive", "return []"), "Did you mean 'dale_primitives'"),
    "misspelt argument": (hook("dale_before_call", "pass", "cal"), "'cal'"),
    "unmarked hook": ("def dale_primitives(): return []", "not marked with @dale.hookimpl"),
    "no return": (hook("dale_primitives", "pass"), "not NoneType"),
    "a number": (hook("dale_primitives", "return 7"), "not int"),
    "text": (hook("dale_primitives", "return 'top'"), "not str"),
    "one bare primitive": (hook("dale_primitives", "return counter('a')"), "not Primitive"),
    "plain function": (hook("dale_primitives", "return [counter('a'), counter]"), "@dale.primitive"),
    "generator fails": (hook("dale_primitives", "yield counter('a'); 1 / 0"), "ZeroDivisionError"),
    "name twice": (offering("a", "a"), "'a' 2 times"),
    "suffix not in a list": (offering("a", reads=".abc"), "suffixes"),
    "uses the catalog": (hook("dale_primitives", "dale.list_primitives()"), "while it is being loaded"),
}


@pytest.mark.parametrize(("source", "reason"), FAULTS.values(), ids=FAULTS)
def test_a_broken_plugin_is_named_once_and_the_others_work(machine, source, reason):
    machine.install("a-first", offering("first"))
    machine.install("m-broken", source)
    machine.install("z-last", offering("last"))

    done = machine.dale("plugins", "--json")

    listed = {plugin["distribution"]: plugin for plugin in json.loads(done.out)}
    assert done.status == 0
    assert [plugin["status"] for plugin in listed.values()] == ["ok", "broken", "ok"]
    assert reason in listed["m-broken"]["fault"]
    assert len(done.err.splitlines()) == 1
    assert "m-broken 1.0" in done.err
    assert dale.list_primitives() == ["first", "last"]
    assert count("last", 3).handle.size == 3


@pytest.mark.parametrize("source", [source for source, _ in FAULTS.values()], ids=FAULTS)
def test_a_broken_plugin_stops_a_policy_that_lists_it(machine, source):
    machine.install("m-broken", source)
    machine.policy('[plugins]\nm-broken = "*"')
    done = machine.dale("primitives")
    assert (done.status, done.out) == (3, "")
    assert "m-broken" in done.err


def test_a_fault_is_reported_once_though_commands_and_primitives_are_both_sought(machine):
    machine.install("broken", "1 / 0")
    machine.install("greeter", commanding("hello", "print(dale.list_primitives())"))
    done = machine.dale("hello")
    assert (done.status, done.out, done.err.count("broken 1.0")) == (0, "[]\n", 1)


@pytest.mark.parametrize(
    "body", ["return [7]", "return print", "1 / 0", "def odd(ratio: 'Undefined'): pass\n    return [odd]"]
)
def test_a_broken_command_leaves_help_and_other_commands_working(machine, body):
    machine.install("broken", hook("dale_commands", body))
    machine.install("greeter", commanding("say_hello"))
    done = machine.dale("--help")
    assert done.status == 0
    assert "say-hello" in done.out
    assert "broken 1.0" in done.err
    assert machine.dale("say-hello").out == "hello\n"
    assert "broken: " in machine.dale("plugins").out


def test_a_broken_commands_hook_stops_a_policy_that_lists_it(machine):
    machine.install("broken", hook("dale_commands", "return 7"))
    machine.policy('[plugins]\nbroken = "*"')
    assert machine.dale("primitives").status == 3


def test_the_listing_finds_parameters_that_cannot_be_built(machine):
    source = f"""{HEADER}
class Odd(dale.Params):
    thing: "Undefined"

@dale.hookimpl
def dale_primitives():
    return [dale.primitive("odd", Odd)(lambda registry, params: None)]
"""
    machine.install("broken", source)
    assert "Undefined" in json.loads(machine.dale("plugins", "--json").out)[0]["fault"]


def test_a_missing_primitive_points_to_the_broken_plugin(machine):
    machine.install("broken", "1 / 0")
    with pytest.raises(dale.PrimitiveNotFoundError, match="Broken plugins: broken"):
        count("gone")


def test_a_plugins_prints_stay_out_of_stdout(machine):
    machine.install("chatty", "print('on import')" + hook("dale_primitives", "print('in hook'); return []"))
    done = machine.dale("primitives", "--json")
    assert (json.loads(done.out), done.err) == ([], "on import\nin hook\n")


def test_damaged_metadata_harms_no_other_plugin(machine):
    machine.install("damaged", "", entry="no equals sign")
    machine.install("elsewhere", "", files={"INFO/entry_points.txt": "[console_scripts]\nrubbish"})
    machine.install("sound", offering("fine"))
    listed = json.loads(machine.dale("plugins", "--json").out)
    assert [(p["distribution"], p["status"]) for p in listed] == [("damaged", "broken"), ("sound", "ok")]


def test_an_optional_hook_of_a_later_version_is_ignored(machine):
    machine.install("ahead", offering("a") + "@dale.hookimpl(optionalhook=True)\ndef dale_later(): pass")
    assert dale.list_primitives() == ["a"]


@pytest.mark.parametrize(
    "requirement", ["dale-core>=99", "Dale_Core (<0.0.1)", "dale.core[agent] >=99; python_version >= '3'"]
)
def test_a_plugin_for_another_core_is_refused_unimported(machine, requirement):
    machine.install("future", offering("later"), requires=["polars", requirement])
    done = machine.dale("plugins")
    assert "future 1.0 is broken: it needs dale-core" in done.err
    assert dale.list_primitives() == []
    machine.policy('[plugins]\nfuture = "*"')
    assert machine.dale("primitives").status == 3
    assert not machine.imported()


@pytest.mark.parametrize(
    "requirement",
    [
        "dale-core",
        "dale-core>=0.0.1",
        "dale-core>=99; extra == 'test'",
        "dale-core>=99; python_version < '3'",
        "dale-core @ file:///wheels/dale_core.whl",
        "dale-core-extras>=99",
    ],
)
def test_a_requirement_that_is_met_or_does_not_apply_lets_it_load(machine, requirement):
    machine.install("present", offering("now"), requires=[requirement])
    assert dale.list_primitives() == ["now"]


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"], ["catalog", "--help"], ["--version"]])
def test_help_imports_nothing_heavy(machine, arguments):
    machine.install("greeter", commanding("hello"))
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "dale", *arguments],
        env={**os.environ, "PYTHONPATH": str(machine.site)},
        capture_output=True,
        text=True,
        check=True,
    )
    imported = set(done.stderr.split())
    assert "typer" in imported
    assert not imported & {"polars", "pydantic_ai"}


def test_vetting_plugins_needs_neither_polars_nor_pydantic():
    code = """
import sys, dale.catalog.discovery, dale.catalog.review, dale.catalog.curation.policy_file
assert "dale.catalog.curation.lock" in sys.modules and not {"polars", "pydantic"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_parameters_that_pydantic_cannot_build_spoil_no_listing(machine):
    source = offering("odd").replace("rows: int = 1", 'rows: "Undefined" = 1')
    machine.install("faulty", source)
    machine.install("sound", offering("fine"))
    done = machine.dale("primitives", "--json")
    assert {each["name"]: bool(each["parameters"]) for each in json.loads(done.out)} == {
        "fine": True,
        "odd": False,
    }
    assert "bug in faulty" in done.err and machine.dale("primitives", "odd").status == 0
    assert "fine(rows?" in dale.agent.Session(dale.DataRegistry(), dale.ActionLog()).opening("count")


def test_a_fault_gives_the_last_line_of_the_plugin_that_ran(machine):
    files = {"broken/rates.py": "import json\n\nRATES = json.loads('{')\n"}
    machine.install("broken", "from . import rates", files=files)
    assert "raised JSONDecodeError at rates.py:3: " in machine.dale("plugins").err
