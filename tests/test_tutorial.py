"""docs/tutorial.md, followed in a fresh environment with real wheels."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"^(?:<!-- not run: it goes in (\S+) -->\n)?```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL
)


def edit(path, code):
    """Write a file, or replace its end from the line that `code` starts with."""
    before = path.read_text().partition(code.splitlines()[0])[0] if path.exists() else ""
    path.write_text(before + code)


@pytest.mark.skipif(os.name == "nt", reason="the tutorial is written for a POSIX shell")
def test_from_the_template_to_a_locked_wheel_and_back(tmp_path):
    tools, work = tmp_path / "tools", tmp_path / "work"
    tools.mkdir()
    work.mkdir()
    (tools / "uv").symlink_to(find_uv_bin())
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("DALE_", "PYTEST_", "PYTHON"))}
    environment.pop("VIRTUAL_ENV", None)
    environment |= {"DALE": str(ROOT), "PATH": f"{tools}:{os.defpath}"}

    def shell(script):
        first = not (work / ".venv").exists()
        opening = f"export UV_PYTHON='{sys.executable}'" if first else "source .venv/bin/activate"
        # Once the environment exists, uv must install there and not where it came from.
        script = script.replace("source .venv/bin/activate", "source .venv/bin/activate && unset UV_PYTHON")
        command = ["bash", "-ec", f"exec 2>&1\n{opening}\n{script}"]
        return subprocess.run(command, cwd=work, env=environment, stdout=subprocess.PIPE, text=True)

    said, imported = "", []
    for path, language, code in BLOCK.findall((ROOT / "docs" / "tutorial.md").read_text()):
        if language == "python":
            edit(work / path, code)
        elif language == "text":
            assert [line for line in code.splitlines() if line not in said] == [], said
        else:
            ran, stated = shell(code), re.search(r"# exits (\d)$", code)
            assert ran.returncode == (int(stated[1]) if stated else 0), code + ran.stdout
            said = ran.stdout
            if "--policy" in code:
                trace = shell("python -v -m dale --policy policy.toml run plan.json gifts.csv").stdout
                imported.append("import 'dale_cards'" in trace)

    assert imported == [True, False], "imported while it matches its lock, and not once a byte differs"
    listed = shell("dale primitives").stdout
    assert "load_csv" in listed and "split_rows" not in listed
