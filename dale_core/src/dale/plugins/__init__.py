"""Finding, vetting and loading plugins. Nothing here imports Polars or pydantic."""
