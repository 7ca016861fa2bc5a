"""Checks a plan's regular expressions and LIKE patterns. Only Polars' linear-time engine ever runs one."""

import re
from functools import lru_cache
from typing import Any

import polars as pl

import dale

_MAX_SIZE = 2_000
_PIECE = re.compile(
    r"\{\s*(?P<low>\d+)\s*(?:,\s*(?P<high>\d*)\s*)?\}|\\[pPxuU]\{[^}]*\}|\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|.",
    re.DOTALL,
)


def regex(value: Any) -> str:
    """A regular expression that compiles and is within the limit."""
    pattern: str = dale.some_text()(value)
    if _written_out(pattern) > _MAX_SIZE:
        raise ValueError(f"is too large: with its repeats written out it passes {_MAX_SIZE:,} characters")
    groups_of(pattern)
    return pattern


@lru_cache(maxsize=256)
def groups_of(pattern: str) -> tuple[str, ...]:
    """The names of a pattern's groups, in order. One without a name has its number."""
    try:
        pl.Series([""]).str.contains(pattern)
        return tuple(pl.Series([""]).str.extract_groups(pattern).struct.fields)
    except pl.exceptions.PolarsError as error:
        if "size limit" in str(error):
            raise ValueError("is too large once compiled. Use + or * in place of large counts") from None
        reason = dale.clip(str(error).rpartition("error: ")[2].partition("\n")[0], 120)
        raise ValueError(f"is not a regular expression that can be run: {reason}") from None


def _written_out(pattern: str) -> int:
    """The length with counted repeats written out, which is what the work for each character grows with."""
    totals, last = [0], 0
    for piece in _PIECE.finditer(pattern):
        if piece["low"]:
            times = max(int(piece["high"] or piece["low"]), 1)
            totals[-1] += last * (times - 1)
            last *= times
        elif piece[0] == "(":
            totals.append(0)
        else:
            last = totals.pop() if piece[0] == ")" and len(totals) > 1 else 1
            totals[-1] += last
    return sum(totals)


def like(value: Any) -> str:
    """A LIKE pattern as a regular expression. A backslash makes the next `%`, `_` or backslash plain."""
    pieces = re.findall(r"\\[%_\\]|%+|.", dale.some_text(shortest=0)(value), re.DOTALL)
    body = "".join(
        ".*" if piece[0] == "%" else "." if piece == "_" else pl.escape_regex(piece[-1]) for piece in pieces
    )
    # Without needless anchors, the engine can search for the plain text directly.
    start, end = "" if body.startswith(".*") else r"\A", "" if pieces and pieces[-1][0] == "%" else r"\z"
    body = body.removeprefix(".*")
    return f"(?s){start}{body if end else body.removesuffix('.*')}{end}"
