"""Gives a column its type from all that its cells have shown, or the reason why it has none."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

import dale
from dale_loaders.grids.columns import OTHER_WAY, Rule
from dale_loaders.grids.dates import order_of
from dale_loaders.grids.numbers import may_be_one_currency
from dale_loaders.grids.shapes import shape_of
from dale_loaders.grids.tally import Outcome, Tally, Witness

_NAMES = {
    "number": "a number",
    "date": "a date",
    "time": "a time of day",
    "duration": "a length of time",
    "bool": "true or false",
}
_NOTES = {
    "unwrapped": 'cells such as ="007" were unwrapped',
    "thousands": "thousands marks were dropped",
    "comma": "read with a decimal comma",
    "gap": "cells such as NA were read as missing",
    "brackets": "amounts in brackets were read as negative",
    "percent": "percentages were read as fractions, so 12% is 0.12",
    "short_year": "two-digit years were read as 1970 to 2029, or as century says",
    "day_number": "numbers were read as a spreadsheet's day numbers",
    "cut": "times were cut to microseconds",
}
_AS_CODES = "kept as text, since some cells are codes (a leading zero or plus, or too many digits)"
# What £, ¥ and € from cp1252 become in the Central European and Cyrillic code pages.
_GARBLED_SIGN = re.compile("[ŁĄЈҐЂ]")
_UTC = pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class Verdict:
    """A column's type.

    Attributes:
        notes: What was decided, each worded to follow a list of field names.
        convention: The decimal mark, or the order of day and month, that the values rely on.
        is_code: Whether the cells look like numbers and were kept as text.
    """

    rule: Rule
    notes: tuple[str, ...] = ()
    doubt: dale.Doubt | None = None
    traits: dale.Traits | None = None
    convention: str | None = None
    is_code: bool = False


class _Problem(NamedTuple):
    """Why a reading will not do. `reason` has `{}` for the witness's place."""

    reason: str
    witness: Witness
    settle: tuple[str, ...] = ("types",)


def judge(tally: Tally, conventions: set[str]) -> Verdict:
    """The column's type. Between two meanings, the file's `conventions` choose."""
    reader, ways, notes = tally.reader, tally.best, list[str]()
    usual = [way for way in ways if way in conventions and not _groups_thousands(reader.cells, way)]
    if tally.is_open and len(usual) == 1:
        ways, notes = usual, ["it could be read two ways, and follows the rest of the file"]
    outcome, as_text = tally.ways[ways[0]], Rule(reader.as_text(), "", pl.String())
    signs = outcome.signs
    if reader.kind in ("text", "formula"):
        dtype = pl.String() if tally.filled or reader.wanted else pl.Null()
        notes = list(_notes(tally, ways[0], dtype))
        return Verdict(replace(as_text, dtype=dtype), tuple(notes), _garbled(tally))
    if (
        not reader.wanted
        and "marked" not in signs
        and signs.keys() & {"padded", "telephone", "exponent", "long"}
    ):
        return Verdict(as_text, (_AS_CODES,), is_code=True)
    rule = _rule(tally, ways[0])
    problem = next(_problems(tally, ways[0], rule.dtype, undecided=tally.is_open and len(ways) > 1), None)
    if problem is None:
        relied_on = "marked" in signs and len(ways) == 1
        notes = [*_notes(tally, ways[0], rule.dtype), *notes]
        return Verdict(rule, tuple(notes), None, _traits(rule, signs), ways[0] if relied_on else None)
    reason, found = problem.reason.replace("{}", problem.witness.place, 1), problem.witness.cell
    if reader.wanted:
        message = f"{dale.quote(tally.name)} cannot be read as asked: {reason}"
        raise dale.LoadError(message, {"settle": list(problem.settle)}, found=found)
    if reader.kind == "bool":
        return Verdict(as_text)
    doubt = dale.Doubt("number" if reader.kind == "number" else "date", reason, found, problem.settle)
    return Verdict(as_text, doubt=doubt)


def _groups_thousands(cells: list[str], mark: str) -> bool:
    """Whether 12.500 stands beside 980. Whoever pads one fraction with zeros pads the other too."""
    padded = any(cell[-4:-3] == mark and cell.endswith("0") for cell in cells)
    return padded and any(len(cell) == 3 and cell.isdigit() for cell in cells)


def _garbled(tally: Tally) -> dale.Doubt | None:
    """Amounts whose currency sign became a letter, since the text was decoded in the wrong way."""
    cells = [] if tally.reader.wanted else tally.reader.cells
    if not cells or not all(shape_of(_GARBLED_SIGN.sub("$", cell, 1)) == "number" for cell in cells):
        return None
    reason = (
        "its amounts seem to have a garbled currency sign. Load it with encoding 'cp1252', or if that does "
        f"not mend it, with {_asking(tally, 'text')} and use replace before to_number."
    )
    found = next(filter(_GARBLED_SIGN.search, cells), None)
    return dale.Doubt("number", reason, found, ("encoding", "types")) if found else None


