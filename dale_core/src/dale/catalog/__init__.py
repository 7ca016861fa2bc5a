"""Finds and loads plugins, and holds what they offer. Finding them imports neither Polars nor pydantic."""
