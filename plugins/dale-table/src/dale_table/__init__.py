"""DALE primitives that filter, compute, sort, join and aggregate rows."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_table.aggregating import aggregate
    from dale_table.computing import compute_field
    from dale_table.describing import describe
    from dale_table.filtering import filter_where
    from dale_table.joining import join
    from dale_table.keying import dict_frequency, group_by, index_by, to_list
    from dale_table.lookup import join_lookup
    from dale_table.peeking import peek
    from dale_table.releasing import release_handle
    from dale_table.selecting import select_fields
    from dale_table.sorting import sort_by, top_k
    from dale_table.stacking import concat
    from dale_table.unpivoting import unpivot

    return [
        aggregate,
        compute_field,
        concat,
        describe,
        dict_frequency,
        filter_where,
        group_by,
        index_by,
        join,
        join_lookup,
        peek,
        release_handle,
        select_fields,
        sort_by,
        to_list,
        top_k,
        unpivot,
    ]
