"""Lets Polars parse the plain numbers of a large file itself, which spares holding them as text first.

The first rows only propose a column. Anything later that Polars would read otherwise than the typing
rules do raises `NotPlainError`, and the file is read again as text.
"""

import math
import re

import polars as pl

from dale_loaders.grids.csv_head import Head, literal
from dale_loaders.grids.header import Header, field_names
from dale_loaders.grids.numbers import fit_floats
from dale_loaders.grids.options import GridParams
from dale_loaders.grids.shapes import marks_of

_PLAIN = re.compile(r"(?:-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?\n)+")


class NotPlainError(Exception):
    """A column that began as plain numbers may not be."""


def propose(head: Head, header: Header, params: GridParams) -> dict[int, pl.DataType]:
    """The columns, by place, whose first rows are plain numbers that no override bears on."""
    if params.date_format or params.footer_rows or header.is_data:
        return {}
    below = (row.cells for row in head.rows if row.line > header.row.line)
    names = field_names(header.row.cells)[0]
    proposed: dict[int, pl.DataType] = {}
    for place, (name, *cells) in enumerate(zip(names, *below, strict=False)):
        if name in params.types or not _PLAIN.fullmatch("\n".join(filter(None, cells)) + "\n"):
            continue
        fractions = [cell for cell in cells if "." in cell]
        if not fractions:
            proposed[place] = pl.Int64()
        elif params.decimal != "," and any(marks_of(cell) == {"."} for cell in fractions):
            proposed[place] = pl.Float64()
    return proposed


def code_starts(data: bytes, delimiter: str) -> list[str]:
    """Patterns for the cells in `data` that may start as codes do, and that Polars would take for numbers.

    Each is a few literals, which are searched for several times faster than one pattern for them all.
    """
    start = rf'[{literal(delimiter)}\n"]' if b'"' in data else rf"[{literal(delimiter)}\n]"
    patterns = [start + literal(first) for first in "+\t" if first != delimiter and first.encode() in data]
    return [start + "0[0-9]", *patterns, *(['" '] if b'"' in data else [])]


def require_plain(cells: pl.DataFrame) -> None:
    """Raise unless every float is an ordinary one."""
    for column in cells:
        if column.dtype == pl.Float64 and (math.isnan(column.sum()) or not fit_floats(column)):
            raise NotPlainError
