"""Rows that describe the same thing."""

from dataclasses import dataclass
from typing import Self

import polars as pl
from pydantic import Field, model_validator

import dale

# Comparing two texts takes time in step with the product of their lengths, in words of this many characters.
_WORD = 64
_MAX_TEXT = 10_000


class Similar(dale.Params):
    field: dale.FieldName
    threshold: float = Field(gt=0, le=1, description="1 is identical; 0.85 suits names")
    block_by: list[dale.FieldName] = Field([], description="compare only rows equal in these")


class ResolveEntitiesParams(dale.NewHandleParams):
    handle: dale.ListHandle
    match_fields: list[dale.FieldName] = Field([], description="any one of them links")
    similar: Similar | None = None
    as_: dale.NewField

    @model_validator(mode="after")
    def _something_links(self) -> Self:
        if not self.match_fields and self.similar is None:
            raise ValueError("give match_fields, similar or both")
        return self


@dataclass(frozen=True)
class _Names:
    """The texts to compare.

    Attributes:
        same: Each `row` that has a text, and the `first` row of its block with that text.
        distinct: Those first rows, block by block, with their `block` and `text`.
    """

    same: pl.DataFrame
    distinct: pl.DataFrame


def _has_value(column: dale.Column) -> pl.Series:
    if column.kind in ("str", "mixed"):
        return (dale.to_text(column.values).str.strip_chars() != "").fill_null(False)
    if column.kind == "list":
        return (column.values.list.len() > 0).fill_null(False)
    return column.values.is_not_null()


@dale.once_per_step
def _names(registry: dale.DataRegistry, params: ResolveEntitiesParams) -> _Names | None:
    if params.similar is None:
        return None
    table = registry.data(params.handle)
    column, blocks = table.column(params.similar.field), table.columns(params.similar.block_by)
    problem = f"is too long to compare, at over {_MAX_TEXT:,} characters. Shorten it with substring."
    column.reject(column.text().str.len_chars() > _MAX_TEXT, problem, dale.InvalidParamsError)
    # Polars has no case folding, and its lower case keeps "ß" apart from "ss".
    folded = map(str.casefold, map(str.strip, column.text().fill_null("").to_list()))
    text = pl.Series(list(folded), dtype=pl.String)
    block = dale.first_rows(blocks) if blocks else pl.zeros(table.height, pl.UInt32, eager=True)
    rows = pl.DataFrame({"block": block, "text": text}).with_row_index("row")
    rows = rows.filter(pl.col("text") != "", *(key.values.is_not_null() for key in blocks))
    rows = rows.with_columns(first=pl.col("row").first().over("block", "text"))
    distinct = rows.filter(pl.col("row") == pl.col("first")).sort("block", maintain_order=True)
    return _Names(rows.select("row", "first"), distinct)


def _estimate(registry: dale.DataRegistry, params: ResolveEntitiesParams) -> dale.CostEstimate:
    table, names = registry.data(params.handle), _names(registry, params)
    comparisons = 0
    if names is not None:
        words = (pl.col("text").str.len_chars().cast(pl.Int128) + _WORD - 1) // _WORD
        pairs = (words.sum() * words.sum() - (words * words).sum()) // 2
        comparisons = int(names.distinct.group_by("block").agg(pairs=pairs)["pairs"].sum())
    size = table.nbytes + 8 * table.height
    return dale.CostEstimate(max(table.height, comparisons), size, grows=comparisons > table.height)


def _says(params: ResolveEntitiesParams) -> str:
    links = [f"the same {dale.in_words(name)}" for name in params.match_fields]
    if similar := params.similar:
        blocks = f" and the same {dale.in_words(similar.block_by)}" if similar.block_by else ""
        links.append(f"a {dale.in_words(similar.field)} at least {similar.threshold:g} alike{blocks}")
    return f"add {params.as_} = an id shared by rows linked, even indirectly, by {', or '.join(links)}"


def _links_by_value(column: dale.Column) -> pl.DataFrame:
    links = pl.DataFrame({"row": dale.row_numbers(len(column.values)), "first": dale.first_rows([column])})
    return links.filter(_has_value(column))


def _links_by_similarity(names: _Names, threshold: float) -> pl.DataFrame:
    from dale_graph.similar import clusters

    sizes = names.distinct["block"].unique_counts().cast(pl.Int64).to_numpy()
    labels = pl.Series(clusters(names.distinct["text"].to_list(), sizes, threshold))
    return names.distinct.select("row", first=pl.col("row").first().over(labels))


@dale.primitive(
    "resolve_entities",
    ResolveEntitiesParams,
    cost_estimator=_estimate,
    decimals=True,
    needs="carried",
    says=_says,
    creates_handle=True,
    keywords="duplicates deduplicate fuzzy same person customer merge identity household linkage spelling",
    example=dale.Example(
        data={
            "people": [
                {"name": "Jon Smith", "phone": "555-01"},
                {"name": "Ana Diaz", "phone": None},
                {"name": "John Smith", "phone": None},
                {"name": "J. S.", "phone": "555-01"},
            ]
        },
        params={
            "handle": "people",
            "match_fields": ["phone"],
            "similar": {"field": "name", "threshold": 0.9},
            "as": "person",
        },
        gives=[
            {"name": "Jon Smith", "phone": "555-01", "person": 1},
            {"name": "Ana Diaz", "phone": None, "person": 2},
            {"name": "John Smith", "phone": None, "person": 1},
            {"name": "J. S.", "phone": "555-01", "person": 1},
        ],
    ),
)
def resolve_entities(registry: dale.DataRegistry, params: ResolveEntitiesParams) -> dale.Table:
    """Add an id shared by rows that are linked, however indirectly, by an equal value or a similar text.

    Rows keep their order, and ids count from 1 in order of first appearance. A missing value, blank text or
    an empty list links nothing. Texts are similar when the function `similarity` gives at least `threshold`;
    a row with a missing `block_by` value is compared with none. The gate counts pairs of distinct texts in a
    block, and a text counts once for every 64 characters. The limit for one text is 10,000 characters.
    """
    from dale_graph import sparse

    table, names = registry.data(params.handle), _names(registry, params)
    parts = [_links_by_value(column) for column in table.columns(dict.fromkeys(params.match_fields))]
    if names is not None and params.similar is not None:
        parts += [names.same, _links_by_similarity(names, params.similar.threshold)]
    links = pl.concat(parts).filter(pl.col("row") != pl.col("first"))
    labels = sparse.components(table.height, sparse.array(links["row"]), sparse.array(links["first"]))
    return table.with_columns(dale.Column(params.as_, pl.Series(labels, dtype=pl.Int64) + 1))
