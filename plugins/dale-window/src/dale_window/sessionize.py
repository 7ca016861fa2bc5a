"""Splitting events into visits."""

from math import floor

import polars as pl
from pydantic import Field

import dale
from dale_window.arrangement import arrange, in_groups
from dale_window.timeline import FARTHEST, Timeline


class SessionizeParams(dale.NewHandleParams):
    handle: dale.ListHandle
    group_by: list[dale.FieldOrValue] = Field(default_factory=list)
    time_field: dale.FieldName
    gap: float = Field(ge=0, description="seconds, if the field is a time")
    as_: dale.NewField


def _says(params: SessionizeParams) -> str:
    return (
        f"add {params.as_} = the number of the visit{in_groups(params.group_by)}; a pause in "
        f"{dale.in_words(params.time_field)} of over {params.gap:,.15g} (seconds, for times) starts the next"
    )


@dale.primitive(
    "sessionize",
    SessionizeParams,
    bounded_by_input=True,
    decimals=True,
    needs="carried",
    says=_says,
    splits=lambda params: dale.ByKey([params.group_by], keeps_rows=True),
    creates_handle=True,
    keywords="session visit idle inactivity timeout pause streak consecutive islands trips",
    example=dale.Example(
        data={"clicks": [{"user": "a", "at": 0}, {"user": "a", "at": 1800}, {"user": "a", "at": 3601}]},
        params={"handle": "clicks", "group_by": ["user"], "time_field": "at", "gap": 1800, "as": "visit"},
        gives=[
            {"user": "a", "at": 0, "visit": 1},
            {"user": "a", "at": 1800, "visit": 1},
            {"user": "a", "at": 3601, "visit": 2},
        ],
    ),
)
def sessionize(registry: dale.DataRegistry, params: SessionizeParams) -> dale.Table:
    """Number each group's visits from 1; a pause longer than `gap` starts the next.

    Rows need not be sorted, and keep their places. `time_field` is a number, a time or ISO 8601 text; a row
    where it is missing belongs to no visit. To measure visits, aggregate by the group and the new field.
    """
    table = registry.data(params.handle)
    line = Timeline.of(table.column(params.time_field))
    order = arrange(table, params.group_by, [line.points], skip_missing=True)
    pauses = order.arranged(line.points).diff()
    gap = params.gap if pauses.dtype == pl.Float64 else min(floor(line.ticks(params.gap)), FARTHEST)
    breaks = pl.select(pl.lit(pauses) > gap)
    return table.with_columns(dale.Column(params.as_, order.restored(order.numbered(breaks.to_series()))))
