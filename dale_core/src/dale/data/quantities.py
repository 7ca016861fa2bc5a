"""Text that is a quantity, like `PHP 900.00`, `2.9.1` or `9h 30m`, and so sorts wrongly as text.

A plain quantity is one beside any other. A worded one is one only beside cells with the same words.
A whole number with a name, such as `Naira 900` or `Room 9`, may be either an amount or a label. No list of
currencies is kept. Unless the field is named for money or for labels, the numbers decide: labels are
counted off from 1, and amounts are round or far apart.
"""

import re

import polars as pl

# A space inside a number sets thousands apart, which tells it from a telephone number.
_NUMBER = r"[0-9](?:[0-9.,:']*[0-9])?(?:\s[0-9]{3}(?:[.,][0-9]+)?)*(?:[eE][-+]?[0-9]{1,3})?"
_UNIT = r"[\p{L}\p{M}\p{Sc}%°/²³'\"′″]{1,10}(?:\.\p{L}?)?"
_LEAD = r"(?:[A-Za-z]{0,3}\p{Sc}\s*|(?:[A-Z]{3}|[^\s0-9#\p{Lu}]{1,3}\.?)\s+)"
# What follows the lower end of a band, such as `5-9` or `65+`.
_UPWARDS = rf"(?:\s*[-–]\s*|\s+to\s+)\p{{Sc}}?{_NUMBER}|\+"
_NO_CENTS = "[.,/][-–=]"
_AMOUNT = (
    rf"(?:[-+−(~≈<>≤≥]=?)?\s*{_LEAD}?[-−]?(?:(?:[0-9]+\s)?[0-9]+(?:/| of | out of )[0-9]+|\.?{_NUMBER})"
    rf"(?:[kKM%]?(?:{_UPWARDS}))?(?:\s*{_UNIT}"
    rf"(?:,?\s+(?:and )?{_NUMBER}\s*{_UNIT})*(?: ago| [0-9]+:[0-9:]+)?)?(?:[-)]|{_NO_CENTS})?"
)
_VERSION = r"(?:[vV^~]?[0-9]+\.[0-9][^\s@]*|v[0-9]+)"
_PRE_RELEASE = r"^([vV]?[0-9]+(?:\.[0-9]+)+)[-.]?((?i-u:alpha|beta|rc|dev|pre|snapshot)|[ab][0-9])"
_IPV4 = r"^(?:[0-9]{1,3}\.){3}[0-9]{1,3}$"
_IPV6 = r"(?:[0-9a-fA-F:]*::[0-9a-fA-F:]*|(?:[0-9a-fA-F]{1,4}:){7}[0-9a-fA-F]{1,4})(?:/[0-9]+)?"
_LENGTH = r"(?:[0-9.]+[dhms])+|[0-9]+h[0-9]{2}|P[0-9DTHMS]*[0-9][DHMS]"
_DAY = r"[0-9]{1,4}[/.-][0-9]{1,2}[/.-][0-9]{1,4}(?:\s.*)?"
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_WEEKDAY = "(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun"
_NAMED_TIME = rf"(?i-u:(?:[0-9]+[ /-])?(?:{_MONTH})(?:[ ,/'-]+[0-9]+){{0,2}}|{_WEEKDAY})"
_YEAR_LAST = (
    r"(?:([QHW]?[0-9]{1,2})[ /-]+(?:FY ?)?((?:19|20)[0-9]{2})|(Q[1-4][ /'-]+|[1-4]Q)(?:FY ?)?([12][0-9]))"
)
_COUNTED = "(?i-u:day|week|wk|month|period|year) ?[0-9]{1,3}"
_PERIOD = rf"{_DAY}|{_NAMED_TIME}|{_YEAR_LAST}|[0-9]{{4}}[ -]?[WMP][0-9]{{1,2}}|{_COUNTED}"
_PLAIN = rf"^\s*(?:{_AMOUNT}|{_VERSION}|{_IPV6}|{_LENGTH}|{_PERIOD})\s*$"
# A number with a mark or a currency in it is no label, and a street's name has capitals.
_WORDED = (
    r"^[-−(]?(?:[^\s0-9]+\s*){0,2}(?:[0-9]+[.,']|\p{Sc}\s*)[0-9]\S*(?:\s\S+){0,3}$"
    r"|^[0-9]+(?:\s[A-Za-z]+){1,2}\s(?:[a-z]+|[A-Z][a-z]+s)$"
    r"|^[0-9]+(?:\s[A-Z]\s[A-Z]{3}|[ -](?i:minute|hour|day|week|month|year))$"
    rf"|^\p{{L}}{{1,2}}[./]?\s+-?{_NUMBER}$|^\p{{L}}+\.?\s*{_NUMBER}{_NO_CENTS}$"
)
_MARKED = r"^\p{L}+\.?\s?[0-9]+(?:,[0-9]{3}|[.,][0-9]{2})+$"
# A capitalised word after a number is a street as often as a unit. A plural, or one of something, is a unit.
_STREET = r"^(?:[2-9]|[1-9][0-9]+) \p{Lu}\p{Ll}{2,}[\p{Ll}--s]$"
_NAMED = rf"^(?:\p{{L}}[\p{{L}}\p{{M}}.]*\s+(?:\p{{L}}+s\s+)?|\p{{L}}{{1,3}}\.?)[1-9][0-9]{{0,14}}$|{_STREET}"
_LIKE_A_CURRENCY = r"^(?:[A-Z]{2,3}|\p{L}{2})\.?[0-9]|\s"
# Below this, a round number is no sign of money: labels numbered from 1 include 5, 10 and 15.
_TELLING = 20
_SURE = f"{_PLAIN}|{_WORDED}"
QUANTITY = f"{_SURE}|{_NAMED}"
# Even when they are spelt alike, these do not grow from left to right.
_BACKWARDS = (
    r"^[^0-9]*[-−(][^0-9A-Za-z]*[0-9]|[^.,/][-)]\s*$|[0-9]\s*[AaPp]\.?[Mm]\.?\s*$"
    r"|^\s*[0-9]{1,2}(?:[/-][0-9]{1,2}[/-][0-9]{2}|\.[0-9]{1,2}\.[0-9]{4})"
)
# One point and then a unit make a fraction, where a version would have a whole number.
_FRACTION = r"^([^.]*[0-9])\.[0-9]+(\s*[^0-9.+_-][^.]*)$"
_NOT_WHOLE = (
    rf"{_FRACTION}|[0-9](?:[,'\s]|[eE][-+]?)[0-9]|^[^.]*[0-9]/[0-9]"
    r"|(?:\p{Sc}|^[A-Z]{2,3})\s?[0-9]+\.[0-9]+$"
)
# Where these stand round a number with one point, it is a fraction and no version.
_DECIMAL = (
    r"^((?:[A-Z]{0,3}\p{Sc}|[A-Z]{2,3})\s?[0-9,]+)\.([0-9]+)$"
    r"|^([0-9,]+)\.([0-9]+)(\s*(?:[\p{Ll}\p{Sc}%°][^0-9]*|[A-Z]{1,3}))$"
)
NO_VALUE = r"(?i)^\s*(?:#?n[/.]?a\.?|nan|none|null|nil|unknown|tb[acd]|[-?]*)\s*$"
# Dutch postcodes, seats and part numbers have letters that vary where an amount would have its unit.
_LETTERED = "^(?:[0-9]{4} ?[A-Z]{2}|(?:[0-9]+-)?[0-9]{1,3}[A-Z])$"
# These say that their number is a label: by a number sign, or by a word for a street.
_NUMBERED = r"(?i)^n[or]\.? ?[0-9]+$|^[0-9]+ \D+ (?:st|street|rd|road|ave?|avenue|ln|lane|dr|drive|way|blvd)$"
_GIVEN_NAME = "^(?:Jan|Mar|April|May|June?|August|Sun)$"
_MULTIPLE = "[0-9] ?[KMGTB]B?$"
_WORD_START = "(?:(?<![A-Za-z])|(?=[A-Z]))"
_MONEY_FIELD = re.compile(
    rf"{_WORD_START}(?i:(?:amount|amt|price|cost|total|salary|fee|balance|revenue|paid|pay(?:ment)?|wage"
    r"|income|sale|rent|budget|spen[dt]|charge)s?(?:[ _]?(?:local|each|net|gross|due))?)$"
)
_LABEL_FIELD = re.compile(
    rf"{_WORD_START}(?i:id|code|name|label|no|number|ref|sku|part|model|product|invoice|flight|address"
    r"|street|room|seat|apt|suite|unit|box|gate|route|store|shop|branch|site|team|customer|client|user|person"
    "|employee|student|member|account|order|item|ticket|case|batch|lot)$"
)
_SAMPLE = 2_000
_ALPHABETICAL = 'For alphabetical order, set "collate": "text".'
_NATURAL_REPAIR = (
    'Set "collate": "natural" to compare each run of digits as a whole number, as versions and addresses '
    f"need. For amounts with fractions, convert it with to_number. {_ALPHABETICAL}"
)
_CONVERT_REPAIR = (
    "Convert it with to_duration or to_time, or strip its signs and units with replace, read it with "
    f"to_number and bring it to one unit. {_ALPHABETICAL}"
)


