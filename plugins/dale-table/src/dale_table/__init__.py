"""DALE primitives that filter, compute, sort, join and aggregate rows."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_table.computing import compute_field
    from dale_table.describing import describe
    from dale_table.filtering import filter_where
    from dale_table.keying import group_by, index_by
    from dale_table.lookup import join_lookup
    from dale_table.peeking import peek
    from dale_table.releasing import release_handle
    from dale_table.sorting import sort_by

    return [
        compute_field,
        describe,
        filter_where,
        group_by,
        index_by,
        join_lookup,
        peek,
        release_handle,
        sort_by,
    ]
