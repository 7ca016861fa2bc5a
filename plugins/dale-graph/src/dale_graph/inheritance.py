"""Which rule wins for each node and group, when rules pass down a forest.

Only the nodes that hold rules matter: every other node shares the answer of its nearest holder. Holders are
numbered depth first, so that a rule covers a range of them.
"""

import operator
from dataclasses import dataclass
from typing import Self

import polars as pl

import dale
from dale_graph.forest import fold_upwards, preorder, ranges, roots

# Two 32-bit numbers are packed into one, which then sorts by the first and then by the second.
_HIGH = 2**32
_NO_RULE = 2**63 - 1


@dataclass(frozen=True)
class Inheritance:
    """The tree reduced to its holders, which are the nodes that have rules, under a root that has none.

    Attributes:
        holder_of: For each node, the nearest holder at or above it.
        parents: For each holder, the next one above.
        rules: The best rule of each group and holder, sorted by `start`, which packs those two. It covers the
            pairs up to `end`. `score` packs its rank and row; `top` says that its group has no rule above it.
    """

    holder_of: pl.Series
    parents: pl.Series
    rules: pl.DataFrame

    @classmethod
    def of(cls, parents: pl.Series, rules: pl.DataFrame) -> Self:
        """Place `rules` (`row`, `node`, `group`, `rank`) on a tree whose last node is its root."""
        nodes = dale.row_numbers(len(parents))
        holders = rules["node"].unique().sort().append(nodes.tail(1))
        nearest = roots(parents.clone().scatter(holders, holders))
        holder_of = nodes.scatter(holders, dale.row_numbers(len(holders))).gather(nearest)
        above = holder_of.gather(parents.gather(holders))
        places, ends = preorder(above)
        holder = holder_of.gather(rules["node"])
        group = pl.col("group").cast(pl.Int64) * _HIGH
        placed = (
            rules.select(
                start=group + places.gather(holder),
                end=group + ends.gather(holder),
                score=pl.col("rank").cast(pl.Int64) * _HIGH + pl.col("row"),
            )
            .sort("start", "score")
            .filter(pl.col("start").diff().ne_missing(0))
            .with_columns(top=pl.col("start") >= pl.col("end").cum_max().shift(fill_value=0))
        )
        return cls(places.gather(holder_of), places.gather(above).gather(places.arg_sort()), placed)

    def total_by_holder(self, weights: pl.Series) -> pl.Series:
        """For each holder, the sum over its groups of a weight, given for every rule's row."""
        tops = self.rules.filter("top")
        own = pl.DataFrame({"holder": tops["start"] % _HIGH, "weight": weights.gather(tops["score"] % _HIGH)})
        own = own.group_by("holder").sum()
        totals = pl.zeros(len(self.parents), pl.Int64, eager=True).scatter(own["holder"], own["weight"])
        return fold_upwards(self.parents, totals, operator.add)

    def winners(self) -> pl.Series:
        """The winning rule's row for each holder and each of its groups, in that order."""
        tops = self.rules.filter("top")
        pairs = ranges(tops["start"], tops["end"])
        holders = pairs % _HIGH
        own = dale.row_numbers(len(pairs))
        above = (own - holders + self.parents.gather(holders)).scatter(
            pairs.search_sorted(tops["start"]), pairs.search_sorted(tops["start"])
        )
        scores = pl.repeat(_NO_RULE, len(pairs), dtype=pl.Int64, eager=True)
        scores = scores.scatter(pairs.search_sorted(self.rules["start"]), self.rules["score"])
        best = fold_upwards(above.cast(pl.UInt32), scores, lambda a, b: a.zip_with(a < b, b))
        return (best % _HIGH).cast(pl.UInt32).gather((holders * _HIGH + own).arg_sort())
