"""DALE primitives that filter, compute, sort, join and aggregate rows."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_table.filtering import filter_where
    from dale_table.sorting import sort_by

    return [filter_where, sort_by]
