"""Text that is a quantity, like `PHP 900.00`, `2.9.1` or `9h 30m`, and so sorts wrongly as text.

A plain quantity is one beside any other. A worded one is one only beside cells with the same words.
"""

import re

import polars as pl

# A space inside a number sets thousands apart, which tells it from a telephone number.
_NUMBER = r"[0-9](?:[0-9.,:']*[0-9])?(?:\s[0-9]{3}(?:[.,][0-9]+)?)*"
_UNIT = r"[\p{L}\p{Sc}%°/²³'\"′″]{1,10}(?:\.\p{L}?)?"
_LEAD = r"(?:[A-Za-z]{0,3}\p{Sc}\s*|[^\s0-9#]{1,3}\.?\s+)"
# What follows the lower end of a band, such as `5-9` or `65+`.
_UPWARDS = rf"(?:\s*[-–]\s*|\s+to\s+)\p{{Sc}}?{_NUMBER}|\+"
_AMOUNT = (
    rf"(?:[-+−(~≈<>≤≥]=?)?\s*{_LEAD}?[-−]?(?:(?:[0-9]+\s)?[0-9]+/[0-9]+|\.?{_NUMBER})"
    rf"(?:[kKM%]?(?:{_UPWARDS}))?(?:\s*{_UNIT}(?:\s+{_NUMBER}\s*{_UNIT})*(?: ago)?)?[-)]?"
)
_VERSION = r"[vV^~]?[0-9]+\.[0-9][^\s@]*"
_IPV6 = r"[0-9a-fA-F:]*::[0-9a-fA-F:]*(?:/[0-9]+)?"
_LENGTH = r"(?:[0-9.]+[dhms])+|[0-9]+h[0-9]{2}|P[0-9DTHMS]*[0-9][DHMS]"
_DAY = r"[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{1,4}(?:\s.*)?"
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun"
_NAMED_TIME = rf"(?i-u:(?:[0-9]+[ /-])?(?:{_MONTH})(?:[ ,/'-]+[0-9]+){{0,2}}|{_WEEKDAY})"
_YEAR_LAST = r"([QHW]?[0-9]{1,2})[ /-]+(?:FY ?)?((?:19|20)[0-9]{2})"
_PERIOD = rf"{_DAY}|{_NAMED_TIME}|{_YEAR_LAST}|[0-9]{{4}}[ -]?[WMP][0-9]{{1,2}}"
_PLAIN = rf"^\s*(?:{_AMOUNT}|{_VERSION}|{_IPV6}|{_LENGTH}|{_PERIOD})\s*$"
# A number with a mark or a currency in it is no label, and a street's name has capitals.
_WORDED = (
    r"^(?:[^\s0-9]+\s*){0,2}(?:[0-9]+[.,]|\p{Sc}\s*)[0-9]\S*(?:\s\S+){0,3}$"
    r"|^[0-9]+(?:\s[A-Za-z]+){1,2}\s[a-z]+$"
)
QUANTITY = f"{_PLAIN}|{_WORDED}"
# Even when they are spelt alike, these do not grow from left to right.
_BACKWARDS = (
    r"^[^0-9]*[-−(][^0-9A-Za-z]*[0-9]|[-)]\s*$|[0-9]\s*[AaPp]\.?[Mm]\.?\s*$"
    r"|^\s*[0-9]{1,2}(?:[/-][0-9]{1,2}[/-][0-9]{2}|\.[0-9]{1,2}\.[0-9]{4})"
)
# One point and then a unit make a fraction, where a version would have a whole number.
_FRACTION = r"^([^.]*[0-9])\.[0-9]+(\s*[^0-9.+_-][^.]*)$"
_NOT_WHOLE = rf"{_FRACTION}|[0-9][,'\s][0-9]|^[^.]*[0-9]/[0-9]|(?:\p{{Sc}}|^[A-Z]{{2,3}})\s?[0-9]+\.[0-9]+$"
_PLACEHOLDER = r"(?i-u)^\s*(?:n/?a|none|null|unknown|tb[acd]|[-?]*)\s*$"
_POSTCODE = "^[0-9]{4} ?[A-Z]{2}$"
_SAMPLE = 2_000
_ALPHABETICAL = 'For alphabetical order, set "collate": "text".'
NATURAL_REPAIR = (
    'Set "collate": "natural" to compare each run of digits as a whole number, as versions and addresses '
    f"need. For amounts with fractions, convert it with to_number. {_ALPHABETICAL}"
)
CONVERT_REPAIR = (
    "Convert it with to_duration or to_time, or strip its signs and units with replace, read it with "
    f"to_number and bring it to one unit. {_ALPHABETICAL}"
)


