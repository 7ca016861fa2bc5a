"""Text that a spreadsheet would run."""

import polars as pl

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# A signed amount, or dashes that stand for nothing, can call no function and name no cell.
_HARMLESS = r"^ *(?:[+\-]\p{Sc}?[0-9.,]+(?:[eE][+\-]?[0-9]+)? ?[%\p{Sc}]?|-+|\+) *$"


def formula_rows(text: pl.Series) -> pl.Series:
    """The rows, counted from 0, whose text would be taken for a formula."""
    text = text.alias("")
    rows = text.str.contains(_FORMULA).arg_true()
    return rows.filter(~text.gather(rows).str.contains(_HARMLESS)) if len(rows) else rows
