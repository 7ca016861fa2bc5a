"""Histograms and box plots. Polars works out their figures, so they take any number of rows."""

import math
from dataclasses import replace
from decimal import Decimal

import polars as pl

import dale
from dale_chart import channels
from dale_chart.channels import NUMBERS, Channel, Spec
from dale_chart.figure import INK, Figure
from dale_chart.marks import rows_of

_MAX_BARS, _MAX_BOXES = 1000, 60
_OUTLIER_STEPS = 200


def histogram(x: dale.Column, color: dale.Column | None, bins: int | None) -> Figure:
    """Rows counted in ranges of one round width. A range holds its lower end and not its upper."""
    shown = {"x": channels.amounts(x)} | ({"color": channels.colors(color)} if color else {})
    rows = rows_of(shown).drop_nulls()
    low, high = rows.select(pl.min("x"), high=pl.max("x")).row(0) if rows.height else (0, 0)
    most = bins or min(max(2 * math.ceil(rows.height ** (1 / 3)), 10), 50)
    step = _round_width(high / most - low / most or abs(high) / 10 or 1, whole=x.kind == "int")
    # As floats, 0.3 / 0.1 is a little under 3.
    place = (pl.col("x") / float(step)).round_sig_figs(15).floor()
    counts = rows.with_columns(place).group_by(list(shown)).len("count").sort(list(shown))
    # A bar that holds one whole number stands over it.
    single = x.kind == "int" and step == 1
    start, top = (pl.col("x") - 0.5 * single) * float(step), pl.col("count").cum_sum().over("x")
    bars = counts.with_columns(x=start, end=start + float(step), y=top, base=top - pl.col("count"))
    channels.require_few(bars.height, _MAX_BARS, "bars", "Ask for fewer bins, or leave out color.")
    along = channels.positions(x).scaled(nice=False)
    shown["x"] = replace(along, guide=along.guide | {"grid": False, "tickCount": 12})
    shown["y"] = Channel("Rows", bars["y"], {"type": "quantitative"}, {"tickMinStep": 1})
    mark = {"type": "rect", "stroke": "white", "strokeWidth": 0.5}
    layer = {"mark": mark, "encoding": {"x2": {"field": "end"}, "y2": {"field": "base"}}}
    notes = [] if single else [f"Each bar spans {step:,f}."]
    return Figure(bars, shown, [layer], len(x.values) - rows.height, notes)


def box(x: dale.Column, y: dale.Column | None) -> Figure:
    """Quartiles for each category, with whiskers to the last values within 1.5 times the box's length."""
    lying = y is None or (x.kind in NUMBERS and y.kind not in (*NUMBERS, "null"))
    along, up, names, sizes = ("y", "x", y, x) if lying or y is None else ("x", "y", x, y)
    sizes.numbers()
    groups = names or dale.Column("", pl.repeat("All rows", len(x.values), eager=True))
    shown = {along: channels.categories(groups), up: channels.positions(sizes)}
    channels.require_few(len(shown[along].labels or ()), _MAX_BOXES, "boxes", "Group the rare values first.")
    rows, value = rows_of(shown).drop_nulls(), pl.col(up)
    q1, q3 = (value.quantile(share, "linear") for share in (0.25, 0.75))
    inside = value.is_between(q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1))
    boxes = rows.group_by(along, maintain_order=True).agg(
        value.median(), q1=q1, q3=q3, low=value.filter(inside).min(), high=value.filter(inside).max()
    )
    # Outliers that would cover each other are drawn once.
    spot = ((value - value.min()) / (value.max() - value.min()) * _OUTLIER_STEPS).round()
    outliers = rows.with_columns(spot=spot).filter(~inside.over(along))
    outliers = outliers.unique([along, "spot"], keep="first", maintain_order=True).drop("spot")

    def span(start: str, end: str) -> Spec:
        return {up: {"field": start, "type": "quantitative"}, f"{up}2": {"field": end}}

    size = min(40, 440 // max(boxes.height, 1) + 4) * (0.6 if lying else 1)
    layers: list[Spec] = [
        {"mark": {"type": "rule", "color": INK}, "encoding": span("low", "high")},
        {"mark": {"type": "bar", "size": size, "color": "#9ecae9"}, "encoding": span("q1", "q3")},
        {"mark": {"type": "tick", "size": size, "color": INK, "thickness": 2, "opacity": 1}},
        {"mark": {"type": "point", "size": 20, "strokeWidth": 1}, "data": {"values": outliers.to_dicts()}},
    ]
    return Figure(boxes, shown, layers, len(x.values) - rows.height)


def _round_width(least: float, whole: bool) -> Decimal:
    """The smallest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is at least this."""
    wanted = Decimal(f"{max(least, 1) if whole else least:.12g}")
    return next(
        width for n in (1, 2, 5, 10) if (width := Decimal(n).scaleb(wanted.adjusted())) >= wanted
    ).normalize()
