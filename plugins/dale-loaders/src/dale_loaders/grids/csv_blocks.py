"""One block of delimited text as cells: by Polars' reader if it is tidy, and cell by cell if it is not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import polars as pl

import dale
from dale_loaders.grids.csv_head import QUOTED, cell_pattern, literal
from dale_loaders.grids.reading import first_true
from dale_loaders.text import as_text, mentions

_WIDE = 64
_ON_ONE_LINE = r'(?:"[^"\r\n]*")+'


@dataclass(frozen=True)
class Layout:
    """How rows are cut. They need `named` cells, and those past `width` must be empty."""

    delimiter: str
    named: int
    width: int
    usual: int

    @cached_property
    def names(self) -> list[str]:
        """Scratch names for the cells of a usual row."""
        return [f"c{place}" for place in range(self.usual)]

    @cached_property
    def header(self) -> bytes:
        """A block's first line: Polars takes the width from it, and would inflate a start like zlib's."""
        return self.delimiter.join(self.names).encode() + b"\n"


@dataclass(frozen=True, eq=False)
class Block:
    """A row for each row of the text, empty ones too, and what was odd.

    Attributes:
        multiline: Whether a row may take several lines.
        tidy: Whether Polars' reader could read it.
        uneven: The rows with fewer or more cells than the others, if there are any.
        too_long: The rows with a value past the layout's width, if there are any.
        widest: The most cells that such a row has.
        open_quote: The first row with a quote that does not close.
        runs_on: Whether that quote is still open where the block ends.
    """

    cells: pl.DataFrame
    multiline: bool
    padded: bool = False
    tidy: bool = True
    uneven: pl.Series | None = None
    too_long: pl.Series | None = None
    widest: int = 0
    open_quote: int | None = None
    runs_on: bool = False


def read_block(data: bytes, layout: Layout, places: Sequence[int] | None = None) -> Block:
    """The cells of `data`, which is the layout's header and then whole lines.

    With `places`, other columns may be left out. Each column keeps its scratch name.
    """
    return _tidy(data, layout, places) or _untidy(data[len(layout.header) :], layout)


def read_again(data: bytes, layout: Layout, places: Sequence[int], *, padded: bool) -> pl.DataFrame:
    """Some columns of a block that is known to be tidy."""
    if b'"' in data:
        return _parse(_stripped(data, layout) if padded else data, layout, places, quoted=True)
    cells = _parse(data, layout, places, quoted=False)
    return _unpadded(cells) if padded else cells


def _parse(data: bytes, layout: Layout, places: Sequence[int] | None, *, quoted: bool) -> pl.DataFrame:
    schema, empty = dict.fromkeys(layout.names, pl.String), [""] if quoted else None
    columns = None if places is None else [layout.names[place] for place in places]
    return pl.read_csv(data, separator=layout.delimiter, schema=schema, null_values=empty, columns=columns)


def _unpadded(cells: pl.DataFrame) -> pl.DataFrame:
    return cells.select(pl.all().str.strip_chars(" ").replace("", None))


def _stripped(data: bytes, layout: Layout) -> bytes:
    """Quoted text without the spaces around its cells. Those inside quotes are kept."""
    parts = data.split(b'"')
    outside = as_text(b'"'.join(parts[::2]))
    for end in (layout.delimiter, "\r", "\n"):
        for pair, pattern in ((f" {end}", f" +{literal(end)}"), (f"{end} ", f"{literal(end)} +")):
            if outside.str.contains(pair, literal=True).item():
                outside = outside.str.replace_all(pattern, end)
    parts[::2] = outside.cast(pl.Binary).item().split(b'"')
    return b'"'.join(parts)


def _tidy(data: bytes, layout: Layout, places: Sequence[int] | None) -> Block | None:
    """The block, unless it has something that Polars would refuse or, worse, misread."""
    quoted = b'"' in data
    if quoted and places is not None and _tidy_where_wanted(data, layout, places):
        return Block(_parse(data, layout, places, quoted=True), multiline=False)
    tidy, padded = _inspect(data, layout, quoted)
    if quoted and not tidy and layout.delimiter != " " and len(bare := _stripped(data, layout)) < len(data):
        block = _tidy(bare, layout, None)
        return block and replace(block, padded=True)
    # Polars would fill out every short row, which in a wide file takes far more memory than the text.
    if not tidy or (layout.usual > _WIDE and len(data) < data.count(b"\n") * layout.usual // 2):
        return None
    try:
        if places is not None and not quoted and layout.usual == layout.width:
            cells = _parse(data, layout, sorted({*places, layout.width - 1}), quoted=False)
            # No row is short if each has its last cell. Then none is long if the delimiters add up.
            count = data.count(layout.delimiter.encode())
            if not cells.to_series(-1).has_nulls() and count == (cells.height + 1) * (layout.width - 1):
                return Block(_unpadded(cells) if padded else cells, False, padded)
        cells = _parse(data, layout, None, quoted=quoted)
    except pl.exceptions.PolarsError:
        return None
    if layout.usual > layout.width:
        if any(column.null_count() < len(column) for column in cells[:, layout.width :]):
            return None
        cells = cells[:, : layout.width]
    if cells.to_series(layout.named - 1).null_count() and not _is_even(data, cells, layout, quoted):
        return None
    return Block(_unpadded(cells) if padded else cells, quoted, padded)


def _inspect(data: bytes, layout: Layout, quoted: bool) -> tuple[bool, bool]:
    """Whether Polars may read these bytes, and whether it will leave spaces to drop."""
    mark = literal(layout.delimiter)
    if quoted:
        return mentions(data, rf"\A(?:{_tidy_cell(mark)}(?:{mark}|\r?\n))*\z"), False
    returns, spaces = b"\r" in data, b" " in data and layout.delimiter != " "
    if returns and mentions(data, r"\r(?:[^\n]|\z)"):
        return False, False
    return True, spaces and mentions(data, rf" {mark}|{mark} | \n|\n | \r")


def _tidy_cell(mark: str, quoted: str = QUOTED) -> str:
    """The pattern of a cell that is empty, quoted, or bare with no space at either end."""
    return rf'(?:{quoted}|[^ {mark}"\r\n](?:[^{mark}"\r\n]*[^ {mark}"\r\n])?)?'


def _tidy_where_wanted(data: bytes, layout: Layout, places: Sequence[int]) -> bool:
    """Whether every line is a whole row, and the wanted cells have no spaces to drop."""
    if not len(set(places)) < layout.usual == layout.width <= _WIDE:
        return False
    mark = literal(layout.delimiter)
    cells = (
        _tidy_cell(mark, _ON_ONE_LINE) if place in places else rf'(?:{_ON_ONE_LINE}|[^{mark}"\r\n]*)'
        for place in range(layout.width)
    )
    return mentions(data, rf"\A(?:{mark.join(cells)}\r?\n)*\z")


def _is_even(data: bytes, cells: pl.DataFrame, layout: Layout, quoted: bool) -> bool:
    """Whether the delimiters add up, since Polars fills a short row without a word."""
    if quoted:
        inside = cells.select(pl.all().str.count_matches(layout.delimiter, literal=True).sum())
        count = data.count(layout.delimiter.encode(), len(layout.header)) - sum(inside.row(0))
    else:
        content = sum(cells.select(pl.all().str.len_bytes().sum()).row(0))
        count = len(data) - len(layout.header) - content - cells.height * (2 if b"\r" in data else 1)
    short = (layout.usual - 1) * cells.height - count
    if not short:
        return True
    # Only empty lines may account for what is lacking, and one inside quotes is no row.
    if quoted and data.count(b"\n") != cells.height + 1:
        return False
    empty = as_text(data).str.count_matches(r"(?mR)^$").item() - 1
    return bool(short == empty * (layout.usual - 1))


def _untidy(data: bytes, layout: Layout) -> Block:
    pattern = cell_pattern(layout.delimiter)
    pieces = dale.list_items(as_text(data).str.extract_all(pattern))
    ends = ~pieces.str.ends_with(layout.delimiter)
    written = pieces.str.strip_chars_end("\r\n").str.strip_suffix(layout.delimiter)
    text = written.str.strip_chars(" ")
    padded = (text != written).any()
    quoted = text.str.contains(f"^{QUOTED}$")
    unclosed = text.str.starts_with('"') & ~quoted
    if unclosed.any():
        # In `"Big" Joe` the quotes pair up, and the cell is taken as written.
        unclosed &= text.str.count_matches('"', literal=True) % 2 == 1
    if quoted.any():
        inner = text.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
        text = inner.zip_with(quoted, text)
    text = dale.blank_where(text, text == "")

    stops = ends.arg_true().cast(pl.Int64) + 1
    starts = stops.shift(1, fill_value=0)
    widths = stops - starts
    filled = pl.concat([pl.Series([0]), text.is_not_null().cast(pl.Int64).cum_sum()])
    beyond = (starts + layout.width).clip(upper_bound=stops)
    uneven = ~widths.is_between(layout.named, layout.usual) & (filled.gather(stops) > filled.gather(starts))
    too_long = filled.gather(stops) > filled.gather(beyond)
    widest, blank = cast(int, widths.max() or 0), dale.missing(len(widths), pl.String())
    columns = {
        name: text.gather(dale.blank_where(starts + place, widths <= place)) if place < widest else blank
        for place, name in enumerate(layout.names[: layout.width])
    }
    opening = first_true(unclosed)
    return Block(
        pl.DataFrame(columns),
        quoted.any(),
        padded,
        False,
        uneven.arg_true().cast(pl.Int64) if uneven.any() else None,
        too_long.arg_true().cast(pl.Int64) if too_long.any() else None,
        widest,
        None if opening is None else int(ends.head(opening).sum()),
        opening is not None and _runs_on(data, int(pieces.head(opening).str.len_bytes().sum())),
    )


def _runs_on(data: bytes, start: int) -> bool:
    """Whether the quote that opens here is still open where the block ends."""
    return b'"' not in data[data.index(b'"', start) + 1 :].replace(b'""', b"")
