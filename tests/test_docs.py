"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from reference_page import PAGE, render

ROOT = Path(__file__).parents[1]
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


def test_links_lead_somewhere():
    broken = [
        (page.name, target)
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", BLOCK.sub("", page.read_text()))
        if not (page.parent / target).exists()
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_the_reference_is_current():
    assert PAGE.read_text() == render(), "Run: python tests/reference_page.py"
