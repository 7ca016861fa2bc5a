"""Text to numbers."""

import re
from typing import cast

import polars as pl

import dale
from dale_loaders.grids.reading import Reading, Signs, account_for, only, shown
from dale_loaders.grids.shapes import (
    CURRENCY,
    DASHED_ZERO,
    DIGITS,
    DRESS,
    LOOKALIKES,
    NO_CENTS,
    marks_of,
    number_pattern,
)

_EXACT_FLOAT, _LARGEST = 2**53, 2**63
_PLAIN = re.compile(r"[-+]?[0-9]*\.?[0-9]*(?:[eE][-+]?[0-9]+)?")
_PADDED, _TELEPHONE = r"^[-+]?0[0-9]", r"^\+[0-9][0-9 ]{6,}$"
_ALWAYS_A_CODE = re.compile(r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}|[0-9]{3} [0-9]{3} [0-9]{3}|[0-9]+[eE][0-9]+")
_SAME_CURRENCY = {"EUR": "€", "GBP": "£", "PLN": "zł", "CZK": "Kč", "HUF": "Ft", "INR": "₹", "KRW": "₩"} | {
    "TRY": "₺",
    "BRL": "R$",
    "US$": "USD",
    "円": "JPY",
    "￥": "¥",
    "kr.": "kr",
    "Rs.": "Rs",
    "Fr.": "CHF",
}
# Signs that several currencies use.
_SHARED_SIGNS = {
    "$": {"USD", "CAD", "AUD", "NZD", "SGD", "HKD", "MXN", "R$", "A$", "C$", "CA$", "AU$", "NZ$", "HK$"},
    "¥": {"JPY", "CNY", "元"},
    "kr": {"SEK", "NOK", "DKK"},
    "Rs": {"₹"},
}


def are_codes(cells: list[str]) -> bool:
    """Whether these cells only happen to be numbers: addresses, telephone numbers, `12E3`."""
    marked = [cell for cell in cells if not cell.isdigit()]
    codes = [cell for cell in marked if _ALWAYS_A_CODE.fullmatch(cell)]
    if not codes or any(marks_of(cell) for cell in marked if cell not in codes):
        return False
    return len(marked) == len(cells) or "e" in codes[0].lower()


def may_be_one_currency(units: list[str]) -> bool:
    """Whether two signs could mean the same, as `$` and `USD` can."""
    return len(units) == 2 and any(b in _SHARED_SIGNS.get(a, ()) for a, b in (units, units[::-1]))


def possible_marks(cells: list[str]) -> list[str]:
    """The decimal marks that these cells do not rule out."""
    fits = [marks for marks in map(marks_of, filter(lambda cell: not cell.isdigit(), cells)) if marks]
    return [mark for mark in ".," if all(mark in marks for marks in fits)] or [".", ","]


def read_numbers(text: pl.Series, cells: list[str], mark: str | None, *, asked: bool) -> list[Reading]:
    """A reading of a column that `cells` is a sample of, for each decimal mark that may fit."""
    wanted = "number" if asked else None
    return [read_with(text, cells, each, wanted) for each in ([mark] if mark else possible_marks(cells))]


def read_with(
    text: pl.Series, cells: list[str], mark: str, wanted: str | None, negative: str | None = None
) -> Reading:
    """The cells as numbers with this decimal mark. Without `negative`, both DR and CR make an amount so."""
    if wanted != "percent" and (plain := _plain(text, cells, mark, wanted)):
        return plain
    digits, dress = _undress(text, cells)
    digits, signs = _unmarked(digits, mark)
    signs |= shown(padded=digits.str.contains(_PADDED))
    values, found = _cast(digits, wanted)
    signs |= found | account_for(text, values) | shown(bare=values != 0)
    if dress is None:
        return Reading(_hundredths(values) if wanted == "percent" else values, signs)
    return _dressed(text, Reading(values, signs), dress, wanted, negative)


def without_noise(numbers: pl.Series) -> pl.Series:
    """A workbook's floats as they were meant, if each is a short decimal but for the error of float sums."""
    # Rounding a number that has no room for six places would only move it.
    short = numbers.round(6).zip_with((numbers.abs() < 2**53 / 1e6).fill_null(True), numbers)
    largest = cast(float, numbers.abs().max() or 0)
    # A difference carries the error of its operands, which may be far larger than it is.
    allowed = (numbers.abs() * 1e-15).clip(lower_bound=min(largest * 1e-8, 1e-9))
    # What is left when sums cancel has only a few bits, unlike a tiny measurement such as a p-value.
    tiny = numbers.filter((short == 0) & (numbers != 0)).abs()
    bits = tiny / 2.0 ** (tiny.log(2).floor() - 12)
    left_over = (((bits - bits.round()).abs() < 1e-9) & (tiny > 1e-20)).all()
    return short if left_over and ((numbers - short).abs() <= allowed).all() else numbers


