"""Which row names the columns, and the field names that it gives."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import dale
from dale_loaders.grids.shapes import shape_of

# How many rows, not counting empty ones, are searched for the header and compared with it.
HEAD_ROWS = 60
_ROWS_COMPARED = 8
_COLUMNS_COMPARED = 60
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[a-z]+|https?://\S+|(?:[0-9]{1,3}\.){3}[0-9]{1,3}")


@dataclass(frozen=True)
class Row:
    """One of a file's first rows. An empty cell is `""`."""

    line: int
    cells: Sequence[str]

    @cached_property
    def filled(self) -> list[str]:
        """The cells that hold something."""
        return [cell for cell in self.cells if cell]

    @cached_property
    def extent(self) -> int:
        """The number of cells up to the last that holds something."""
        return max((place for place, cell in enumerate(self.cells, 1) if cell), default=0)

    @cached_property
    def kinds(self) -> list[str]:
        """What each of the first cells looks like."""
        return [_kind(cell) for cell in self.cells[:_COLUMNS_COMPARED]]


@dataclass(frozen=True)
class Header:
    """The row that names the columns or, if none does, the first row of data."""

    row: Row
    is_data: bool = False
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


def find_header(rows: list[Row], header_row: int | None, unit: str) -> Header:
    """The header among a file's first rows, none of which is empty."""
    if header_row == 0:
        return Header(rows[0], is_data=True)
    if header_row is not None:
        chosen = next((row for row in rows if row.line == header_row), None)
        if chosen is None:
            raise dale.LoadError(
                f"header_row is {header_row}, but nothing starts on that {unit}. Count from 1."
            )
        return Header(chosen)
    start = _table_start(rows)
    row, notes = rows[start], ()
    where = f"{unit} {row.line}"
    skipped = (f"Skipped what is above {where} as a title; set header_row if it is not.",) if start else notes
    if _is_heading(row, rows[start + 1 :]):
        doubt = f"The header seems to be {where}, but that could be data. If so, set header_row to "
        if _may_be_header(rows[:start], row, rows[start + 1 :]):
            return Header(row, False, skipped, (f"{doubt}{rows[0].line}.",))
        return Header(row, False, skipped, (f"{doubt}0.",) if _may_be_data(row, rows[start + 1 :]) else ())
    warning = (
        f"There seems to be no header, since {where} looks like data; fields are named by position. "
        f"Set header_row to {row.line} if it is the header, or to 0 if there is none."
    )
    return Header(row, True, skipped, (warning,))


def field_names(labels: Sequence[str]) -> tuple[list[str], list[str], list[str]]:
    """A distinct name for each label; those of them that were blank; those that were repeats."""
    labels = [" ".join(label.split()) if "\n" in label else label.strip() for label in labels]
    taken, uses = set(labels), Counter[str]()
    names, blanks, repeats = list[str](), list[str](), list[str]()
    for place, label in enumerate(labels, 1):
        name = stem = label or f"column_{place}"
        if not label or uses[stem]:
            while name in taken:
                uses[stem] = max(uses[stem], 1) + 1
                name = f"{stem}_{uses[stem]}"
            (repeats if label else blanks).append(name)
        uses[stem] = max(uses[stem], 1)
        taken.add(name)
        names.append(name)
    return names, blanks, repeats


def _kind(cell: str) -> str:
    shape = shape_of(cell)
    if shape == "number" and _YEAR.fullmatch(cell):
        return "year"
    if shape != "word" or len(cell) > 200:
        return shape
    if _ADDRESS.fullmatch(cell):
        return "address"
    return "code " + re.sub("[0-9]+", "0", cell) if re.search("[0-9]{3}", cell) else "word"


def _table_start(rows: list[Row]) -> int:
    """The first row that is fuller than all above it, if those are a title or export details."""
    start, fullest = 0, len(rows[0].filled)
    for place, row in enumerate(rows[1:], 1):
        above, below = rows[start:place], rows[place + 1 :][:_ROWS_COMPARED]
        if len(row.filled) > fullest:
            fullest = len(row.filled)
            start = place if _starts_table(above, row, below) else start
        elif place == start + 1 and len(set(above[0].filled)) < len(set(row.filled)) == fullest:
            # Group names, each repeated over its columns.
            start = place if _names_every_column(row, below) else start
        elif len(row.filled) == fullest == 2 and row.line > above[-1].line + 1:
            # Details come as pairs, so above a table of two columns only an empty row marks their end.
            start = place if _is_words(row) and _heads_values(row, below) and not _is_table(above) else start
    while start + 1 < len(rows) and _is_remark(rows[start], rows[start + 1]):
        start += 1
    # Where an empty line follows every row, it sets no title apart.
    spaced = len(rows) > 2 and all(row.line > above.line + 1 for above, row in pairwise(rows))
    return 0 if spaced and fullest == 1 else start


