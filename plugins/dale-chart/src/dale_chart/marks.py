"""Bars, lines, points and heat maps: the charts with a mark for each row, or for each sum of rows."""

from dataclasses import replace
from decimal import Decimal

import polars as pl

import dale
from dale_chart import channels
from dale_chart.channels import NUMBERS, Channel, Spec, is_time, require_few
from dale_chart.figure import INK, Figure

_MAX_BARS, _MAX_POINTS, _MAX_CELLS = 400, 10_000, 10_000
_FEWER = "Aggregate or filter first."


def bar(x: dale.Column, y: dale.Column, color: dale.Column | None) -> Figure:
    """A bar for each category, in the rows' order. They lie on their side if the categories are `y`."""
    lying = x.kind in NUMBERS and y.kind not in (*NUMBERS, "null")
    (along, names), (up, sizes) = (("y", y), ("x", x)) if lying else (("x", x), ("y", y))
    shown = {along: channels.categories(names, sort="none"), up: channels.amounts(sizes)} | _colored(color)
    figure = _summed(shown, up, sizes)
    require_few(figure.rows.height, _MAX_BARS, "bars", _FEWER)
    # Bars go side by side only if some category has more than one.
    beside = figure.rows[along].is_duplicated().any()
    offset = {f"{along}Offset": {"field": "color"}} if beside else {}
    layers: list[Spec] = [
        {"mark": "bar", "encoding": {**offset, up: {"field": up, "type": "quantitative", "stack": None}}}
    ]
    if figure.rows.height * (1 if lying else _longest(figure)) <= (40 if lying else 80) and not beside:
        layers += _bar_labels(up)
    return replace(figure, layers=layers)


def line(x: dale.Column, y: dale.Column, color: dale.Column | None) -> Figure:
    """A line for each colour, broken where a value is missing."""
    spaced = x.kind in NUMBERS or is_time(x)
    along = channels.positions(x).scaled(nice=False) if spaced else channels.categories(x)
    figure = _summed({"x": along, "y": channels.amounts(y)} | _colored(color), "y", y, keep_gaps=True)
    require_few(figure.rows.height, _MAX_POINTS, "points", "Aggregate by a longer period, or filter first.")
    few = figure.rows["x"].n_unique() <= 60
    layers: list[Spec] = [{"mark": {"type": "line", "strokeJoin": "round", "strokeWidth": 2 if few else 1.3}}]
    # A value between two gaps shows only as a point.
    if few or figure.rows["y"].has_nulls():
        layers.append({"mark": {"type": "circle", "opacity": 1, "size": 36 if few else 6}})
    return replace(figure, layers=layers)


def scatter(x: dale.Column, y: dale.Column, color: dale.Column | None) -> Figure:
    """A point for each row."""
    shown = {"x": channels.positions(x), "y": channels.positions(y)}
    graded = color is not None and color.kind in NUMBERS and color.values.n_unique() > 10
    shown |= (
        {"color": channels.amounts(color).scaled(scheme="viridis")} if color and graded else _colored(color)
    )
    rows = rows_of(shown).drop_nulls()
    require_few(rows.height, _MAX_POINTS, "points", "Filter first, or draw a heatmap of binned values.")
    size, opacity = (50, 0.8) if rows.height <= 300 else (26, 0.6) if rows.height <= 2000 else (14, 0.4)
    mark = {"type": "circle", "size": size, "opacity": opacity}
    return Figure(rows, shown, [{"mark": mark}], len(x.values) - rows.height)


def heatmap(x: dale.Column, y: dale.Column, color: dale.Column | None) -> Figure:
    """A cell for each pair of categories, shaded by `color` or else by its number of rows."""
    sizes = color or dale.Column("rows", pl.repeat(1, len(x.values), dtype=pl.Int64, eager=True))
    shown = {"x": channels.categories(x), "y": channels.categories(y), "color": channels.amounts(sizes)}
    figure = _summed(shown, "color", sizes)
    value, shade = pl.col("color"), figure.channels["color"] if color else shown["color"].titled("Rows")
    low, high = figure.rows.select(value.min(), high=value.max()).fill_null(0).row(0)
    require_few(figure.rows.height, _MAX_CELLS, "cells", _FEWER)
    if low < 0 < high:
        reach = max(-low, high)
        shade, dark = shade.scaled(scheme="redblue", domain=[-reach, reach]), value.abs() > 0.6 * reach
    else:
        shade, dark = shade.scaled(scheme="blues"), value > low + 0.55 * (high - low)
    layers: list[Spec] = [{"mark": {"type": "rect", "stroke": "white", "strokeWidth": 0.5}}]
    if len(shown["x"].labels or ()) * (_longest(figure) + 2) <= 96:
        ink = {"condition": {"test": "datum.dark", "value": "white"}, "value": INK}
        layers.append({"mark": "text", "encoding": {"text": {"field": "label"}, "color": ink}})
    rows = figure.rows.with_columns(dark=dark)
    return replace(figure, rows=rows, channels=shown | {"color": shade}, layers=layers)


def rows_of(shown: dict[str, Channel]) -> pl.DataFrame:
    """The channels' values, side by side."""
    return pl.DataFrame({key: channel.values for key, channel in shown.items()})


def _colored(color: dale.Column | None) -> dict[str, Channel]:
    return {"color": channels.colors(color)} if color else {}


def _summed(shown: dict[str, Channel], key: str, sizes: dale.Column, keep_gaps: bool = False) -> Figure:
    """One row for each place. Rows that share a place are added up, and the title of `key` then says so."""
    places = [each for each in shown if each != key]
    exact = dale.blank_where(sizes.exact(), shown[key].values.is_null())
    rows = rows_of(shown).with_columns(
        exact.cast(pl.Int128 if sizes.kind == "int" else exact.dtype).alias(key)
    )
    filled = rows.drop_nulls()
    # Summed as lists, since Polars' grouped sums of floats differ from run to run.
    lists = (
        (rows.drop_nulls(places) if keep_gaps else filled)
        .group_by(places, maintain_order=True)
        .agg(pl.col(key).drop_nulls())
    )
    sums = lists.with_columns(pl.when(pl.col(key).list.len() > 0).then(pl.col(key).list.sum()).alias(key))
    if sums[key].count() < filled.height:
        shown = shown | {key: shown[key].titled(f"Sum of {shown[key].title}")}
    if sums.height <= _MAX_CELLS:
        sums = sums.with_columns(label=pl.Series(map(_label, sums[key]), dtype=pl.String))
    return Figure(sums.cast({key: pl.Float64}), shown, [], rows.height - filled.height)


def _label(number: float | Decimal | None) -> str:
    if isinstance(number, float):
        return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"
    return "" if number is None else f"{Decimal(number):,f}"


def _longest(figure: Figure) -> int:
    return max(map(len, figure.rows["label"]), default=0)


def _bar_labels(up: str) -> list[Spec]:
    """Each bar's value, beyond its end or, if it is negative, on the free side of zero."""
    place = {"align": "left", "dx": 4} if up == "x" else {"baseline": "bottom", "dy": -3}
    return [
        {
            "transform": [{"calculate": f"max(datum.{up}, 0)", "as": up}],
            "mark": {"type": "text", **place},
            "encoding": {"text": {"field": "label"}, "color": {"value": INK}},
        }
    ]
