"""Helpers for testing plugins, and the conformance kit. Only the fixtures need pytest.

PYTEST_DONT_REWRITE: a test may import this package before pytest loads it as a plugin.
"""

from dale.testing.calls import call, run, run_example
from dale.testing.conformance import assert_conforms, check, run_checked
from dale.testing.findings import CHECKS, Finding, Report
from dale.testing.records import run_function, run_measure

pytest_plugins = ["dale.testing.fixtures"]

__all__ = [
    "CHECKS",
    "Finding",
    "Report",
    "assert_conforms",
    "call",
    "check",
    "run",
    "run_checked",
    "run_example",
    "run_function",
    "run_measure",
]
