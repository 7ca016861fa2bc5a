"""Any measure over any frame: each frame's rows are written out and summarised as a group."""

from collections.abc import Sequence

import polars as pl

import dale
from dale_window.frames import Spans

_BATCH = 2_000_000


def frame_by_frame(measure: dale.Measure, frames: Spans, operands: Sequence[dale.Column]) -> dale.Column:
    """The figure for each frame of `operands`, which are missing in the rows that do not count."""
    given = [column.named(name) for column, name in zip(operands, measure.record.operands, strict=False)]
    # The whole field's order has been checked, and a few frames alone might look like quantities.
    collate = measure.collate or (None if given[0].traits.time else "text")
    parts = {"field": given[0].name, "with_": given[1].name if len(given) > 1 else None}
    plain = measure.model_copy(update={**parts, "where": None, "collate": collate})
    spans = pl.DataFrame({"start": frames.starts, "end": frames.ends}).with_row_index("frame")
    batches = spans.with_columns(batch=frames.lengths.cast(pl.Int64).cum_sum() // _BATCH).partition_by(
        "batch"
    )
    group, figures = dale.hidden_name(), []
    for batch in batches or [spans]:
        # An empty frame is one row of missing values, which every measure skips.
        rows = batch.select("frame", row=pl.int_ranges("start", "end", dtype=pl.UInt32))
        rows = rows.explode("row", empty_as_null=True)
        cells = [dale.Column(group, rows["frame"].cast(pl.Int64)), *(c.take(rows["row"]) for c in given)]
        figures.append(dale.summarise(dale.Table.of(cells), [group], [plain]).column(measure.as_))
    values = pl.concat([figure.values for figure in figures])
    return dale.Column(measure.as_, values, figures[0].doubt, figures[0].traits)
