"""How window_compute spreads over a cluster."""

from dataclasses import replace

import dale
from dale_window.compute_params import WindowComputeParams


def window_compute(params: WindowComputeParams) -> dale.Split:
    """By its groups. One figure for the whole table is merged first, and then given to every row."""
    measure = params.measure
    overall = not (params.group_by or params.order_by) and params.chosen_frame == "all"
    if measure is None or not (overall and measure.record.merges):
        return dale.ByKey([params.group_by], keeps_rows=True)

    def start(piece: dale.Piece) -> dale.Table:
        return dale.summarise_partly(piece.tables[0], [], [measure], dale.PLACE)

    def merge(piece: dale.Piece) -> dale.Table:
        return dale.merge_summaries(piece.tables[0], piece.shapes[0], [], [measure], dale.PLACE)

    def run(piece: dale.Piece) -> dale.Table:
        table, figure = piece.tables[0], piece.tables[1].column(params.as_)
        return table.with_columns(replace(figure, values=figure.values.new_from_index(0, table.frame.height)))

    summary = dale.Partial(merge, start, in_order=dale.depends_on_order([measure]))
    return dale.ByRow(keeps_rows=True, run=run, summary=summary)
