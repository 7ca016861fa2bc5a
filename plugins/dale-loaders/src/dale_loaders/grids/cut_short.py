"""A file that ends in the middle of its last cell. The row then has all its cells, and one is wrong."""

import re

from dale_loaders.grids.csv_file import CsvFile, CsvParams
from dale_loaders.grids.words import TOTAL_WORDS
from dale_loaders.source import stop

_TAIL_BYTES, _BYTES_AT_ONCE = 1 << 14, 1 << 24
_ZEROS = str.maketrans("123456789", "0" * 9)
# How many rows above must agree that the cell has decimals, holds a figure, or is never empty.
_ROWS_FOR_CENTS, _ROWS_FOR_A_FIGURE, _ROWS_FOR_A_GAP = 4, 2, 20


def require_whole(file: CsvFile, params: CsvParams) -> None:
    """Stop if the last line has no end, and its last cell is only the start of what the others hold."""
    text = file.text
    if params.short_rows or params.footer_rows is not None or params.picks_part:
        return
    tail = text.read(max(text.size - _TAIL_BYTES, file.start), text.size).decode(errors="replace")
    if tail.endswith(("\n", "\r", '"')):
        return
    *lines, last = tail.splitlines()[text.size - _TAIL_BYTES > file.start :] or [""]
    delimiter = file.layout.delimiter
    if last.count(delimiter) != file.layout.width - 1 or re.search(TOTAL_WORDS, last):
        return
    *cells, cell = (line.rpartition(delimiter)[2].strip().translate(_ZEROS) for line in (*lines, last))
    if _is_cut(cell, cells):
        end = b"\n" if "\n" in tail else b"\r"
        starts = range(0, text.size, _BYTES_AT_ONCE)
        line = 1 + sum(text.read(start, start + _BYTES_AT_ONCE).count(end) for start in starts)
        problem = (
            f"at line {line} has a short last cell and no line end, so it seems to be cut short. Fetch it "
            "again. To go on without that line set footer_rows to 1, or if it is whole set short_rows to "
            "'keep'."
        )
        raise stop(
            text.file, problem, ["footer_rows", "short_rows"], line, found=last.rpartition(delimiter)[2]
        )


def _is_cut(cell: str, above: list[str]) -> bool:
    """Whether a cell stops before a part that all those above it have. Every digit is given as 0."""
    if not cell:
        are_figures = all("0" in each for each in above)
        return all(above) and len(above) >= (_ROWS_FOR_A_FIGURE if are_figures else _ROWS_FOR_A_GAP)
    if len(above) > 1 and len(set(above)) == 1 and re.match("0+[-/.]0+[-/.]0", above[0]):
        return cell != above[0] and above[0].startswith(cell)
    cents = {re.sub("^.*0(?=[.,]0+$)", "", each) for each in above}
    if len(above) < _ROWS_FOR_CENTS or len(cents) > 1 or not re.fullmatch("[.,]00+", end := cents.pop()):
        return False
    return cell.endswith(("0", end[0])) and not cell.endswith(end) and end[0] + "0" * len(end) not in cell
