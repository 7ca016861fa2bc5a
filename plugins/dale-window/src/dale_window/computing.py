"""A field worked out from each row's neighbours."""

from functools import cached_property

import polars as pl

import dale
from dale_window.arrangement import Arrangement, arrange
from dale_window.compute_params import ORDERED_MEASURES, RANKS, SHIFTS, Range, Rows, WindowComputeParams
from dale_window.frames import Frames, Spans, last_rows, whole_groups, within
from dale_window.sliding import slide
from dale_window.timeline import Timeline

_PICKS = (*SHIFTS, "first", "last")


class _Window:
    """One step's work, done piece by piece on demand, so that the estimate and the result share it."""

    def __init__(self, table: dale.Table, params: WindowComputeParams) -> None:
        self.table, self.params = table, params

    @cached_property
    def source(self) -> dale.Column:
        return self.table.column(self.params.field or "")

    @cached_property
    def keys(self) -> list[pl.Series]:
        return [self.table.column(field).ordered() for field in self.descending]

    @cached_property
    def descending(self) -> dict[str, bool]:
        """Each field of `order_by`, once, and whether it runs downwards."""
        found: dict[str, bool] = {}
        for key in self.params.order_by:
            found.setdefault(key.field, key.order == "desc")
        return found

    @cached_property
    def line(self) -> Timeline:
        (key,) = self.params.order_by
        line = Timeline.of(self.table.column(key.field))
        return line.reversed() if key.order == "desc" else line

    @cached_property
    def order(self) -> Arrangement:
        if isinstance(self.params.frame, Range):
            return arrange(self.table, self.params.group_by, [self.line.points], skip_missing=True)
        return arrange(self.table, self.params.group_by, self.keys, list(self.descending.values()))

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
        present = self.order.arranged(self.params.measure.operands(self.table)[0].is_not_null())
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
        rows, frames = self.counted
        places = frames.starts if fn == "first" else frames.ends - 1
        return order.restored(rows.gather(dale.blank_where(places, frames.starts == frames.ends)))

    @cached_property
    def result(self) -> dale.Column:
        params = self.params
        if params.fn in RANKS:
            return dale.Column(params.as_, self.order.restored(self._ranks()))
        if params.fn in _PICKS:
            return self.source.take(self.picks).named(params.as_)
        if params.chosen_frame == "all" and params.fn not in ORDERED_MEASURES:
            return dale.summarise_in_place(self.table, params.group_by, params.measure)
        if params.fn == "list":
            return dale.Column(params.as_, self._lists())
        operands = map(self.order.arranged, params.measure.operands(self.table))
        figures = self.order.restored(slide(params.measure, self.frames, *operands))
        counting = params.fn in ("count", "count_distinct")
        return params.measure.column(figures.fill_null(0) if counting else figures, self.table)

    def added_bytes(self) -> int:
        """An upper bound on the size of the new field."""
        fn, height = self.params.fn, self.table.height
        if fn == "list":
            rows, frames = self.counted
            # Each item is gathered by an eight-byte position, however small it is.
            weights = dale.cell_bytes(self.source.values).clip(lower_bound=8).gather(rows)
            return 8 * height + int(frames.totals(weights).cast(pl.Int128).sum())
        if fn in _PICKS and self.source.kind in ("str", "mixed", "list", "record", "tuple"):
            width = dale.cell_width(self.source.values.dtype)
            return int(dale.cell_bytes(self.source.values).gather(self.picks).fill_null(width).sum())
        if fn in ("min", "max") and self.source.kind == "str":
            # Repeated text shares its bytes until it is written out, so this is safe to make first.
            return dale.size_of(self.result.values)
        return 16 * height

    def _ranks(self) -> pl.Series:
        order, here = self.order, dale.row_numbers(self.table.height)
        if self.params.fn == "row_number":
            return here - order.group_start + 1
        changes = order.opens_group
        for key in map(order.arranged, self.keys):
            changes = changes | key.ne_missing(key.shift())
        if self.params.fn == "dense_rank":
            return order.numbered(changes)
        return (here * changes.cast(pl.UInt32)).cum_max() - order.group_start + 1

    def _lists(self) -> pl.Series:
        rows, frames = self.counted
        starts, ends = (self.order.restored(places).fill_null(0) for places in (frames.starts, frames.ends))
        items = rows.gather(dale.list_items(pl.int_ranges(starts, ends, eager=True)))
        return dale.make_lists(self.source.take(items).values, ends - starts)


@dale.once_per_step
def _window(registry: dale.DataRegistry, params: WindowComputeParams) -> _Window:
    return _Window(registry.data(params.handle), params)


def _estimate(registry: dale.DataRegistry, params: WindowComputeParams) -> dale.CostEstimate:
    window = _window(registry, params)
    return dale.CostEstimate(window.table.height, window.table.nbytes + window.added_bytes())


@dale.primitive(
    "window_compute",
    WindowComputeParams,
    cost_estimator=_estimate,
    decimals=True,
    creates_handle=True,
    keywords="running total cumulative rolling moving average previous next change rank share fill forward",
    example=dale.Example(
        data={"sales": [{"day": 2, "amount": 5}, {"day": 1, "amount": 10}]},
        params={
            "handle": "sales",
            "order_by": [{"field": "day"}],
            "fn": "sum",
            "field": "amount",
            "frame": "running",
            "as": "so_far",
        },
        gives=[{"day": 2, "amount": 5, "so_far": 15}, {"day": 1, "amount": 10, "so_far": 10}],
    ),
)
def window_compute(registry: dale.DataRegistry, params: WindowComputeParams) -> dale.Table:
    """Add to every row its rank, a neighbour's value, or a measure over a frame of its group.

    Rows keep their places. Without `order_by` they are taken as they come; with it, ties are too.
    A measure looks at a frame: `"all"` of the group; `"running"`, up to this row; `{"rows": n}`, this row and
    the n - 1 before; or `{"range": w}`, the rows whose one `order_by` key is in `(t - w, t]`, ties included.
    The default is `"all"`, or `"running"` given an `order_by` (but not for `first`, `last` and `list`).
    Measures skip missing values, so a running `last` fills gaps forward.
    """
    window = _window(registry, params)
    return window.table.with_columns(window.result)
