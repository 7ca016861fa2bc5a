"""What one cell looks like. A few cells choose which reading to try; the whole column must then bear it out.

The patterns are read by both Python and Polars.
"""

import re
from collections import Counter
from functools import cache, lru_cache
from typing import Literal

import polars as pl

from dale_loaders.grids.layouts import looks_like_date

Shape = Literal["gap", "number", "date", "time", "bool", "word"]

GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "none", "nil", "\\n"}
    | {"-", "--", "–", "—", "?", "."}
)
CURRENCY = (
    r"(?:[A-Z]{0,2}[$¢£¥₠-₿฿￥]|kr\.?|zł|Kč|Ft|Fr\.|Rs\.?|円|元"
    r"|\b(?:USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|INR|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|AED)\b)"
)
DIGITS = r"(?:[0-9](?:[0-9.,' ]*[0-9])?\.?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:\binf(?:inity)?\b)"
# What may stand around a number's digits, which are shown as 0.
_UNIT = rf"(?:{CURRENCY} *0|0 *{CURRENCY}|0 ?%|0)"
_SIDE = r"(?:[DC][Rr]|[dc]r)\.?"
DRESS = (
    rf"^(?:[-+]? *{_UNIT}|{_UNIT}-|\( ?{_UNIT} ?\)|{CURRENCY} *(?:[-+]0|\(0\))|(?:\(0\)|0-) *{CURRENCY}"
    rf"|\(0\) ?%|{_UNIT} *{_SIDE}|{_SIDE} +{_UNIT})$"
)
# Zero, as a spreadsheet's accounting format shows it.
DASHED_ZERO = rf"^(?:{CURRENCY} *-|- *{CURRENCY})$"
# A dash in place of the cents, as in `1.200,-`, and what it stands for.
NO_CENTS = r"([0-9][.,])--?( |$)"
LOOKALIKES = {"−": "-", "–": "-", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " "} | dict(
    zip("０１２３４５６７８９．，－＋％", "0123456789.,-+%", strict=True)
)
CLOCK = r"^(?:[01]?[0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9])?(?: ?[AaPp][Mm])?$"
# A line that a SQL client or Markdown draws in a table.
RULE = r"[-+: ]*---[-+: ]*"

_SAMPLE_SIZE = 32
_PLAIN = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_DIGITS, _DRESS = re.compile(DIGITS), re.compile(DRESS)
_TO_ASCII = str.maketrans(LOOKALIKES)


@cache
def number_pattern(mark: str) -> str:
    """An unsigned number with `mark` before its fraction, and perhaps marks between its thousands."""
    other = "[,]" if mark == "." else "[.]"
    groups = "|".join(f"(?:{gap}[0-9]{{3}})+" for gap in (other, " ", "'"))
    lakhs = f"[1-9][0-9]?(?:{other}[0-9]{{2}})+{other}[0-9]{{3}}" if mark == "." else "0"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{groups})|{lakhs})"
    return f"(?:(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf(?:inity)?))"


def marks_of(cell: str) -> set[str]:
    """The decimal marks under which `cell` is a number."""
    cell = cell.strip().translate(_TO_ASCII)
    cell = re.sub(NO_CENTS, r"\g<1>00\2", cell) if "-" in cell else cell
    digits = _DIGITS.search(cell) if len(cell) < 400 else None
    if not digits or not _DRESS.match(cell.replace(digits[0], "0", 1)):
        return set()
    return {mark for mark in ".," if re.fullmatch(number_pattern(mark), digits[0])}


def shape_of(cell: str) -> Shape:
    """The kind of value that one cell could be."""
    if _PLAIN.fullmatch(cell):
        return "number"
    cell = cell.strip()
    if len(cell) > 80:
        return "word"
    if cell.lower() in GAPS:
        return "gap"
    if cell.lower() in ("true", "false"):
        return "bool"
    if "-" in cell and re.match(DASHED_ZERO, cell):
        return "number"
    if not re.search(r"\d|^[-+]?(?i:inf|infinity)$", cell):
        return "word"
    if looks_like_date(cell):
        return "date"
    if re.match(CLOCK, cell):
        return "time"
    return "number" if marks_of(cell) else "word"


def is_gap(text: pl.Series) -> pl.Series:
    """Which cells are missing, or say so in a word."""
    return text.str.strip_chars().str.to_lowercase().is_in(list(GAPS)).fill_null(True)


def sample(text: pl.Series) -> list[str]:
    """Some cells that are not gaps, evenly spread."""
    cells = [cell for cell in _spread(text) if cell is not None and cell.strip().lower() not in GAPS]
    if len(text) > _SAMPLE_SIZE and len(cells) < _SAMPLE_SIZE // 4:
        filled = text.drop_nulls()
        cells = _spread(filled.filter(~is_gap(filled)))
    return cells


def usual_shape(text: pl.Series) -> Shape:
    """What most of a column looks like."""
    cells, shapes = sample(text), Counter[Shape]()
    for shape in map(shape_of, cells):
        shapes[shape] += 1
        if shapes[shape] * 2 > len(cells):
            return shape
    return max(sorted(shapes), key=shapes.__getitem__, default="gap")


def _spread(text: pl.Series) -> list[str]:
    return (text if len(text) <= _SAMPLE_SIZE else text[_sample_rows(len(text))]).to_list()


@lru_cache(maxsize=4)
def _sample_rows(height: int) -> pl.Series:
    # An uneven stride, so that a column that repeats in a cycle shows more than one of its values.
    stride, steps = height // _SAMPLE_SIZE, range(_SAMPLE_SIZE)
    return pl.Series(
        [height * step // _SAMPLE_SIZE + step * step // 3 % stride for step in steps], dtype=pl.UInt32
    )