def _rule(tally: Tally, way: str) -> Rule:
    reader, signs, dtypes = tally.reader, tally.ways[way].signs, tally.ways[way].dtypes
    if reader.kind == "time" and (
        reader.wanted or pl.Time() in dtypes or {"seconds", "no_seconds"} <= signs.keys()
    ):
        return Rule(reader, way, pl.Time())
    dtypes = dtypes or {reader.read(pl.Series(dtype=pl.String), way).values.dtype}
    widest = (pl.String(), _UTC, pl.Datetime("us"), pl.Float64())
    return Rule(
        reader,
        way,
        next((dtype for dtype in widest if dtype in dtypes), None)
        or max(dtypes, key=lambda dtype: (dtype.is_decimal(), dale.scale_of(dtype))),
    )


def _traits(rule: Rule, signs: Mapping[str, Witness]) -> dale.Traits | None:
    if rule.reader.kind == "date" and rule.dtype == pl.String:
        return dale.Traits(_UTC, shifted=True)
    if "percent" in signs or rule.reader.wanted == "percent":
        return dale.Traits(unit="%")
    units = _units(signs)
    return dale.Traits(unit=max(units, key=len)) if units else None


def _units(signs: Mapping[str, Witness]) -> list[str]:
    return [sign.removeprefix("unit ") for sign in signs if sign.startswith("unit ")]


def _notes(tally: Tally, way: str, dtype: pl.DataType) -> Iterator[str]:
    reader, signs = tally.reader, tally.ways[way].signs
    yield from (note for sign, note in _NOTES.items() if sign in signs)
    if _units(signs):
        yield "currency signs were dropped"
    if sides := [side for side in ("DR", "CR") if side in signs]:
        yield f"amounts marked {reader.negative or sides[0]} were read as negative"
    if reader.kind == "date" and "marked" in signs:
        yield f"dates were read with the {way} first"
    elif reader.kind == "date" and "respelt" in signs:
        yield "read as dates"
    if reader.kind == "date" and dtype == pl.String:
        yield "its times have offsets, and are ISO 8601 text that keeps them"
    if not reader.wanted and dtype == pl.Time:
        yield 'read as times of day; for lengths of time, set types to "duration"'
    if "unread" in signs:
        yield f"unreadable cells were made missing, first on {signs['unread'].place}"


def _problems(tally: Tally, way: str, dtype: pl.DataType, *, undecided: bool) -> Iterator[_Problem]:
    reader, signs = tally.reader, tally.ways[way].signs
    if "other_way" in signs:
        yield _written_both_ways(tally, way)
    if "unread" in signs and not (reader.wanted or "").endswith("_or_missing"):
        yield _spoiled(tally, tally.ways[way])
    if undecided and tally.fork and reader.kind == "number":
        reason = "its marks could be decimal or thousands marks, as on {}. Load it with decimal '.' or ','."
        yield _Problem(reason, tally.fork, ("decimal",))
    if undecided and tally.fork:
        reason = (
            "day and month could be swapped, as on {}. Load it with date_format '%d/%m/%Y' or '%m/%d/%Y'."
        )
        yield _Problem(reason, tally.fork, ("date_format", "date_order"))
    yield from (
        _amount_problems(tally, signs, dtype) if reader.kind == "number" else _time_problems(tally, signs)
    )


