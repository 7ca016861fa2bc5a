"""Policies and locks: what an organisation approved, and whether it is still what is installed."""
