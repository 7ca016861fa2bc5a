"""Runs a task: the session that answers tool calls, and the loop that talks to a model."""
