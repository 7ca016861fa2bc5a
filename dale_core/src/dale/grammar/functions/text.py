"""Functions of text. Places count characters, from 1."""

from typing import Any

import polars as pl

from dale.data.column import Column
from dale.data.text import to_text
from dale.data.types import blank_where
from dale.errors import InvalidParamsError
from dale.grammar.functions.addresses import in_subnet
from dale.grammar.functions.function import Function, some_text, whole_number, whole_numbers
from dale.grammar.limits import MAX_SIMILARITY_CHARACTERS, MAX_TEMPLATE_HOLES

_HOLE = "{}"
# Beyond the length of any text, and small enough to add and subtract freely.
_FAR = 2**40


def _concat(*parts: Column) -> pl.Series:
    frame = pl.DataFrame({f"p{place}": to_text(part.values) for place, part in enumerate(parts)})
    return frame.select(pl.concat_str(pl.all())).to_series()


def _replace(text: Column, old: str, new: str) -> pl.Series:
    return text.text().str.replace_all(old, new, literal=True)


def _place(value: Any) -> int:
    if value == 0:
        raise ValueError("counts from 1, or back from -1")
    return int(whole_number(-1_000_000, 1_000_000)(value))


def _split_part(text: Column, separator: str, n: int) -> pl.Series:
    return text.text().str.split(separator).list.get(n - 1 if n > 0 else n, null_on_oob=True)


def _substring(text: Column, start: Column, length: Column | None = None) -> pl.Series:
    strings, first = text.text(), whole_numbers(start).clip(-_FAR, _FAR)
    start.reject(first == 0, "is 0, but characters count from 1, or back from -1.", InvalidParamsError)
    offset = first - (first > 0).cast(pl.Int64)
    if length is None:
        return pl.select(pl.lit(strings).str.slice(offset)).to_series()
    count = whole_numbers(length).clip(-_FAR, _FAR)
    length.reject(count < 0, "is a negative length. Raise it to 0 with greatest.", InvalidParamsError)
    return blank_where(pl.select(pl.lit(strings).str.slice(offset, count)).to_series(), count.is_null())


def _length(value: Column) -> pl.Series:
    if value.kind == "list":
        return value.values.list.len().cast(pl.Int64)
    return value.text().str.len_chars().cast(pl.Int64)


def _template(value: Any) -> str:
    template: str = some_text()(value)
    if not 1 <= template.count(_HOLE) <= MAX_TEMPLATE_HOLES or _HOLE * 2 in template:
        raise ValueError(f"needs 1 to {MAX_TEMPLATE_HOLES} holes with text between, as in 'from {{}} port'")
    return template


def _extract(text: Column, template: str, n: int = 1) -> pl.Series:
    first, *rest = map(pl.escape_regex, template.split(_HOLE))
    if n > len(rest):
        raise InvalidParamsError(f"The template of extract has no hole {n}. Holes count from 1.")
    # Every character of the template is escaped, and Polars matches in time linear in the text.
    pattern = "(?s)" + (first or r"\A")
    for place, literal in enumerate(rest, 1):
        hole = ".*?" if literal else ".*"
        pattern += (f"({hole})" if place == n else hole) + literal
    return text.text().str.extract(pattern)


def _similarity(left: Column, right: Column) -> pl.Series:
    from rapidfuzz.distance.Indel import normalized_similarity

    present = left.text().is_not_null() & right.text().is_not_null()
    problem = f"is over the {MAX_SIMILARITY_CHARACTERS:,} characters that similarity takes. Use substring."
    sides = []
    for side in (left, right):
        side.reject(side.text().str.len_chars() > MAX_SIMILARITY_CHARACTERS, problem, InvalidParamsError)
        sides.append(map(str.casefold, map(str.strip, side.text().fill_null("").to_list())))
    return blank_where(pl.Series(list(map(normalized_similarity, *sides)), dtype=pl.Float64), ~present)


TEXT_FUNCTIONS = [
    Function("lower(text)", "in lower case", lambda text: text.text().str.to_lowercase()),
    Function("upper(text)", "in upper case", lambda text: text.text().str.to_uppercase()),
    Function(
        "trim(text, characters?)",
        "without spaces, or these characters, at either end",
        lambda text, characters=None: text.text().str.strip_chars(characters),
        {"characters": some_text()},
    ),
    Function("concat(a, b, ...)", "joined as text", _concat),
    Function(
        "replace(text, old, new)",
        "with every old turned into new",
        _replace,
        {"old": some_text(), "new": some_text(shortest=0)},
    ),
    Function(
        "split_part(text, separator, n)",
        "piece n, from 1 (-1 is the last); null if there is none",
        _split_part,
        {"separator": some_text(), "n": _place},
    ),
    Function("substring(text, start, length?)", "characters from start, from 1 (-1 is the last)", _substring),
    Function("length(value)", "characters of text, or items of a list", _length),
    Function(
        "extract(text, template, n?)",
        "what fills hole n (1) of a literal template such as 'from {} port'; null if it is not found",
        _extract,
        {"template": _template, "n": whole_number(1, MAX_TEMPLATE_HOLES)},
    ),
    Function("similarity(a, b)", "how alike two texts are, 0 to 1, ignoring case", _similarity),
    Function("in_subnet(address, subnet)", "whether an IP address is in a block like 10.0.0.0/8", in_subnet),
]
