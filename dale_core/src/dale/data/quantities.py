"""Text that is a quantity, like `PHP 900.00`, `2.9.1` or `9h 30m`, and so sorts wrongly as text."""

import re

import polars as pl

_NUMBER = r"\d(?:[\d.,:'\s]*\d)?"
_UNIT = r"[\p{L}\p{Sc}%°/²³]{1,10}\.?"
_LEAD = r"(?:\p{L}{0,3}\p{Sc}\s*|\p{L}{1,3}\.?\s+)"
_AMOUNT = rf"[-+−(]?\s*{_LEAD}?[-−]?\.?{_NUMBER}(?:\s*{_UNIT}(?:\s+{_NUMBER}\s*{_UNIT})*)?[-)]?"
# After any word, a number with a mark in it is an amount or a version, while a bare one is a label.
_MARKED = rf"\p{{L}}*\.?\s*\d+[.,]{_NUMBER}(?:[-+][\w.]+|/\d+)?"
_DAY = r"\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?"
QUANTITY = rf"^\s*(?:{_AMOUNT}|{_MARKED}|(?:\d+[dhms])+|{_DAY}(?:\s.*)?)\s*$"
# Even when they are spelt alike, these do not grow from left to right.
_BACKWARDS = r"^\D*[-−(]|[-)]\s*$|\d\s*[AaPp]\.?[Mm]\.?\s*$|^\s*\d\d?(?:[/-]\d\d?[/-]\d\d|\.\d\d?\.\d{4})"
COLLATE_REPAIR = (
    'Convert it with to_number or to_time. Or set "collate": "natural" to compare each run of digits as a '
    'number, as versions and addresses need, or "text" for alphabetical order.'
)


def natural_key(text: pl.Expr) -> pl.Expr:
    """Text whose alphabetical order puts each run of digits in the order of its number."""
    padded = text.str.replace_all("[0-9]+", "0" * 24 + "$0")
    return padded.str.replace_all(r"0*([0-9]{24,})", "$1")


def misordered(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    """Whether two cells are quantities that alphabetical order may rank wrongly."""
    unlike = a.str.replace_all(r"\d+", "0") != b.str.replace_all(r"\d+", "0")
    disagree = (a < b) != (natural_key(a) < natural_key(b))
    both = a.str.contains(QUANTITY) & b.str.contains(QUANTITY)
    return both & (a != b) & (unlike | disagree | a.str.contains(_BACKWARDS))


def misordered_pair(text: pl.Series) -> list[str] | None:
    """Two cells that show why a field of quantities cannot be put in alphabetical order, if there are any."""
    text = text.alias("cell").drop_nulls()
    quantities = text.filter(text.str.contains(QUANTITY))
    if quantities.is_empty() or _padded(quantities):
        return None
    cells, cell = quantities.unique().sort().to_frame(), pl.col("cell")
    # A few quantities among names or street addresses are a coincidence.
    if 2 * cells.height <= text.n_unique():
        return None
    pairs = cells.with_columns(next=cell.shift(-1)).filter(misordered(cell, pl.col("next")))
    return list(pairs.row(0)) if pairs.height else None


def _padded(quantities: pl.Series) -> bool:
    """Whether all have their digits in the same places, as codes do."""
    layout = re.sub("[0-9]", "[0-9]", pl.escape_regex(quantities[0][:100]))
    return quantities.str.contains(f"^{layout}$").all() and not quantities.head(1).str.contains(_BACKWARDS)[0]
