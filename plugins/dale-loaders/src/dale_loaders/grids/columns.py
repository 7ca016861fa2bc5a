"""Gives each column its type, or the reason why it has none."""

import json
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

import dale
from dale_loaders.grids import dates
from dale_loaders.grids.numbers import are_codes, are_quantities, read_numbers
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.reading import Reading, account_for
from dale_loaders.grids.shapes import marks_of, sample, shape_of

_QUESTIONS = {
    "number": "its marks could be decimal or thousands marks, as on {}. Load it with decimal '.' or ','.",
    "date": "day and month could be swapped, as on {}. Load it with date_format '%d/%m/%Y' or '%m/%d/%Y'.",
}
# How an export stops a spreadsheet from dropping leading zeros.
_QUOTED_BY_FORMULA = re.compile(r'^="([^"]*)"$')
_NAMES = {"number": "a number", "date": "a date", "time": "a time", "bool": "true or false"}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column of text, the kind of value that it seems or is asked to hold, and its readings as that."""

    name: str
    text: pl.Series
    wanted: str | None
    kind: str
    readings: list[Reading]

    @property
    def proof(self) -> str | None:
        """The convention that this column shows its file to follow."""
        first = self.readings[0]
        return first.convention if len(self.readings) == 1 and first.spoiler is None else None


def consider(name: str, text: pl.Series, params: GridParams) -> Candidate:
    """Read one column as the kind that was asked for, or else as what most of it looks like."""
    wanted = params.types.get(name)
    cells = [] if wanted == "text" else sample(text)
    if any(map(_QUOTED_BY_FORMULA.fullmatch, cells)) and not wanted:
        text = text.str.replace(_QUOTED_BY_FORMULA.pattern, "${1}")
        text = dale.blank_where(text, (text == "").fill_null(False))
        return Candidate(name, text, None, "text", [Reading(text, ('cells such as ="007" were unwrapped',))])
    kind = wanted.removesuffix("_or_missing") if wanted else _likely_kind(cells, params.date_format)
    readings = [Reading(text)]
    if kind in ("decimal", "float"):
        kind, readings = "number", read_numbers(text, cells, params.decimal, asked=True)
        if wanted == "float":
            readings = [replace(each, values=each.values.cast(pl.Float64)) for each in readings]
    elif kind == "number":
        readings = read_numbers(text, cells, params.decimal, asked=bool(wanted))
    elif kind == "date":
        readings = _read_dates(text, cells, params.date_format)
    elif kind == "time" and (wanted or not text.str.contains("^[0-9]{2}:[0-9:]+$").all()):
        readings = [dates.read_clocks(text)]
    elif kind == "bool":
        readings = [_read_booleans(text, asked=bool(wanted))]
    elif not wanted and text.null_count() == len(text):
        readings = [Reading(dale.missing(len(text)))]
    elif not wanted and are_quantities(cells):
        caveat = "its numbers have units. Use split_part and to_number or, to order it as text, set"
        readings = [Reading(text, caveat=caveat)]
    return Candidate(name, text, wanted, kind, readings)


def settle(
    candidate: Candidate, conventions: set[str], place: Callable[[int], str]
) -> tuple[dale.Column, tuple[str, ...]]:
    """The column, and what was decided. Between two readings, the file's `conventions` choose."""
    name, text = candidate.name, candidate.text
    readings = [reading for reading in candidate.readings if reading.convention in conventions]
    if len(candidate.readings) > 1 and len(readings) == 1:
        note = "it could be read two ways, and follows the rest of the file"
        readings = [replace(readings[0], notes=(*readings[0].notes, note))]
    else:
        readings = candidate.readings
    reading = readings[0]
    problem = _problem(candidate, readings, place)
    if problem is None:
        notes = reading.notes
        if reading.spoiler is not None:
            notes += (f"unreadable cells were made missing, first on {place(reading.spoiler)}",)
        return dale.Column(name, reading.values), notes
    reason, found = problem
    if candidate.wanted:
        raise dale.LoadError(f"{dale.quote(name)} cannot be read as asked: {reason}", found=found)
    if candidate.kind == "bool":
        return dale.Column(name, text), ()
    doubt = dale.Doubt("date" if candidate.kind in ("date", "time") else "number", reason, found)
    return dale.Column(name, text, doubt), ()


def _problem(
    candidate: Candidate, readings: list[Reading], place: Callable[[int], str]
) -> tuple[str, str | None] | None:
    """Why the first reading will not do, and the cell that shows it."""
    reading, kind, text = readings[0], candidate.kind, candidate.text
    if reading.spoiler is not None and not (candidate.wanted or "").endswith("_or_missing"):
        return _spoiled(candidate, reading, place(reading.spoiler)), text[reading.spoiler]
    if len(readings) > 1:
        first, second = (reading.values.cast(pl.Float64) for reading in readings)
        row = first.ne_missing(second).arg_max() or 0
        return _QUESTIONS[kind].format(place(row)), text[row]
    if reading.caveat and not candidate.wanted:
        return f"{reading.caveat} {_override(candidate, kind)} when loading.", None
    return None


def _spoiled(candidate: Candidate, reading: Reading, where: str) -> str:
    kind = candidate.kind
    repairs = [f"{_override(candidate, 'text')} to order it as text"]
    if kind in ("number", "date") and reading.values.null_count() < len(reading.values):
        repairs.insert(0, f"{_override(candidate, kind + '_or_missing')} to make such cells missing")
    if kind == "date":
        repairs.insert(0, "a date_format that fits")
    elif kind == "number" and len(marks := marks_of(candidate.text[reading.spoiler or 0])) == 1:
        repairs.insert(0, f"decimal '{marks.pop()}' if that is the file's mark")
    if reading.spoiler == 0:
        repairs.append("header_row if that is the header")
    return f"{where} is not {_NAMES[kind]}. Load it with {', or '.join(repairs)}."


def _override(candidate: Candidate, wanted: str) -> str:
    return "types " + json.dumps({candidate.name[:60]: wanted}, ensure_ascii=False)


def _likely_kind(cells: list[str], date_format: str | None) -> str:
    if not cells:
        return "text"
    shapes = Counter[str]()
    for cell in cells:
        shape = shape_of(cell)
        shapes[shape] += 1
        if shapes[shape] * 2 > len(cells):
            break
    kind, count = max(shapes.items(), key=lambda item: (item[1], item[0] != "word"))
    if date_format and dates.fits_format(cells, date_format) >= (1 if kind == "number" else 0.5):
        return "date"
    if kind == "word" or count * 2 < len(cells) or (kind == "number" and are_codes(cells)):
        return "text"
    return kind


def _read_dates(text: pl.Series, cells: list[str], date_format: str | None) -> list[Reading]:
    if cells and not (date_format and dates.fits_format(cells, date_format)):
        if sum(bool(re.fullmatch(r"[0-9]{5}(?:\.[0-9]+)?", cell)) for cell in cells) * 2 > len(cells):
            return [dates.read_serials(text)]
        if all(re.fullmatch("[0-9]{8}", cell) for cell in cells):
            date_format = "%Y%m%d"
    return dates.read_dates(text, cells, date_format)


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
    values = dale.blank_where(true, ~(true | false).fill_null(True))
    return Reading(values, *account_for(text, values))
