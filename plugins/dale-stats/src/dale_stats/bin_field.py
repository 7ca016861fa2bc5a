"""Bins of equal width, of equal counts, or between given edges."""

from itertools import pairwise
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import Field, model_validator

import dale
from dale_stats.samples import constant_error, is_constant, numbers, read

_MAX_BINS = 10_000


class BinFieldParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldOrValue
    as_: dale.NewField = "bin"
    bins: int | None = Field(None, ge=1, le=_MAX_BINS)
    method: Literal["width", "quantile"] = "width"
    edges: list[float] | None = Field(None, min_length=2, max_length=_MAX_BINS)
    labels: list[Annotated[str, Field(max_length=100)]] | None = None
    closed: Literal["right", "left"] = "right"

    @property
    def count(self) -> int:
        return self.bins or len(self.edges or ()) - 1

    @model_validator(mode="after")
    def _validate(self) -> Self:
        if (self.bins is None) == (self.edges is None):
            raise ValueError("give either a number of 'bins' or their 'edges'")
        if self.edges and (self.method == "quantile" or any(a >= b for a, b in pairwise(self.edges))):
            raise ValueError("'edges' are values of the field, in rising order, and take no 'method'")
        if self.labels is not None and len(self.labels) != self.count:
            raise ValueError(f"give {self.count} labels, one for each bin")
        return self


def _edges(values: pl.Series, what: str, params: BinFieldParams) -> pl.Series:
    import numpy as np

    if params.edges:
        outside = ~values.is_between(params.edges[0], params.edges[-1])
        if outside.any():
            row = outside.arg_true()[0]
            raise dale.InvalidParamsError(
                f"Row {row + 1} of {what} is outside the edges. Widen 'edges', or filter it out.",
                {"row": row + 1, "settle": ["edges"]},
                found=values[row],
            )
        return pl.Series(params.edges, dtype=pl.Float64)
    present = values.drop_nulls()
    if present.is_empty():
        return pl.Series(np.arange(params.count + 1.0))
    if is_constant(present):
        raise constant_error(what, "making bins")
    x = present.to_numpy()
    if params.method == "width":
        edges = np.linspace(x.min(), x.max(), params.count + 1)
    else:
        # A share that is rounded down would put the value on an edge into the next bin.
        places = np.arange(params.count + 1) * (len(x) - 1) / params.count
        edges = np.interp(places, np.arange(len(x)), np.sort(x))
    if not (np.diff(edges) > 0).all():
        raise dale.InvalidParamsError(
            f"{what} has too few different values for {params.count} bins. Give fewer 'bins', or 'edges'.",
            {"settle": ["bins", "edges"]},
        )
    return pl.Series(edges)


def _says(params: BinFieldParams) -> str:
    how = {"width": "of equal width", "quantile": "of equal counts"}[params.method]
    how = (
        f"with edges {dale.clip(', '.join(f'{edge:g}' for edge in params.edges), 200)}"
        if params.edges
        else how
    )
    subject = dale.in_words(params.field)
    return f"add {params.as_} = the bin of {subject}, of {params.count} {how}, {params.closed}-closed"


@dale.primitive(
    "bin_field",
    BinFieldParams,
    bounded_by_input=True,
    creates_handle=True,
    decimals=True,
    needs="carried",
    says=_says,
    keywords="bins binning band categorize bucket histogram cut qcut quartile "
    "quintile decile discretize equal-width",
    example=dale.Example(
        data={"people": [{"age": 20}, {"age": 60}]},
        params={"handle": "people", "field": "age", "bins": 2},
        gives=[
            {"age": 20, "bin": 1, "bin_low": 20.0, "bin_high": 40.0},
            {"age": 60, "bin": 2, "bin_low": 40.0, "bin_high": 60.0},
        ],
    ),
)
def bin_field(registry: dale.DataRegistry, params: BinFieldParams) -> dale.Table:
    """Add each value's bin (from 1, or its label), `{as}_low` and `{as}_high`. Give `bins` or `edges`.

    A value on an edge goes to the lower bin, as in pandas; with `closed` left, to the upper, as in NumPy.
    Both outer edges are included.
    """
    query = dale.Query(registry.data(params.handle))
    term = numbers(params.field, query)
    values = read(query, [term]).to_series()
    edges = _edges(values, dale.quote(term.name), params)
    above = edges.search_sorted(values, "left" if params.closed == "right" else "right")
    number = above.cast(pl.Int64).clip(1, params.count).set(values.is_null(), None)
    return query.table.with_columns(
        dale.Column(params.as_, pl.Series(params.labels).gather(number - 1) if params.labels else number),
        dale.Column(f"{params.as_}_low", edges.gather(number - 1)),
        dale.Column(f"{params.as_}_high", edges.gather(number)),
    )
