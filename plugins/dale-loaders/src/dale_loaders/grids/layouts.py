"""The format that one cell's date is written in."""

import re

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY, _YEAR = "[0-9]{1,2}", "[0-9]{4}"
# %1 and %2 stand for the day and the month, in an order that only the whole column can settle.
_DATES = (
    (f"{_YEAR}([-/.]){_DAY}([-/.]){_DAY}", "%Y{}%m{}%d"),
    (f"{_DAY}([-/.]){_DAY}([-/.]){_YEAR}", "%1{}%2{}%Y"),
    (f"{_DAY}(/){_DAY}(/)[0-9]{{2}}", "%1{}%2{}%y"),
    (r"[0-3][0-9](\.)[01][0-9](\.)[0-9]{2}", "%1{}%2{}%y"),
    (rf"{_DAY}([-/ ]|\. |){_MONTH}([-/ ]|, |){_YEAR}", "%d{}%B{}%Y"),
    (f"{_DAY}([-/ ]|){_MONTH}([-/ ]|)[0-9]{{2}}", "%d{}%B{}%y"),
    (f"{_MONTH}( ){_DAY}(, )[0-9]{{2}}", "%B{}%d{}%y"),
    (f"{_MONTH}([-/ ]){_DAY}([-/ ]|, ?){_YEAR}", "%B{}%d{}%Y"),
    (f"{_YEAR}([-/ ]){_MONTH}([-/ ]){_DAY}", "%Y{}%B{}%d"),
    (f"{_YEAR}(年){_DAY}(月){_DAY}日", "%Y{}%m{}%d日"),
)
_TIME = (
    r"(?:(?P<gap>[T :]|, | at )[0-9]{1,2}:[0-9]{2}(?P<seconds>:[0-9]{2}(?P<fraction>\.[0-9]+)?)?"
    r"(?P<half> ?[ap]m)?(?P<zone> ?(?:Z|[-+][0-9]{2}(?::?[0-9]{2})?))?)?"
)
# Spellings that no format can express, and what to put in their place.
FRILLS = (
    (r"(?i)^(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\.?,? +", ""),
    (r"(?i)([0-9])(?:st|nd|rd|th)\b(?: of\b)?", "${1}"),
    (r"(?i)\b(sep)t\b", "${1}"),
    (r"\b([A-Za-z]{3})\.( )", "${1} "),
    (r"(:[0-9]{2}),([0-9])", "${1}.${2}"),
    (r"[\s]+", " "),
    (r"^([0-9]{1,4})\. ?([0-9]{1,2})\. ?([0-9]{1,4})\.?( |$)", "${1}.${2}.${3}${4}"),
    (r" ([0-9]{1,2})\.([0-9]{2})\.([0-9]{2})\b", " ${1}:${2}:${3}"),
    (r"(?i)([ap])\. ?m\.", "${1}m"),
    (r"^([A-Za-z]{3} [0-9]{1,2})( [0-9:]{8}(?: UTC| GMT| [-+][0-9]{4})?)( [0-9]{4})$", "${1}${3}${2}"),
    (r"(?:UTC|GMT)([-+])([0-9](?::[0-9]{2})?)$", "${1}0${2}"),
    (r"(?:UTC|GMT)([-+][0-9:]{2,5})(?: \([^()]*\))?$", "${1}"),
    (r" ?(?:UTC|GMT)$", "Z"),
    (r"([-+][0-9]{2}:[0-9]{2}|Z)\[[A-Za-z_/]+\]$", "${1}"),
    (r" ['’]([0-9]{2})$", " ${1}"),
)
# Dates that are not read unasked, and whose order as text would be wrong.
_DATE_LIKE = re.compile(
    rf"(?:{_MONTH}[-/ ]|[01]?[0-9]/){_YEAR}$|{_MONTH}[- ][0-9]{{1,2}}(?: [0-9:]+)?$|{_DAY}[- ]{_MONTH}$"
    rf"|[0-3][0-9]-[0-3][0-9]-[0-9]{{2}}$|{_DAY}\.? (?:de )?[^\W\d]{{3,10}}\.? (?:de )?(?:19|20)[0-9]{{2}}$"
    rf"|(?:{'|'.join(date for date, _ in _DATES)}),? (?:at )?{_DAY}(?:[:.h][0-9]{{2}}| ?[ap]m\b)"
    rf"|{_MONTH} {_DAY} [0-9:]{{8}} [a-z]{{3,4}} {_YEAR}$",
    re.IGNORECASE,
)
_MAY_BE_DATE = re.compile(
    rf"[0-9]+[-/. 年]|[0-9]+[a-z]{{2,9}}(?:[-/. ,]|[0-9]{{2}})|{_MONTH}|mon|tue|wed|thu|fri|sat|sun",
    re.IGNORECASE,
)
_LAYOUTS = [(re.compile(date + _TIME, re.IGNORECASE), layout) for date, layout in _DATES]
_FRILLS = [(re.compile(frill), plain.replace("${", r"\g<").replace("}", ">")) for frill, plain in FRILLS]


def layout_of(cell: str) -> str | None:
    """The format of a date or time with no frills, if it is a common one."""
    for date, layout in _LAYOUTS:
        if found := date.fullmatch(cell):
            return layout.format(found[1], found[2]) + _clock(found)
    return None


def looks_like_date(cell: str) -> bool:
    """Whether a person would take `cell` for a date."""
    if not _MAY_BE_DATE.match(cell):
        return False
    if layout_of(cell) or _DATE_LIKE.match(cell):
        return True
    plain = cell
    for frill, replacement in _FRILLS:
        plain = frill.sub(replacement, plain)
    return plain != cell and bool(layout_of(plain) or _DATE_LIKE.match(plain))


def _clock(found: re.Match[str]) -> str:
    if not found["gap"]:
        return ""
    seconds = ":%S%.f" if found["fraction"] else ":%S" if found["seconds"] else ""
    clock = f"%I:%M{seconds} %p" if found["half"] else f"%H:%M{seconds}"
    return found["gap"] + clock + (" %#z" if found["zone"] else "")
