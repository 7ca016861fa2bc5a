"""A measure over whole groups: each is summarised once, and its figure is joined to its rows."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import dale
from dale_window.compute_params import WindowComputeParams

# With more groups than this, a step that can do without the rows' order is much quicker for it.
_MANY_GROUPS = 50_000


class GroupFigures:
    """The figure of each row's group. The rows need not be built, and never have to fit in memory."""

    def __init__(self, table: dale.Table, params: WindowComputeParams, measure: dale.Measure) -> None:
        self.table, self._name = table, params.as_
        query = dale.Query(table)
        keys = [replace(dale.term_of(key, query).keys(), name=dale.hidden_name()) for key in params.group_by]
        ranks, self._descending = dale.sort_terms(params.order_by, query)
        ranks = [replace(rank, name=dale.hidden_name()) for rank in ranks]
        self._keys, self._ranks = [key.name for key in keys], [rank.name for rank in ranks]
        open_ended = table.open_ended or table.is_shapeless
        self._keyed = query.select([*map(query.field, table.names), *keys, *ranks], open_ended=open_ended)
        self._measure = measure.model_copy(update={"as_": dale.hidden_name()})
        self._count = dale.Measure.model_validate({"fn": "count", "as": dale.hidden_name()})

    @cached_property
    def _summary(self) -> dale.Table:
        rows = self._keyed
        if self._ranks:
            # A measure sees a group's rows in their order.
            plan = rows.lazy.sort(
                self._ranks, descending=self._descending, nulls_last=True, maintain_order=True
            )
            rows = rows.extended(plan)
        return dale.summarise(rows, self._keys, [self._measure, self._count])

    def added_bytes(self) -> int:
        """The size of the new field."""
        figures, counts = (self._summary.frame[each.as_] for each in (self._measure, self._count))
        return int((dale.cell_bytes(figures).clip(lower_bound=16) * counts).sum())

    def result(self) -> dale.Table:
        """The table with the new field."""
        keyed, summary = self._keyed, self._summary.keeping(lambda name: name != self._count.as_)
        on: dict[str, Any] = {"on": self._keys, "nulls_equal": True} if self._keys else {}
        how: Literal["left", "cross"] = "left" if on else "cross"
        plan = keyed.lazy.join(summary.lazy, how=how, maintain_order="left", **on)
        joined, place = keyed.extended(plan, None, summary, counted=keyed.rows.counted), dale.hidden_name()
        if summary.max_rows > _MANY_GROUPS:
            quick = keyed.lazy.with_row_index(place).join(
                summary.lazy, how=how, build_side="force_right", **on
            )
            joined.rows.unsorted = dale.Unsorted(quick, place, has_ties=False, is_source=False)
        query = dale.Query(joined, by_row=True)
        figure = replace(query.field(self._measure.as_), name=self._name)
        return query.select([*map(query.field, self.table.names), figure], open_ended=keyed.open_ended)
