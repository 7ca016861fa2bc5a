import hashlib
import json
import shutil
from pathlib import Path

import fake_plugins
import pytest
from fake_plugins import commanding, count, offering

import dale

machine = fake_plugins.machine

POLICY = '[plugins]\nalpha = "*"\nomega = "*"\n'
FILES = {"omega/data/words.txt": "one two", "omega_extra.py": "", "omega_more/__init__.py": ""}


@pytest.fixture
def locked(machine):
    machine.install("alpha", offering("first", reads=[".abc"]))
    machine.install("omega", offering("last"), files=FILES)
    machine.policy(POLICY)
    assert machine.dale("catalog", "lock").status == 0
    machine.restart()
    return machine


def write(path, text=""):
    def change(machine):
        (machine.site / path).parent.mkdir(exist_ok=True)
        (machine.site / path).write_text(text)

    return change


DRIFT = {
    "one byte": (write("omega/__init__.py", offering("lust")), "omega/__init__.py changed"),
    "data": (write("omega/data/words.txt", "one twp"), "omega/data/words.txt changed"),
    "other module": (write("omega_extra.py", "#"), "omega_extra.py changed"),
    "added module": (write("omega/deep/new.py"), "omega/deep/new.py added"),
    "added to another package": (write("omega_more/new.py"), "omega_more/new.py added"),
    "bytecode with no source": (write("omega/json.pyc"), "omega/json.pyc added"),
    "removed": (lambda m: (m.site / "omega/data/words.txt").unlink(), "omega/data/words.txt removed"),
    "entry point": (write("omega-1.0.dist-info/entry_points.txt", "[dale]\nx = omega_extra"), "entry_points"),
    "record": (write("omega-1.0.dist-info/RECORD"), "omega_extra.py removed"),
    "upgrade": (lambda m: m.install("omega", offering("last"), "1.1", files=FILES), "1.1, but 1.0 is locked"),
    "rule added": (
        lambda m: m.policy(POLICY + "[limits]\nmax_handles = 9"),
        "in the policy, limits.max_handles none -> 9",
    ),
    "newly listed": (
        lambda m: (m.install("new", ""), m.policy(POLICY + 'new = "*"')),
        "new is not in the lock",
    ),
    "no longer listed": (
        lambda m: m.policy('[plugins]\nalpha = "*"'),
        "omega is locked, but not in the policy",
    ),
}


@pytest.mark.parametrize(("change", "reason"), DRIFT.values(), ids=DRIFT)
def test_drift_stops_dale_before_any_plugin_is_imported(locked, change, reason):
    assert locked.dale("catalog", "verify").status == 0
    change(locked)
    for arguments in (["catalog", "verify"], ["primitives"], ["--help"]):
        done = locked.dale(*arguments)
        assert (done.status, locked.imported()) == (3, set())
        assert reason in done.err
    with pytest.raises(dale.PolicyError):
        dale.DataRegistry()
    assert locked.dale("catalog", "diff").out
    assert locked.dale("catalog", "lock").status == 0
    assert locked.dale("catalog", "verify").status == 0
    assert locked.dale("catalog", "diff").out == ""


@pytest.mark.parametrize("name", [".DS_Store", "data/._words.txt", "Thumbs.db", ".x.py.swp", "__init__.py~"])
def test_what_a_file_manager_or_editor_leaves_is_not_drift(locked, name):
    before = locked.lock_file.read_bytes()
    write(f"omega/{name}", "litter")(locked)
    assert locked.dale("catalog", "verify").status == 0
    locked.dale("catalog", "lock")
    assert locked.lock_file.read_bytes() == before


def test_a_lost_rule_is_drift_and_a_comment_is_not(locked):
    locked.policy(POLICY + "[primitives]\ndeny = ['first', 'last']")
    locked.dale("catalog", "lock")
    locked.policy(POLICY + "# Reviewed.\r\n[primitives]\ndeny = ['last', 'first']")
    assert locked.dale("catalog", "verify").status == 0
    locked.policy(POLICY)
    assert locked.dale("primitives").status == 3
    assert json.loads(locked.dale("catalog", "diff", "--json").out) == {
        "(policy)": ['primitives.deny ["first", "last"] -> none']
    }


