"""Drawing a chart."""

from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

import dale
from dale_chart import marks, spreads
from dale_chart.figure import Figure
from dale_chart.formats import FORMATS, draw

Mark = Literal["bar", "line", "scatter", "histogram", "box", "heatmap"]
_OF_PAIRS = {"bar": marks.bar, "line": marks.line, "scatter": marks.scatter, "heatmap": marks.heatmap}


def _one_word(mark: Any) -> Any:
    return "heatmap" if mark in ("heat_map", "heat map") else mark


class ChartParams(dale.Params):
    handle: dale.ListHandle
    mark: Annotated[Mark, BeforeValidator(_one_word)]
    x: dale.FieldName
    y: dale.FieldName | None = Field(None, description="not for a histogram")
    color: dale.FieldName | None = Field(None, description="the series, or a heatmap's numbers")
    title: str = Field("", max_length=200)
    bins: int | None = Field(None, ge=1, le=200, description="about the most that a histogram has")
    destination: dale.OutputFile

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.y is None and self.mark in _OF_PAIRS:
            raise ValueError(f"mark '{self.mark}' needs 'y'")
        if self.y is not None and self.mark == "histogram":
            raise ValueError("a histogram counts rows, so it takes no 'y'")
        if self.color is not None and self.mark == "box":
            raise ValueError("mark 'box' takes no 'color'")
        if self.bins is not None and self.mark != "histogram":
            raise ValueError("only a histogram takes 'bins'")
        return self


def _subject(params: ChartParams) -> str:
    if params.mark == "heatmap":
        return f"{params.color or 'rows'} by {params.x} and {params.y}"
    link = "against" if params.mark == "scatter" else "by"
    subject = params.x if params.y is None else f"{params.y} {link} {params.x}"
    return subject if params.color is None else f"{subject}, for each {params.color}"


def _says(params: ChartParams) -> str:
    kind = {"histogram": "histogram", "heatmap": "heat map"}.get(params.mark, f"{params.mark} chart")
    return f"draw a {kind} of {_subject(params)} in {params.destination}"


@dale.primitive(
    "chart",
    ChartParams,
    needs="named",
    writes=tuple(FORMATS),
    decimals=True,
    says=_says,
    keywords="plot graph draw picture visualize trend distribution bar line scatter histogram box heat map",
    example=dale.Example(
        data={"sales": [{"region": "North", "revenue": 120}, {"region": "South", "revenue": 80}]},
        outputs=("picture.svg",),
        params={"handle": "sales", "mark": "bar", "x": "region", "y": "revenue", "destination": "picture"},
        gives={"handle": "sales", "destination": "picture", "format": "svg", "marks": 2},
    ),
)
def chart(registry: dale.DataRegistry, params: ChartParams) -> dale.PrimitiveOutput:
    """Draw a chart in an output file: .svg, .png or .html.

    Bars keep the rows' order, so sort first. Bars, lines and heat maps add up the rows that share a place,
    and then say so on the axis. Rows with no value are left out and counted on the chart. More marks than can
    be read are refused; histograms and boxes take any number of rows.
    """
    names = (registry.files.output(params.destination).path.name, params.destination)
    suffix = next((s for name in names if (s := PurePath(name.lower()).suffix) in FORMATS), None)
    if suffix is None:
        raise dale.ExportError(
            f"A chart needs {dale.quote(params.destination)} to end in .svg, .png or .html."
        )
    figure = _figure(registry.data(params.handle), params)
    lying = params.y is not None and figure.channels["y"].labels and not figure.channels["x"].labels
    title = params.title.strip() or _subject(
        params.model_copy(update={"x": params.y, "y": params.x}) if lying else params
    )
    svg = draw(figure.spec(title))
    with registry.files.write(params.destination) as file:
        file.write(FORMATS[suffix](svg, title))
    registry.files.illustrate(params.destination, svg.encode)
    result = {"handle": params.handle, "destination": params.destination, "format": suffix[1:]}
    return dale.PrimitiveOutput(result={**result, "marks": figure.rows.height})


def _figure(table: dale.Table, params: ChartParams) -> Figure:
    x = table.column(params.x)
    y, color = (None if name is None else table.column(name) for name in (params.y, params.color))
    if params.mark == "histogram":
        return spreads.histogram(x, color, params.bins)
    if params.mark == "box":
        return spreads.box(x, y)
    assert y is not None
    return _OF_PAIRS[params.mark](x, y, color)
