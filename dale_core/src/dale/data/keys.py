"""Rows by key: grouping, repeats and matching, with the same meaning of "equal" everywhere.

Rows are counted from 0. A missing key forms a group of its own, but never matches.
"""

from collections.abc import Iterable, Sequence
from typing import Literal

import polars as pl

from dale.data.column import Column
from dale.data.compare import comparable
from dale.errors import DuplicateKeyError, quote


def key_frame(columns: Sequence[Column]) -> pl.DataFrame:
    """The keys as a frame with the safe names `k0`, `k1`, ..., to group or partition by."""
    return _named(column.keys() for column in columns)


def count_keys(columns: Sequence[Column]) -> int:
    """The number of distinct keys."""
    keys = key_frame(columns)
    return keys.n_unique() if keys.height else 0


def first_rows(columns: Sequence[Column]) -> pl.Series:
    """For each row, the first row with the same key: a group label that sorts by first appearance."""
    keys = key_frame(columns)
    return keys.with_row_index("row").select(pl.col("row").first().over(keys.columns)).to_series().alias("")


def require_unique(columns: Sequence[Column], repair: str) -> None:
    """Raise `DUPLICATE_KEY`, with the rows and `repair`, if a key is repeated."""
    keys = key_frame(columns)
    # Distinct hashes prove distinct keys, at a fraction of the cost of comparing text.
    if keys.is_empty() or keys.hash_rows().n_unique() == keys.height:
        return
    first = first_rows(columns)
    repeats = (first != pl.int_range(len(first), eager=True)).arg_true()
    if len(repeats):
        row = repeats[0]
        names = ", ".join(quote(column.name) for column in columns[:4])
        key = [column.cell(row) for column in columns]
        raise DuplicateKeyError(
            f"Rows {first[row] + 1} and {row + 1} have the same {names}. {repair}",
            {"rows": [first[row] + 1, row + 1]},
            found=key[0] if len(key) == 1 else tuple(key),
        )


def aligned_keys(left: Sequence[Column], right: Sequence[Column]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Both sides' keys, paired by position, as frames with the same safe names and dtypes."""
    pairs = [comparable(a, b) for a, b in zip(left, right, strict=True)]
    return _named(a for a, _ in pairs), _named(b for _, b in pairs)


def match_rows(
    left: Sequence[Column],
    right: Sequence[Column],
    how: Literal["inner", "left", "full"] = "inner",
    *,
    missing_matches: bool = False,
) -> pl.DataFrame:
    """The row numbers `left` and `right` of each pair with equal keys, in left and then right order.

    An unmatched row has a missing partner; with `full`, unmatched right rows come last.
    Where keys can repeat on both sides, price the result with `match_counts` first.
    """
    a, b = aligned_keys(left, right)
    joined = a.with_row_index("left").join(
        b.with_row_index("right"),
        on=a.columns,
        how=how,
        nulls_equal=missing_matches,
        maintain_order="left_right",
    )
    return joined.select("left", "right")


def match_counts(
    left: Sequence[Column], right: Sequence[Column], weights: pl.Series | None = None
) -> pl.DataFrame:
    """For each left row, the `count` of right rows that match it and the sum of their `weight`."""
    a, b = aligned_keys(left, right)
    totals = (
        b.with_columns(weight=pl.lit(0, pl.Int64) if weights is None else weights)
        .group_by(a.columns)
        .agg(pl.len().cast(pl.Int64).alias("count"), pl.col("weight").sum())
    )
    return (
        a.join(totals, on=a.columns, how="left", maintain_order="left").select("count", "weight").fill_null(0)
    )


def _named(keys: Iterable[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame([key.alias(f"k{place}") for place, key in enumerate(keys)])
