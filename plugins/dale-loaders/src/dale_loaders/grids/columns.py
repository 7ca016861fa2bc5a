"""Chooses how to read a column, from what was asked for and from a sample of its cells."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace

import polars as pl

from dale_loaders.exports.formulas import unescaped
from dale_loaders.grids import clocks, dates, numbers
from dale_loaders.grids.reading import Reading, account_for, first_true, only
from dale_loaders.grids.shapes import shape_of

# How an export stops a spreadsheet from dropping leading zeros.
_QUOTED_BY_FORMULA = re.compile(r'^="([^"]*)"$')
OTHER_WAY = {".": ",", ",": ".", "day": "month", "month": "day"}
_VERSION_WORDS = ("version", "ver", "release", "firmware", "build")
_KINDS = {"decimal": "number", "float": "number", "percent": "number", "mm:ss": "duration"}


@dataclass(frozen=True)
class Reader:
    """Reads any piece of one column, in any of the ways that may fit it.

    Attributes:
        wanted: The column's entry in `types`.
        mark: The decimal mark, if it is known.
        order: Whether the day or the month comes first, if that is known.
        escaped: Whether an apostrophe before a formula is an export's, to be taken off.
        versioned: Whether the column's name says that it holds versions, of which 3.10 is not 3.1.
        dated: Whether its name says that it holds dates, which a spreadsheet may give as day numbers.
        kind: What the column seems or is asked to hold. It is `None` until a cell shows that.
        cells: The sample.
        ways: The decimal marks, or the orders of day and month, that the sample leaves open.
    """

    wanted: str | None = None
    mark: str | None = None
    order: str | None = None
    date_format: str | None = None
    century: int | None = None
    negative: str | None = None
    escaped: bool = False
    versioned: bool = False
    dated: bool = False
    kind: str | None = None
    cells: list[str] = field(default_factory=list)
    ways: tuple[str, ...] = ("",)

    def fitted(self, cells: list[str]) -> "Reader":
        """This reader, for a column that has these cells."""
        if (self.versioned or counts_past_nine(cells)) and not self.wanted and are_versions(cells):
            return self.as_text()
        kind = (
            self.kind
            or (self.wanted or "").removesuffix("_or_missing")
            or ("date" if self.dated and dates.are_day_numbers(cells) else "")
            or _likely_kind(cells, self.date_format)
        )
        fitted = replace(self, kind=_KINDS.get(kind, kind), cells=cells)
        if fitted.kind == "number":
            return replace(fitted, ways=tuple([self.mark] if self.mark else numbers.possible_marks(cells)))
        if fitted.kind == "date":
            layout = dates.format_for(cells, self.date_format)
            ways = [self.order] if self.order else dates.possible_orders(cells, layout)
            return replace(fitted, date_format=layout, ways=tuple(ways))
        return fitted

    def read(self, text: pl.Series, way: str) -> Reading:
        """The cells, read in one way. The sign `other_way` marks one that only the other way reads."""
        reading = self._read(text, way)
        if "unread" not in reading.signs or way not in OTHER_WAY:
            return reading
        rows = (reading.values.is_null() & text.is_not_null()).arg_true()
        row = first_true(self._read(text.gather(rows), OTHER_WAY[way]).values.is_not_null())
        return reading if row is None else replace(reading, signs={**reading.signs, "other_way": rows[row]})

    def _read(self, text: pl.Series, way: str) -> Reading:
        asked = self.wanted is not None
        if self.kind == "number":
            return numbers.read_with(text, self.cells, way, self.wanted, self.negative)
        if self.kind == "date":
            return dates.read_dates(text, self.cells, way, self.date_format, self.century, asked=asked)
        if self.kind == "time":
            return clocks.read_clocks(text)
        if self.kind == "duration":
            return clocks.read_lengths(text, minutes=self.wanted == "mm:ss")
        if self.kind == "bool":
            return _read_booleans(text, asked=asked)
        if self.escaped and text.str.starts_with("'").any():
            text = unescaped(text)
        if self.kind == "formula":
            text = text.str.replace(_QUOTED_BY_FORMULA.pattern, "${1}")
            return Reading(only(text, text != ""), {"unwrapped": 0})
        return Reading(text)

    def as_text(self) -> "Reader":
        """The reader that leaves this column's cells as they are written."""
        return self if self.kind in ("text", "formula") else Reader(escaped=self.escaped, kind="text")


