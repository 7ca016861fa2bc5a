"""A join's `where` and `best`: which of the pairs with equal keys are kept."""

from dataclasses import replace

import polars as pl

import dale
from dale_table.join_params import JoinParams
from dale_table.join_plans import paired, without_strays
from dale_table.key_checks import Pairs, count_pairs
from dale_table.sides import Side
from dale_table.sort_by import sorted_rows

# Work is priced as rows, because its bytes are never all held at once.
_ROW_OF_WORK = 1_000
# Polars works on about this many pairs at a time.
_PAIRS_AT_ONCE = 100_000


class Sifting:
    """The pairs that pass `where`, with each one's row numbers. If `dry`, it only checks the fields."""

    def __init__(
        self, registry: dale.DataRegistry, left: Side, right: Side, params: JoinParams, dry: bool = False
    ) -> None:
        self._registry, self._best = registry, params.best
        self._places = {"left_row": dale.hidden_name(), "right_row": dale.hidden_name()}
        self._left, self._right = map(Side.numbered, (left, right), self._places.values())
        sides, self.pairs = (self._left, self._right), Pairs(0, 0, (0, 0))
        if not dry:
            sides = without_strays(*sides, "inner") if left.keys else sides
            self.pairs = count_pairs(registry, *sides)
        candidates = paired(*sides, "inner", self.pairs.count)
        open_ended = left.table.open_ended or right.table.open_ended
        self._query = dale.Query(candidates.changed(open_ended=open_ended), self._places, by_row=True)
        self._mask = dale.mask_of(params.where, self._query) if params.where else None
        dale.sort_terms(params.best, dale.Query(self._query.table, self._places))

    @property
    def work(self) -> int:
        """The kilobytes that `where` reads or makes, over all the pairs."""
        return int(self.pairs.count * self._width()) // _ROW_OF_WORK

    def passing(self) -> dale.Table:
        """The pairs that pass `where`, with all their fields."""
        at_once = min(self.pairs.count, _PAIRS_AT_ONCE) * self._width(copied_only=True)
        self._registry.require_room(int(at_once), "Testing rows against their candidates")
        return self._query.table if self._mask is None else self._query.filter(self._mask)

    def by_partner(self) -> tuple[Side, Side]:
        """The sides again, keyed so that just the kept pairs match."""
        mine, theirs = self._places.values()
        # These rows are read once to find the pairs, and again to make the result.
        self._left.hold(self._registry)
        kept = self.passing()
        if self._best:
            self._registry.require_room(32 * self.pairs.count, "Ranking the pairs")
            kept = sorted_rows(kept, [dale.SortKey(field=mine), *self._best], deciding=1, places=self._places)
            kept = kept.extended(kept.lazy.filter(pl.col(mine).is_first_distinct()))
        partner = dale.hidden_name()
        links = kept.extended(kept.lazy.select(mine, pl.col(theirs).alias(partner))).frame
        plan = self._left.table.lazy.join(links.lazy(), on=mine, how="left", maintain_order="left_right")
        linked = self._left.table.extended(plan, self._left.table.max_rows + links.height)
        return replace(self._left, table=linked, keys=[partner]), replace(self._right, keys=[theirs])

    def left_rows(self, matched: bool) -> dale.Table:
        """The left rows that have, or that lack, a pair that passes."""
        mine, kept = self._places["left_row"], self.passing()
        found = kept.extended(kept.lazy.select(mine).unique(), self._left.table.max_rows).frame.lazy()
        plan = self._left.table.lazy.join(
            found, on=mine, how="semi" if matched else "anti", maintain_order="left"
        )
        return self._left.table.extended(plan)

    def _width(self, copied_only: bool = False) -> float:
        table = self._query.table
        read = self._query.fields_read & table.schema.keys()
        names = [name for name in read if table.schema[name].is_nested() or not copied_only]
        return sum(map(table.rows.width, names)) + self._query.stages.text_width
