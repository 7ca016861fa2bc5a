"""A field worked out from each row's neighbours."""

import dale
from dale_window import splits
from dale_window.compute_params import ORDERED_MEASURES, WindowComputeParams
from dale_window.figures import SLIDING
from dale_window.group_figures import GroupFigures
from dale_window.window import Window

# Frames that must each be read in full cost little up to this many rows in all, or this many for each row.
_FREE_READS, _FREE_READS_A_ROW = 50_000_000, 100


@dale.once_per_step
def _prepared(registry: dale.DataRegistry, params: WindowComputeParams) -> Window | GroupFigures | dale.Table:
    def result_for(table: dale.Table) -> dale.Table:
        return _result(registry, _window(registry, table, params))

    table, measure = registry.data(params.handle), params.measure
    # Only a step whose price follows from its number of rows can wait.
    is_linear = not measure or (measure.record.distribution == "dale-core" and params.fn in SLIDING)
    waiting = dale.postponed(registry, table, params.group_by, result_for) if is_linear else None
    return waiting or _window(registry, table, params)


def _window(
    registry: dale.DataRegistry, table: dale.Table, params: WindowComputeParams
) -> Window | GroupFigures:
    measure = params.measure
    picks = measure and measure.record.distribution == "dale-core" and params.fn in ORDERED_MEASURES
    if measure and params.chosen_frame == "all" and not picks:
        # The rows are read twice. That is cheap for a file, but not for the steps since.
        if table.rows.depth > 1 and table.max_bytes < registry.free_bytes // 4:
            table.rows.build()
        return GroupFigures(table, params, measure)
    # Built once here, or the keys, the operands and the result would each read the source again.
    table.rows.build()
    return Window(table, params)


def _estimate(registry: dale.DataRegistry, params: WindowComputeParams) -> dale.CostEstimate:
    window = _prepared(registry, params)
    if isinstance(window, dale.Table):
        return dale.CostEstimate(window.max_rows, window.max_bytes, grows=False)
    if isinstance(window, GroupFigures):
        table = window.table
        return dale.CostEstimate(table.max_rows, table.max_bytes + window.added_bytes(), grows=False)
    height, added, reads = window.table.height, window.added_bytes(), window.rows_read()
    if reads > max(_FREE_READS, _FREE_READS_A_ROW * height):
        return dale.CostEstimate(reads, window.table.nbytes + added)
    return dale.CostEstimate(height, window.table.nbytes + added, grows=False)


@dale.primitive(
    "window_compute",
    WindowComputeParams,
    cost_estimator=_estimate,
    decimals=True,
    basic=True,
    needs="carried",
    says=WindowComputeParams.in_words,
    splits=splits.window_compute,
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
    window = _prepared(registry, params)
    return window if isinstance(window, dale.Table) else _result(registry, window)


def _result(registry: dale.DataRegistry, window: Window | GroupFigures) -> dale.Table:
    if isinstance(window, GroupFigures):
        return window.result()
    if window.method == "list":
        registry.require_room(window.added_bytes(), "The lists")
    return window.table.with_columns(window.result)