def _amount_problems(tally: Tally, signs: Mapping[str, Witness], dtype: pl.DataType) -> Iterator[_Problem]:
    wanted, units = tally.reader.wanted, _units(signs)
    number, text = _asking(tally, "number"), _asking(tally, "text")
    apart = f"load it with {text}, keep one sign's rows, and use replace before to_number."
    if len(units) > 1:
        second, mixed = signs[f"unit {units[1]}"], "it mixes currencies, first on {}."
        if not may_be_one_currency(units):
            yield _Problem(f"{mixed} To keep them apart, {apart}", second)
        if not wanted:
            yield _Problem(f"{mixed} If the two signs mean the same, set {number}. Otherwise {apart}", second)
    if "percent" in signs and units:
        yield _Problem(
            f"it mixes percentages with money, as on {{}}. To keep them apart, {apart}", signs["percent"]
        )
    if "percent" in signs and "bare" in signs and not wanted:
        repairs = f"{_asking(tally, 'percent')} if 12 means 12%, or {number} if 0.12 does"
        yield _Problem(f"it holds percentages, but {{}} has no sign. Load it with {repairs}.", signs["bare"])
    sides = [side for side in ("DR", "CR") if side in signs]
    # Where only one side is marked, it is the opposite of the amounts that are not.
    if sides and not tally.reader.negative and (len(sides) > 1 or "bare" not in signs or "crore" in signs):
        reason = (
            "its amounts are marked DR or CR, as on {}. Load it with negative 'DR' if debits are below zero, "
            "as on a bank statement, or 'CR' if credits are, as in a ledger."
        )
        yield _Problem(reason, signs[sides[0]], ("negative",))
    if "padded" in signs and not wanted:
        reason = f"{{}} has leading zeros. Load it with {number} for amounts, or {text} for codes."
        yield _Problem(reason, signs["padded"])
    if "huge" in signs and dtype == pl.Float64 and wanted != "float":
        repairs = f"{_asking(tally, 'float')} to round it, or {text}"
        yield _Problem(f"{{}} has more digits than a float holds. Load it with {repairs}.", signs["huge"])


def _time_problems(tally: Tally, signs: Mapping[str, Witness]) -> Iterator[_Problem]:
    date, text = _asking(tally, "date"), _asking(tally, "text")
    if "version" in signs and not tally.reader.wanted:
        reason = f"{{}} could be a version number. Load it with {date} for dates, or {text}."
        yield _Problem(reason, signs["version"])
    if "century" in signs and not tally.reader.century:
        reason = "the two-digit year on {} could be in either century. Load it with century 1900 or 2000."
        yield _Problem(reason, signs["century"], ("century",))
    if tally.reader.wanted:
        return
    if "zoned" in signs and "unzoned" in signs:
        reason = f"some of its times have a zone, but {{}} has none. If it is in UTC, load it with {date}."
        yield _Problem(reason, signs["unzoned"])
    if "pair" in signs and ("triple" in signs or "past_sixty" not in signs):
        repairs = f"{_asking(tally, 'duration')} for hours, or {_asking(tally, 'mm:ss')} for minutes"
        yield _Problem(
            f"the length of time on {{}} could start with hours or minutes. Load it with {repairs}.",
            signs["pair"],
        )


def _written_both_ways(tally: Tally, way: str) -> _Problem:
    """Making such cells missing is no repair, since others that fit both ways would be misread."""
    reader, is_date = tally.reader, tally.reader.kind == "date"
    what = f"a date with the {way} first" if is_date else f"a number with decimal '{way}'"
    option = "date_order" if is_date else "decimal"
    if is_date and order_of(reader.date_format):
        option = "date_format"
    other = "the other date_format" if option == "date_format" else f"{option} '{OTHER_WAY[way]}'"
    reason = (
        f"{{}} is not {what}. If all its cells are written the other way, load it with {other}. If they are "
        f"mixed, repair the file or load it with {_asking(tally, 'text')}."
    )
    return _Problem(reason, tally.ways[way].signs["other_way"], (option, "types"))


def _spoiled(tally: Tally, outcome: Outcome) -> _Problem:
    reader, witness = tally.reader, outcome.signs["unread"]
    kind, cell = reader.kind or "text", witness.cell or ""
    what = "a decimal of 12 places or fewer" if reader.wanted == "decimal" else _NAMES[kind]
    repairs, blank = {"types": f"{_asking(tally, 'text')} if it holds codes or labels"}, f"{kind}_or_missing"
    if kind in ("number", "date") and outcome.values:
        # A cell such as `<5` or `1.2K` holds a value, which totals would then lack.
        if any(map(str.isdigit, cell)):
            repairs["types"] += (
                f" or to convert it in a later step. {_asking(tally, blank)} would lose its value"
            )
        else:
            repairs["types"] = f"{_asking(tally, blank)} to make such cells missing, or {repairs['types']}"
    if kind == "number" and shape_of(cell) == "date":
        repairs["types"] = f"{_asking(tally, 'date')} if its numbers are a spreadsheet's day numbers"
    elif kind == "date":
        repairs = {"date_format": "a date_format that fits", **repairs}
    if witness.is_top and shape_of(cell) == "word":
        repairs = {"header_row": "header_row if that is the header", **repairs}
    elif cell.replace(" ", "").replace("_", "").isalpha():
        repairs = {"range": "range if another table starts there", **repairs}
    return _Problem(
        f"{{}} is not {what}. Load it with {', or '.join(repairs.values())}.", witness, (*repairs,)
    )


def _asking(tally: Tally, wanted: str) -> str:
    return "types " + json.dumps({tally.name[:60]: wanted}, ensure_ascii=False)
