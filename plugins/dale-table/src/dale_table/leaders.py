"""The first rows in some order, found without sorting the rest."""

from collections.abc import Sequence

import polars as pl

import dale


def leading_rows(
    table: dale.Table, keys: Sequence[dale.SortKey], k: int, by: Sequence[dale.Column] = ()
) -> pl.Series:
    """The numbers of the first `k` rows in `keys` order: of the table, or of each group in turn."""
    frame = dale.key_frame(by) if by else pl.DataFrame(height=table.height)
    groups, chosen = frame.columns, pl.col("row").head(k)
    frame = frame.with_columns(row=dale.row_numbers(table.height))
    if keys:
        first = dale.evaluate(keys[0].field, table)
        frame, chosen = (
            frame.with_columns(x=first.ordered(keys[0].collate)),
            _contenders(first, keys[0], k, bool(by)),
        )
    found = frame.group_by(groups, maintain_order=True).agg(chosen) if by else frame.select(chosen.implode())
    rows = dale.list_items(found["row"])
    if not keys or (k == 1 and len(rows) == found.height):
        return rows
    ranked = found.select("row").with_row_index("group").explode("row", empty_as_null=False)
    ranked = ranked[dale.sort_order(table.take(rows), keys)]
    return dale.list_items(ranked.group_by("group").agg(pl.col("row").head(k)).sort("group")["row"])


def _contenders(column: dale.Column, key: dale.SortKey, k: int, grouped: bool) -> pl.Expr:
    """The rows that the first key, `x`, does not rule out."""
    row, x = pl.col("row"), pl.col("x")
    if column.kind == "tuple" or not k:
        return row
    down = key.order == "desc"
    if k == 1:
        edge = x.max() if down else x.min()
    else:
        # Selecting beats sorting on a whole column, but has a far higher cost for each group.
        picked = x.top_k(k) if down else x.bottom_k(k)
        best = x.sort(descending=down, nulls_last=True).head(k) if grouped else picked
        edge = best.min() if down else best.max()
    within = x >= edge if down else x <= edge
    return row.filter(within | (x.count() < k) if column.values.has_nulls() else within)
