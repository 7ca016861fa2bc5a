"""What the template makes passes its own tests and linters. test_tutorial.py installs the default."""

import gzip
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from cookiecutter.exceptions import FailedHookException
from cookiecutter.main import cookiecutter

import dale

TEMPLATE = Path(__file__).parents[1] / "cookiecutter-primitive"
RELEASED = Path(__file__).parent / "released_plugin"
ANSWERS = {
    "primitive": {
        "distribution": "Acme.Tag-Tools",
        "primitive": "one_tag_a_row_under_a_very_long_name_too",
        "description": 'Splits "a\\b" & more.',
    },
    "function": {"kind": "function", "distribution": "acme-growth", "primitive": "growth"},
    "loader": {"kind": "loader", "distribution": "acme-bars", "primitive": "load_bars"},
}
each_kind = pytest.mark.parametrize("kind", ANSWERS)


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
def packages(tmp_path_factory):
    """A package of each kind, and one from the first release's template, all installed in one folder."""
    folder = tmp_path_factory.mktemp("template")
    made = {kind: generate(folder, **answers) for kind, answers in ANSWERS.items()}
    made["released"] = shutil.copytree(RELEASED, folder / "released")
    install = [
        "-m",
        "uv",
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        folder / "site",
    ]
    python(made["released"], *install, *made.values())
    return made


@pytest.mark.parametrize(
    ("answers", "name"),
    [({}, "split_rows"), ({"kind": "function"}, "percent_change"), ({"kind": "loader"}, "load_pipes")],
)
def test_the_defaults(tmp_path, answers, name):
    made = generate(tmp_path, **answers)
    project = tomllib.loads((made / "pyproject.toml").read_text())["project"]
    assert (made.name, project["name"]) == ("dale-example", "dale-example")
    assert list(project["entry-points"]["dale"].values()) == ["dale_example"]
    assert {path.name for path in made.glob("src/dale_example/*")} == {
        "__init__.py",
        "py.typed",
        f"{name}.py",
    }
    assert "${{ matrix.python }}" in (made / ".github" / "workflows" / "ci.yml").read_text()
    catalog = dale.Catalog.discover()
    assert name not in catalog and name not in catalog.records


@each_kind
def test_the_chosen_names_reach_every_file(packages, kind):
    package, name = packages[kind], ANSWERS[kind]["primitive"]
    project = tomllib.loads((package / "pyproject.toml").read_text())["project"]
    assert project["description"] == ANSWERS[kind].get("description", f"Adds {name} to DALE.")
    texts = [p.read_text() for p in package.rglob("*") if p.suffix in (".py", ".md", ".toml", ".yml")]
    assert not re.search(
        r"cookiecutter|dale.example|split_rows|splitting|percent_change|pipes", "".join(texts)
    )
    assert re.search(rf"^(def )?{name}\b", next(package.glob(f"src/*/{name}.py")).read_text(), re.MULTILINE)
    assert (package / "tests" / f"test_{name}.py").read_text().count(f"def test_{name}_") == 5


@each_kind
def test_its_own_tests_pass_with_the_kit_among_them(packages, kind):
    assert "6 passed" in python(packages[kind], "-m", "pytest")


def test_a_plugin_from_the_released_template_passes_its_own_tests(packages):
    assert "6 passed" in python(packages["released"], "-m", "pytest", "own_tests.py")


def test_they_work_together_in_a_plan(packages):
    package = packages["loader"]
    (package.parent / "in.bars.gz").write_bytes(gzip.compress(b"tags|old|new\na, b|0.80|1.00\nc|2.00|1.00\n"))
    rose = {"field": {"fn": "growth", "args": [{"field": "old"}, {"field": "new"}]}, "op": ">", "value": 0}
    steps = [
        {"primitive": "load_bars", "file": "prices", "name": "prices"},
        {"primitive": "filter_where", "handle": "prices", "predicate": rose, "name": "rose"},
        {"primitive": "split_rows", "handle": "rose", "field": "tags", "name": "each"},
    ]
    (package.parent / "plan.json").write_text(json.dumps({"version": 1, "steps": steps}))
    python(package, "-m", "dale", "run", "../plan.json", "prices=../in.bars.gz", "--out", "../out.bars")
    assert (package.parent / "out.bars").read_text() == "tags|old|new\na|0.80|1.00\nb|0.80|1.00\n"


def test_their_entry_modules_are_light(packages):
    script = "import sys, acme_tag_tools, acme_growth, acme_bars; print('polars' in sys.modules)"
    assert python(packages["primitive"], "-c", script) == "False\n"


@pytest.mark.parametrize("command", ["ruff check", "ruff format --check", "mypy"])
def test_their_linters_pass(packages, command):
    if importlib.util.find_spec(command.split()[0]) is None:
        pytest.skip("needs the lint extra")
    paths = [packages[kind] / ("src" if command == "mypy" else ".") for kind in ANSWERS]
    python(packages["primitive"], "-m", *command.split(), *paths)


@pytest.mark.parametrize(
    "answers",
    [
        {"distribution": "my plugin"},
        {"distribution": "dale"},
        {"package": "json"},
        {"primitive": "if"},
        {"primitive": "pl"},
    ],
)
def test_a_name_that_cannot_work_is_refused(tmp_path, answers):
    with pytest.raises(FailedHookException):
        generate(tmp_path, **answers)
    assert list(tmp_path.rglob("pyproject.toml")) == []
