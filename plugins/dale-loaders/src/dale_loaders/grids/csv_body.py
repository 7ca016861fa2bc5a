"""The rows below the header of delimited text.

They are read in blocks, so that the file is never held whole and one odd row does not slow the rest.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeVar

import polars as pl

import dale
from dale_loaders.grids.csv_blocks import Block, Layout, read_block
from dale_loaders.grids.csv_file import CsvFile, CsvParams
from dale_loaders.grids.csv_head import count_lines, literal
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.indents import MAX_ROWS, line_indents
from dale_loaders.grids.pick import find_table
from dale_loaders.grids.table import CELL_BYTES, Part, part_of, require_shape
from dale_loaders.source import load_error, stop
from dale_loaders.text import Text
from dale_loaders.threads import ahead

More = TypeVar("More")

BLOCK_BYTES = 1 << 21
MAX_ROW_BYTES = 1 << 28
PADDED = "Dropped the spaces around unquoted cells."
_SEARCHED_BYTES = 1 << 16
_REUSED_BYTES = 1 << 24
_LINE_END = re.compile(rb"\r\n|\n|\r(?!\Z)")


@dataclass(frozen=True, eq=False)
class Span:
    """Whole lines of one file."""

    text: Text
    start: int
    end: int

    def read(self) -> bytes:
        """The bytes, with a line end after the last."""
        data = self.text.read(self.start, self.end)
        # DOS programs mark the end of a file with this byte.
        data = data.removesuffix(b"\x1a") if self.end == self.text.size else data
        return data if data.endswith((b"\n", b"\r")) or not data else data + b"\n"


def block_size(registry: dale.DataRegistry, width: int) -> int:
    """How many bytes to read at a time. Several blocks are in memory at once, each as many cells."""
    # Each column of each block has a fixed cost.
    return min(BLOCK_BYTES * min(1 + width // 32, 8), max(registry.free_bytes // 256, _SEARCHED_BYTES))


def priced(registry: dale.DataRegistry, file: str, layout: Layout, bodies: Sequence[bytes]) -> bytes:
    """Lines under a header of scratch names, unless their cells would not fit."""
    data = b"".join([layout.header, *bodies])
    # Short rows are filled out, so a small file can stand for a great many cells.
    if len(data) * layout.usual * CELL_BYTES > registry.free_bytes:
        require_shape(registry, file, layout.usual, count_lines(data) - 1)
    return data


def blocks_of(
    file: CsvFile, size: int, read: Callable[[Span], tuple[Block, More]]
) -> Iterator[tuple[Span, Block, More]]:
    """Each span of about `size` bytes, with what `read` makes of it. There is always at least one."""
    text, start, first = file.text, file.start, size
    if text.size - start <= size * 3 // 2:
        yield (span := Span(text, start, text.size)), *read(span)
        return
    # Once glibc has freed this much at once, it reuses the blocks' memory, and does not map it anew for each.
    bytes(_REUSED_BYTES)
    while start < text.size:
        for span, block, more in ahead(lambda span: (span, *read(span)), _spans(file, start, first, size)):
            if block.runs_on and (closing := _next_quote(span)) is not None:
                # The block ended inside a quoted cell, so those after it began in the wrong place.
                first = max(closing, 2 * span.end - span.start) - span.start
                break
            yield span, block, more
            start = span.end


def read_part(registry: dale.DataRegistry, file: CsvFile, params: CsvParams) -> Part:
    """All of one file's rows of data, as text."""
    name, layout = file.text.file, file.layout
    registry.require_room(file.text.size, f"File {dale.quote(name)}")

    def read(span: Span) -> tuple[Block, None]:
        return read_block(priced(registry, name, layout, [span.read()]), layout), None

    blocks, height = list[Block](), 0
    for _, block, _ in blocks_of(file, block_size(registry, layout.usual), read):
        if params.picks_part and block.too_long is not None and block.open_quote is None:
            wider = replace(layout, width=block.widest, usual=block.widest)
            require_shape(registry, name, wider.width)
            return read_part(registry, replace(file, layout=wider), params)
        blocks.append(block)
        height += block.cells.height
        require_shape(registry, name, layout.width, height)
        if block.open_quote is not None:
            break
    return data_part(file, blocks, file.first_line, params, last=True)


