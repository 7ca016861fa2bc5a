"""A row for each piece of a cell."""

from dataclasses import replace
from math import ceil

import polars as pl
from pydantic import Field

import dale


class SplitToRowsParams(dale.NewHandleParams):
    handle: dale.ListHandle
    field: dale.FieldName
    separator: str | None = Field(None, min_length=1, max_length=100)
    as_: dale.NewField | None = None
    trim: bool = True


def _cells(query: dale.Query, params: SplitToRowsParams) -> dale.Term:
    term = query.field(params.field)
    if params.separator is not None:
        return term.text()
    if term.kind not in ("list", "null"):
        raise term.mismatch("a list", "To split text, give a 'separator'.")
    return term if term.kind == "list" else term.becomes(term.expr.cast(pl.List(pl.Null)), pl.List(pl.Null))


@dale.once_per_step
def _size(registry: dale.DataRegistry, params: SplitToRowsParams) -> tuple[int, int]:
    """Bounds on the result's rows and bytes, from counting separators."""
    table = registry.data(params.handle)
    query = dale.Query(table)
    cells = query.column(_cells(query, params)).values
    counts = (
        cells.str.count_matches(params.separator, literal=True) + 1 if params.separator else cells.list.len()
    )
    counts = counts.fill_null(1).clip(1).cast(pl.Float64)
    repeated = table.keeping(lambda name: name != params.field or params.as_ is not None)
    piece = cells if params.separator else cells.head(0).explode()
    rows, carried = int(counts.sum()), (dale.row_bytes(repeated.frame) * counts).sum()
    return rows, ceil(carried + dale.size_of(cells) + rows * dale.blank_row_bytes(piece.to_frame()))


@dale.primitive(
    "split_to_rows",
    SplitToRowsParams,
    cost_estimator=lambda registry, params: dale.CostEstimate(*_size(registry, params)),
    splits=lambda params: dale.ByRow(),
    creates_handle=True,
    decimals=True,
    needs="carried",
    says=lambda params: (
        f"make a row for each piece of {dale.in_words(params.field)}"
        + (f" between {params.separator!r}" if params.separator else "")
        + (f", as {params.as_}" if params.as_ else "")
    ),
    keywords="explode unnest separated delimited comma semicolon tags genres words multiple values",
    example=dale.Example(
        data={"films": [{"id": 1, "genre": "drama, war"}]},
        params={"handle": "films", "field": "genre", "separator": ","},
        gives=[{"id": 1, "genre": "drama"}, {"id": 1, "genre": "war"}],
    ),
)
def split_to_rows(registry: dale.DataRegistry, params: SplitToRowsParams) -> dale.Table:
    """Make a row for each piece of text between separators, or each item of a list.

    The piece replaces the field, unless `as` names a new one. Pieces are trimmed and empty ones left out,
    unless `trim` is false. A row with no pieces is kept once, with a missing value.
    """
    table = registry.data(params.handle)
    query, name = dale.Query(table), params.as_ or params.field
    cells = _cells(query, params)
    if params.separator:
        pieces = cells.expr.str.split(params.separator)
        if params.trim:
            pieces = pieces.list.eval(pl.element().str.strip_chars()).list.filter(pl.element() != "")
        cells = dale.Term(name, pieces, pl.List(pl.String), query.stages, text_width=cells.text_width)
    terms = [
        replace(cells, name=name) if (n, params.as_) == (name, None) else query.field(n) for n in table.names
    ]
    added = [replace(cells, name=name)] if params.as_ or name not in table else []
    lists = query.select([*terms, *added], open_ended=table.with_columns().open_ended)
    rows = lists.lazy.explode(pl.selectors.by_name(name), empty_as_null=True, keep_nulls=True)
    return lists.extended(rows, _size(registry, params)[0])
