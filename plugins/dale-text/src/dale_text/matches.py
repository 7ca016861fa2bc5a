"""Functions that match text against a pattern."""

import re
from typing import Any

import polars as pl

import dale
from dale_text.patterns import groups_of, like, regex

# One search is linear, but each match starts another, so finding them all can take the square of the length.
_MAX_SEARCHED = 20_000
_REFERENCE = re.compile(r"\$\$|\\\\|[$\\](\d+)|\$\{(\w+)\}|\\g<(\w+)>|\$")
_TOO_LONG = dale.Fault(
    f"is over the {_MAX_SEARCHED:,} bytes in which every match can be sought. Cut it with substring.",
    lambda text, **options: text.expr.str.len_bytes() > _MAX_SEARCHED,
    dale.InvalidParamsError,
)


def _searchable(text: dale.Term) -> pl.Expr:
    return pl.when(text.expr.str.len_bytes() <= _MAX_SEARCHED).then(text.expr)


def _group(value: Any) -> str:
    return value if isinstance(value, str) else str(dale.whole_number(0, 1_000)(value))


def _number_of(group: str, pattern: str, repair: str = "") -> int:
    names = groups_of(pattern)
    if group.isdecimal() and int(group) <= len(names):
        return int(group)
    if group not in names:
        raise dale.InvalidParamsError(f"The pattern has no group {dale.quote(group)}.{repair}")
    return names.index(group) + 1


def _extract(text: dale.Term, pattern: str, group: str | None = None) -> pl.Expr:
    number = min(len(groups_of(pattern)), 1) if group is None else _number_of(group, pattern)
    return text.expr.str.extract(pattern, number)


def _replace(text: dale.Term, pattern: str, new: str) -> pl.Expr:
    def spelt_out(found: re.Match[str]) -> str:
        if group := found[1] or found[2] or found[3]:
            return f"${{{_number_of(group, pattern, ' Write $$ for a dollar sign.')}}}"
        return "$$" if found[0][0] == "$" else "\\"

    # Polars takes a pattern without punctuation for plain text, and then does not expand the replacement.
    return _searchable(text).str.replace_all(f"(?u){pattern}", _REFERENCE.sub(spelt_out, new))


def _replaced_size(text: float, pattern: str, new: str) -> float:
    return text * (1 + len(_REFERENCE.findall(new))) + (text + 1) * len(_REFERENCE.sub("$", new).encode())


MATCH_FUNCTIONS = [
    dale.Function(
        "like(text, pattern)",
        "SQL's LIKE, with % and _",
        lambda text, pattern: text.expr.str.contains(pattern),
        "text",
        "bool",
        {"pattern": like},
        keywords="wildcard pattern matches",
        example=(["green box", "%een%b_x"], True),
    ),
    dale.Function(
        "ilike(text, pattern)",
        "like, ignoring case",
        lambda text, pattern: text.expr.str.contains(f"(?i){pattern}"),
        "text",
        "bool",
        {"pattern": like},
        keywords="wildcard pattern insensitive",
        example=(["Green", "g%"], True),
    ),
    dale.Function(
        "regex_match(text, pattern)",
        "whether it is found; no look-around",
        lambda text, pattern: text.expr.str.contains(pattern),
        "text",
        "bool",
        {"pattern": regex},
        keywords="regular expression regexp search valid format",
        example=(["AB-12", r"^[A-Z]+-\d+$"], True),
    ),
    dale.Function(
        "regex_extract(text, pattern, group?)",
        "group 1, or else the match",
        _extract,
        "text",
        "str",
        {"pattern": regex, "group": _group},
        size=lambda text, **options: text,
        may_miss=True,
        keywords="regular expression regexp capture digits title",
        example=(["Cabin C85", r"[A-Z](\d+)"], "85"),
    ),
    dale.Function(
        "regex_replace(text, pattern, new)",
        "every match; $1 is group 1",
        _replace,
        "text",
        "str",
        {"pattern": regex, "new": dale.some_text(shortest=0)},
        [_TOO_LONG],
        size=_replaced_size,
        keywords="regular expression regexp substitute remove strip clean punctuation",
        example=(["(555) 01", r"\D", ""], "55501"),
    ),
    dale.Function(
        "regex_count(text, pattern)",
        "the number of matches",
        lambda text, pattern: _searchable(text).str.count_matches(pattern),
        "text",
        "int",
        {"pattern": regex},
        [_TOO_LONG],
        keywords="regular expression regexp occurrences words",
        example=(["to be or", r"\w+"], 3),
    ),
]
