"""Trees given as each node's parent, worked on by pointer doubling: a chain of n takes log n passes.

Nodes are numbered from 0, and a root is its own parent.
"""

import operator
from collections.abc import Callable

import polars as pl

import dale


def ranges(starts: pl.Series, ends: pl.Series) -> pl.Series:
    """The numbers from each start up to its end, one range after another."""
    spans = pl.int_ranges(starts, ends, dtype=starts.dtype, eager=True)  # type: ignore[call-overload]
    return dale.list_items(spans)


def roots(parents: pl.Series) -> pl.Series:
    """Each node's root. A node on or under a loop gets a node of that loop."""
    for _ in range(len(parents).bit_length()):
        further = parents[parents]
        if further.equals(parents):
            break
        parents = further
    return parents


def fold_upwards(
    parents: pl.Series, values: pl.Series, combine: Callable[[pl.Series, pl.Series], pl.Series]
) -> pl.Series:
    """Each node's value combined with all its ancestors'. A root's value may be combined many times."""
    while True:
        values = combine(values, values[parents])
        further = parents[parents]
        if further.equals(parents):
            return values
        parents = further


def depths(parents: pl.Series) -> pl.Series:
    """How many links lie between each node and its root."""
    return fold_upwards(parents, (parents != dale.row_numbers(len(parents))).cast(pl.UInt32), operator.add)


def preorder(parents: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each node's place in a depth-first walk, and the place that follows its last descendant.

    The last node must be the only root.
    """
    count = len(parents)
    children = parents.head(-1).arg_sort()
    above = parents[children]
    eldest = (above != above.shift(1)).fill_null(True)
    # The walk is a linked list in which `node` enters a node and `count + node` leaves it.
    entering = (dale.row_numbers(count) + count).scatter(above.filter(eldest), children.filter(eldest))
    onwards = (above + count).zip_with(eldest.shift(-1, fill_value=True), children.shift(-1))
    walk = pl.concat([entering, (parents + count).scatter(children, onwards)])
    to_enter = fold_upwards(walk, (dale.row_numbers(2 * count) < count).cast(pl.UInt32), operator.add)
    places = count - to_enter
    return places.head(count), places.tail(count)
