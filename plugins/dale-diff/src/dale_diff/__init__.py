"""DALE primitives that compare and reconcile two sets of data."""

from __future__ import annotations

import dale


@dale.hookimpl
def dale_primitives() -> list[dale.Primitive]:
    # Imported here, so that `dale --help` does not wait for Polars.
    from dale_diff.dicts import dict_diff
    from dale_diff.priority import priority_reduce

    return [dict_diff, priority_reduce]
