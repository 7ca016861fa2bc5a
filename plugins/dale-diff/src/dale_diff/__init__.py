"""DALE primitives that compare and reconcile two sets of data."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_diff.dict_diff import dict_diff
    from dale_diff.priority_reduce import priority_reduce
    from dale_diff.reconcile import reconcile
    from dale_diff.set_difference import set_difference
    from dale_diff.table_diff import table_diff

    return [dict_diff, priority_reduce, reconcile, set_difference, table_diff]
