"""Which rows name the columns, and the field names that they give."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest

from dale_loaders.grids.options import LayoutParams
from dale_loaders.grids.row import ROWS_COMPARED, Row
from dale_loaders.grids.titles import is_heading, table_start
from dale_loaders.source import stop

__all__ = ["HEAD_ROWS", "Header", "Row", "field_names", "find_header"]

# How many rows, not counting empty ones, are searched for the header and compared with it.
HEAD_ROWS = 60
_MAX_TIERS = 3


@dataclass(frozen=True)
class Header:
    """The row that names the columns or, if none does, the first row of data.

    Attributes:
        row: For a header of several rows, the joined names on the line of the last.
        proven: Whether the rows below show that these are names. If not, they could be someone's data.
    """

    row: Row
    is_data: bool = False
    notes: tuple[str, ...] = ()
    proven: bool = True

    @property
    def labels(self) -> list[str]:
        """The names as written. There are none if there is no header."""
        return [] if self.is_data else list(self.row.cells)


def find_header(rows: list[Row], params: LayoutParams, unit: str, *, strict: bool = True) -> Header:
    """The header among a file's first rows, none of which is empty. If `strict`, a doubt is a stop."""
    rows = [row for row in rows if row.line not in params.skip_rows] or rows
    if params.header_row == 0:
        return Header(rows[0], is_data=True)
    if params.header_row is None and params.header_rows is None and (indexed := _indexed(rows, unit)):
        return indexed
    if params.header_row is None:
        first, last = _header_rows(rows, params.header_rows)
    else:
        first = _place_of(rows, params, unit)
        last = min(first + (params.header_rows or 1), len(rows)) - 1
    row, below = _joined(rows[first : last + 1]), rows[last + 1 :]
    notes = []
    if first and params.header_row is None:
        notes.append(f"Skipped what is above {unit} {rows[first].line} as a title.")
    if last > first:
        notes.append(f"The names are joined from {unit}s {rows[first].line} to {row.line}.")
    elif params.header_row is None:
        if strict and (other := _rival(rows, first)) is not None:
            either = f"{other} if that {unit} is" if other else "0 if there is none"
            problem = (
                f"may have its header on {unit} {row.line}, but that is not certain. "
                f"Set header_row to {row.line} if it is the header, or to {either}."
            )
            raise stop(params.file, problem, ["header_row"], line=row.line, found=row.filled)
        if not is_heading(row, below):
            notes.append(f"There is no header, as {unit} {row.line} is data. Fields are named by position.")
            return Header(row, True, tuple(notes))
    # Only merged cells show that an upper row names groups, and is no banner.
    proven = _is_proven(rows[last], below) and all(upper.merged for upper in rows[first:last])
    return Header(row, False, tuple(notes), proven or params.header_row is not None)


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


def _indexed(rows: list[Row], unit: str) -> Header | None:
    """Tiers of names, and then a row that names only the first columns, as pandas writes its index."""
    place = next(
        (at for at, row in enumerate(rows[: _MAX_TIERS + 1]) if at and row.extent < rows[at - 1].extent), 0
    )
    tiers, index, below = rows[:place], rows[place], rows[place + 1 :]
    count = index.extent
    if place < 2 or index.line != place + 1 or not index.is_words or len(index.filled) < count:
        return None
    tiers = [replace(row, cells=[*[""] * count, *row.cells[count:]]) for row in tiers]
    names = _joined(tiers)
    are_names = all(row.extent > count and row.cells[count] and "number" not in row.kinds for row in tiers)
    # A section's heading looks the same, but is one of several.
    is_index = (index.familiar or not rows[0].cells[0]) and all(row.extent > count for row in below)
    heads = all(kind != usual for kind, usual in tiers[-1].beside(below))
    if not (below and are_names and is_index and heads and names.heads_values(below)):
        return None
    row = Row(index.line, [*index.cells[:count], *names.cells[count:]])
    return Header(row, notes=(f"The names are joined from {unit}s 1 to {index.line}.",), proven=False)


def _place_of(rows: list[Row], params: LayoutParams, unit: str) -> int:
    for place, row in enumerate(rows):
        if row.line == params.header_row:
            return place
    problem = f"has nothing that starts on {unit} {params.header_row}. Count header_row from 1."
    raise stop(params.file, problem, ["header_row"])


def _header_rows(rows: list[Row], count: int | None) -> tuple[int, int]:
    """The places of the header's first and last row. Rows are joined only if the last alone will not do."""
    last = table_start(rows)
    while last + 2 < len(rows) and _is_upper_tier(rows[last], rows[last + 1], rows[last + 2 :]):
        last += 1
    if count is not None:
        first = max(last + 1 - count, 0)
        return first, min(first + count, len(rows)) - 1
    best = first = last
    while first and last - first + 1 < _MAX_TIERS and _has_groups(rows[first - 1], rows[first]):
        first -= 1
        width = max(row.extent for row in rows[first : last + 1])
        if _unnamed(rows[first : last + 1], width) < _unnamed(rows[best : last + 1], width):
            best = first
    return best, last


def _has_groups(upper: Row, lower: Row) -> bool:
    """Whether a row could hold the names of groups of columns, rather than a title or export details."""
    margin = next(place for place, cell in enumerate(lower.cells) if cell)
    is_title = len(upper.filled) == 1 and upper.extent <= margin + 1
    is_detail = upper.filled[0].endswith(":") or "number" in upper.kinds
    return upper.line + 1 == lower.line and not is_title and not is_detail


