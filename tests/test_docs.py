"""The manual's examples run, and its links lead somewhere."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from reference_page import PAGE, render
from scripted_model import Call, ScriptedModel

import dale

ROOT = Path(__file__).parents[1]
MONTHLY = ROOT / "docs" / "examples" / "monthly"
PAGES = sorted(
    [
        *ROOT.glob("*.md"),
        *ROOT.glob("docs/**/*.md"),
        *ROOT.glob("dale_core/*.md"),
        *ROOT.glob("plugins/*/*.md"),
    ]
)
BLOCK = re.compile(r"^(<!-- not run: .*? -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [code for skip, found, code in BLOCK.findall(page.read_text()) if found == language and not skip]


def example_commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [line[line.index("dale run docs/") :] for line in lines if "dale run docs/" in line]


def pages_with(find):
    return pytest.mark.parametrize(
        "page", list(filter(find, PAGES)), ids=lambda page: str(page.relative_to(ROOT))
    )


@pytest.fixture
def checkout(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    return tmp_path


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples_run(page, checkout):
    (checkout / "page.py").write_text("\n".join(blocks(page, "python")))
    ran = subprocess.run([sys.executable, "page.py"], cwd=checkout, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


@pages_with(example_commands)
def test_example_commands_run(page, checkout):
    for command in example_commands(page):
        ran = subprocess.run(
            f'"{sys.executable}" -m {command}', shell=True, cwd=checkout, capture_output=True, text=True
        )
        assert ran.returncode == (3 if "# refused" in command else 0), ran.stderr


def shell(script, folder, **settings):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "DALE": str(ROOT)} | settings
    command = ["bash", "-ec", f"exec 2>&1\n{script}"]
    return subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)


def follow(page, folder, change=str, **settings):
    """Run a walk's commands in order. A text block shows lines that the commands before it print."""
    said = ""
    for _, language, code in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if language == "text":
            assert [line for line in code.splitlines() if line not in said] == [], said
        elif language == "sh":
            ran, stated = shell(change(code), folder, **settings), re.search(r"# exits (\d)$", code)
            assert ran.returncode == (int(stated[1]) if stated else 0), code + ran.stdout
            said = ran.stdout


posix = pytest.mark.skipif(os.name == "nt", reason="the walks are written for a POSIX shell")


@posix
def test_the_walk_from_a_question_to_next_month(tmp_path):
    bundled = json.loads((MONTHLY / "trend.json").read_text())
    reply = {key: bundled[key] for key in ("steps", "parameters")} | {"finish": {"handle": "sorted"}}
    with ScriptedModel(Call("run_plan", reply)) as server:
        follow("recurring.md", tmp_path, **server.environment)
    assert len(server.requests) == 1
    assert all((tmp_path / name).exists() for name in ("trend.png", "months.xlsx", "run.html"))
    assert len((tmp_path / "repeated.csv").read_text().splitlines()) == 1 + 2 * 7


@posix
def test_the_walk_to_an_approved_catalog(tmp_path):
    # Packing every dependency is slow, so the policy is named here. dale-core tests the export itself.
    def without_the_export(code):
        code = re.sub(r".*(catalog export|-m venv|/pip install).*", "", code)
        return code.replace("team/bin/dale", "dale --policy policy.toml")

    follow("curating.md", tmp_path, without_the_export)
    assert (tmp_path / "trend.png").exists()


@posix
def test_the_example_of_a_veto_keeps_salaries_out_of_files(tmp_path):
    # A module and its metadata on the path stand for an installed package.
    (tmp_path / "house_rules.py").write_text(*blocks(ROOT / "docs" / "curating.md", "python"))
    info = tmp_path / "house_rules-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: house-rules\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[dale]\nrules = house_rules\n")
    (tmp_path / "staff.csv").write_text("name,salary\nA,50000\n")
    (tmp_path / "copy.json").write_text(
        '{"version": 1, "steps": [{"primitive": "load_csv", "file": "staff"}]}'
    )

    ran = shell("python -m dale run copy.json staff.csv --out copy.csv", tmp_path)
    assert ran.returncode == 3 and "Refused by house-rules" in ran.stdout
    assert not (tmp_path / "copy.csv").exists()
    assert (tmp_path / "audit.txt").read_text() == "load_csv ok\nexport_handle POLICY_REFUSED\n"


def test_the_readme_shows_what_explain_prints():
    command = [sys.executable, "-m", "dale", "explain", MONTHLY / "trend.json", MONTHLY / "sales"]
    said = subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()
    assert [line for line in blocks(ROOT / "README.md", "text")[0].splitlines() if line not in said] == []


@pages_with(lambda page: any(code.startswith('{"primitive"') for code in blocks(page, "json")))
def test_a_step_that_is_shown_alone_has_valid_parameters(page):
    for step in [json.loads(code) for code in blocks(page, "json") if code.startswith('{"primitive"')]:
        schema = dale.get_primitive(step.pop("primitive")).param_schema
        defaults = {key: "rows" for key in ("handle", "name") if key in schema.model_fields}
        schema.model_validate(defaults | step)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text()))
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current():
    assert PAGE.read_text() == render(), "Run: python tests/reference_page.py"
