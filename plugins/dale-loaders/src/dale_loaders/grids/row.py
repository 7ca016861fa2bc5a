"""One row as a list of cells, and how it compares with the rows below it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dale_loaders.grids.shapes import shape_of
from dale_loaders.grids.words import names_column

ROWS_COMPARED = 8
_COLUMNS_COMPARED = 60
YEAR = "(?:19|20)[0-9]{2}"
_LENGTH = re.compile(r"-?[0-9]+:[0-5][0-9](?::[0-9.]+)?")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[a-z]+|https?://\S+|(?:[0-9]{1,3}\.){3}[0-9]{1,3}")


@dataclass(frozen=True)
class Row:
    """A row's cells. An empty one is `""`. `merged` gives the last place of each cell that spans several."""

    line: int
    cells: Sequence[str]
    merged: Mapping[int, int] = field(default_factory=dict)

    @cached_property
    def filled(self) -> list[str]:
        """The cells that hold something."""
        return [cell for cell in self.cells if cell]

    @cached_property
    def extent(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)

    @cached_property
    def kinds(self) -> list[str]:
        """What each of the first cells looks like."""
        return [_kind(cell) for cell in self.cells[:_COLUMNS_COMPARED]]

    @property
    def is_words(self) -> bool:
        """Whether no cell is a number, a date, a code or an address."""
        return set(self.kinds) <= {"word", "gap"}

    @cached_property
    def familiar(self) -> float:
        """The share of its words that often name a column. Where all is words, little else shows a header."""
        cells = [cell for cell, kind in zip(self.cells, self.kinds, strict=False) if is_label(kind)]
        return sum(map(names_column, cells)) / max(len(cells), 1)

    def recurs(self, others: Sequence["Row"]) -> bool:
        """Whether one of its cells comes again in the same column, as data does and a name does not."""
        return any(a and a == b for other in others for a, b in zip(self.cells, other.cells, strict=False))

    def outnames(self, others: Sequence["Row"]) -> bool:
        """Whether it reads like a header, and these other rows do not."""
        usual = sum(other.familiar for other in others) / max(len(others), 1)
        return self.familiar >= 0.5 and self.familiar > 2 * usual and not self.recurs(others)

    def beside(self, below: Sequence["Row"]) -> list[tuple[str, str]]:
        """Each filled cell's kind, beside the most common kind below it."""
        pairs = []
        for place, kind in enumerate(self.kinds):
            under = [other.kinds[place] for other in below[:ROWS_COMPARED] if place < len(other.kinds)]
            usual = Counter(other for other in under if other != "gap").most_common(1)
            if kind != "gap":
                pairs.append((kind, usual[0][0] if usual else "gap"))
        return pairs

    def heads_values(self, below: Sequence["Row"]) -> bool:
        """Whether some word stands above a column of numbers, dates or the like."""
        return any(
            is_label(kind) and usual != "gap" and not is_label(usual) for kind, usual in self.beside(below)
        )

    def heads_by_year(self, below: Sequence["Row"]) -> bool:
        """Whether the row is words and several years, or a column's name and one, with no years below."""
        pairs = [(kind, usual) for kind, usual in self.beside(below) if kind != "word"]
        needed = 1 if self.familiar == 1 and below and not below[0].is_words else 2
        return len(pairs) >= needed and all(kind == "year" != usual for kind, usual in pairs)

    def names_columns(self, below: Sequence["Row"]) -> bool:
        """Whether the row holds only names, and the rows below show that it is not one of them."""
        only_labels = all(is_label(kind) or kind == "gap" for kind in self.kinds)
        return bool(below) and ((only_labels and self.heads_values(below)) or self.heads_by_year(below))


def is_label(kind: str) -> bool:
    """Whether a cell of this kind could name a column."""
    return kind == "word" or kind.startswith("code")


def _kind(cell: str) -> str:
    shape = shape_of(cell)
    if shape == "number" and re.fullmatch(YEAR, cell):
        return "year"
    if shape != "word" or len(cell) > 200:
        return shape
    if _LENGTH.fullmatch(cell):
        return "time"
    if _ADDRESS.fullmatch(cell):
        return "address"
    return "code " + re.sub("[0-9]+", "0", cell) if re.search("[0-9]{3}", cell) else "word"
