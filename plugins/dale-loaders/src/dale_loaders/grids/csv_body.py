"""The rows below the header of delimited text. Working in blocks keeps one odd row from slowing them all."""

import re
from collections import Counter
from functools import cache

import polars as pl

import dale
from dale_loaders.grids.csv_blocks import Block, Layout, read_block
from dale_loaders.grids.csv_head import Head, count_lines, literal
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header
from dale_loaders.grids.table import require_shape
from dale_loaders.source import load_error

BLOCK_BYTES = 1 << 22
_MAX_ROW_BYTES = 1 << 28
_SEARCHED_BYTES = 1 << 16
_LINE_END = re.compile(rb"\r\n?|\n|\Z")


def read_body(registry: dale.DataRegistry, file: str, data: bytes, head: Head, header: Header) -> Grid:
    """Every row below the header, empty ones too."""
    layout = _layout(head, header)
    require_shape(registry, file, layout.usual)
    first = start = head.spans[header.row.line][0 if header.is_data else 1]
    first_line = 1 + count_lines(data, 0, first)
    frames = [pl.DataFrame(schema=dict.fromkeys(layout.names[: layout.width], pl.String))]
    height, size, padded, uneven = 0, BLOCK_BYTES, False, None
    while start < len(data):
        end = _block_end(data, start + size, head.delimiter)
        # Short rows are filled out, so a small file can stand for a great many cells.
        if (height + end - start) * layout.usual * dale.cell_width(pl.String()) > registry.free_bytes:
            require_shape(registry, file, layout.usual, height + count_lines(data, start, end))
        block = read_block(memoryview(data)[start:end], layout)
        if block.runs_on and end < len(data) and size < _MAX_ROW_BYTES:
            size *= 4
            continue
        _require_sound(file, block, layout, data, start)
        if uneven is None and block.uneven is not None:
            uneven = height + block.uneven
        frames.append(block.cells)
        start, size, height, padded = end, BLOCK_BYTES, height + block.cells.height, padded or block.padded
    cells = pl.concat(frames[1:] or frames)
    quoted = b'"' in data
    notes = ("Dropped the spaces around unquoted cells.",) if padded else ()
    return Grid(cells, cache(lambda: _lines(cells, first_line, quoted)), notes=notes, uneven=uneven)


def _layout(head: Head, header: Header) -> Layout:
    below = [len(row.cells) for row in head.rows if row.line > header.row.line]
    usual = Counter(below).most_common(1)[0][0] if below else 0
    width = max(len(header.row.cells), usual if header.is_data else 0)
    named = width if header.is_data else header.row.extent
    return Layout(head.delimiter, named, width, min(max(usual, width), dale.MAX_FIELDS + 1))


def _block_end(data: bytes, place: int, delimiter: str) -> int:
    """The end of a line near `place`; if one can be found, a line that cannot be inside quotes."""
    mark = literal(delimiter)
    if data.find(b'"', place, place + _SEARCHED_BYTES) >= 0:
        before_opening = re.compile(rf'\n(?=(?:[^"\n]*{mark})?"[^"{mark}\r\n])'.encode())
        if found := before_opening.search(data, place, place + _SEARCHED_BYTES):
            return found.end()
    found = _LINE_END.search(data, place)
    return found.end() if found else len(data)


def _require_sound(file: str, block: Block, layout: Layout, data: bytes, start: int) -> None:
    faults = [row for row in (block.open_quote, block.too_long) if row is not None]
    if not faults:
        return
    row = min(faults)
    line = _lines(block.cells, 1 + count_lines(data, 0, start), True)[row]
    if row == block.open_quote:
        problem = "opens a quote that never closes. Close it, and double any quote inside the cell."
    else:
        problem = (
            f"has more cells than the {layout.width} of the header. Put quotes around a cell that holds "
            f"{dale.quote(layout.delimiter)}, or set delimiter or header_row."
        )
    raise load_error(file, problem, line)


def _lines(cells: pl.DataFrame, first: int, quoted: bool) -> pl.Series:
    lines = pl.int_range(first, first + cells.height, eager=True)
    if not quoted:
        return lines
    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches(r"\r\n?|\n"))).to_series()
    return lines + breaks.cast(pl.Int64).cum_sum() - breaks
