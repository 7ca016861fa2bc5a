"""A chart's rows and channels, put together as a Vega-Lite specification."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from dale_chart.channels import Channel, Spec, printable

BLUE, INK = "#4c78a8", "#333333"
_WIDTH, _HEIGHT, _WIDEST = 640, 340, 1400
_LINE_HEIGHT, _LETTER_WIDTH = 16, 7
_TEXT = {"labelFontSize": 12, "titleFontSize": 13, "labelColor": INK, "titleColor": INK, "labelLimit": 260}
_STYLE = {
    # vl-convert carries this font, so text takes the same room on every machine.
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    # Vega-Lite would write field titles into expressions to describe each mark.
    "aria": False,
    "padding": 16,
    "view": {"stroke": None},
    "scale": {"barBandPaddingInner": 0.25},
    "mark": {"color": BLUE},
    "title": {"anchor": "start", "fontSize": 17, "offset": 14, "subtitleColor": "#666666", "limit": 800},
    "axis": {
        **_TEXT,
        "gridColor": "#e8e8e8",
        "domainColor": "#999999",
        "titlePadding": 10,
        "titleLimit": 600,
    },
    "axisQuantitative": {"tickCount": 7, "labelSeparation": 8},
    "axisTemporal": {"labelSeparation": 8, "labelFlush": False},
    "axisDiscrete": {"ticks": False, "labelPadding": 6},
    "legend": {**_TEXT, "symbolOpacity": 1},
}


@dataclass(frozen=True)
class Figure:
    """What to draw.

    Attributes:
        rows: A row for each mark, with a column for each of `channels` and any that `layers` name.
        layers: The marks, from the back to the front.
        left_out: The number of rows that had no value to draw.
    """

    rows: pl.DataFrame
    channels: Mapping[str, Channel]
    layers: list[Spec]
    left_out: int = 0
    notes: list[str] = field(default_factory=list)

    def spec(self, title: str) -> Spec:
        """The specification, with its data inside it."""
        any_value = not self.rows.select(*self.channels).drop_nulls().is_empty()
        # Vega fails on a title such as "toString", unless it is given as a parameter.
        texts: Spec = {"heading": printable(title)}
        for key, channel in self.channels.items():
            texts |= {f"{key}_title": printable(channel.title), f"{key}_labels": channel.labels}
        notes = list(self.notes) if any_value else ["There is nothing to draw."]
        if self.left_out:
            notes.append(f"Not shown, for want of a value: {self.left_out:,} row{'s' * (self.left_out > 1)}.")
        width = min(max(_WIDTH, _LINE_HEIGHT * self._places("x")), _WIDEST)
        height = min(max(_LINE_HEIGHT * self._places("y"), _HEIGHT), _WIDEST + 200)
        return {
            "config": _STYLE,
            "title": {"text": {"expr": "heading"}, "subtitle": " ".join(notes)},
            "width": min(width, 120 * max(self._places("x"), 3)) if self._places("x") else width,
            "height": min(height, 44 * self._places("y")) if self._places("y") else height,
            "data": {"values": self.rows.to_dicts()},
            "params": [{"name": name, "value": value} for name, value in texts.items()],
            "encoding": {
                key: self._encoding(key, width) for key in self.channels if key != "color" or any_value
            },
            "layer": self.layers if any_value else [{"mark": "point"}],
        }

    def _places(self, key: str) -> int:
        return len(self.channels[key].labels or ()) if key in self.channels else 0

    def _encoding(self, key: str, width: int) -> Spec:
        channel = self.channels[key]
        guide = {**channel.guide, "title": {"signal": f"{key}_title"}}
        if channel.labels:
            guide |= {"labelExpr": f"{key}_labels[datum.value]"}
            guide |= {"labelOverlap": "parity", "labelSeparation": 4} if channel.is_sequence else {}
        if channel.labels and key == "x":
            room = min(width / len(channel.labels), 120)
            fits = _LETTER_WIDTH * max(map(len, channel.labels)) + 4 < room
            guide["labelAngle"] = 0 if fits else -40 if room > 1.6 * _LINE_HEIGHT else -90
        return {"field": key, **channel.encoding, "legend" if key == "color" else "axis": guide}