def test_a_policy_may_require_its_lock(locked):
    locked.policy(POLICY + "[require]\nlock = true")
    locked.lock_file.unlink()
    done = locked.dale("primitives")
    assert (done.status, locked.imported()) == (3, set())
    assert "requires its lock" in done.err
    assert [locked.dale(*command).status for command in (["catalog", "lock"], ["primitives"])] == [0, 0]


def test_a_policy_and_lock_from_the_first_release_still_bind(machine):
    samples = Path(__file__).parent / "samples/released_lock"
    source = (samples / "acme_tools.txt").read_text()
    machine.install("acme-tools", source)
    machine.policy((samples / "policy.toml").read_text())
    shutil.copy(samples / "policy.toml.lock", machine.lock_file)
    done = machine.dale("catalog", "verify")
    assert (done.status, "format 1" in done.err) == (0, True)
    assert "acme-tools" not in json.loads(machine.dale("catalog", "diff", "--json").out)
    assert machine.dale("hello").out == "hello\n"
    assert dale.list_primitives() == ["count_up"]
    assert count("count_up", 3).handle.size == 3
    assert count("count_up", 11, confirm=True).status == "cost_gate_exceeded"
    assert "abs" in dale.Catalog.discover().records
    machine.install("acme-tools", source + "#")
    assert machine.dale("primitives").status == 3


def test_a_copy_earlier_on_the_path_is_drift(locked, monkeypatch):
    (locked.folder / "earlier").mkdir()
    (locked.folder / "earlier/omega.py").write_text(offering("last"))
    monkeypatch.syspath_prepend(locked.folder / "earlier")
    done = locked.dale("primitives")
    assert (done.status, locked.imported()) == (3, set())
    assert "omega.py added" in done.err


def edited(change):
    def edit(text):
        document = json.loads(text)
        change(document["plugins"]["omega"])
        return json.dumps(document)

    return edit


BROKEN = {
    "empty": lambda text: "",
    "cut short": lambda text: text[:-9],
    "a list": lambda text: "[]",
    "no version": lambda text: '{"plugins": {}}',
    "no plugins": lambda text: '{"lock_version": 1, "plugins": {}}',
    "later format": lambda text: text.replace('"lock_version": 2', '"lock_version": 3'),
    "no policy": lambda text: text.replace('"policy"', '"police"'),
    "no dependencies": lambda text: text.replace('"dependencies"', '"others"'),
    "no functions": edited(lambda entry: entry.pop("functions")),
    "no files": edited(lambda entry: entry.pop("files")),
    "emptied files": edited(lambda entry: entry.update(files={})),
    "hooks as numbers": edited(lambda entry: entry.update(hooks=[1])),
    "no hooks": edited(lambda entry: entry.update(hooks=[])),
    "primitive as text": edited(lambda entry: entry["primitives"].update(last="x")),
    "unreal primitive": edited(lambda entry: entry["primitives"].update(other=entry["primitives"]["last"])),
}


@pytest.mark.parametrize("damage", BROKEN.values(), ids=BROKEN)
def test_a_broken_lock_stops_dale_until_it_is_written_again(locked, damage):
    sound = locked.lock_file.read_text()
    locked.lock_file.write_text(damage(sound))
    assert [locked.dale(*command).status for command in (["primitives"], ["catalog", "verify"])] == [3, 3]
    assert locked.dale("catalog", "lock").status == 0
    assert locked.lock_file.read_text() == sound


def test_a_link_to_nothing_is_not_taken_for_no_lock(locked):
    locked.lock_file.unlink()
    locked.lock_file.symlink_to("gone")
    assert locked.dale("primitives").status == 3


def test_a_link_to_a_policy_keeps_its_lock(locked):
    (locked.folder / "link.toml").symlink_to(locked.policy_file)
    write("omega/new.py")(locked)
    assert locked.dale("primitives", "--policy", locked.folder / "link.toml").status == 3


def test_verify_fails_without_a_policy_or_a_lock(machine):
    assert machine.dale("catalog", "verify").status == 3
    machine.policy("[plugins]")
    assert machine.dale("catalog", "verify").status == 3


def test_the_lock_is_sorted_json_with_digests_of_the_real_bytes(locked):
    text = locked.lock_file.read_text()
    document = json.loads(text)
    assert text == json.dumps(document, indent=2, sort_keys=True) + "\n"
    omega = document["plugins"]["omega"]
    assert omega["files"]["omega/data/words.txt"] == hashlib.sha256(b"one two").hexdigest()
    assert omega["primitives"]["last"]["parameters"]["rows"] == "int; default 1"
    assert str(locked.folder) not in text


