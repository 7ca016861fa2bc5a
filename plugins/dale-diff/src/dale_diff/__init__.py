"""DALE primitives that compare and reconcile two sets of data."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_diff.dicts import dict_diff
    from dale_diff.priority import priority_reduce
    from dale_diff.reconciling import reconcile
    from dale_diff.sets import set_difference
    from dale_diff.tables import table_diff

    return [dict_diff, priority_reduce, reconcile, set_difference, table_diff]
