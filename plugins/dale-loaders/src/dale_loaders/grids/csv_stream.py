"""One pass over large files, or many small ones, that checks their rows and settles their types.

A block whose rows are plainly data is typed at once. Any other row is best judged with its whole table, so
the pass then gives up, unless the table is too large for that. In that case each block is judged alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import polars as pl

import dale
from dale_loaders.grids.body import is_plain
from dale_loaders.grids.csv_blocks import Block, read_block
from dale_loaders.grids.csv_body import PADDED, Span, block_size, blocks_of, data_part, joined, priced
from dale_loaders.grids.csv_file import CsvFile, CsvParams
from dale_loaders.grids.csv_head import count_lines
from dale_loaders.grids.csv_piece import CsvPiece
from dale_loaders.grids.shapes import usual_shape
from dale_loaders.grids.suspects import LABEL_COLUMNS, ends_in_sum, may_hold_other_rows, suspect_files
from dale_loaders.grids.table import CELL_BYTES, Fields, require_shape
from dale_loaders.grids.tally import Look
from dale_loaders.source import stop
from dale_loaders.text import Text
from dale_loaders.threads import ahead

# The most values that are held. Past it, the table reads its files again whenever it is used.
HELD_BYTES = 1 << 29
# The most text that is judged as one table.
WHOLE_BYTES = 1 << 27
_EDGE_ROWS = 2_000
_MAX_NOTES = 12


class NotPlainError(Exception):
    """Some rows may not be data, and the files are small enough to be judged whole."""


@dataclass(frozen=True, eq=False)
class _Read:
    """A block as a piece, its wanted fields if its rows are plainly data, and how many lines it has."""

    piece: CsvPiece
    looks: dict[str, Look] | None
    lines: int


def stream(registry: dale.DataRegistry, files: Sequence[CsvFile], params: CsvParams) -> dale.Table:
    """The files as one table, which is unbuilt if its wanted fields are large."""
    return _Pass(registry, files, params).table()


class _Pass:
    def __init__(self, registry: dale.DataRegistry, files: Sequence[CsvFile], params: CsvParams) -> None:
        self.registry, self.files, self.params = registry, files, params
        heads = {
            id(file.header): (file.text.file, file.header, file.layout.width) for file in reversed(files)
        }
        self.fields = Fields(registry, params, reversed(heads.values()))
        self.total, self.done = sum(file.text.size - file.start for file in files), 0
        self.size = block_size(registry, len(self.fields.names))
        self.typist = self.fields.typist(
            {file.layout.delimiter for file in files}, prune=self.total > self.size // 4
        )
        self.shapes: dict[int, dict[str, str]] = {}
        self.notes = [(file.text.file, note) for file in files for note in (*file.notes, *file.header.notes)]

    def table(self) -> dale.Table:
        runs = list(self._runs())
        for run, read in zip(runs, ahead(self._read_together, runs), strict=True):
            if read:
                self._add(*read)
            for file in () if read else run:
                self._take(file)
        texts = [file.text for file in self.files if file.text.path]
        return self.fields.table(self.typist, self.notes, [partial(_require_unchanged, texts)])

    def _runs(self) -> Iterator[list[CsvFile]]:
        """The files in order. Small ones with one header come together, a block at a time."""
        run, size = list[CsvFile](), 0
        for file in self.files:
            size += file.text.size
            if run and (size > self.size or file.header is not run[0].header or not self.params.is_plain):
                yield run
                run, size = [], file.text.size
            run.append(file)
        yield run

    def _read_together(self, run: list[CsvFile]) -> tuple[CsvPiece, dict[str, Look]] | None:
        """Several files as one block, if each line is plainly a row of data."""
        if len(run) == 1:
            return None
        file, spans = run[0], [Span(each.text, each.start, each.text.size) for each in run]
        bodies = [span.read() for span in spans]
        data = priced(self.registry, self.params.file, file.layout, bodies)
        block = read_block(data, file.layout)
        counts = [body.count(b"\n") for body in bodies]
        if sum(counts) != block.cells.height or not self._is_plain(file, block, data, first=True, last=False):
            return None
        for rows in suspect_files(block.cells, counts, self._shapes(file, block.cells)):
            if not is_plain(rows, file.header, first=True, last=True):
                return None
        piece = replace(self._piece(file, spans, counts, block), first_line=file.first_line)
        return piece, self.typist.look(piece.named(block.cells, self.typist.names))

    def _take(self, file: CsvFile) -> None:
        line = file.first_line
        for span, block, read in blocks_of(file, self.size, partial(self._read, file)):
            piece, looks = replace(read.piece, first_line=line), read.looks
            if looks is None or any(line <= skipped < line + read.lines for skipped in self.params.skip_rows):
                piece, looks = self._judged(file, span, block, piece)
            self._add(piece, looks)
            line += read.lines

    def _read(self, file: CsvFile, span: Span) -> tuple[Block, _Read]:
        """Everything that can be done for a block before those above it are known."""
        first, last = span.start == file.start, span.end == file.text.size
        data = priced(self.registry, span.text.file, file.layout, [span.read()])
        places = self.fields.of(file.header, file.layout.width)
        wanted = sorted({*range(LABEL_COLUMNS), *(places[n] for n in self.typist.names if n in places)})
        narrow = 3 * len(wanted) <= 2 * file.layout.width and not (first or last)
        block = read_block(data, file.layout, wanted if narrow else None)
        plain = self._is_plain(file, block, data, first=first, last=last)
        if not plain and block.cells.width < file.layout.width:
            block = read_block(data, file.layout)
            plain = self._is_plain(file, block, data, first=first, last=last)
        piece = self._piece(file, [span], [block.cells.height], block)
        texts = piece.named(block.cells, self.typist.names)
        looks = self.typist.look(texts, verbatim=b"'" not in data) if plain else None
        return block, _Read(piece, looks, count_lines(data) - 1 if block.multiline else block.cells.height)

    def _is_plain(self, file: CsvFile, block: Block, data: bytes, *, first: bool, last: bool) -> bool:
        if block.too_long is not None or block.open_quote is not None or (last and self.params.footer_rows):
            return False
        if block.uneven is not None and not self.params.short_rows:
            return False
        header = file.header
        if block.cells.width < file.layout.width and not header.is_data:
            labels = dict(zip(file.layout.names, header.labels, strict=False))
            header = replace(header, row=replace(header.row, cells=[labels[n] for n in block.cells.columns]))
        cells = block.cells
        if cells.height <= 2 * _EDGE_ROWS or may_hold_other_rows(
            cells, header.labels, self._shapes(file, cells), data
        ):
            return is_plain(cells, header, first=first, last=last)
        top = not first or is_plain(cells.head(_EDGE_ROWS), header, first=True, last=False)
        return top and (not last or is_plain(cells.tail(_EDGE_ROWS), header, first=False, last=True))

    def _shapes(self, file: CsvFile, cells: pl.DataFrame) -> list[str]:
        """What each column mostly holds. One block speaks for the file."""
        known = self.shapes.setdefault(id(file.header), {})
        known |= {
            column.name: usual_shape(column) for column in cells if known.get(column.name, "gap") == "gap"
        }
        return [known[name] for name in cells.columns]

    def _judged(
        self, file: CsvFile, span: Span, block: Block, piece: CsvPiece
    ) -> tuple[CsvPiece, dict[str, Look]]:
        """A block with rows that may not be data, as a table of its own."""
        cells = block.cells.height * file.layout.width * self.total // max(span.end - span.start, 1)
        last, whole = span.end == file.text.size, span.end - span.start == file.text.size - file.start
        fits = self.total <= WHOLE_BYTES and cells * CELL_BYTES + 2 * self.total <= self.registry.free_bytes
        if not whole and (fits or (self.params.footer_rows or 0) >= block.cells.height):
            raise NotPlainError
        if block.cells.width < file.layout.width:
            block = read_block(file.layout.header + span.read(), file.layout)
        params = self.params
        if params.footer_rows and not last:
            params = params.model_copy(update={"footer_rows": None})
        grid = data_part(file, [block], piece.first_line, params, last=last).grid
        if (
            last
            and not whole
            and params.totals != "keep"
            and params.footer_rows is None
            and ends_in_sum(grid.cells)
        ):
            if params.totals is None:
                problem = (
                    f"may have totals on {grid.place(-1)}. Set totals to 'skip' to leave the row out, or to "
                    "'keep' if it is data."
                )
                raise stop(file.text.file, problem, ["totals"], grid.lines()[-1])
            grid = grid.between(0, grid.cells.height - 1).note(f"Skipped {grid.place(-1)} as totals.")
        self.notes += [(file.text.file, note) for note in grid.notes if whole or len(self.notes) < _MAX_NOTES]
        piece = replace(piece, kept=joined([block], piece.first_line).lines().is_in(grid.lines().implode()))
        return piece, self.typist.look(piece.named(block.cells, self.typist.names))

    def _piece(self, file: CsvFile, spans: list[Span], counts: list[int], block: Block) -> CsvPiece:
        # The fields that only other files have are filled out too.
        require_shape(self.registry, self.params.file, len(self.typist.names), block.cells.height)
        field, kept = self.params.file_field, None
        if all(block.cells.null_count().row(0)):
            kept = block.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        return CsvPiece(
            spans,
            counts,
            file.layout,
            self.fields.of(file.header, file.layout.width),
            field,
            [self.fields.file_name(span.text.file) for span in spans] if field else [],
            block.tidy,
            block.padded,
            None if kept is None or kept.all() else kept,
            in_folder=file.text.file != self.params.file,
        )

    def _add(self, piece: CsvPiece, looks: dict[str, Look]) -> None:
        self.typist.add(piece, looks)
        self.done += sum(span.end - span.start for span in piece.spans)
        self.notes += [(piece.spans[0].text.file, PADDED)] * piece.padded
        expected = self.typist.nbytes * self.total // max(self.done, 1)
        # On a cluster it is the workers that should hold the rows.
        most = HELD_BYTES // 32 if self.registry.runner else HELD_BYTES
        if self.typist.keep and expected > min(most, self.registry.free_bytes // 2):
            self.typist.let_go()


def _require_unchanged(texts: Sequence[Text]) -> None:
    for text in texts:
        text.read(0, 0)