def test_another_machine_writes_the_same_lock(locked, monkeypatch):
    expected, other = locked.lock_file.read_bytes(), locked.folder / "venv/lib/site"
    shutil.rmtree(locked.site)
    local = {
        "INFO/INSTALLER": "pip",
        "INFO/REQUESTED": "",
        "INFO/direct_url.json": '{"url": "file:///wheels/omega.whl", "archive_info": {}}',
        "omega/__pycache__/__init__.cpython-313.pyc": "bytecode",
        "../../bin/omega": "#!/another/python",
    }
    locked.install("omega", offering("last"), files=FILES | local, site=other)
    locked.install("alpha", offering("first", reads=[".abc"]), site=other)
    locked.path[:] = [str(other)]
    monkeypatch.syspath_prepend(other)
    assert locked.dale("catalog", "verify").status == 0
    assert locked.dale("catalog", "lock").status == 0
    assert locked.lock_file.read_bytes() == expected


def test_an_editable_install_is_locked_by_its_source(locked, monkeypatch):
    source = locked.folder / "project/src"
    source.mkdir(parents=True)
    for name in ("omega", "omega_more", "omega_extra.py"):
        shutil.move(locked.site / name, source)
    pointers = {"_omega.pth": str(source), "INFO/direct_url.json": '{"dir_info": {"editable": true}}'}
    locked.install("omega", None, files=pointers)
    monkeypatch.syspath_prepend(source)
    assert locked.dale("catalog", "verify").status == 0
    (source / "omega/__init__.py").write_text(offering("lust"))
    assert (locked.dale("primitives").status, locked.imported()) == (3, set())


def test_a_shared_namespace_is_locked_only_in_the_plugins_part(machine):
    machine.install("acme-a", None, files={"acme/a/__init__.py": offering("first")}, entry="a = acme.a")
    machine.policy('[plugins]\nacme-a = "*"')
    machine.dale("catalog", "lock")
    write("acme/neighbour.py")(machine)
    assert machine.dale("catalog", "verify").status == 0
    write("acme/__init__.py")(machine)
    assert (machine.dale("catalog", "verify").status, machine.imported()) == (3, set())


def test_a_locked_plugin_is_imported_only_when_used(locked):
    catalog = dale.Catalog.discover()
    assert (catalog.names(), "last" in catalog, locked.imported()) == (["first", "last"], True, set())
    assert catalog.loader_for("rows.abc").name == "first"
    assert count("first", 2).handle.size == 2
    assert locked.imported() == {"alpha"}


def test_a_change_after_start_up_is_caught_at_first_use(locked):
    registry = dale.DataRegistry()
    write("omega/new.py")(locked)
    for _ in range(2):
        with pytest.raises(dale.PolicyError, match=r"omega/new\.py added"):
            count("last", registry=registry)
    assert not locked.imported()


def test_a_locked_plugins_veto_and_commands_still_apply(locked):
    locked.install("omega", commanding("hello") + "@dale.hookimpl\ndef dale_before_call(): return 'no'")
    locked.dale("catalog", "lock")
    assert locked.dale("hello").out == "hello\n"
    with pytest.raises(dale.PolicyError, match="Refused by omega"):
        count("first")


@pytest.mark.parametrize(
    "surprise",
    [
        "@dale.hookimpl\n    def dale_primitives(): return [counter('last'), counter('extra')]",
        "@dale.hookimpl\n    def dale_primitives(): return [counter('last', reveals_values=True)]",
        "@dale.hookimpl\n    def dale_after_call(): pass",
        "import absent_library",
    ],
)
def test_the_same_files_may_not_behave_differently_from_the_lock(locked, monkeypatch, surprise):
    locked.install("omega", offering("last") + f"import os\nif 'SURPRISE' in os.environ:\n    {surprise}")
    locked.dale("catalog", "lock")
    monkeypatch.setenv("SURPRISE", "1")
    assert locked.dale("catalog", "verify").status == 3
    for _ in range(2):
        with pytest.raises(dale.PolicyError, match="omega"):
            count("last")


def test_a_failed_lock_leaves_the_old_one(locked):
    before = locked.lock_file.read_bytes()
    locked.install("omega", "1 / 0")
    assert locked.dale("catalog", "lock").status == 3
    assert locked.lock_file.read_bytes() == before
