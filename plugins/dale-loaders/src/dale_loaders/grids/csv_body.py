"""The rows below the header of delimited text.

They are read in blocks, so that the file is never held whole and one odd row does not slow the rest.
"""

import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import BinaryIO

import polars as pl

import dale
from dale_loaders.grids.csv_blocks import Block, Layout, read_block
from dale_loaders.grids.csv_head import Head, count_lines, literal
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header
from dale_loaders.grids.table import require_shape
from dale_loaders.source import load_error

BLOCK_BYTES = 1 << 21
MAX_ROW_BYTES = 1 << 28
_SEARCHED_BYTES = 1 << 16
_MAX_THREADS = 4
_LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")


def read_body(registry: dale.DataRegistry, file: str, stream: BinaryIO, head: Head, header: Header) -> Grid:
    """Every row below the header, empty ones too."""
    layout = _layout(head, header)
    require_shape(registry, file, layout.usual)
    start, end = head.spans[header.row.line]
    stream.seek(start)
    first_line = header.row.line + (0 if header.is_data else count_lines(stream.read(end - start)))
    blocks: list[Block] = []
    height, uneven = 0, None
    for block in _blocks(registry, file, stream, layout):
        blocks.append(block)
        if block.open_quote is not None or block.too_long is not None:
            raise _fault(file, block, layout, _joined(blocks, layout, first_line).lines()[height:])
        if uneven is None and block.uneven is not None:
            uneven = height + block.uneven
        height += block.cells.height
        require_shape(registry, file, layout.width, height)
    return _joined(blocks, layout, first_line, uneven)


def _layout(head: Head, header: Header) -> Layout:
    below = [len(row.cells) for row in head.rows if row.line > header.row.line]
    usual = Counter(below).most_common(1)[0][0] if below else 0
    width = max(len(header.row.cells), usual if header.is_data else 0)
    return Layout(head.delimiter, width if header.is_data else header.row.extent, width, max(usual, width))


def _blocks(registry: dale.DataRegistry, file: str, stream: BinaryIO, layout: Layout) -> Iterator[Block]:
    """The blocks in order, while the next few are being read."""

    def take(size: int) -> bytes:
        data = _take(file, stream, size, layout)
        # Short rows are filled out, so a small file can stand for a great many cells.
        if len(data) * layout.usual * dale.cell_width(pl.String()) > registry.free_bytes:
            require_shape(registry, file, layout.usual, count_lines(data) - 1)
        return data

    # Each column of each block has a fixed cost.
    usual = BLOCK_BYTES * min(1 + layout.usual // 64, 4)
    start, data = stream.tell(), take(usual)
    if _at_end(stream):
        yield from [read_block(data, layout)] if data else []
        return
    threads = min(pl.thread_pool_size(), _MAX_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        waiting = deque[tuple[int, Future[Block]]]([(start, pool.submit(read_block, data, layout))])
        while waiting:
            while len(waiting) <= threads and not _at_end(stream):
                waiting.append((stream.tell(), pool.submit(read_block, take(usual), layout)))
            start, future = waiting.popleft()
            block = future.result()
            if block.runs_on and waiting and (closing := _next_quote(stream, waiting[0][0], start)):
                # The block ended inside a quoted cell, so those after it began in the wrong place.
                size = max(closing, 2 * waiting[0][0] - start) - start
                stream.seek(start)
                waiting = deque([(start, pool.submit(read_block, take(size), layout))])
            else:
                yield block


def _next_quote(stream: BinaryIO, place: int, block_start: int) -> int | None:
    """Where the first quote from `place` on is, if one row could reach that far."""
    stream.seek(place)
    while place - block_start < MAX_ROW_BYTES and (text := stream.read(_SEARCHED_BYTES)):
        if b'"' in text:
            return place + text.index(b'"')
        place += len(text)
    return None


def _at_end(stream: BinaryIO) -> bool:
    if not stream.read(1):
        return True
    stream.seek(-1, 1)
    return False


def _take(file: str, stream: BinaryIO, size: int, layout: Layout) -> bytes:
    """About `size` bytes of whole lines, under a header of scratch names."""
    start = stream.tell()
    stream.seek(start + size)
    mark, near = literal(layout.delimiter), stream.read(_SEARCHED_BYTES)
    # A line whose first quote opens a cell cannot start inside quotes.
    opening = rf'\n(?=(?:[^"\n]*{mark})?"[^"{mark}\r\n])'.encode()
    found = (re.search(opening, near) if b'"' in near else None) or _LINE_END.search(near)
    searched = 0
    while near and not found:
        searched += len(near)
        if searched > MAX_ROW_BYTES:
            raise load_error(file, f"has a line longer than {MAX_ROW_BYTES >> 20} MB. Check that it is CSV.")
        near = stream.read(_SEARCHED_BYTES)
        found = _LINE_END.search(near)
    stream.seek(start)
    text = stream.read(size + searched + (found.end() if found else 0))
    ending = b"" if text.endswith((b"\n", b"\r")) else b"\n"
    return b"".join([layout.header, text, ending]) if text else b""


def _fault(file: str, block: Block, layout: Layout, lines: pl.Series) -> dale.LoadError:
    row = min(row for row in (block.open_quote, block.too_long) if row is not None)
    if row == block.open_quote:
        problem = "opens a quote that never closes. Close it, and double any quote inside the cell."
    elif row and not any(block.cells.row(row - 1)):
        problem = f"has more cells than the header. If it starts a table, set header_row to {lines[row]}."
    else:
        problem = (
            f"has more cells than the {layout.width} of the header. Put quotes around a cell that holds "
            f"{dale.quote(layout.delimiter)}, or set delimiter or header_row."
        )
    return load_error(file, problem, lines[row])


def _joined(blocks: list[Block], layout: Layout, first_line: int, uneven: int | None = None) -> Grid:
    no_rows = dict.fromkeys(layout.names[: layout.width], pl.String)
    cells = pl.concat([block.cells for block in blocks]) if blocks else pl.DataFrame(schema=no_rows)
    quoted = any(block.quoted for block in blocks)

    def lines() -> pl.Series:
        places = pl.int_range(first_line, first_line + cells.height, eager=True)
        if not quoted:
            return places
        breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches(r"\r\n?|\n"))).to_series()
        return places + breaks.cast(pl.Int64).cum_sum() - breaks

    notes = ("Dropped the spaces around unquoted cells.",) if any(block.padded for block in blocks) else ()
    return Grid(cells, cache(lines), notes=notes, uneven=uneven)
