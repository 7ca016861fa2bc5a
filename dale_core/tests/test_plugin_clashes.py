import itertools
import json

import fake_plugins
import pytest
from fake_plugins import commanding, count, offering

import dale

machine = fake_plugins.machine

BOTH = '[plugins]\none = "*"\ntwo = "*"\n'


def test_neither_claimant_of_a_name_wins(machine):
    machine.install("one", offering("shared", "mine"))
    machine.install("two", offering("shared"), version="2.0")
    assert "one 1.0 and two 2.0" in machine.dale("primitives").err
    assert dale.list_primitives() == ["mine"]
    with pytest.raises(dale.PolicyError, match=r"one 1.0 and two 2.0 .*\[prefer.primitives\]"):
        count("shared")


@pytest.mark.parametrize("policy", ['[plugins]\ntwo = "*"', BOTH + '[prefer.primitives]\nshared = "two"'])
def test_a_policy_chooses_a_primitive(machine, policy):
    machine.install("one", offering("shared"))
    machine.install("two", offering("shared"))
    machine.policy(policy)
    assert machine.dale("primitives").err == ""
    assert dale.get_primitive("shared").distribution == "two"


def test_a_contested_command_runs_only_when_a_policy_chooses(machine):
    machine.install("one", commanding("hello", "print('one')"))
    machine.install("two", commanding("hello", "print('two')"))
    done = machine.dale("hello")
    assert (done.status, done.out) == (3, "")
    assert "one 1.0 and two 1.0" in done.err
    assert "[prefer.commands]" in machine.dale("--help").err
    machine.policy(BOTH + '[prefer.commands]\nhello = "two"')
    assert machine.dale("hello").out == "two\n"


def test_no_plugin_replaces_a_built_in_command(machine):
    machine.install("one", commanding("plugins"))
    done = machine.dale("plugins", "--json")
    assert json.loads(done.out)[0]["distribution"] == "one"
    assert "one 1.0 claims the command 'plugins'" in done.err


@pytest.mark.parametrize(("verb", "choose"), [("reads", "loader_for"), ("writes", "exporter_for")])
def test_a_contested_suffix_goes_to_the_policys_choice(machine, verb, choose):
    machine.install("one", offering("first", **{verb: [".abc", ".own"]}))
    machine.install("two", offering("second", **{verb: [".abc"]}))

    def chosen(file):
        return getattr(dale.Catalog.discover(), choose)(file).name

    with pytest.raises(dale.PolicyError, match=r"one 1.0 and two 1.0 each claim '.abc'"):
        chosen("data.ABC")
    assert chosen("data.own") == "first"
    machine.policy(BOTH + '[prefer.suffixes]\n".abc" = "two"')
    assert chosen("data.abc") == "second"
    machine.policy(BOTH + '[primitives]\ndeny = ["first"]')
    assert chosen("data.abc") == "second"
    with pytest.raises(dale.PolicyError, match="does not allow 'first'"):
        chosen("data.own")


def test_the_longest_suffix_decides(machine):
    machine.install("one", offering("packed", reads=[".gz"]))
    machine.install("two", offering("rows", reads=[".abc.gz"]))
    catalog = dale.Catalog.discover()
    assert [catalog.loader_for(name).name for name in ("a.abc.gz", "a.gz")] == ["rows", "packed"]
    assert catalog.clashes() == []


def test_choosing_a_reader_leaves_another_plugins_writer(machine):
    machine.install("one", offering("write", writes=[".abc"]))
    machine.install("two", offering("read", reads=[".abc"]))
    machine.policy(BOTH + '[prefer.suffixes]\n".abc" = "two"')
    assert dale.Catalog.discover().exporter_for("out.abc").name == "write"
    machine.install("one", offering("write", "write_too", writes=[".abc"]))
    with pytest.raises(dale.PolicyError, match="each claim"):
        dale.Catalog.discover().exporter_for("out.abc")


def test_a_primitive_that_loses_its_name_loses_its_suffix(machine):
    machine.install("one", offering("load", reads=[".abc"]))
    machine.install("two", offering("load", reads=[".xyz"]))
    machine.policy(BOTH + '[prefer.primitives]\nload = "two"')
    with pytest.raises(dale.LoadError, match=r"No primitive reads '\.abc'"):
        dale.Catalog.discover().loader_for("rows.abc")


def test_denied_and_contested_names_are_never_suggested(machine):
    def suggestion():
        with pytest.raises(dale.PrimitiveNotFoundError) as caught:
            count("top_rowz")
        return caught.value.to_payload()

    machine.install("one", offering("top_items"))
    machine.install("two", offering("other"))
    machine.policy(BOTH)
    expected = suggestion()
    machine.install("one", offering("top_items", "top_rows", "top_row"))
    machine.install("two", offering("other", "top_row"))
    machine.policy(BOTH + '[primitives]\ndeny = ["top_rows"]')
    assert suggestion() == expected
    assert "top_items" in expected["message"]
    assert [spec.name for spec in dale.Catalog.discover()] == ["other", "top_items"]


def test_two_distributions_may_use_one_entry_point_name(machine):
    machine.install("one", offering("first"), entry="same = one")
    machine.install("two", offering("second"), entry="same = two")
    assert dale.list_primitives() == ["first", "second"]


def test_one_distribution_may_have_several_entry_points(machine):
    entries = "a = one\nb = one.more\nagain = one"
    machine.install("one", offering("first"), files={"one/more.py": offering("second")}, entry=entries)
    assert dale.list_primitives() == ["first", "second"]
    assert len(dale.Catalog.discover().plugins) == 1


def test_the_order_of_the_path_changes_nothing(machine, monkeypatch):
    veto = "@dale.hookimpl\ndef dale_before_call(call): return __name__"
    sites = [str(machine.folder / name) for name in "abc"]
    for name, site in zip("abc", sites, strict=True):
        machine.install(name, offering(f"own_{name}", "shared") + veto, site=machine.folder / name)
        monkeypatch.syspath_prepend(site)
    seen = set()
    for order in itertools.permutations(sites):
        machine.path[:] = order
        listing = machine.dale("plugins", "--json")
        with pytest.raises(dale.PolicyError) as refusal:
            count("own_c")
        seen.add((listing.out, listing.err, str(refusal.value)))
    assert len(seen) == 1
    assert "a 1.0 and b 1.0 and c 1.0" in seen.pop()[1]


def test_a_plugins_primitive_is_never_taken_for_the_hosts(machine):
    inner = offering("packaged") + "spare = counter('spare')\npackaged = counter('packaged')"
    outer = "import dale, inner\n@dale.hookimpl\ndef dale_primitives(): return [inner.packaged]"
    machine.install("outer", outer, files={"inner.py": inner})
    assert dale.list_primitives() == ["packaged"]
    assert dale.get_primitive("packaged").owner == "outer 1.0"
