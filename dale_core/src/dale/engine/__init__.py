"""Runs one step: handles, limits, the cost gate, dispatch and the log."""
