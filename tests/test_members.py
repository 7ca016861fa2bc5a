"""Each package is built from its own folder, so each needs the licence and the tested Polars."""

import re
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]
MEMBERS = [ROOT / "dale_core", *(path.parent for path in sorted(ROOT.glob("plugins/*/pyproject.toml")))]


@pytest.mark.parametrize("folder", MEMBERS, ids=lambda folder: folder.name)
def test_a_member_has_the_licence_and_allows_only_the_tested_minor_version_of_polars(folder):
    assert (folder / "LICENSE").read_bytes() == (ROOT / "LICENSE").read_bytes()
    major, minor = map(int, pl.__version__.split(".")[:2])
    bounds = re.findall(r'"polars(.*?)"', (folder / "pyproject.toml").read_text())
    assert all(bound.endswith(f",<{major}.{minor + 1}") for bound in bounds)
