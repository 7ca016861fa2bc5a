"""Text to numbers."""

import math
import re
from dataclasses import replace
from typing import cast

import polars as pl

import dale
from dale_loaders.grids.reading import Reading, account_for
from dale_loaders.grids.shapes import (
    CURRENCY,
    DASHED_ZERO,
    DIGITS,
    DRESS,
    LOOKALIKES,
    marks_of,
    number_pattern,
)

_EXACT_FLOAT = 2**53
_PLAIN = re.compile(r"[-+]?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
# A padded code, or a telephone number.
_CODE = r"^(?:0[0-9]|\+[0-9][0-9 ]{6,}$)"
_ALWAYS_A_CODE = re.compile(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9]{3} [0-9]{3} [0-9]{3}|[0-9]+[eE][0-9]+")
_QUANTITY = re.compile(r"(-?[0-9][0-9,]*)(?:\.[0-9,]+)?(?: [^\W\d]{1,7}\.?|(?::[0-5][0-9]){1,2})")
# Without a fraction, 12B is as likely a seat or a flat.
_SHORTENED = re.compile(r"\D?[0-9]+[.,][0-9]+[kKmMB]")
_AS_CODES = "kept as text, since some cells are codes (a leading zero or plus, or too many digits)"


def are_codes(cells: list[str]) -> bool:
    """Whether these cells only happen to be numbers: addresses, telephone numbers, `12E3`."""
    marked = [cell for cell in cells if not cell.isdigit()]
    codes = [cell for cell in marked if _ALWAYS_A_CODE.fullmatch(cell)]
    if not codes or any(marks_of(cell) for cell in marked if cell not in codes):
        return False
    return len(marked) == len(cells) or "e" in codes[0].lower()


def are_quantities(cells: list[str]) -> bool:
    """Whether these are like `5 kg` and `12 kg`, or `950` and `1.2K`, whose order as text is wrong."""
    if not all(map(_QUANTITY.fullmatch, cells)):
        return any(map(_SHORTENED.fullmatch, cells)) and all(marks_of(cell.rstrip("kKmMB")) for cell in cells)
    return len({len(_QUANTITY.sub(r"\1", cell)) for cell in cells}) > 1


def read_numbers(text: pl.Series, cells: list[str], mark: str | None, *, asked: bool) -> list[Reading]:
    """The best readings of a column that `cells` is a sample of: two if either decimal mark fits.

    Unless numbers were `asked` for, a column of codes is read as its own text.
    """
    if plain := _plain(text, cells, mark):
        return [plain]
    digits, negative, dresses = _undress(text, cells)
    marks = [mark] if mark else _possible_marks(cells)
    readings = [_read(text, digits, mark) for mark in marks]
    most = min(reading.values.null_count() for reading in readings)
    readings = [reading for reading in readings if reading.values.null_count() == most]
    if readings[0].values.equals(readings[-1].values) and len(readings) > 1:
        readings = [replace(readings[0], convention=None)]
    if not asked and (codes := _as_codes(text, digits, readings[0], dresses)):
        return [codes]
    return [_dressed(reading, negative, dresses) for reading in readings]


def _fit_floats(values: pl.Series) -> bool:
    """Whether these floats are small enough that no whole number among them was rounded."""
    return cast(float, values.min() or 0) > -_EXACT_FLOAT and cast(float, values.max() or 0) < _EXACT_FLOAT


def _possible_marks(cells: list[str]) -> list[str]:
    fits = [marks for marks in map(marks_of, cells) if marks]
    return [mark for mark in ".," if all(mark in marks for marks in fits)] or [".", ","]


def _plain(text: pl.Series, cells: list[str], mark: str | None) -> Reading | None:
    """The usual case, by one cast. Each thing that a cast lets through is looked for where it would sort."""
    if not all(map(_PLAIN.fullmatch, cells)):
        return None
    fractions = [cell for cell in cells if "." in cell]
    if fractions and (mark == "," or (mark is None and all("," in marks_of(cell) for cell in fractions))):
        return None
    values = text.cast(pl.Float64 if fractions else pl.Int64, strict=False)
    if fractions and math.isnan(values.sum()):
        values = values.fill_nan(None)
    if fractions and not _fit_floats(values):
        return None
    notes, spoiler = account_for(text, values)
    if spoiler is not None:
        return None
    if cast(str, text.min() or "1") < "1" and text.filter(text < "1").str.contains(_CODE).any():
        return None
    return Reading(
        _exact(text, values) if fractions else values, notes, convention="." if fractions else None
    )


def _exact(digits: pl.Series, floats: pl.Series) -> pl.Series:
    """The numbers as decimals, unless exponents or very many places show them to be measurements."""
    digits = dale.blank_where(digits, floats.is_null())
    places = cast(int, (digits.str.len_bytes() - digits.str.find(".", literal=True) - 1).max() or 0)
    if places > dale.MAX_PLACES or digits.str.contains("[eEiI]").any():
        return floats
    return digits.cast(pl.Decimal(38, places))


def without_noise(numbers: pl.Series) -> pl.Series:
    """A workbook's floats as they were meant, if each is a short decimal but for the error of float sums."""
    short = numbers.round(6)
    largest = cast(float, numbers.abs().max() or 0)
    # A difference carries the error of its operands, which may be far larger than it is.
    allowed = (numbers.abs() * 1e-15).clip(lower_bound=min(largest * 1e-8, 1e-9))
    return short if ((numbers - short).abs() <= allowed).all() else numbers


def _undress(text: pl.Series, cells: list[str]) -> tuple[pl.Series, pl.Series | None, list[str]]:
    """Each cell's digits, whether it is negative, and the distinct ways that they were dressed."""
    bare = r"^-?[0-9](?:[0-9.,]*[0-9])?$"
    if all(re.match(bare, cell) for cell in cells):
        digits = dale.blank_where(text, ~text.str.contains(bare).fill_null(True))
        if account_for(text, digits)[1] is None:
            return digits, None, []
    text = text.str.strip_chars().str.replace_many(LOOKALIKES)
    dress = text.str.replace(DIGITS, "0")
    dresses = dress.unique().sort()
    if zeros := dresses.filter(dresses.str.contains(DASHED_ZERO)).to_list():
        return _undress(text.replace({zero: zero.replace("-", "0") for zero in zeros}), cells)
    dresses = dresses.filter(dresses.str.contains(DRESS))
    digits = dale.blank_where(text.str.extract(DIGITS, 0), ~dress.is_in(dresses.to_list()).fill_null(True))
    return digits, dress.is_in(dresses.filter(dresses.str.contains("[-(]")).to_list()), dresses.to_list()


def _read(text: pl.Series, digits: pl.Series, mark: str) -> Reading:
    digits = dale.blank_where(digits, ~digits.str.contains(f"^-?{number_pattern(mark)}$").fill_null(True))
    present = _characters(digits, ".,' eEiI")
    thousands = sorted(present & set(".,' ") - {mark})
    notes: tuple[str, ...] = ("thousands marks were dropped",) if thousands else ()
    for gap in thousands:
        digits = digits.str.replace_all(gap, "", literal=True)
    if mark == "," and "," in present:
        digits = digits.str.replace(",", ".", literal=True)
        notes += ("read with a decimal comma",)
    whole = not present & {mark, *"eEiI"}
    values = digits.cast(pl.Int64 if whole else pl.Float64, strict=False)
    if not whole and not _fit_floats(values):
        # A float would round a long whole number, or turn a huge one into infinity.
        exact = digits.cast(pl.Int64, strict=False) == values.cast(pl.Int64, strict=False)
        lost = (values.abs() >= _EXACT_FLOAT) & ~digits.str.contains("[eEiI]") & ~exact.fill_null(False)
        lost |= values.is_infinite() & ~digits.str.contains("[iI]")
        values = dale.blank_where(values, lost.fill_null(False))
    if not whole and _fit_floats(values):
        values = _exact(digits, values)
    gaps, spoiler = account_for(text, values)
    return Reading(values, notes + gaps, spoiler, convention=mark if present & set(".,") else None)


def _characters(text: pl.Series, wanted: str) -> set[str]:
    joined = text.str.join("").item()
    return {character for character in wanted if character in joined}


def _as_codes(text: pl.Series, digits: pl.Series, reading: Reading, dresses: list[str]) -> Reading | None:
    padded = digits.str.contains("^0[0-9]").any()
    if reading.convention:
        caveat = "some cells have leading zeros, as codes do. If they are amounts, set"
        return replace(reading, caveat=caveat) if padded and reading.spoiler is None else None
    telephone = "+0" in dresses and text.str.contains(_CODE).any()
    exponent = digits.str.contains("[0-9][eE][0-9]").any()
    too_long = reading.spoiler is not None and re.fullmatch("-?[0-9]+", digits[reading.spoiler] or "")
    return Reading(text, (_AS_CODES,)) if padded or telephone or exponent or too_long else None


def _dressed(reading: Reading, negative: pl.Series | None, dresses: list[str]) -> Reading:
    if negative is None:
        return reading
    units = {unit for dress in dresses for unit in re.findall(f"{CURRENCY}|%", dress)}
    notes, caveat = reading.notes, None
    if any("(" in dress for dress in dresses):
        notes += ("amounts in brackets were read as negative",)
    if units:
        notes += ("percent signs were dropped" if "%" in units else "currency signs were dropped",)
    if len(units) > 1:
        caveat = "it mixes currencies or units. To drop the signs all the same, set"
    elif "%" in units:
        caveat = "it holds percentages. To read 12% as 12, set"
    values = (0 - reading.values).zip_with(negative.fill_null(False), reading.values)
    return replace(reading, values=values, notes=notes, caveat=caveat)
