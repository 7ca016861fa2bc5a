"""Fields as Vega-Lite's channels: a position or a colour.

Vega sees only numbers, under names of our own. Users' text is only ever the value of a parameter, so that
it cannot be taken for a field path or an expression.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

import dale

Spec = dict[str, Any]
NUMBERS = ("int", "decimal", "float")
_MAX_NAMES = 100
# A reader can fill in the labels that are skipped along a run of numbers or dates.
_MAX_STEPS = 400
_MAX_COLORS = 20
_FEW_TICKS = 12
_DAY = 86_400_000
_PERIOD = r"^[0-9]{4}-(?:[0-9]{2}|Q[1-4]|W[0-9]{2})$"
# XML cannot hold most control characters, and the others would reorder or break a label.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


@dataclass(frozen=True)
class Channel:
    """A number for each row, and how to show it.

    Attributes:
        labels: For categories, the label of each number from 0.
        is_sequence: Whether the categories are numbers or times.
    """

    title: str
    values: pl.Series
    encoding: Spec
    guide: Spec = field(default_factory=dict)
    labels: list[str] | None = None
    is_sequence: bool = False

    def titled(self, title: str) -> "Channel":
        """This channel under another title."""
        return replace(self, title=title)

    def scaled(self, **settings: Any) -> "Channel":
        """This channel with more settings for its scale."""
        return replace(self, encoding=self.encoding | {"scale": self.encoding.get("scale", {}) | settings})


def printable(text: str) -> str:
    """Text that any of the formats can hold, on one line."""
    return _UNPRINTABLE.sub(" ", dale.clip(text, 200))


def require_few(count: int, most: int, what: str, repair: str) -> None:
    """Refuse more marks than can be read."""
    if count > most:
        raise dale.InvalidParamsError(
            f"The chart would have more than {most:,} {what}, which is too many to read. {repair}",
            found=count,
        )


def is_time(column: dale.Column) -> bool:
    """Whether a field holds dates or times, perhaps as text."""
    return column.kind in ("date", "datetime") or (column.kind == "str" and column.traits.time is not None)


def amounts(column: dale.Column) -> Channel:
    """A field of numbers, along a scale."""
    values = column.numbers().cast(pl.Float64)
    title = f"{column.name} ({column.traits.unit})" if column.traits.unit else column.name
    guide: Spec = {"tickMinStep": 1} if column.kind == "int" else {}
    return Channel(
        title, dale.blank_where(values, ~values.is_finite().fill_null(True)), {"type": "quantitative"}, guide
    )


def positions(column: dale.Column) -> Channel:
    """A field of numbers or times, along a scale that need not start at zero."""
    if is_time(column):
        return _times(column)
    channel = amounts(column)
    is_year = column.kind == "int" and channel.values.is_between(1000, 2999).all()
    guide = channel.guide | ({"format": "d"} if is_year else {})
    return replace(channel, guide=guide).scaled(zero=False)


def categories(column: dale.Column, *, sort: Literal["none", "sequences", "all"] = "sequences") -> Channel:
    """Any field, with a place for each value. Values that are not sorted keep the order of the rows."""
    keys = column.keys()
    first = keys.arg_unique()
    values = column.take(first)
    is_period = column.kind == "str" and values.values.str.contains(_PERIOD).all()
    is_sequence = column.kind in (*NUMBERS, "time", "duration") or is_time(column) or is_period
    what, repair = f"values of {dale.quote(column.name)}", "Group them, or keep the largest with top_k."
    require_few(len(first), _MAX_STEPS if is_sequence else _MAX_NAMES, what, repair)
    if (sort != "none" and is_sequence) or (sort == "all" and column.kind in ("str", "bool")):
        first = first.gather((values.times() if is_time(column) else values.values).arg_sort(nulls_last=True))
    places = keys.gather(first).to_frame("key").with_row_index("place")
    codes = keys.to_frame("key").join(places, "key", "left", nulls_equal=True, maintain_order="left")["place"]
    texts = dale.to_text(column.take(first).values)
    labels = ["(missing)" if text is None else printable(text).strip() or "(blank)" for text in texts]
    # A category keeps its place even if none of its rows has a value to draw.
    encoding = {"type": "ordinal", "scale": {"domain": list(range(len(labels)))}}
    return Channel(column.name, codes, encoding, labels=labels, is_sequence=is_sequence)


def colors(column: dale.Column) -> Channel:
    """A field with a colour for each value."""
    what = f"colours for {dale.quote(column.name)}"
    require_few(
        count := column.keys().n_unique(), _MAX_COLORS, what, "Group the rare values, or leave out color."
    )
    # Sorted, so that a value has the same colour in next month's chart.
    channel = categories(column, sort="all").scaled(scheme="tableau10" if count <= 10 else "tableau20")
    return replace(channel, encoding=channel.encoding | {"type": "nominal"})


def _times(column: dale.Column) -> Channel:
    # Clock times are drawn as if they were UTC, so that the machine's own zone changes nothing.
    times = column.times()
    times = times.cast(pl.Datetime("us")) if times.dtype == pl.Date else times.dt.replace_time_zone(None)
    values = times.dt.epoch("us") / 1000
    distinct = values.drop_nulls().unique().sort()
    span = distinct[-1] - distinct[0] if len(distinct) else 0
    if (values % _DAY == 0).all():
        layout = "%b %Y" if (times.dt.day() == 1).all() or span > 366 * _DAY else "%-d %b %Y"
    else:
        layout = "%-d %b %Y" if span > 10 * _DAY else "%-d %b %H:%M" if span > 600_000 else "%H:%M:%S"
    ticks = {"values": distinct.to_list()} if len(distinct) <= _FEW_TICKS else {"tickCount": 7}
    zone = getattr(column.traits.time or column.dtype, "time_zone", None)
    title = f"{column.name} ({zone})" if zone else column.name
    return Channel(title, values, {"type": "temporal", "scale": {"type": "utc"}}, {"format": layout, **ticks})
