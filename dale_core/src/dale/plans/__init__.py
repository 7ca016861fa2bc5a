"""Saved plans: their format, the checks before step one, and running them with no model."""
