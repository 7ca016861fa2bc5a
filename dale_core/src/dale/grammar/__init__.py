"""The expressions that a plan may hold. They are data: no string is ever parsed as code."""
