"""A field that the files of one folder call by two names, so that a total of either would lack some rows."""

from collections.abc import Callable, Mapping
from itertools import accumulate

import polars as pl

import dale
from dale_loaders.source import stop


def require_one_name(table: dale.Table, counts: Mapping[str, int], wanted: Callable[[str], bool]) -> None:
    """Stop if one field of a type fills just those files that another leaves empty."""
    counts = {file: count for file, count in counts.items() if count}
    if len(counts) < 2 or not table.rows.is_built:
        return
    ends, heights = pl.Series([*accumulate(counts.values())]) - 1, pl.Series([*counts.values()])
    seen: dict[tuple[bool, ...], pl.Series] = {}
    for column in (column for column in table.frame if 0 < column.null_count() < len(column)):
        running = column.is_not_null().cum_sum().gather(ends)
        filled = running - running.shift(1, fill_value=0)
        if not ((filled == 0) | (filled == heights)).all():
            continue
        other = seen.get(tuple(filled == 0))
        seen[tuple(filled > 0)] = column
        if other is None or dale.common_type([column.dtype, other.dtype]) == dale.MIXED:
            continue
        if wanted(column.name) or wanted(other.name):
            problem = (
                f"has {dale.quote(column.name)} where other files have {dale.quote(other.name)}. Set union "
                "to true to load them all, and if the two are one field, join them with coalesce."
            )
            raise stop([*counts][(filled > 0).arg_true()[0]], problem, ["union"])
