"""Delimited text to rows."""

import dale
import polars as pl
from pydantic import Field


class SplitParams(dale.NewHandleParams):
    # These two types make DALE check the handle and the field before any code here runs.
    handle: dale.ListHandle
    field: dale.FieldName
    separator: str = Field(",", min_length=1)


@dale.once_per_step
def _text_and_counts(registry: dale.DataRegistry, params: SplitParams) -> tuple[pl.Series, pl.Series]:
    """Each row's text, and how many parts it has."""
    text = registry.data(params.handle).column(params.field).text().fill_null("")
    return text, text.str.count_matches(params.separator, literal=True).cast(pl.Int64) + 1


def _estimate(registry: dale.DataRegistry, params: SplitParams) -> dale.CostEstimate:
    table = registry.data(params.handle)
    text, counts = _text_and_counts(registry, params)
    others = dale.Table.of([c for c in table.columns() if c.name != params.field], table.height)
    rows = int(counts.sum())
    # The other fields are repeated for each part, while the text is only shared out.
    repeated = int((dale.row_bytes(others.frame) * counts).sum())
    return dale.CostEstimate(rows, repeated + dale.size_of(text) + rows * dale.cell_width(text.dtype))


@dale.primitive(
    "split_rows",
    SplitParams,
    cost_estimator=_estimate,
    creates_handle=True,
    keywords="separate explode delimited comma tags one per row",
    example=dale.Example(
        data={"shirts": [{"sku": "A", "colours": "red, blue"}]},
        params={"handle": "shirts", "field": "colours"},
        gives=[{"sku": "A", "colours": "red"}, {"sku": "A", "colours": "blue"}],
    ),
)
def split_rows(registry: dale.DataRegistry, params: SplitParams) -> dale.Table:
    """Give each part of a delimited text its own row.

    Parts lose the spaces around them. A blank part is a missing value, so no row is ever dropped.
    """
    table = registry.data(params.handle)
    text, counts = _text_and_counts(registry, params)
    rows = dale.list_items(pl.int_range(table.height, eager=True).repeat_by(counts))
    parts = dale.list_items(text.str.split(params.separator)).str.strip_chars().replace("", None)
    return table.take(rows).with_columns(dale.Column(params.field, parts), overwrite=True)
