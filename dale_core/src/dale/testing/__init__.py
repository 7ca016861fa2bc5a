"""Helpers for testing primitives."""

from dale.testing.running import call, run, run_example

__all__ = ["call", "run", "run_example"]
