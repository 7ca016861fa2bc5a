"""Text that a spreadsheet would run."""

from typing import TypeVar

import polars as pl

Text = TypeVar("Text", pl.Series, pl.Expr)

_START = r"(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = (
    # A signed amount, or dashes that stand for nothing, can call no function and name no cell.
    r"^ *(?:[+\-]\p{Sc}?[0-9.,]+(?:[eE][+\-]?[0-9]+)? ?[%\p{Sc}]?|-+|\+"
    # Two numbers with a space between them, as in a telephone number, are no formula at all.
    r"|\+[0-9 ().\-]*[0-9)] +[0-9(][0-9 ().\-]*) *$"
)
_QUOTED = r""""(?:[^"]|"")*"|'(?:[^']|'')*'!|\[[^\]]*\]"""
# What no formula has outside its quotes: a leading or trailing operator, two words in a row, a stray mark.
_PROSE = r"""^=\s*(?:$|[=<>*/^&%,;:)!])|[=<>+\-*/^&,;:(]\s*$|[\w)]\s+[\w(]|["'`~|\\]|[?!.]\s*$"""


def formula_rows(text: pl.Series, *, or_escaped: bool = False) -> pl.Series:
    """The rows, counted from 0, whose text would be taken for a formula, or for one that is escaped."""
    text = text.alias("")
    # Comparing is ten times cheaper than matching, and clears text that starts with a letter or a digit.
    rows = ((text < "0") | ((text >= "=") & (text < "A")) | (text > "~")).arg_true()
    if rows.is_empty():
        return rows
    suspects = text.gather(rows)
    start = f"^'*{_START}" if or_escaped else f"^{_START}"
    return rows.filter(suspects.str.contains(start) & ~suspects.str.contains(_HARMLESS))


def unescaped(text: Text) -> Text:
    """Text without the apostrophe that a CSV export puts before a formula."""
    return text.str.replace(f"^'('*{_START})", "$1")


def is_formula(text: pl.Series) -> pl.Series:
    """Whether a cell can be written as a formula. One such as `=> see note` would make a workbook corrupt."""
    bare = text.str.replace_all(_QUOTED, "0")
    balanced = bare.str.count_matches("(", literal=True) == bare.str.count_matches(")", literal=True)
    return text.str.starts_with("=") & balanced & ~bare.str.contains(_PROSE)
