"""Imports point one way, and the core knows no primitive by name."""

import ast
import re
from pathlib import Path

import pytest

import dale

ROOT = Path(__file__).parents[1]
PUBLIC_MODULES = {"dale", "dale.agent", "dale.cli", "dale.helpers", "dale.testing"}


def nodes(folder):
    return [node for path in folder.rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


def imported(folder):
    found = nodes(folder)
    modules = {node.module for node in found if isinstance(node, ast.ImportFrom) and node.module}
    modules |= {alias.name for node in found if isinstance(node, ast.Import) for alias in node.names}
    return {module for module in modules if re.match(r"dale(\.|_|$)", module)}


@pytest.mark.parametrize("package", sorted(ROOT.glob("plugins/*/src/dale_*")), ids=lambda path: path.name)
def test_a_plugin_uses_only_the_public_api(package):
    foreign = {module for module in imported(package) if module.partition(".")[0] != package.name}
    assert foreign <= PUBLIC_MODULES


def test_the_core_imports_no_plugin_and_names_no_primitive():
    core = ROOT / "dale_core" / "src"
    assert [module for module in imported(core) if module.startswith("dale_")] == []
    strings = {
        node.value for node in nodes(core) if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    # These are also a function of the grammar, and a Polars option.
    assert strings & set(dale.list_primitives()) <= {"concat", "join"}
