"""A typed table that is read again, piece by piece, whenever it is used."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from polars.io.plugins import register_io_source

from dale_loaders.grids.columns import Rule
from dale_loaders.grids.tally import Piece
from dale_loaders.threads import ahead


def scan(pieces: Sequence[Piece], rules: Mapping[str, Rule]) -> pl.LazyFrame:
    """The query that reads these pieces by these rules. It can be pickled."""
    schema = {name: rule.dtype for name, rule in rules.items()}
    return register_io_source(_Source(pieces, rules), schema=schema, is_pure=True)


@dataclass(frozen=True, eq=False)
class _Source:
    pieces: Sequence[Piece]
    rules: Mapping[str, Rule]

    def __call__(
        self, names: list[str] | None, predicate: pl.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = list(self.rules) if names is None else names

        def read(part: tuple[Piece, int]) -> pl.DataFrame:
            piece, count = part
            columns = {name: self.rules[name].read(text) for name, text in piece.texts(wanted).items()}
            frame = (pl.DataFrame(columns) if columns else pl.DataFrame(height=count)).head(count)
            return frame if predicate is None else frame.filter(predicate)

        return ahead(read, self._first_rows(limit))

    def _first_rows(self, limit: int | None) -> Iterator[tuple[Piece, int]]:
        for piece in self.pieces:
            if limit is not None and limit <= 0:
                return
            yield piece, piece.height if limit is None else min(piece.height, limit)
            limit = None if limit is None else limit - piece.height
