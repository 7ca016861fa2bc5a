"""The built wheels, in a fresh environment outside the checkout."""

import json
import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
INVENTORY = ROOT / "docs" / "examples" / "inventory"
FAMILIES = ["loaders", "table", "window", "graph", "diff", "stats", "text", "sql", "chart"]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True, cwd=ROOT)


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    uv("build", "--all-packages", "--python", sys.executable, "--out-dir", folder)
    return {path.name.partition("-")[0]: path for path in folder.glob("*.whl")}


def test_the_wheels_install_run_and_uninstall_one_by_one(wheels, tmp_path):
    with zipfile.ZipFile(wheels["dale"]) as wheel:
        metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("METADATA"))).decode()
    needs = [line for line in metadata.splitlines() if line.startswith("Requires-Dist: dale-")]
    assert len({re.findall(r"dale-\w+", line)[0] for line in needs}) == len(wheels) - 1
    # Unless the core is also named without its extra, pip looks on an index for the one that a plugin needs.
    assert any(re.match(r"Requires-Dist: dale-core[^[]", line) for line in needs)
    assert not any("file:" in line for line in needs)

    scripts = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    uv("venv", "--no-project", "--python", sys.executable, scripts.parent)
    chosen = [wheels[f"dale_{name}"] for name in ("core", *FAMILIES)]
    uv("pip", "install", "--python", scripts.parent, *chosen)

    def dale(*arguments):
        return subprocess.run([scripts / "dale", *arguments], cwd=tmp_path, capture_output=True, text=True)

    example = ["run", INVENTORY / "plan.json", *INVENTORY.glob("*.csv"), "--json"]
    expected = json.loads((INVENTORY / "expected.json").read_text())
    assert json.loads(dale(*example).stdout) == expected
    asked = dale("ask", "anything", INVENTORY / "stock.csv", "--model", "ollama:any")
    assert "dale-core[agent]" in asked.stderr

    assert "graph_bfs" in dale("primitives").stdout
    uv("pip", "uninstall", "--python", scripts.parent, "dale-graph")
    assert "graph_bfs" not in dale("primitives").stdout
    assert json.loads(dale(*example).stdout) == expected
