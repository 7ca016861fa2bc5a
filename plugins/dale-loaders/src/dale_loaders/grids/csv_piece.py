"""Rows of delimited text that have been checked, and can be read again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

import dale
from dale_loaders.grids.csv_blocks import Layout, read_again, read_block
from dale_loaders.grids.csv_body import Span, lines_of


@dataclass(frozen=True, eq=False)
class CsvPiece:
    """One block: part of a large file, or several small files that have one header.

    Attributes:
        counts: The rows in each span, with those that are not data.
        places: Each field's column. A field that the files lack is missing.
        file_names: What `file_field` holds for each span.
        kept: The rows that are data, unless all of them are.
        first_line: The line on which each span starts.
        in_folder: Whether a place needs its file's name.
    """

    spans: Sequence[Span]
    counts: Sequence[int]
    layout: Layout
    places: Mapping[str, int]
    file_field: str | None
    file_names: Sequence[str]
    tidy: bool
    padded: bool
    kept: pl.Series | None = None
    first_line: int = 0
    in_folder: bool = False

    @property
    def height(self) -> int:
        """The number of rows of data."""
        return sum(self.counts) if self.kept is None else int(self.kept.sum())

    def texts(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The cells of these fields, read again."""
        places = sorted(self.places[name] for name in names if name in self.places)
        if self.tidy and places:
            return self.named(read_again(self._data(), self.layout, places, padded=self.padded), names)
        return self.named(read_block(self._data(), self.layout).cells if places else pl.DataFrame(), names)

    def named(self, cells: pl.DataFrame, names: Sequence[str]) -> dict[str, pl.Series]:
        """These fields, from the block's cells."""
        texts = {}
        for name in names:
            if name == self.file_field:
                text = dale.list_items(pl.Series(self.file_names).repeat_by(pl.Series(self.counts)))
            elif name in self.places:
                text = cells.get_column(self.layout.names[self.places[name]]).alias("")
            else:
                text = dale.missing(sum(self.counts), pl.String())
            texts[name] = text if self.kept is None else text.filter(self.kept)
        return texts

    def place(self, row: int) -> str:
        """Where a row of data is."""
        row = row if self.kept is None else self.kept.arg_true()[row]
        span = int((pl.Series(self.counts).cum_sum() <= row).sum())
        block = read_block(self.layout.header + self.spans[span].read(), self.layout)
        line = lines_of(block.cells, self.first_line, quoted=block.multiline)[row - sum(self.counts[:span])]
        return f"line {line}" + f" of {dale.quote(self.spans[span].text.file)}" * self.in_folder

    def _data(self) -> bytes:
        return b"".join([self.layout.header, *(span.read() for span in self.spans)])
