"""Lets DALE read tables of SQLite and PostgreSQL, read-only and from one snapshot."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_sql.load_table import load_table

    return [load_table]
