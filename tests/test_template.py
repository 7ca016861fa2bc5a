"""What the template makes passes its own tests and linters. test_tutorial.py installs the default."""

import importlib.util
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from cookiecutter.exceptions import FailedHookException
from cookiecutter.main import cookiecutter

TEMPLATE = Path(__file__).parents[1] / "cookiecutter-primitive"
OTHER = {
    "distribution": "Acme.Tag-Tools",
    "primitive": "one_tag_a_row",
    "description": 'Splits "a\\b" & more.',
}


def generate(folder, **answers):
    config = {"replay_dir": str(folder / "replay")}
    return Path(
        cookiecutter(
            str(TEMPLATE), no_input=True, extra_context=answers, output_dir=folder, default_config=config
        )
    )


def python(package, *arguments):
    environment = os.environ | {"PYTHONPATH": str(package.parent / "site")}
    command = [sys.executable, *map(str, arguments)]
    ran = subprocess.run(command, cwd=package, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr
    return ran.stdout


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    made = generate(tmp_path_factory.mktemp("template"), **OTHER)
    site = made.parent / "site"
    python(made, "-m", "uv", "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, ".")
    return made


def test_the_defaults(tmp_path):
    made = generate(tmp_path)
    project = tomllib.loads((made / "pyproject.toml").read_text())["project"]
    assert (made.name, project["name"]) == ("dale-example", "dale-example")
    assert list(project["entry-points"]["dale"].values()) == ["dale_example"]
    assert (made / "src" / "dale_example" / "py.typed").exists()
    assert "${{ matrix.python }}" in (made / ".github" / "workflows" / "ci.yml").read_text()


def test_other_names_reach_every_file(package):
    assert (
        tomllib.loads((package / "pyproject.toml").read_text())["project"]["description"]
        == OTHER["description"]
    )
    texts = [
        path.read_text() for path in package.rglob("*") if path.suffix in (".py", ".md", ".toml", ".yml")
    ]
    assert not any(re.search(r"cookiecutter|dale.example", text) for text in texts)
    assert "one_tag_a_row" in python(package, "-m", "dale", "check", OTHER["distribution"])


def test_its_own_tests_pass(package):
    assert "6 passed" in python(package, "-m", "pytest")


def test_its_entry_module_is_light(package):
    assert python(package, "-c", "import sys, acme_tag_tools; print('polars' in sys.modules)") == "False\n"


@pytest.mark.parametrize("command", ["ruff check .", "ruff format --check .", "mypy"])
def test_its_linters_pass(package, command):
    if importlib.util.find_spec(command.split()[0]) is None:
        pytest.skip("needs the lint extra")
    python(package, "-m", *command.split())


@pytest.mark.parametrize(
    "answers",
    [{"distribution": "my plugin"}, {"distribution": "dale"}, {"package": "json"}, {"primitive": "if"}],
)
def test_a_name_that_cannot_work_is_refused(tmp_path, answers):
    with pytest.raises(FailedHookException):
        generate(tmp_path, **answers)
    assert list(tmp_path.rglob("pyproject.toml")) == []