def _starts_table(above: list[Row], row: Row, below: list[Row]) -> bool:
    titles = all(len(other.filled) == 1 or _is_remark(other, row) for other in above)
    set_apart = row.line > above[-1].line + 1
    if not below:
        return titles and set_apart
    # One row with too many cells is a fault, and not the start of a wider table.
    width = max(other.extent for other in above)
    if row.extent > width and sum(len(other.cells) > width for other in below) * 2 < len(below):
        return False
    if not _is_heading(row, below):
        return titles and set_apart
    if _is_table(above):
        return False
    if _heads_values(row, below):
        return True
    if len(above) > 3 and not set_apart and len(above[0].cells) == 1 and len(row.filled) == 2:
        return False
    if _heads_values(above[0], [*above[1:], row]) and not set_apart and not titles:
        return False
    sparse = all(len(other.filled) * 2 <= len(row.filled) and other.extent < row.extent for other in above)
    return titles or sparse or (set_apart and row.extent > width)


def _is_table(rows: list[Row]) -> bool:
    """Whether these rows are a header with values of one kind below it, and so are no title."""
    first, *below = rows
    if not _is_words(first) or len(first.filled) < 2 or len(below) < (2 if len(first.filled) == 2 else 1):
        return False
    columns = zip(*(row.kinds for row in below), strict=False)
    kinds = [{"number" if kind == "year" else kind for kind in column} - {"gap"} for column in columns]
    return any(len(found) == 1 and not _is_label(min(found)) for found in kinds)


def _names_every_column(row: Row, below: list[Row]) -> bool:
    """Whether a row is all words, above several rows that have values in more than one column."""
    values = [usual for _, usual in _usual_kinds(row, below) if usual != "gap" and not _is_label(usual)]
    return set(row.kinds) == {"word"} and len(below) > 1 and len(values) > 1


def _is_words(row: Row) -> bool:
    return set(row.kinds) <= {"word", "gap"}


def _is_remark(row: Row, following: Row) -> bool:
    """Whether a row is a comment, a `Label:` with its value, or a title above a single column."""
    first = row.filled[0]
    if first.startswith("```"):
        return True
    is_heading = _is_words(following)
    if first.endswith(":") and len(row.filled) == 2 and row.filled[1][-1] != ":":
        return is_heading or following.filled[0].endswith(":") or len(following.filled) > 2
    if first.startswith("#") and len(first) > 1 and len(row.filled) < len(following.filled):
        return is_heading
    return len(row.filled) == 1 and " " in first and following.line > row.line + 1 and is_heading


def _usual_kinds(row: Row, below: list[Row]) -> list[tuple[str, str]]:
    """Each filled cell's kind, beside the most common kind below it."""
    pairs = []
    for place, kind in enumerate(row.kinds):
        under = [other.kinds[place] for other in below[:_ROWS_COMPARED] if place < len(other.kinds)]
        usual = Counter(other for other in under if other != "gap").most_common(1)
        if kind != "gap":
            pairs.append((kind, usual[0][0] if usual else "gap"))
    return pairs


def _is_label(kind: str) -> bool:
    return kind == "word" or kind.startswith("code")


def _heads_values(row: Row, below: list[Row]) -> bool:
    """Whether some word stands above a column of numbers, dates or the like."""
    return any(
        kind != usual and _is_label(kind) and usual != "gap" and not _is_label(usual)
        for kind, usual in _usual_kinds(row, below)
    )


def _is_heading(row: Row, below: list[Row]) -> bool:
    if _is_words(row) or _heads_values(row, below):
        return True
    pairs = [(kind, usual) for kind, usual in _usual_kinds(row, below) if kind != "word"]
    if all(kind == "year" != usual for kind, usual in pairs) and len(pairs) > 1:
        return True
    numbers = ("number", "year")
    return not any(
        kind == usual or (kind in numbers and usual in numbers) or (usual == "gap" and not _is_label(kind))
        for kind, usual in pairs
    )


def _may_be_header(above: list[Row], row: Row, below: list[Row]) -> bool:
    """Whether the one row skipped as a title could head `row`, which nothing tells from the rows below."""
    if len(above) != 1 or not _is_words(above[0]) or not _is_words(row) or _heads_values(row, below):
        return False
    return len(row.filled) == 1 or row.line == above[0].line + 1


def _may_be_data(row: Row, below: list[Row]) -> bool:
    """Whether columns of values start with a value as often as with a name, or with gaps and no name."""
    columns = zip(*(other.kinds for other in [row, *below[:_ROWS_COMPARED]]), strict=False)
    tops = Counter(
        "gap" if kind == "gap" else "value" if kind in under else "name"
        for place, (kind, *under) in enumerate(columns)
        # An index, as pandas and R write it, has no name.
        if set(under) - {"gap"} in ({"number"}, {"date"}) and (place or kind != "gap")
    )
    return bool(tops) and tops["value"] >= tops["name"]
