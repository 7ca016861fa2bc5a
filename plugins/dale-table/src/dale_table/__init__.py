"""DALE primitives that filter, compute, sort, join and aggregate rows."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_table.aggregate import aggregate
    from dale_table.compute_field import compute_field
    from dale_table.concat import concat
    from dale_table.describe import describe
    from dale_table.dicts import dict_frequency, group_by, index_by, to_list
    from dale_table.distinct import distinct
    from dale_table.filter_where import filter_where
    from dale_table.join import join
    from dale_table.join_lookup import join_lookup
    from dale_table.peek import peek
    from dale_table.pivot import pivot
    from dale_table.release_handle import release_handle
    from dale_table.require_rows import require_rows
    from dale_table.select_fields import select_fields
    from dale_table.sort_by import sort_by
    from dale_table.top_k import top_k
    from dale_table.unpivot import unpivot

    return [
        aggregate,
        compute_field,
        concat,
        describe,
        dict_frequency,
        distinct,
        filter_where,
        group_by,
        index_by,
        join,
        join_lookup,
        peek,
        pivot,
        release_handle,
        require_rows,
        select_fields,
        sort_by,
        to_list,
        top_k,
        unpivot,
    ]
