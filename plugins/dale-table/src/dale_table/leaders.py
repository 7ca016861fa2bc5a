"""The first rows in some order, found without sorting the rest."""

from collections.abc import Sequence

import polars as pl

import dale
from dale_table.shapes import row_numbers, take


def leading_rows(
    table: dale.Table, keys: Sequence[dale.SortKey], k: int, groups: pl.Series | None = None
) -> pl.Series:
    """The numbers of the first `k` rows in `keys` order: of the table, or of each of `groups` in turn."""
    if not keys and k == 1 and groups is not None:
        rows = groups.is_first_distinct().arg_true()
        return rows.gather(groups.gather(rows).arg_sort())
    rows = _contenders(table, keys[0], k, groups) if keys else row_numbers(table.height)
    fields = dale.Table.of(table.columns(dict.fromkeys(key.field for key in keys)), table.height)
    rows = rows.gather(dale.sort_order(take(fields, rows), keys))
    if groups is None:
        return rows.head(k)
    ranked = pl.DataFrame({"group": groups.gather(rows), "row": rows})
    return dale.list_items(ranked.group_by("group").agg(pl.col("row").head(k)).sort("group")["row"])


def _contenders(table: dale.Table, key: dale.SortKey, k: int, groups: pl.Series | None) -> pl.Series:
    """The rows that the first key alone does not rule out."""
    column, x = table.column(key.field), pl.col("x")
    frame = pl.DataFrame({"x": column.ordered()})
    if column.kind == "tuple" or not k:
        return row_numbers(table.height)
    if key.order == "desc":
        within = x >= (x.max() if k == 1 else x.top_k(k).min())
    else:
        within = x <= (x.min() if k == 1 else x.bottom_k(k).max())
    if column.values.has_nulls():
        within = within | (x.count() < k)
    if groups is not None:
        frame, within = frame.with_columns(group=groups), within.over("group")
    return frame.select(within).to_series().alias("").arg_true()