@dataclass(frozen=True)
class Rule:
    """How a column is read, once all of it has been seen."""

    reader: Reader
    way: str
    dtype: pl.DataType

    def read(self, text: pl.Series) -> pl.Series:
        """The values of any piece of the column."""
        return self.widened(self.reader.read(text, self.way).values)

    def widened(self, values: pl.Series) -> pl.Series:
        """One piece's values in the type that holds those of every piece."""
        if values.dtype == self.dtype:
            return values
        if self.dtype == pl.Float64:
            return numbers.as_floats(values)
        if self.dtype == pl.Time:
            return clocks.as_clocks(values)
        return dates.as_iso(values) if self.dtype == pl.String else values.cast(self.dtype)


def _words_in(name: str) -> list[str]:
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]


def names_versions(name: str) -> bool:
    """Whether a field's name is like `version`, `OS release` or `firmwareVersion`."""
    words = _words_in(name)
    last = [word for word in words if word not in ("no", "number")][-1:]
    return "per" not in words and any(word in _VERSION_WORDS for word in last)


def names_dates(name: str) -> bool:
    """Whether a field's name is like `day`, `Date of birth` or `dueDate`, and not like `Paid to date`."""
    words = _words_in(name)
    says_so = words == ["day"] or not {"date", "datum", "dob"}.isdisjoint(words[:1] + words[-1:])
    return says_so and {"to", "at", "by", "on", "per"}.isdisjoint(words)


def counts_past_nine(cells: list[str]) -> bool:
    """Whether 3.9 stands beside 3.10. Amounts are written with all their places, or with no final zero."""
    parts = [cell.partition(".")[::2] for cell in cells]
    short = {whole for whole, rest in parts if len(rest) == 1}
    may_be_versions = all(re.fullmatch("0|[1-9]|[1-3][0-9]", rest) for _, rest in parts)
    return may_be_versions and any(whole in short and rest in ("10", "20", "30") for whole, rest in parts)


def are_versions(cells: list[str]) -> bool:
    """Whether these could be versions such as 3.10: digits and points, with a point in some."""
    dotted = [cell for cell in cells if not cell.isdigit()]
    return bool(dotted) and all(re.fullmatch(r"[0-9]+(?:\.[0-9]+)+", cell) for cell in dotted)


def _likely_kind(cells: list[str], date_format: str | None) -> str:
    if not cells:
        return "text"
    if any(map(_QUOTED_BY_FORMULA.fullmatch, cells)):
        return "formula"
    shapes = Counter[str]()
    for cell in cells:
        shape = shape_of(cell)
        shapes[shape] += 1
        if shapes[shape] * 2 > len(cells):
            break
    kind, count = max(shapes.items(), key=lambda item: (item[1], item[0] != "word"))
    if date_format and dates.fits_format(cells, date_format) >= (1 if kind == "number" else 0.5):
        return "date"
    if kind in ("word", "time") and clocks.are_lengths(cells):
        return "duration"
    if kind == "word" or count * 2 < len(cells) or (kind == "number" and numbers.are_codes(cells)):
        return "text"
    return kind


def _read_booleans(text: pl.Series, *, asked: bool) -> Reading:
    words = {"true": True, "false": False}
    if asked:
        words |= dict.fromkeys(("yes", "y", "t", "1"), True) | dict.fromkeys(("no", "n", "f", "0"), False)
    spelt = text.unique().drop_nulls()
    meant = spelt.str.strip_chars().str.to_lowercase()
    true, false = (
        text.is_in(spelt.filter(meant.is_in([word for word in words if words[word] is value])).to_list())
        for value in (True, False)
    )
    values = only(true, true | false)
    return Reading(values, account_for(text, values))
