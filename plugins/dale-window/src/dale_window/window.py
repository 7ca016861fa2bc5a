"""One window_compute step's work, done piece by piece on demand, so that its estimate and result share it."""

from dataclasses import replace
from functools import cached_property

import polars as pl

import dale
from dale_window.any_measure import frame_by_frame
from dale_window.arrangement import Arrangement, arrange
from dale_window.compute_params import ORDERED_MEASURES, RANKS, SHIFTS, Range, Rows, WindowComputeParams
from dale_window.figures import SLIDING, least_rows, slide
from dale_window.frames import Frames, Spans, last_rows, whole_groups, within
from dale_window.timeline import Timeline

_VARYING = ("str", "mixed", "list", "record", "tuple")


class Window:
    """The field that a step adds to a built table."""

    def __init__(self, table: dale.Table, params: WindowComputeParams) -> None:
        self.table, self.params = table, params

    @property
    def measure(self) -> dale.Measure:
        assert self.params.measure is not None
        return self.params.measure

    @cached_property
    def method(self) -> str:
        """How the field is worked out. The core's measures have ways that are quick for wide frames."""
        fn = self.params.fn
        if fn in RANKS + SHIFTS:
            return "rank" if fn in RANKS else "pick"
        is_core = self.measure.record.distribution == "dale-core"
        if is_core and fn in ORDERED_MEASURES:
            return "list" if fn == "list" else "pick"
        if is_core and fn in ("min", "max") and self.source.kind not in ("int", "float"):
            return "pick"
        return "slide" if is_core and fn in SLIDING else "frame by frame"

    @cached_property
    def operands(self) -> list[dale.Column]:
        """What is measured or shifted, missing in the rows that do not count."""
        if self.params.fn in SHIFTS:
            return [dale.evaluate(self.params.field or "", self.table)]
        query = dale.Query(self.table)
        return _columns(query, self.measure.terms(query))

    @property
    def source(self) -> dale.Column:
        return self.operands[0]

    @cached_property
    def sorting(self) -> tuple[list[pl.Series], list[bool]]:
        """A stand-in for each key of `order_by`, and whether it runs downwards."""
        query = dale.Query(self.table)
        terms, descending = dale.sort_terms(self.params.order_by, query)
        return [column.values for column in _columns(query, terms)], descending

    @cached_property
    def line(self) -> Timeline:
        (key,) = self.params.order_by
        line = Timeline.of(dale.evaluate(key.field, self.table))
        return line.reversed() if key.order == "desc" else line

    @cached_property
    def order(self) -> Arrangement:
        if isinstance(self.params.frame, Range):
            return arrange(self.table, self.params.group_by, [self.line.points], skip_missing=True)
        return arrange(self.table, self.params.group_by, *self.sorting)

    @cached_property
    def frames(self) -> Frames:
        frame = self.params.chosen_frame
        if isinstance(frame, Range):
            return within(self.order, self.line, frame.range)
        if frame == "all":
            return whole_groups(self.order)
        return last_rows(self.order, frame.rows if isinstance(frame, Rows) else self.table.height)

    @cached_property
    def counted(self) -> tuple[pl.Series, Spans]:
        """The table's rows that the measure counts, in order, and the frames among them."""
        present = self.order.arranged(self.source.values.is_not_null())
        return self.order.rows.filter(present), self.frames.among(present)

    @cached_property
    def picks(self) -> pl.Series:
        """For each of the table's rows, the row whose value it takes."""
        order, fn = self.order, self.params.fn
        if fn in SHIFTS:
            distance = min(1 if self.params.offset is None else self.params.offset, self.table.height)
            shift = distance if fn == "lag" else -distance
            strays = order.group.shift(shift).ne_missing(order.group)
            return order.restored(dale.blank_where(order.rows.shift(shift), strays))
        if fn in ("min", "max"):
            ranks = order.arranged(self.operands[-1].values)
            return order.restored(order.rows.gather(least_rows(self.frames, ranks, descending=fn == "max")))
        rows, frames = self.counted
        places = frames.starts if fn == "first" else frames.ends - 1
        return order.restored(rows.gather(dale.blank_where(places, frames.starts == frames.ends)))

    @cached_property
    def result(self) -> dale.Column:
        name, method = self.params.as_, self.method
        if method == "rank":
            return dale.Column(name, self.order.restored(self._ranks()))
        if method == "pick":
            return self.source.take(self.picks).named(name)
        if method == "list":
            return dale.Column(name, self._lists(), self.source.doubt, self.source.traits)
        if method == "frame by frame":
            return self._frame_by_frame()
        distinct = self.params.fn == "count_distinct"
        operands = (self.order.arranged(c.keys() if distinct else c.values) for c in self.operands)
        figures = self.order.restored(slide(self.measure, self.frames, *operands))
        counting = self.params.fn in ("count", "count_distinct")
        return self.measure.column(figures.fill_null(0) if counting else figures, self.source)

    def rows_read(self) -> int:
        """The rows of all frames together, if each frame must be read in full."""
        return int(self.counted[1].lengths.cast(pl.Int64).sum()) if self.method == "frame by frame" else 0

    def added_bytes(self) -> int:
        """An upper bound on the size of the new field."""
        height = self.table.height
        if self.method == "rank":
            return 8 * height
        gives = self.measure.record.gives if self.params.measure else "same"
        if self.method == "list" or (self.method == "frame by frame" and gives == "list"):
            rows, frames = self.counted
            # Each item is gathered by an eight-byte position, however small it is.
            weights = dale.cell_bytes(self.source.values).clip(lower_bound=8).gather(rows)
            return 8 * height + int(frames.totals(weights).cast(pl.Int128).sum())
        if gives not in ("str", "list") and (gives != "same" or self.source.kind not in _VARYING):
            return 16 * height
        if self.method == "pick":
            width = dale.cell_width(self.source.dtype)
            return int(dale.cell_bytes(self.source.values).gather(self.picks).fill_null(width).sum())
        # Only the result can tell, and dispatch prices it again once it is built.
        return dale.size_of(self.source.values)

    def _frame_by_frame(self) -> dale.Column:
        rows, frames = self.counted
        starts, ends = (self.order.restored(places).fill_null(0) for places in (frames.starts, frames.ends))
        return frame_by_frame(self.measure, Spans(starts, ends), [c.take(rows) for c in self.operands])

    def _ranks(self) -> pl.Series:
        order, here = self.order, dale.row_numbers(self.table.height)
        if self.params.fn == "row_number":
            return here - order.group_start + 1
        changes = order.opens_group
        for key in map(order.arranged, self.sorting[0]):
            changes = changes | key.ne_missing(key.shift())
        if self.params.fn == "dense_rank":
            return order.numbered(changes)
        return (here * changes.cast(pl.UInt32)).cum_max() - order.group_start + 1

    def _lists(self) -> pl.Series:
        rows, frames = self.counted
        starts, ends = (self.order.restored(places).fill_null(0) for places in (frames.starts, frames.ends))
        items = rows.gather(dale.list_items(pl.int_ranges(starts, ends, eager=True)))
        return dale.make_lists(self.source.take(items).values, ends - starts)


def _columns(query: dale.Query, terms: list[dale.Term]) -> list[dale.Column]:
    if not terms:
        return []
    built = query.select(replace(term, name=str(place)) for place, term in enumerate(terms)).columns()
    return [column.named(term.name) for column, term in zip(built, terms, strict=True)]
