"""Made-up distributions in a temporary folder, which stand in for everything that is installed."""

import functools
import importlib
import json
import os
import shutil
import sys
from importlib import metadata
from textwrap import dedent
from types import SimpleNamespace

import pytest

import dale
from dale.catalog import catalog
from dale.catalog.plugin import warn_once
from dale.cli.main import main

HEADER = '''
import dale
import polars as pl
from pydantic import Field

class Count(dale.NewHandleParams):
    rows: int = 1

def counter(name, **options):
    @dale.primitive(name, Count, creates_handle=True, **options,
                    cost_estimator=lambda registry, params: dale.CostEstimate(params.rows, params.rows * 8))
    def count(registry, params):
        """Count from zero."""
        return pl.select(n=pl.int_range(params.rows))
    return count
'''


def offering(*names, **options):
    """The source of a plugin whose primitives each make `rows` rows."""
    return f"""{HEADER}
@dale.hookimpl
def dale_primitives():
    return [counter(name, **{options!r}) for name in {names!r}]
"""


def commanding(name, body="print('hello')"):
    """The source of a plugin with one command."""
    return f"""
import dale

def {name}():
    {body}

@dale.hookimpl
def dale_commands():
    return [{name}]
"""


def count(name, rows=1, registry=None, **more):
    return dale.call_primitive(registry or dale.DataRegistry(), name, {"name": "made", "rows": rows, **more})


def counting_plan(name, rows=1, **more):
    return {"version": 1, "steps": [{"primitive": name, "name": "made", "rows": rows}], **more}


class Machine:
    def __init__(self, folder, capsys):
        self.folder, self.site, self.capsys = folder, folder / "site", capsys
        self.policy_file, self.lock_file = folder / "policy.toml", folder / "policy.toml.lock"
        self.own_file = folder / "etc/dale/policy.toml"
        self.site.mkdir()

    def install(self, name, source, version="1.0", requires=(), files=None, entry=None, site=None):
        site, package = site or self.site, name.lower().replace("-", "_")
        for old in [*site.glob(f"{package}-*.dist-info"), *site.glob(package)]:
            shutil.rmtree(old)
        info = f"{package}-{version}.dist-info"
        contents = {f"{package}/__init__.py": dedent(source)} if source is not None else {}
        contents |= {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {requirement}\n" for requirement in requires),
            f"{info}/entry_points.txt": f"[dale]\n{entry or f'plugin = {package}'}\n",
            **{path.replace("INFO", info): text for path, text in (files or {}).items()},
        }
        contents[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*contents, f"{info}/RECORD"])
        for path, text in contents.items():
            (site / path).parent.mkdir(parents=True, exist_ok=True)
            (site / path).write_text(text)
        self.restart()

    def library(self, name, source="", version="1.0", requires=(), files=None):
        """Install a distribution that is no plugin."""
        self.install(name, source, version, requires, {"INFO/entry_points.txt": "", **(files or {})})

    def own_policy(self, text):
        """Give the environment a policy of its own."""
        self.own_file.parent.mkdir(parents=True, exist_ok=True)
        self.own_file.write_text(dedent(text))
        self.restart()

    def run(self, plan, *arguments):
        (self.folder / "plan.json").write_text(json.dumps(plan))
        return self.dale("run", self.folder / "plan.json", "--json", *arguments)

    def policy(self, text):
        self.policy_file.write_text(dedent(text))
        os.environ["DALE_POLICY"] = str(self.policy_file)
        self.restart()

    def imported(self):
        """The made-up modules that have been imported since the last restart."""
        return {
            name
            for name, module in list(sys.modules.items())
            for place in [vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), "")]
            if str(place).startswith(str(self.folder))
        }

    def restart(self):
        """Forget what a new process would not know."""
        for name in self.imported():
            del sys.modules[name]
        importlib.invalidate_caches()
        metadata.MetadataPathFinder().invalidate_caches()
        for cached in (catalog._installed, catalog._with_host_primitives, warn_once):
            cached.cache_clear()

    def dale(self, *arguments):
        self.restart()
        self.capsys.readouterr()
        with pytest.raises(SystemExit) as exit:
            main([str(argument) for argument in arguments])
        out, err = self.capsys.readouterr()
        return SimpleNamespace(status=exit.value.code, out=out, err=err)


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys):
    made = Machine(tmp_path, capsys)
    monkeypatch.syspath_prepend(made.site)
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(catalog, "declared", [])
    monkeypatch.setattr("dale.primitives.decorator.declared", catalog.declared)
    monkeypatch.setenv("DALE_POLICY", "")
    monkeypatch.delenv("DALE_POLICY")
    made.path = [str(made.site)]
    only_made_up = functools.partial(metadata.distributions, path=made.path)
    monkeypatch.setattr(metadata, "distributions", only_made_up)
    made.restart()
    yield made
    made.restart()
