"""Turns a regression's features into columns of numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

import dale
from dale_stats.samples import Source, constant_error, is_constant, numbers

_MAX_COLUMNS = 500


def feature_terms(sources: Sequence[Source], query: dale.Query) -> list[dale.Term]:
    """Text stays text, and names categories. Text that looks like numbers or times must be converted."""
    terms = [dale.term_of(source, query) for source in sources]
    return [
        term if term.kind == "str" and not (term.doubt or term.traits.time) else numbers(source, query)
        for source, term in zip(sources, terms, strict=True)
    ]


@dataclass(frozen=True)
class Encoding:
    """Each feature's name and, for text, its categories in order. The first category has no column."""

    features: list[tuple[str, list[str] | None]]

    @classmethod
    def of(cls, rows: pl.DataFrame, names: Sequence[str]) -> "Encoding":
        """The encoding that these complete rows call for."""
        features: list[tuple[str, list[str] | None]] = []
        for name, values in zip(names, rows, strict=False):
            levels = values.unique().sort() if values.dtype == pl.String else None
            if is_constant(values if levels is None else levels):
                raise constant_error(dale.quote(name), "a regression")
            features.append((name, None if levels is None else levels.head(_MAX_COLUMNS + 2).to_list()))
            if len(cls(features).columns) > _MAX_COLUMNS:
                raise dale.RegistryLimitError(
                    f"With the categories of {dale.quote(name)} there are over {_MAX_COLUMNS} coefficients. "
                    "Leave it out, or convert it with to_number."
                )
        return cls(features)

    @property
    def columns(self) -> list[tuple[str, str | None]]:
        """Each column's feature and category."""
        return [
            (name, level) for name, levels in self.features for level in (levels[1:] if levels else [None])
        ]

    def matrix(self, rows: pl.DataFrame) -> Any:
        """The rows as an array. A missing value gives NaN, and a category that was not fitted is an error."""
        columns = []
        for (name, levels), values in zip(self.features, rows, strict=False):
            if levels is None:
                columns.append(pl.col(values.name))
                continue
            if (unknown := ~values.is_in(levels)).any():
                row = unknown.arg_true()[0]
                raise dale.TypeMismatchError(
                    f"Row {row + 1} of {dale.quote(name)} is a category that was not fitted. Filter it out.",
                    found=values[row],
                )
            columns += [(pl.col(values.name) == level).cast(pl.Float64) for level in levels[1:]]
        return rows.select(column.alias(str(n)) for n, column in enumerate(columns)).to_numpy()
