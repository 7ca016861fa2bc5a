"""Another party's plugin on a cluster: its primitives run on the workers, and its hooks on the driver."""

import json
import os
import subprocess
import sys

import polars as pl
import pytest
from loopback import started

PLUGIN = '''
import os
import polars as pl
import dale

class Params(dale.NewHandleParams):
    handle: dale.ListHandle

def splits(params):
    return dale.ByKey([["shop"]])

@dale.primitive("tag", Params, bounded_by_input=True, creates_handle=True, splits=splits)
def tag(registry, params):
    """Add each shop's rows, and the process that counted them."""
    rows = registry.table(params.handle).with_columns(rows=pl.len().over("shop"), process=os.getpid())
    closed = rows["shop"].is_in([3, 4, 5, 6, 7]).sum()
    return dale.Table(rows, warnings=(f"{closed} sales are in closed shops.",) * bool(closed))

@dale.hookimpl
def dale_primitives():
    return [tag]

@dale.hookimpl
def dale_before_call(call):
    with open(os.environ["HEARD"], "a") as heard:
        print(call.primitive.name, file=heard)
    return "no sorting" if call.primitive.name == "sort_by" else None
'''


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (info := tmp_path / "dale_tags-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: dale-tags\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dale]\ntags = dale_tags\n")
    (info / "RECORD").write_text("dale_tags.py,,\n")
    (tmp_path / "dale_tags.py").write_text(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("HEARD", str(tmp_path / "heard.txt"))
    return tmp_path


def test_its_primitive_splits_and_its_hook_hears_each_step_once(installed):
    def run(*steps):
        (installed / "plan.json").write_text(json.dumps({"version": 1, "steps": steps}))
        command = [
            "cluster",
            "plan.json",
            "sales.parquet",
            "--scheduler",
            cluster.address,
            "--out",
            "a.parquet",
        ]
        return subprocess.run(
            [sys.executable, "-m", "dale", *command], cwd=installed, capture_output=True, text=True
        )

    sales = pl.select(shop=pl.int_range(300_000) % 1000)
    sales.write_parquet(installed / "sales.parquet")
    tag = {"primitive": "tag", "handle": "sales", "name": "tagged"}
    with started(installed) as cluster:
        ran = run(tag)
        assert ran.returncode == 0, ran.stderr
        assert ran.stderr.count("warning:") == ran.stderr.count("warning: 1500 sales are in closed") == 1
        assert (installed / "heard.txt").read_text().split() == ["load_parquet", "tag", "export_handle"]
        vetoed = run({"primitive": "sort_by", "handle": "sales", "keys": ["shop"], "name": "ordered"})
        workers = set(cluster.client.run(os.getpid).values())
    assert "Refused by dale-tags: no sorting" in vetoed.stderr
    answer = pl.read_parquet(installed / "a.parquet")
    assert answer.select("shop", "rows").equals(sales.with_columns(rows=pl.lit(300, pl.Int64)))
    assert set(answer["process"]) <= workers