def _is_upper_tier(upper: Row, lower: Row, below: list[Row]) -> bool:
    """Whether `upper` leaves columns without a name of their own, which `lower` then names."""
    width = max(upper.extent, lower.extent)
    if not _has_groups(upper, lower) or _unnamed([upper, lower], width) >= _unnamed([upper], width):
        return False
    if len(below) > 1 and _unnamed([lower], width) and lower.is_words and below[0].names_columns(below[1:]):
        return True
    named = [kind for kind, usual in lower.beside(below) if kind != usual]
    return lower.names_columns(below) and len(named) > 1


def _unnamed(tiers: list[Row], width: int) -> int:
    """How many of the first columns these rows leave with a blank or repeated name."""
    return width - len(set(_joined(tiers).filled))


def _joined(tiers: list[Row]) -> Row:
    """One row of names such as `2024 Sales`. A group's name covers the columns up to the next."""
    if len(tiers) == 1:
        return tiers[0]
    columns = [list(cells) for cells in zip_longest(*(row.cells for row in tiers), fillvalue="")]
    for level, row in enumerate(tiers[:-1]):
        reach = -1
        for place, (left, cells) in enumerate(pairwise(columns), 1):
            reach = row.merged.get(place - 1, reach)
            spans = place <= reach if row.merged else any(cells[level + 1 :]) and any(left[level + 1 :])
            if spans and not cells[level] and cells[:level] == left[:level]:
                cells[level] = left[level]
    names = [" ".join(dict.fromkeys(filter(None, map(str.strip, cells)))) for cells in columns]
    return Row(tiers[-1].line, names)


def _rival(rows: list[Row], place: int) -> int | None:
    """Another `header_row` that fits the file as well as the row at `place` does."""
    row, below = rows[place], rows[place + 1 :]
    if not is_heading(row, below):
        if len(below) > 1 and below[0].is_words and below[0].heads_values(below[1:]):
            return below[0].line
        # A table of figures by row and column leaves only its corner empty.
        has_corner = not row.cells[0] and len(row.filled) == len(row.cells) - 1 > 2
        is_crossed = has_corner and len(below) > 2 and all(other.cells[0] for other in below)
        return 0 if is_crossed or _counts_up(row, below) else None
    if _has_data_on_top(row, below):
        return 0
    if row.heads_values(below) or row.heads_by_year(below):
        return None
    # From here on the table is words alone, and only the layout can tell.
    if place == 1 and rows[0].is_words and row.is_words:
        top, *more = rows[0].filled
        is_title = not more and ((len(row.filled) > 2 and " " in top) or top.startswith(("```", "# ")))
        if len(row.filled) == 1 or (row.line == rows[0].line + 1 and not is_title):
            return rows[0].line
    if all(re.fullmatch("[a-z][a-z_0-9]*", cell) for cell in row.filled):
        # No title is written as a program names its columns.
        return None
    if not row.familiar and row.recurs([other for other in below if other.cells != row.cells]):
        return 0
    if len(below) > 1 and _names_better(below[0], row, below[1:]):
        return below[0].line
    for above, (other, following) in zip([row, *below[:3]], pairwise(below), strict=False):
        if other.line > above.line + 1:
            # An empty row so near the top may end a title. One after every row is only spacing.
            is_banner = above is row or all(_is_banner(each) for each in rows[place : rows.index(other)])
            return other.line if is_banner and other.is_words and following.line == other.line + 1 else None
    return below[0].line if below and below[0].is_words and _is_banner(row) else None


def _names_better(row: Row, above: Row, below: list[Row]) -> bool:
    """Whether a full row of words reads like a header, and the row above it does not."""
    is_full = row.is_words and len(row.filled) >= len(above.filled)
    return is_full and row.outnames(below) and row.familiar > above.familiar + 0.5


def _is_banner(row: Row) -> bool:
    """Whether a row has a cell such as `Patient: Ann`, `Made by:` or a date, as export details do."""
    return "date" in row.kinds or any(re.match(r"[^:]{1,30}: \S", cell) for cell in row.filled[:2])


def _is_proven(row: Row, below: list[Row]) -> bool:
    pairs = row.beside(below)
    like_data = any(kind == usual != "word" or kind == "address" for kind, usual in pairs)
    heads = row.heads_values(below) or row.heads_by_year(below)
    second = len(below) > 1 and below[0].names_columns(below[1:])
    return heads and not like_data and not second and not any(": " in cell for cell in row.filled)


def _counts_up(row: Row, below: list[Row]) -> bool:
    """Whether a row's numbers run 1, 2, 3 or are its only years, as the names of periods would."""
    numbers = [int(cell) for cell in row.filled if re.fullmatch("[0-9]{1,4}", cell)]
    if len(numbers) > 2 and all(after == before + 1 for before, after in pairwise(numbers)):
        return row.kinds[0] != "number" or numbers[0] == 0 or len(numbers) > 5
    return ("year", "number") in row.beside(below) and all("year" not in other.kinds for other in below)


def _has_data_on_top(row: Row, below: list[Row]) -> bool:
    """Whether columns of values start with a value as often as with a name, or with gaps and no name."""
    columns = zip(*(other.kinds for other in [row, *below[:ROWS_COMPARED]]), strict=False)
    tops = Counter(
        "gap" if kind == "gap" else "value" if kind in under else "name"
        for place, (kind, *under) in enumerate(columns)
        # An index, as pandas and R write it, has no name.
        if set(under) - {"gap"} in ({"number"}, {"date"}) and (place or kind != "gap")
    )
    return bool(tops) and tops["value"] >= tops["name"]