def natural_key(text: pl.Expr) -> pl.Expr:
    """Text whose alphabetical order puts each run of digits in the order of its number."""
    ungrouped = text.str.replace_all(r"(?-u:\b),([0-9]{3})(?-u:\b)", "$1")
    padded = ungrouped.str.replace_all("[0-9]+", "0" * 24 + "$0")
    return padded.str.replace_all(r"0*([0-9]{24,})", "$1")


def misordered(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Whether two cells are quantities that alphabetical order may rank wrongly."""
    x, y = _rank(a), _rank(b)
    doubtful = ((a < b) & (x > y)) | ((a > b) & (x < y)) | (_layout(a) != _layout(b))
    plain = (
        a.str.contains(_PLAIN)
        & b.str.contains(_PLAIN)
        & ~(a.str.contains(_POSTCODE) & b.str.contains(_POSTCODE))
    )
    worded = (_words(a) == _words(b)) & (a.str.contains(_WORDED) | b.str.contains(_WORDED))
    return (a != b) & ((plain & (doubtful | a.str.contains(_BACKWARDS))) | (worded & doubtful))


def is_natural(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Whether natural order ranks two quantities rightly: they have one unit, and only whole numbers."""
    odd = [cell.str.contains(rf"{_BACKWARDS}|{_NOT_WHOLE}|^{_YEAR_LAST}$|^{_IPV6}$") for cell in (a, b)]
    versions = a.str.contains(f"^{_VERSION}$") & b.str.contains(f"^{_VERSION}$")
    return ((_words(_layout(a)) == _words(_layout(b))) | versions) & ~odd[0] & ~odd[1]


def misordered_pair(text: pl.Series) -> tuple[list[str], str] | None:
    """Two cells that show why a field of quantities cannot be put in alphabetical order, and the repair."""
    text, cell = text.alias("cell").drop_nulls(), pl.col("cell")
    found = text.filter(text.str.contains(QUANTITY))
    if found.is_empty() or (len(found) == len(text) and _padded(found)):
        return None
    cells = text.unique().to_frame().filter(~cell.str.contains(_PLACEHOLDER))
    # `PHP900` could be a label, but not beside `PHP1,200`.
    quantities = cells.filter(cell.is_in(found.implode()).any().over(_words(cell))).sort("cell")
    # A few quantities among names or street addresses are a coincidence.
    if 2 * quantities.height <= cells.height or _padded(quantities.to_series()):
        return None
    # A sample mostly shows the fault, and spares judging every cell.
    for step in dict.fromkeys([quantities.height // _SAMPLE + 1, 1]):
        neighbours = quantities.gather_every(step).with_columns(next=cell.shift(-1))
        pairs = neighbours.filter(misordered(cell, pl.col("next")))
        if pairs.height:
            natural = neighbours.select(is_natural(cell, pl.col("next")).all()).item()
            return list(pairs.row(0)), NATURAL_REPAIR if natural else CONVERT_REPAIR
    return None


def _rank(text: pl.Expr) -> pl.Expr:
    """A stand-in that never ranks two cells of one layout wrongly, though it may tie them."""
    return natural_key(text.str.replace(f"^{_YEAR_LAST}$", "$2 $1").str.replace(_FRACTION, "$1$2"))


def _words(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all("[0-9](?:[0-9.,]*[0-9])?", "0")


def _layout(text: pl.Expr) -> pl.Expr:
    """What stands around the digits, less a band's upper end, a version's last parts and word endings."""
    text = text.str.replace(rf"([0-9][kKM%]?)(?:{_UPWARDS})[kKM%]?", "$1")
    text = text.str.replace(r"([0-9])(?:(?:\.[0-9]{1,2})+|st|nd|rd|th)$|([a-z]{3})s$", "$1$2")
    return text.str.replace_all("[0-9]+", "0")


def _padded(quantities: pl.Series) -> bool:
    """Whether all have their digits in the same places, as codes do."""
    layout = re.sub("[0-9]", "[0-9]", pl.escape_regex(quantities[0][:100]))
    backwards = quantities.head(1).str.contains(f"{_BACKWARDS}|^{_YEAR_LAST}$")[0]
    return not backwards and any(quantities.str.contains(each).all() for each in (f"^{layout}$", _POSTCODE))
