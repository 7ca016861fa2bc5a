"""What the pieces of one column have shown so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import polars as pl

from dale_loaders.grids.columns import Reader
from dale_loaders.grids.reading import Reading, first_true
from dale_loaders.grids.shapes import sample


class Piece(Protocol):
    """Some consecutive rows of a table, whose text can be had again."""

    @property
    def height(self) -> int:
        """The number of rows."""

    def texts(self, names: Sequence[str]) -> dict[str, pl.Series]:
        """The cells of these fields."""

    def place(self, row: int) -> str:
        """Where a row is, such as `line 7`."""


class Witness(NamedTuple):
    """The first cell that showed a sign."""

    piece: Piece
    row: int
    cell: str | None
    is_top: bool = False

    @property
    def place(self) -> str:
        """Where the cell is."""
        return self.piece.place(self.row)


class Look(NamedTuple):
    """One piece of a column, read in each way that was still open. It has none if the kind was unknown."""

    text: pl.Series
    readings: dict[str, Reading]


@dataclass
class Outcome:
    """What reading the column in one way has come to."""

    signs: dict[str, Witness] = field(default_factory=dict)
    dtypes: set[pl.DataType] = field(default_factory=set)
    values: int = 0


class Tally:
    """Takes a column's pieces in order. `look` does the work, and may run on any thread."""

    def __init__(self, name: str, reader: Reader) -> None:
        self.name, self.reader = name, reader
        self.ways: dict[str, Outcome] = {}
        self.height = self.filled = 0
        # The first cell that two ways read differently.
        self.fork: Witness | None = None

    def fit(self, text: pl.Series, *, last: bool = False) -> None:
        """Choose the reader, if none is chosen yet and these cells are not all gaps or are the `last`."""
        if self.ways:
            return
        plain = self.reader.wanted == "text"
        if (cells := [] if plain else sample(text)) or plain or last:
            self.reader = self.reader.fitted(cells)
            self.ways = {way: Outcome() for way in self.reader.ways}

    def look(self, text: pl.Series, *, verbatim: bool = False) -> Look:
        """The piece, read in each way that is open. Text is `verbatim` if it is known to have no escapes."""
        if verbatim and self.reader.kind == "text":
            return Look(text, {"": Reading(text)})
        readings: dict[str, Reading] = {}
        for way in self.ways:
            # Cells with no decimal mark, or no day and month to swap, read alike either way.
            same = [each for each in readings.values() if not each.signs.keys() & {"marked", "unread"}]
            readings[way] = same[0] if same else self.reader.read(text, way)
        return Look(text, readings)

    def add(self, piece: Piece, look: Look) -> dict[str, pl.Series]:
        """Count the next piece in, and give its values for each way that is still open."""
        text = look.text
        self.filled += len(text) - text.null_count()
        if not look.readings:
            self.fit(text)
            look = self.look(text)
        for way, outcome in self.ways.items():
            values = look.readings[way].values
            for sign, row in look.readings[way].signs.items():
                if sign not in outcome.signs and len(text):
                    outcome.signs[sign] = Witness(piece, row, text[row], self.height + row == 0)
            outcome.dtypes.add(values.dtype)
            outcome.values += len(values) - values.null_count()
        self.height += len(text)
        if clean := {way: each for way, each in self.ways.items() if "unread" not in each.signs}:
            self.ways = clean
        found = {way: look.readings[way].values for way in self.ways}
        if len(found) > 1 and not self.fork and (fork := _first_difference(*found.values())) is not None:
            self.fork = Witness(piece, fork, text[fork])
        return found

    @property
    def best(self) -> list[str]:
        """The ways that read the most cells."""
        most = max(outcome.values for outcome in self.ways.values())
        return [way for way, outcome in self.ways.items() if outcome.values == most]

    @property
    def is_open(self) -> bool:
        """Whether the column's own cells leave two meanings."""
        return self.fork is not None and len(self.best) > 1

    @property
    def proof(self) -> str | None:
        """The decimal mark, or the order of day and month, that this column shows its file to follow."""
        way, *others = self.best
        signs = self.ways[way].signs
        return way if not others and "marked" in signs and "unread" not in signs else None


def _first_difference(a: pl.Series, b: pl.Series) -> int | None:
    if a is b:
        return None
    if a.dtype != b.dtype:
        a, b = (each.cast(pl.Float64 if each.dtype.is_numeric() else pl.String) for each in (a, b))
    return first_true(a.ne_missing(b))