def as_floats(values: pl.Series) -> pl.Series:
    """The nearest floats. Polars' own cast of a long decimal can miss by one step."""
    return (values.cast(pl.String) if values.dtype.is_decimal() else values).cast(pl.Float64)


def _plain(text: pl.Series, cells: list[str], mark: str, wanted: str | None) -> Reading | None:
    """The usual case, by one cast. What a cast lets through is looked for where it would sort."""
    if not all(map(_PLAIN.fullmatch, cells)):
        return None
    signs = {"unread": 0}
    if wanted not in ("float", "decimal") and not any("." in cell for cell in cells):
        values = text.cast(pl.Int64, strict=False)
        signs = account_for(text, values) | _past_floats(text, values)
    if "unread" in signs:
        values, signs = _cast(text, wanted)
        if "unread" in (gaps := account_for(text, values)):
            return None
        if gaps:
            # The letters and points of cells such as `None` and `n.a.` are no part of a number.
            values, signs = _cast(only(text, values.is_not_null()), wanted)
        if "fraction" in signs and mark != ".":
            return None
        signs |= gaps | ({"marked": 0} if "fraction" in signs else {})
    if _may_have_codes(text):
        signs |= shown(padded=text.str.contains(_PADDED), telephone=text.str.contains(_TELEPHONE))
    return Reading(values, signs | ({"bare": 0} if len(values) and values[0] else shown(bare=values != 0)))


def _may_have_codes(text: pl.Series) -> bool:
    """Whether a cell starts with a plus, or with a zero and a digit. Comparing is cheaper than matching."""
    least = cast(str, text.min() or "1")
    if least >= "1":
        return False
    signed = least < "." and (least < "-" or ((text >= "-00") & (text < "-1")).any())
    return signed or ((text >= "00") & (text < "1")).any()


def _cast(digits: pl.Series, wanted: str | None) -> tuple[pl.Series, Signs]:
    """Numbers with a point and no dress as whole numbers, decimals or, if they are measurements, floats."""
    joined = digits.str.join("").item()
    signs = {"fraction": 0} if "." in joined else {}
    measured = any(letter in joined for letter in "eEiI")
    if measured:
        signs |= shown(exponent=digits.str.contains("[0-9][eE][0-9]"))
    if not (signs or measured or wanted in ("float", "decimal")):
        values = digits.cast(pl.Int64, strict=False)
        return values, _too_long(digits, values) | _past_floats(digits, values)
    places = _places(digits)
    if places > dale.MAX_PLACES:
        places = _places(digits.str.strip_chars_end("0"))
    if wanted != "float" and not measured and places <= dale.MAX_PLACES:
        values = digits.cast(pl.Decimal(38, places), strict=False)
        if not _within(values, _LARGEST):
            values = only(values, values.abs() < pl.Series([_LARGEST], dtype=pl.Decimal(38, 0)))
        return values, signs | _too_long(digits, values) | _past_floats(digits, values)
    values = digits.cast(pl.Float64, strict=False).fill_nan(None)
    if wanted == "decimal":
        return _as_decimals(digits, values), signs
    if not _within(values, _EXACT_FLOAT):
        values = only(values, values.is_finite() | digits.str.contains("[iI]"))
    return values, signs | _past_floats(digits, values)


def _as_decimals(digits: pl.Series, floats: pl.Series) -> pl.Series:
    floats = only(floats, (floats.round(dale.MAX_PLACES) == floats) & (floats.abs() < _LARGEST))
    places = next((n for n in range(dale.MAX_PLACES) if (floats.round(n) == floats).all()), dale.MAX_PLACES)
    return only(digits, floats.is_not_null()).cast(pl.Decimal(38, places), strict=False)


def _places(digits: pl.Series) -> int:
    return cast(int, (digits.str.len_bytes() - digits.str.find(".", literal=True)).max() or 1) - 1


def _within(values: pl.Series, size: int) -> bool:
    return -size < cast(float, values.min() or 0) and cast(float, values.max() or 0) < size