def data_part(file: CsvFile, blocks: list[Block], first_line: int, params: CsvParams, *, last: bool) -> Part:
    """The rows of data in consecutive blocks, which are the `last` of their file or not."""
    params = params.model_copy(update={"file": file.text.file})
    grid, header, above = joined(blocks, first_line).note(*file.notes), file.header, 0
    for block in blocks:
        _require_sound(grid, block, above, file.layout, params)
        above += block.cells.height
    if blocks[0].padded and first_line == file.first_line and last and grid.cells.height <= MAX_ROWS:
        grid = replace(grid, indents=line_indents(file.text.read(file.start, file.text.size), first_line))
    if params.picks_part:
        header, grid = find_table(grid, params)
    if not (last and params.short_rows is None and _may_be_cut_short(file, grid)):
        return part_of(grid, header, params, file.layout.delimiter)
    line = grid.lines()[-1]
    try:
        part = part_of(replace(grid, uneven=None), header, params, file.layout.delimiter)
        if not part.grid.cells.height or part.grid.lines()[-1] != line:
            return part
    except dale.LoadError as error:
        # Half a row can look like a total or a remark.
        if error.details.get("line") != line:
            raise
    problem = (
        f"at line {line} has too few cells and no line end, so it seems to be cut short. Fetch it again. To "
        "go on without that line set footer_rows to 1, or if it is whole set short_rows to 'keep'."
    )
    raise stop(params.file, problem, ["footer_rows", "short_rows"], line)


def joined(blocks: Sequence[Block], first_line: int) -> Grid:
    """Consecutive blocks as one grid."""
    cells, above, uneven = pl.concat([block.cells for block in blocks]), 0, []
    for block in blocks:
        uneven += [] if block.uneven is None else [block.uneven + above]
        above += block.cells.height
    lines = cache(partial(lines_of, cells, first_line, quoted=any(block.multiline for block in blocks)))
    notes = (PADDED,) * any(block.padded for block in blocks)
    return Grid(cells, lines, notes=notes, uneven=pl.concat(uneven) if uneven else None)


def lines_of(cells: pl.DataFrame, first_line: int, *, quoted: bool) -> pl.Series:
    """The line on which each row starts."""
    places = pl.int_range(first_line, first_line + cells.height, eager=True)
    if not quoted:
        return places
    breaks = cells.select(pl.sum_horizontal(pl.all().str.count_matches(r"\r\n?|\n"))).to_series()
    return places + breaks.cast(pl.Int64).cum_sum() - breaks


def _may_be_cut_short(file: CsvFile, grid: Grid) -> bool:
    """Whether the last row, and no other, lacks cells, and the file ends in the middle of its line."""
    if grid.uneven is None or grid.uneven.to_list() != [grid.cells.height - 1]:
        return False
    return file.text.read(file.text.size - 1, file.text.size) not in b"\r\n"


def _spans(file: CsvFile, start: int, first: int, size: int) -> Iterator[Span]:
    while start < file.text.size:
        # The last block is never small, so that it shows how the table ends.
        whole = file.text.size - start <= first + size // 2
        end = file.text.size if whole else _line_start(file, start + first)
        yield Span(file.text, start, end)
        start, first = end, size


def _line_start(file: CsvFile, place: int) -> int:
    """Where a line starts, soon after `place`. If there is a choice, it is one outside any quotes."""
    mark, text = literal(file.layout.delimiter), file.text
    near = text.read(place, place + _SEARCHED_BYTES)
    # A line whose first quote opens a cell cannot start inside quotes.
    opening = rf'\n(?=(?:[^"\n]*{mark})?"[^"{mark}\r\n])'.encode()
    found = (re.search(opening, near) if b'"' in near else None) or _LINE_END.search(near)
    start = place
    while near and not found:
        place += len(near)
        if place - start > MAX_ROW_BYTES:
            raise load_error(
                text.file, f"has a line longer than {MAX_ROW_BYTES >> 20} MB. Check that it is CSV."
            )
        near = text.read(place, place + _SEARCHED_BYTES)
        found = _LINE_END.search(near)
    return place + (found.end() if found else 0)


def _next_quote(span: Span) -> int | None:
    """Where the first quote after a span is, if one row could reach that far."""
    place = span.end
    while place - span.start < MAX_ROW_BYTES and (text := span.text.read(place, place + _SEARCHED_BYTES)):
        if b'"' in text:
            return place + text.index(b'"')
        place += len(text)
    return None


def _require_sound(grid: Grid, block: Block, above: int, layout: Layout, params: CsvParams) -> None:
    """Stop at a quote that never closes, or at a row with too many cells that is not to be skipped."""
    row: int | None = None
    if block.too_long is not None:
        rows = block.too_long + above
        row = next(iter(rows.filter(~grid.lines().gather(rows).is_in(params.skip_rows))), None)
    if block.open_quote is not None and (row is None or block.open_quote + above <= row):
        problem = "opens a quote that never closes. Close it, and double any quote inside the cell."
        raise load_error(params.file, problem, grid.lines()[block.open_quote + above])
    if row is None:
        return
    line = grid.lines()[row]
    if row and sum(map(bool, grid.cells.row(row - 1))) < min(2, layout.width):
        problem = "has more cells than the header. If it starts another table, set table to 1 or 2."
        raise stop(params.file, f"at line {line} {problem}", ["table"], line)
    problem = (
        f"has more cells than the {layout.width} of the header. Put quotes around a cell that holds "
        f"{dale.quote(layout.delimiter)}, or set delimiter or header_row, or list the line in skip_rows."
    )
    raise stop(params.file, f"at line {line} {problem}", ["delimiter", "header_row", "skip_rows"], line)
