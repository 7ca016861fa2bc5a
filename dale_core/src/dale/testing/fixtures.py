"""Fixtures for pytest, which `-p dale.testing` switches on."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from dale.engine.registry import DataRegistry
from dale.testing import conformance


@pytest.fixture
def run_checked() -> Callable[..., Any]:
    """Runs a primitive on data written into its parameters, under the conformance checks."""
    return conformance.run_checked


@pytest.fixture
def registry() -> DataRegistry:
    """An empty registry with the installed primitives, for a test of several steps."""
    return DataRegistry()


@pytest.fixture
def make_file(tmp_path: Path) -> Callable[[str, str | bytes], Path]:
    """Writes a temporary file, and gives the path to pass as a file parameter."""

    def make(name: str, content: str | bytes) -> Path:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return make
