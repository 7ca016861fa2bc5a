"""Where a table starts, below any title, comments and export details."""

from itertools import pairwise, zip_longest

from dale_loaders.grids.row import ROWS_COMPARED, Row, is_label


def table_start(rows: list[Row]) -> int:
    """The first row that is fuller than all above it, if those are a title or export details."""
    start, fullest = 0, len(rows[0].filled)
    for place, row in enumerate(rows[1:], 1):
        above, below = rows[start:place], rows[place + 1 :][:ROWS_COMPARED]
        if len(row.filled) > fullest:
            fullest = len(row.filled)
            start = place if _starts_table(above, row, below) else start
        elif len(row.filled) == fullest and row.line > above[-1].line + 1:
            # Only an empty row marks the end of details that are as wide as the table.
            start = place if row.names_columns(below) and not _is_table(above) else start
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
    if not is_heading(row, below):
        return titles and set_apart
    # A row with numbers above numbers is data, if a row above it can name the columns.
    is_data = ("number", "number") in row.beside(below)
    if _is_table(above) or (is_data and not titles and above[-1].names_columns([row, *below])):
        return False
    # A header whose last name is blank is less full than the rows below it.
    may_head = len(above) == 1 and not titles and not set_apart and above[0].is_words
    if may_head and (above[0].outnames([row, *below]) or (row.recurs(below) and not row.familiar)):
        return False
    if row.heads_values(below):
        return True
    if len(above) > 3 and not set_apart and len(above[0].cells) == 1 and len(row.filled) == 2:
        return False
    if above[0].heads_values([*above[1:], row]) and not set_apart and not titles:
        return False
    sparse = all(len(other.filled) * 2 <= len(row.filled) and other.extent < row.extent for other in above)
    return titles or sparse or (set_apart and row.extent > width)


def _is_table(rows: list[Row]) -> bool:
    """Whether these rows are a header with values of one kind below it, and so are no title."""
    first, *below = rows
    # Whatever names its columns, a row of several figures is no detail of an export.
    if any(a.extent == b.extent > 2 and b.kinds[1:].count("number") > 1 for a, b in pairwise(rows)):
        return True
    if len(first.filled) < 2 or len(below) < (2 if len(first.filled) == 2 else 1):
        return False
    if not first.is_words:
        return max(first.extent, len(below)) > 2 and first.names_columns(below)
    if first.familiar == 1 and first.outnames(below):
        return True
    # Export details come as pairs, so several rows of three cells or more are a table even if all words.
    if len(first.filled) > 2 and sum(len(row.filled) == len(first.filled) for row in below) > 1:
        return True
    columns = zip_longest(*(row.kinds for row in below if len(row.filled) > 1), fillvalue="gap")
    kinds = [{"number" if kind == "year" else kind for kind in column} - {"gap"} for column in columns]
    return any(len(found) == 1 and not is_label(min(found)) for found in kinds)


def _is_remark(row: Row, following: Row) -> bool:
    """Whether a row is a comment, a `Label:` with its value, or a title above a single column."""
    first = row.filled[0]
    if first.startswith("```"):
        return True
    is_heading = following.is_words
    if first.endswith(":") and len(row.filled) == 2 and row.filled[1][-1] != ":":
        return is_heading or following.filled[0].endswith(":") or len(following.filled) > 2
    if first.startswith("#") and len(first) > 1 and len(row.filled) < len(following.filled):
        return is_heading
    return len(row.filled) == 1 and " " in first and following.line > row.line + 1 and is_heading


def is_heading(row: Row, below: list[Row]) -> bool:
    """Whether a row is unlike the rows below it, or all words."""
    if row.is_words or row.heads_values(below) or row.heads_by_year(below):
        return True
    pairs = [(kind, usual) for kind, usual in row.beside(below) if kind != "word"]
    numbers = ("number", "year")
    return not any(
        kind == usual or (kind in numbers and usual in numbers) or (usual == "gap" and not is_label(kind))
        for kind, usual in pairs
    )