def _too_long(digits: pl.Series, values: pl.Series) -> Signs:
    if values.null_count() == digits.null_count():
        return {}
    return shown(long=values.is_null() & digits.str.contains("^-?[0-9]+$"))


def _past_floats(digits: pl.Series, values: pl.Series) -> Signs:
    """The first number written in full that a float would round, should the column turn out to be floats."""
    if _within(values, _EXACT_FLOAT):
        return {}
    floats = as_floats(values)
    exact = digits.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False) == floats.cast(
        pl.Int64, strict=False
    )
    return shown(
        huge=(floats.abs() >= _EXACT_FLOAT) & ~digits.str.contains("[eEiI]") & ~exact.fill_null(False)
    )


def _undress(text: pl.Series, cells: list[str]) -> tuple[pl.Series, pl.Series | None]:
    """Each cell's digits, and what stood round them, with the digits shown as 0."""
    bare = r"^-?[0-9](?:[0-9.,]*[0-9])?$"
    if all(re.match(bare, cell) for cell in cells):
        digits = only(text, text.str.contains(bare))
        if "unread" not in account_for(text, digits):
            return digits, None
    text = text.str.strip_chars().str.replace_many(LOOKALIKES).str.replace(NO_CENTS, "${1}00${2}")
    dress = text.str.replace(DIGITS, "0")
    dresses = dress.unique()
    if zeros := dresses.filter(dresses.str.contains(DASHED_ZERO)).to_list():
        return _undress(text.replace({zero: zero.replace("-", "0") for zero in zeros}), cells)
    dress = only(dress, dress.is_in(dresses.filter(dresses.str.contains(DRESS)).to_list()))
    return only(text.str.extract(DIGITS, 0), dress.is_not_null()), dress


def _unmarked(digits: pl.Series, mark: str) -> tuple[pl.Series, Signs]:
    """The digits that are a number under this mark, with a point for it and nothing between thousands."""
    digits = only(digits, digits.str.contains(f"^-?{number_pattern(mark)}$"))
    joined = digits.str.join("").item()
    signs = {"marked": 0} if "." in joined or "," in joined else {}
    for gap in ".,' ".replace(mark, ""):
        if gap in joined:
            digits, signs["thousands"] = digits.str.replace_all(gap, "", literal=True), 0
    if mark == "," and "," in joined:
        digits, signs["comma"] = digits.str.replace(",", ".", literal=True), 0
    return digits, signs


def _dressed(
    text: pl.Series, reading: Reading, dress: pl.Series, wanted: str | None, negative: str | None
) -> Reading:
    values, signs = reading.values, dict(reading.signs)
    dresses = dress.drop_nulls().unique(maintain_order=True).to_list()

    def wearing(pattern: str) -> pl.Series:
        found = [each for each in dresses if re.search(pattern, each)]
        return dress.is_in(found).fill_null(False) if found else pl.Series([False])

    for each in dresses:
        for unit in re.findall(CURRENCY, each):
            signs.setdefault(f"unit {_SAME_CURRENCY.get(unit, unit)}", (dress == each).arg_true()[0])
    percent, debit, credit = wearing("%"), wearing(r"(?i)dr\.?$|^dr\b"), wearing(r"(?i)cr\.?$|^cr\b")
    signs.pop("bare", None)
    signs |= shown(percent=percent, DR=debit, CR=credit, brackets=wearing(r"\("))
    signs |= shown(bare=(values != 0) & ~(percent | debit | credit))
    # In India, `5 Cr` is five crore.
    signs |= shown(crore=wearing(r"0 *[Cc]r"))
    if "+0" in dresses:
        signs |= shown(telephone=text.str.contains(_TELEPHONE))
    below = wearing("[-(]") | {"DR": debit, "CR": credit, None: debit | credit}[negative]
    if below.any():
        values = (0 - values).cast(values.dtype).zip_with(below, values)
    if wanted == "percent":
        values = _hundredths(values)
    elif "percent" in signs:
        parts = _hundredths(values)
        values = parts.zip_with(percent, values.cast(parts.dtype))
    return Reading(values, signs)


def _hundredths(values: pl.Series) -> pl.Series:
    places = dale.scale_of(values.dtype) + 2
    if values.dtype.is_float() or places > dale.MAX_PLACES:
        # Polars divides by a constant as a product with its reciprocal, which is not the nearest float.
        return as_floats(values) / (pl.int_range(len(values), eager=True) * 0 + 100)
    return values.cast(pl.Decimal(38, places)) / 100