def natural_key(text: pl.Expr) -> pl.Expr:
    """Text whose alphabetical order puts each run of digits in the order of its number."""
    ungrouped = text.str.replace_all(r"(?-u:\b),([0-9]{3})(?-u:\b)", "$1")
    padded = ungrouped.str.replace_all("[0-9]+", "0" * 24 + "$0")
    return padded.str.replace_all(r"0*([0-9]{24,})", "$1")


def natural_order(text: pl.Expr) -> pl.Expr:
    """`natural_key`, except that an amount has a fraction, and a release comes after its previews."""
    # Every fraction gets the same number of places, behind a mark that sorts after any unit.
    padded = text.str.replace(_DECIMAL, f"$1$3\U0010ffff${{2}}${{4}}{'0' * 18}$5")
    key = natural_key(padded.str.replace("(\U0010ffff[0-9]{18})[0-9]*", "$1"))
    # With a mark at the end of every text, a still lower one puts 2.0-rc1 before 2.0.
    return key.str.replace(_PRE_RELEASE, "$1\x00$2") + "\x01"


def _is_natural(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Whether natural order ranks two quantities rightly: they have one unit, and only whole numbers."""
    odd = [cell.str.contains(rf"{_BACKWARDS}|{_NOT_WHOLE}|^{_YEAR_LAST}$|^{_IPV6}$") for cell in (a, b)]
    versions = a.str.contains(f"^{_VERSION}$") & b.str.contains(f"^{_VERSION}$")
    return ((_words(_layout(a)) == _words(_layout(b))) | versions) & ~odd[0] & ~odd[1]


def misordered_pair(text: pl.Series, name: str = "") -> tuple[list[str], str] | None:
    """Two cells that show why a field of quantities cannot be put in alphabetical order, and the repair."""
    text, cell = text.alias("cell").drop_nulls(), pl.col("cell")
    # The large patterns take milliseconds to compile, so plain names and codes are cleared first.
    if not text.str.contains(rf"[0-9]|::|^\s*{_NAMED_TIME}\s*$").any() or _are_codes(text):
        return None
    amounts = _are_amounts(text, name)
    if not (amounts or text.str.contains(_SURE).any()):
        return None
    cells = text.unique().to_frame().filter(~cell.str.contains(NO_VALUE))
    cells = cells.with_columns(
        sure=(_is_plain(cell) | cell.str.contains(_WORDED) | (cell.str.contains(_NAMED) & amounts))
        & ~cell.str.contains(_NUMBERED)
    )
    # `PHP900` could be a label, but not beside `PHP1,200`.
    quantities = cells.filter(pl.col("sure").any().over(_words(cell))).select("cell").sort("cell")
    # A few quantities among names or street addresses are a coincidence. Beside numbers, a cell without
    # digits, such as `Free`, counts for less.
    rivals = cells.height
    if quantities["cell"].str.contains("[0-9]").all():
        rivals = max(int(cells["cell"].str.contains("[0-9]").sum()), 2 * rivals // 3)
    if 2 * quantities.height <= rivals or _are_codes(quantities.to_series()):
        return None
    among_names = quantities.height < cells.height or re.search("(?i)^(?!.*(?:month|day)).*name$", name)
    if among_names and quantities["cell"].str.contains(_GIVEN_NAME).all():
        return None
    return _first_misranked(quantities.with_columns(other=cell.shift(-1)), amounts)


def miscompared_pair(pairs: pl.DataFrame, name: str) -> tuple[list[str], str] | None:
    """Like `misordered_pair`, for the pairs `cell` and `other` that a comparison ranks."""
    cells = pl.concat([pairs["cell"], pairs["other"]])
    if cells.is_empty() or _are_codes(cells):
        return None
    amounts = _are_amounts(cells, name)
    return _first_misranked(pairs.filter(pl.any_horizontal(pl.all().str.contains(_SURE)) | amounts), amounts)


def _first_misranked(pairs: pl.DataFrame, amounts: bool) -> tuple[list[str], str] | None:
    a, b = pl.col("cell"), pl.col("other")
    # A sample mostly shows the fault, and spares judging every pair.
    for some in (_sample(pairs), pairs)[pairs.height <= _SAMPLE :]:
        found = some.filter(_misranked(a, b, amounts)).sort(a, b)
        if found.height:
            natural = some.select(_is_natural(a, b).all()).item()
            return list(found.row(0)), _NATURAL_REPAIR if natural else _CONVERT_REPAIR
    return None


def _sample(rows: pl.DataFrame) -> pl.DataFrame:
    """Hashing picks the same rows whatever their order."""
    return rows.filter(rows.hash_rows(0) % (rows.height // _SAMPLE + 1) == 0)


def _misranked(a: pl.Expr, b: pl.Expr, amounts: bool) -> pl.Expr:
    """Whether alphabetical order may misrank two cells. With `amounts`, a named number is no label."""
    doubtful = (_layout(a) != _layout(b)) & ~(a.str.contains(_IPV4) & b.str.contains(_IPV4))
    for x, y in [(_rank(a), _rank(b)), (a.cast(pl.Float64, strict=False), b.cast(pl.Float64, strict=False))]:
        doubtful |= (((a < b) & (x > y)) | ((a > b) & (x < y))).fill_null(False)
    plain = _is_plain(a) & _is_plain(b) & (doubtful | a.str.contains(_BACKWARDS))
    worded = a.str.contains(_WORDED) | b.str.contains(_WORDED)
    alike = (_words(a) == _words(b)) & (worded | amounts)
    marked = [cell.str.contains(_MARKED) for cell in (a, b)]
    bare = [cell.str.contains(f"^{_NUMBER}$") for cell in (a, b)]
    # `RM 950.00` is an amount beside `PHP 1,200.50` or `900`, but `BA 117` is a flight beside `LH 9`.
    money = (marked[0] | marked[1] | amounts) & (bare[0] | bare[1]) | (marked[0] & marked[1])
    return (a != b) & ~a.str.contains(_NUMBERED) & (plain | ((alike | money) & doubtful))


def _is_plain(text: pl.Expr) -> pl.Expr:
    return text.str.contains(_PLAIN) & ~text.str.contains(_STREET)


def _whole(text: pl.Expr) -> pl.Expr:
    return text.str.extract("[0-9]+", 0).cast(pl.Int64, strict=False)


def _is_round(text: pl.Expr) -> pl.Expr:
    number = _whole(text)
    return (number >= _TELLING) & ((number % 5 == 0) | (number % 100 == 99))


def _are_amounts(cells: pl.Series, field: str) -> bool:
    """Whether whole numbers with a name are amounts: by their field's name, round, or far apart."""
    cell, number = pl.first(), _whole(pl.first())
    distinct = cells.unique().to_frame()
    sample = _sample(distinct).filter(cell.str.contains(_NAMED))
    if sample.height < 2:
        return False
    if _MONEY_FIELD.search(field):
        return True
    # The field `store` holds labels such as `Store 25`.
    word = sample.to_series().str.extract(r"^\p{L}{4,}", 0).str.to_lowercase()
    if _LABEL_FIELD.search(field) or word.is_in(re.findall("[a-z]+", field.lower())).any():
        return False
    is_label = bool(_LABEL_FIELD.search(re.sub("[^A-Za-z]", "", sample.item(0, 0))))
    count = sample.height * (distinct.height // _SAMPLE + 1)
    # A lone letter, as in `E9`, is so often a label that every number has to be round.
    lone = cell.str.contains(r"^\p{L}[0-9]").all()
    share = _is_round(cell).mean() - (number < 10).mean()
    mostly_round = pl.when(lone).then(share == 1).otherwise(share > 0.5)
    far_apart = ((number >= _TELLING).mean() > 0.5) & (number.max() - number.min() > 4 * count)
    one_word = cell.str.contains(_LIKE_A_CURRENCY).all() & (_words(cell).n_unique() == 1)
    return bool(sample.select(mostly_round | (one_word & far_apart & (not is_label))).item())


def _rank(text: pl.Expr) -> pl.Expr:
    """A stand-in that never ranks two cells of one layout wrongly, though it may tie them."""
    return natural_key(text.str.replace(f"^{_YEAR_LAST}$", "$2$4 $1$3").str.replace(_FRACTION, "$1$2"))


def _words(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(_NUMBER, "0")


def _layout(text: pl.Expr) -> pl.Expr:
    """What stands around the digits, less a band's upper end, a version's last parts and word endings."""
    text = text.str.replace(rf"([0-9][kKM%]?)(?:{_UPWARDS})[kKM%]?", "$1")
    text = text.str.replace(r"([0-9])(?:(?:\.[0-9]{1,2})+|st|nd|rd|th)$|([a-z]{3})s$", "$1$2")
    return text.str.replace_all("[0-9]+", "0")


def _are_hashes(cells: pl.Series) -> bool:
    """Whether all are hexadecimal and of one length. An `e` may be an exponent, and a `d` may be days."""
    if not re.fullmatch("[0-9a-f]{5,128}", cells[0]):
        return False
    return cells.str.contains("[a-cf]").any() and cells.str.contains(f"^[0-9a-f]{{{len(cells[0])}}}$").all()


def _are_codes(cells: pl.Series) -> bool:
    """Whether they have their digits in the same places, leading zeros, or letters that are no unit."""
    if _are_hashes(cells):
        return True
    layout = re.sub("[0-9]", "[0-9]", pl.escape_regex(cells[0][:100]))
    if cells.head(1).str.contains(f"{_BACKWARDS}|^{_YEAR_LAST}$|[0-9][eE][-+]?[0-9]")[0]:
        return False
    if cells.str.contains(f"^{layout}$").all() or 2 * cells.str.contains("^0[0-9]+$").sum() > len(cells):
        return True
    lettered = cells.str.contains(_LETTERED).all() and not cells.str.contains(_MULTIPLE).all()
    return lettered and cells.str.replace("[0-9]+", "").n_unique() > 1
