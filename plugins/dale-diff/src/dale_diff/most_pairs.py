"""The most pairs that can be made, and of those the closest.

Rows that compete for partners, however indirectly, form a tangle, and each tangle is settled by itself.
"""

from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csgraph, csr_array  # type: ignore[import-untyped, unused-ignore]

import dale
from dale_diff.nearness import Scale

# SciPy's time grows with the square of the rows that it is given at once.
_ROWS_AT_ONCE, _MAX_TANGLE = 400, 50_000
_UNITS = 2**40


def improved(pairs: pl.DataFrame, scales: list[Scale], partners: pl.Series) -> pl.Series:
    """`partners`, changed in each tangle that allows more pairs, or as many that are closer in total.

    `pairs` has `left`, `right`, `distance`, whether the pair is `taken` in `partners`, and whether each of
    its rows could do no better: `left_content` and `right_content`.
    """
    pairs = pairs.with_columns(tangle=_tangles(pairs, len(partners)))
    # Nothing can be gained where every row of one side has its closest partner.
    pairs = pairs.filter(~(pl.col("left_content").all() | pl.col("right_content").all()).over("tangle"))
    if pairs.is_empty():
        return partners
    loose = [scale for scale in scales if scale.tolerance]
    best = _along_a_line(pairs, loose[0]) if len(loose) == 1 else _by_assignment(pairs, len(scales))
    changes = pl.concat([best.with_columns(sign=1), pairs.filter("taken").with_columns(sign=-1)])
    # Whole units add up to the same in any order.
    units = (pl.col("distance") * _UNITS).round().cast(pl.Int128) * pl.col("sign")
    gains = changes.group_by("tangle").agg(more=pl.col("sign").sum(), further=units.sum(), rows=pl.len())
    better = gains.filter((pl.col("more") > 0) | (pl.col("further") < -pl.col("rows").cast(pl.Int64)))
    changes = changes.join(better, on="tangle", how="semi")
    old, new = changes.filter(pl.col("sign") < 0), changes.filter(pl.col("sign") > 0)
    return partners.scatter(old["left"], None).scatter(new["left"], new["right"])


def _tangles(pairs: pl.DataFrame, left_height: int) -> pl.Series:
    lefts, rights = pairs["left"].to_numpy(), pairs["right"].to_numpy() + left_height
    size = int(rights.max()) + 1
    links = csr_array((np.ones(len(lefts)), (lefts, rights)), shape=(size, size))
    return pl.Series(csgraph.connected_components(links, directed=False)[1][lefts])


def _numbered(pairs: pl.DataFrame, side: str, values: pl.Series | None = None) -> pl.Series:
    """For each pair, the place of one side's row when those are in order of tangle, value and row."""
    rows = pairs.select("tangle", side).unique(side)
    rows = rows.with_columns(value=0 if values is None else values.gather(rows[side]))
    order = rows.sort("tangle", "value", side)[side]
    places = pl.zeros(int(order.to_numpy().max()) + 1, pl.UInt32, eager=True)
    return places.scatter(order, dale.row_numbers(len(order))).gather(pairs[side])


def _along_a_line(pairs: pl.DataFrame, scale: Scale) -> pl.DataFrame:
    """On one scale no two pairs need cross, so one pass in order finds the best in a tangle of any size."""
    pairs = pairs.with_columns(
        i=_numbered(pairs, "left", scale.left), j=_numbered(pairs, "right", scale.right)
    )
    pairs = pairs.sort("i", "j")
    costs = (pairs["distance"] * _UNITS).round().cast(pl.Int64).to_list()
    rights, ends = pairs["j"].to_list(), pairs["i"].unique_counts().cum_sum().to_list()
    # One more pair outweighs any distance. `scores[j]` is the best total that uses only rights below j,
    # `lasts[j]` the last pair in it, and `earlier` the pair before each pair.
    reward, scores, lasts, earlier = _UNITS * (len(ends) + 1), [0], [-1], [-1] * len(costs)
    for start, end in pairwise([0, *ends]):
        lacking = rights[end - 1] + 2 - len(scores)
        scores += scores[-1:] * lacking
        lasts += lasts[-1:] * lacking
        best, last = -1, -1
        without, before = scores[rights[start]], lasts[rights[start]]
        for pair in range(start, end):
            if (score := without + reward - costs[pair]) > best:
                best, last, earlier[pair] = score, pair, before
            after = rights[pair] + 1
            without, before = scores[after], lasts[after]
            if best > without:
                scores[after], lasts[after] = best, last
    chosen, pair = [], lasts[-1]
    while pair >= 0:
        chosen.append(pair)
        pair = earlier[pair]
    return pairs[chosen].drop("i", "j")


def _by_assignment(pairs: pl.DataFrame, most_distance: int) -> pl.DataFrame:
    numbered = pairs.with_columns(i=_numbered(pairs, "left"), j=_numbered(pairs, "right")).sort("i", "j")
    extents = numbered.group_by("tangle", maintain_order=True).agg(pl.col("i", "j").n_unique(), pl.len())
    if (extents["i"] + extents["j"] > 2 * _MAX_TANGLE).any():
        raise dale.RegistryLimitError(
            f"Over {2 * _MAX_TANGLE:,} rows compete for the same partners, which is too many to settle on "
            "several fields. Move a field from 'within' to 'on', or narrow a tolerance."
        )
    batches = extents.group_by(pl.col("i").cum_sum() // _ROWS_AT_ONCE, maintain_order=True).agg(pl.sum("len"))
    lefts, rights = (numbered[name].cast(pl.Int64).to_numpy() for name in "ij")
    distances, chosen = numbered["distance"].to_numpy(), []
    for start, end in pairwise([0, *batches["len"].cum_sum()]):
        i, j = lefts[start:end] - lefts[start], rights[start:end] - rights[start:end].min()
        height, width = int(i.max()) + 1, int(j.max()) + 1
        # Each left row may instead take a column of its own, at a cost that outweighs any distances.
        alone = np.arange(height)
        costs = np.concatenate(
            [distances[start:end] + 1, np.full(height, (most_distance + 1.0) * (height + 1))]
        )
        grid = csr_array((costs, (np.concatenate([i, alone]), np.concatenate([j, alone + width]))))
        rows, columns = csgraph.min_weight_full_bipartite_matching(grid)
        chosen.append(columns[np.argsort(rows)][i] == j)
    return numbered.filter(pl.Series(np.concatenate(chosen))).drop("i", "j")
