"""Finding bursts."""

import polars as pl
from pydantic import Field

import dale
from dale_window.arrangement import arrange, in_groups
from dale_window.frames import within
from dale_window.timeline import Timeline


class WindowFlagParams(dale.NewHandleParams):
    handle: dale.ListHandle
    group_by: list[dale.FieldOrValue] = Field(default_factory=list)
    window_field: dale.FieldName
    window_size: float = Field(gt=0, description="seconds, if the field is a time")
    threshold: int = Field(ge=0)
    predicate: dale.Predicate | None = Field(None, description="which rows count")
    as_: dale.NewField = "flagged"


def _says(params: WindowFlagParams) -> str:
    counted = f"rows where {dale.in_words(params.predicate)}" if params.predicate else "rows"
    return (
        f"add {params.as_}_count = the {counted} that are less than {params.window_size:,.15g} behind in "
        f"{dale.in_words(params.window_field)} (seconds, for times){in_groups(params.group_by)}; "
        f"and {params.as_} = whether that is at least {params.threshold:,}"
    )


@dale.primitive(
    "window_flag",
    WindowFlagParams,
    bounded_by_input=True,
    decimals=True,
    needs="carried",
    says=_says,
    splits=lambda params: dale.ByKey([params.group_by], keeps_rows=True),
    creates_handle=True,
    keywords="burst spike brute force rate limit repeated attempts within minutes sliding count alert",
    example=dale.Example(
        data={"logins": [{"ip": "a", "at": 0}, {"ip": "a", "at": 40}, {"ip": "a", "at": 100}]},
        params={
            "handle": "logins",
            "group_by": ["ip"],
            "window_field": "at",
            "window_size": 60,
            "threshold": 2,
            "as": "burst",
        },
        gives=[
            {"ip": "a", "at": 0, "burst": False, "burst_count": 1},
            {"ip": "a", "at": 40, "burst": True, "burst_count": 2},
            {"ip": "a", "at": 100, "burst": False, "burst_count": 1},
        ],
    ),
)
def window_flag(registry: dale.DataRegistry, params: WindowFlagParams) -> dale.Table:
    """Add `{as}_count`, the group's rows in (t - window_size, t], and `as`, whether it reaches threshold.

    Every row is kept, in its place, whether or not it matches `predicate`. Rows at the same moment all count
    each other. `window_field` is a number, a time or ISO 8601 text; a row where it is missing counts nothing
    and is counted by nothing.
    """
    table = registry.data(params.handle)
    line = Timeline.of(table.column(params.window_field))
    order = arrange(table, params.group_by, [line.points], skip_missing=True)
    counted = (
        dale.matches(params.predicate, table)
        if params.predicate
        else pl.repeat(True, table.height, eager=True)
    )
    frames = within(order, line, params.window_size)
    count = order.restored(frames.among(order.arranged(counted)).lengths).fill_null(0)
    flagged = count >= min(params.threshold, table.height + 1)
    return table.with_columns(dale.Column(params.as_, flagged), dale.Column(f"{params.as_}_count", count))
