import base64
import hashlib
import json
import shutil
import subprocess
import sys
import venv

import fake_plugins
import pytest
from fake_plugins import offering

machine = fake_plugins.machine

TOOLS = "import rates\n" + offering("safe")
NEEDS = ["Rates[fast]>=1", "unused; extra == 'test'", "elsewhere; python_version < '3'"]


@pytest.fixture
def locked(machine):
    machine.library("dale-core", "CORE = 1", "0.1.0")
    machine.library("rates", "VAT = 20\n", requires=["deep; extra == 'fast'"])
    machine.library("deep", None, requires=["rates"], files={"deep.py": ""})
    machine.library("unused")
    machine.install("tools", TOOLS, requires=NEEDS)
    machine.policy('[plugins]\ntools = "*"\n')
    assert machine.dale("catalog", "lock").status == 0
    return machine


def pinned(machine):
    return json.loads(machine.lock_file.read_text())["dependencies"]


def test_the_lock_pins_the_core_and_all_that_a_plugin_needs(locked):
    assert {name: entry["needed_by"] for name, entry in pinned(locked).items()} == {
        "dale-core": ["dale-core"],
        "deep": ["tools"],
        "rates": ["tools"],
    }
    assert pinned(locked)["rates"]["files"]["rates/__init__.py"] == hashlib.sha256(b"VAT = 20\n").hexdigest()


def test_a_policy_may_pin_extras(locked):
    locked.policy('[plugins]\ntools = "*"\n[require]\nextras = ["tools[test]"]')
    assert locked.dale("catalog", "lock").status == 0
    assert pinned(locked)["unused"]["needed_by"] == ["the policy"]
    locked.policy('[plugins]\ntools = "*"\n[require]\nextras = ["absent"]')
    assert "'absent', which is not installed" in locked.dale("catalog", "lock").err


@pytest.mark.parametrize("name", ["dale-core", "rates", "deep"])
def test_another_version_stops_every_start(locked, name):
    locked.library(name, version="7.0")
    done = locked.dale("primitives")
    assert (done.status, locked.imported()) == (3, set())
    assert f"{name} is 7.0, but" in done.err


def test_a_dependency_may_be_absent_only_where_it_is_not_needed(locked):
    lock = json.loads(locked.lock_file.read_text())
    lock["dependencies"]["elsewhere"] = lock["dependencies"]["deep"]
    locked.lock_file.write_text(json.dumps(lock))
    assert locked.dale("catalog", "verify").status == 0
    shutil.rmtree(locked.site / "deep-1.0.dist-info")
    assert "deep is not installed" in locked.dale("primitives").err


@pytest.mark.parametrize("file", ["dale_core/__init__.py", "rates/__init__.py", "rates/new.py", "deep.py"])
def test_verify_finds_an_edit_and_diff_shows_it(locked, file):
    (locked.site / file).write_text("VAT = 25\n")
    done = locked.dale("catalog", "verify")
    assert (done.status, locked.imported()) == (3, set())
    assert f"file {file}" in done.err
    assert "+VAT = 25" in locked.dale("catalog", "diff").out


@pytest.mark.parametrize("name", ["rates", "deep"])
def test_a_copy_of_a_dependency_earlier_on_the_path_is_drift(locked, monkeypatch, name):
    (locked.folder / "earlier").mkdir()
    (locked.folder / f"earlier/{name}.py").write_text("VAT = 25")
    monkeypatch.syspath_prepend(locked.folder / "earlier")
    assert locked.dale("catalog", "verify").status == 3


@pytest.mark.parametrize("package", ["rates", "vat"])
def test_an_editable_dependency_is_locked_by_its_source(locked, monkeypatch, package):
    project = locked.folder / "project"
    for name in ("pyproject.toml", "rates.py", "vat/__init__.py", "tests/__init__.py"):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).touch()
    pointers = {"_rates.pth": str(project), "INFO/direct_url.json": '{"dir_info": {"editable": true}}'}
    locked.library("rates", None, files=pointers)
    monkeypatch.syspath_prepend(project)
    locked.dale("catalog", "lock")
    (project / "tests/__init__.py").write_text("# No part of it.")
    assert locked.dale("catalog", "verify").status == 0
    (project / {"rates": "rates.py", "vat": "vat/__init__.py"}[package]).write_text("VAT = 25")
    assert locked.dale("catalog", "verify").status == 3


def test_diff_names_a_new_dependency(locked):
    locked.library("courier", version="3.2")
    locked.install("tools", TOOLS, "1.1", requires=[*NEEDS, "courier"])
    found = json.loads(locked.dale("catalog", "diff", "--json").out)
    assert found["courier"] == ["dependency added, version 3.2, needed by tools"]
    assert found.keys() == {"courier", "tools"}


def test_a_build_for_another_python_is_held_to_its_installers_record(locked):
    def build(python):
        files = {"INFO/WHEEL": f"Tag: {python}-{python}-linux_x86_64\n", "deep.py": f"# {python}"}
        locked.library("deep", None, files=files)
        noted = base64.urlsafe_b64encode(hashlib.sha256(files["deep.py"].encode()).digest()).decode()
        (locked.site / "deep-1.0.dist-info/RECORD").write_text(f"deep.py,sha256={noted.rstrip('=')},7\n")

    build("cp311")
    locked.dale("catalog", "lock")
    build("cp313")
    done = locked.dale("catalog", "verify")
    assert (done.status, "deep: built for another Python" in done.err) == (0, True)
    (locked.site / "deep.py").write_text("edited")
    assert locked.dale("catalog", "verify").status == 3


def test_export_refuses_drift_and_a_folder_in_use(locked):
    assert "not empty" in locked.dale("catalog", "export", locked.site).err
    assert locked.dale("catalog", "export", locked.policy_file).status == 1
    (locked.site / "deep.py").write_text("edited")
    assert locked.dale("catalog", "export", locked.folder / "out").status == 3
    assert not (locked.folder / "out").exists()


def test_an_export_installs_offline_with_its_policy_and_verifies(locked, monkeypatch):
    if not (uv := shutil.which("uv")):
        pytest.importorskip("pip")
    outside = {"../share/rates/table.txt": "20", "INFO/licenses/LICENSE": "Free."}
    locked.library("rates", "VAT = 20\n", requires=["deep; extra == 'fast'"], files=outside)
    locked.dale("catalog", "lock")
    assert locked.dale("catalog", "export", locked.folder / "out").status == 0
    other, bundle = locked.folder / "other", (locked.folder / "out").rename(locked.folder / "moved")
    venv.create(other, symlinks=True)
    installer = [uv, "--no-cache", "pip", "install"] if uv else [sys.executable, "-m", "pip"]
    command = [*installer, "--python", other / "bin/python", *([] if uv else ["install"])]
    subprocess.run([*command, "--no-deps", "--require-hashes", "-r", bundle / "requirements.txt"], check=True)
    shutil.rmtree(locked.site)
    (site,) = other.glob("lib/*/site-packages")
    locked.path[:] = [str(site)]
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "prefix", str(other))
    monkeypatch.delenv("DALE_POLICY")
    assert locked.dale("catalog", "verify").status == 0
    assert (other / "share/rates/table.txt").read_text() == "20"
    assert (site / "rates-1.0.dist-info/licenses/LICENSE").exists() and not (site / "unused").exists()
