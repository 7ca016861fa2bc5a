"""Text that a spreadsheet would run."""

import polars as pl

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
# A signed amount, or dashes that stand for nothing, can call no function and name no cell.
_HARMLESS = r"^ *(?:[+\-]\p{Sc}?[0-9.,]+(?:[eE][+\-]?[0-9]+)? ?[%\p{Sc}]?|-+|\+) *$"


def formula_rows(text: pl.Series) -> pl.Series:
    """The rows, counted from 0, whose text would be taken for a formula."""
    text = text.alias("")
    # Comparing is ten times cheaper than matching, and clears text that starts with a letter or a digit.
    rows = ((text < "0") | ((text >= "=") & (text < "A")) | (text > "~")).arg_true()
    if rows.is_empty():
        return rows
    suspects = text.gather(rows)
    return rows.filter(suspects.str.contains(_FORMULA) & ~suspects.str.contains(_HARMLESS))
