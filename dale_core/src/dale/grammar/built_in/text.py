"""Functions of text. Places count characters, from 1."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from dale.data.term import Term
from dale.errors import InvalidParamsError
from dale.grammar.built_in.addresses import in_subnet
from dale.grammar.limits import MAX_SIMILARITY_CHARACTERS, MAX_TEMPLATE_HOLES
from dale.grammar.options import some_text, whole_number
from dale.grammar.records import Fault, Function

_HOLE = "{}"
# Beyond the length of any text, and small enough to add and subtract freely.
_FAR = 2**40


def _no_longer(text: float, *others: float, **options: Any) -> float:
    return text


def _replaced_size(text: float, old: str, new: str) -> float:
    return text * max(1, len(new.encode()) / len(old.encode()))


def _place(value: Any) -> int:
    if value == 0:
        raise ValueError("counts from 1, or back from -1")
    return int(whole_number(-1_000_000, 1_000_000)(value))


def _split_part(text: Term, separator: str, n: int) -> pl.Expr:
    return text.expr.str.split(separator).list.get(n - 1 if n > 0 else n, null_on_oob=True)


def _substring(text: Term, start: Term, length: Term | None = None) -> pl.Expr:
    first = start.expr.clip(-_FAR, _FAR)
    offset = start.becomes(first - (first > 0).cast(pl.Int64)).expr
    if length is None:
        return text.expr.str.slice(offset)
    count = length.becomes(length.expr.clip(0, _FAR)).expr
    return pl.when(count.is_not_null()).then(text.expr.str.slice(offset, count))


def _length(value: Term) -> pl.Expr:
    return value.expr.list.len() if value.kind == "list" else value.text().expr.str.len_chars()


def _template(value: Any) -> str:
    template: str = some_text()(value)
    if not 1 <= template.count(_HOLE) <= MAX_TEMPLATE_HOLES or _HOLE * 2 in template:
        raise ValueError(f"needs 1 to {MAX_TEMPLATE_HOLES} holes with text between, as in 'from {{}} port'")
    return template


def _extract(text: Term, template: str, n: int = 1) -> pl.Expr:
    first, *rest = map(pl.escape_regex, template.split(_HOLE))
    if n > len(rest):
        raise InvalidParamsError(f"The template of extract has no hole {n}. Holes count from 1.")
    # Every character of the template is escaped, and Polars matches in time linear in the text.
    pattern = "(?s)" + (first or r"\A")
    for place, literal in enumerate(rest, 1):
        hole = ".*?" if literal else ".*"
        pattern += (f"({hole})" if place == n else hole) + literal
    return text.expr.str.extract(pattern)


def _too_long(text: Term) -> pl.Expr:
    return text.expr.str.len_chars() > MAX_SIMILARITY_CHARACTERS


def _similarity(a: Term, b: Term) -> pl.Expr:
    sides = [a.stages.stage(pl.when(~_too_long(side)).then(side.expr)) for side in (a, b)]
    return pl.map_batches(sides, _similarities, pl.Float64, is_elementwise=True)


def _similarities(sides: Sequence[pl.Series]) -> pl.Series:
    from rapidfuzz.distance.Indel import normalized_similarity

    folded = (map(str.casefold, map(str.strip, side.fill_null("").to_list())) for side in sides)
    scores = pl.Series(list(map(normalized_similarity, *folded)), dtype=pl.Float64)
    return scores.set(sides[0].is_null() | sides[1].is_null(), None)


_TOO_LONG = f"is over the {MAX_SIMILARITY_CHARACTERS:,} characters that similarity takes. Use substring."
TEXT_FUNCTIONS = [
    Function(
        "lower(text)",
        "in lower case",
        lambda text: text.expr.str.to_lowercase(),
        "text",
        "str",
        keeps=True,
        size=lambda text: 1.5 * text,
        example=(["Ab"], "ab"),
    ),
    Function(
        "upper(text)",
        "in upper case",
        lambda text: text.expr.str.to_uppercase(),
        "text",
        "str",
        keeps=True,
        size=lambda text: 3 * text,
        example=(["Ab"], "AB"),
    ),
    Function(
        "trim(text, characters?)",
        "without spaces, or these characters, at either end",
        lambda text, characters=None: text.expr.str.strip_chars(characters),
        "text",
        "str",
        {"characters": some_text()},
        keeps=True,
        size=_no_longer,
        example=([" a "], "a"),
    ),
    Function(
        "concat(a, b, ...)",
        "joined as text",
        lambda *parts: pl.concat_str(part.as_text().expr for part in parts),
        "any",
        "str",
        example=(["a", 1], "a1"),
    ),
    Function(
        "replace(text, old, new)",
        "with every old turned into new",
        lambda text, old, new: text.expr.str.replace_all(old, new, literal=True),
        "text",
        "str",
        {"old": some_text(), "new": some_text(shortest=0)},
        size=_replaced_size,
        example=(["a-b", "-", ""], "ab"),
    ),
    Function(
        "split_part(text, separator, n)",
        "piece n, from 1 (-1 is the last); null if there is none",
        _split_part,
        "text",
        "str",
        {"separator": some_text(), "n": _place},
        size=_no_longer,
        may_miss=True,
        example=(["a-b", "-", 2], "b"),
    ),
    Function(
        "substring(text, start, length?)",
        "characters from start, from 1 (-1 is the last)",
        _substring,
        ["text", "whole"],
        "str",
        faults=[
            Fault(
                "is 0, but characters count from 1, or back from -1.",
                lambda text, start, *_: start.expr == 0,
                InvalidParamsError,
                argument=1,
            ),
            Fault(
                "is a negative length. Raise it to 0 with greatest.",
                lambda *terms: terms[-1].expr < 0,
                InvalidParamsError,
                argument=2,
            ),
        ],
        size=_no_longer,
        example=(["abc", 2], "bc"),
    ),
    Function(
        "length(value)", "characters of text, or items of a list", _length, "any", "int", example=(["abc"], 3)
    ),
    Function(
        "extract(text, template, n?)",
        "what fills hole n (1) of a literal template such as 'from {} port'; null if it is not found",
        _extract,
        "text",
        "str",
        {"template": _template, "n": whole_number(1, MAX_TEMPLATE_HOLES)},
        size=_no_longer,
        may_miss=True,
        example=(["id=7;", "id={};"], "7"),
    ),
    Function(
        "similarity(a, b)",
        "how alike two texts are, 0 to 1, ignoring case",
        _similarity,
        "text",
        "float",
        faults=[
            Fault(_TOO_LONG, lambda a, b: _too_long(a), InvalidParamsError),
            Fault(_TOO_LONG, lambda a, b: _too_long(b), InvalidParamsError, argument=1),
        ],
        example=(["ab", "AC"], 0.5),
    ),
    Function(
        "in_subnet(address, subnet)",
        "whether an IP address is in a block like 10.0.0.0/8",
        in_subnet,
        "text",
        "bool",
        example=(["10.1.2.3", "10.0.0.0/8"], True),
    ),
]
