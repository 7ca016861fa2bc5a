"""Which rows below the header are data. One that surely is not is skipped, and one in doubt is a stop."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

import dale
from dale_loaders.grids import indents, labels, totals, words
from dale_loaders.grids.block import Block, Finding, all_of, any_of, block_of, places, where
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import Header
from dale_loaders.grids.options import LayoutParams, column_letters
from dale_loaders.grids.shapes import shape_of
from dale_loaders.grids.tables import later_tables, table_beside
from dale_loaders.source import stop

_LINES_SHOWN = 8


@dataclass(frozen=True)
class _Sign:
    """A way to find rows that are not data, what to call them, and the option that settles them.

    A row that `is_header` may be this table's true header, or the next table's.
    """

    find: Callable[[Block], Finding]
    what: str
    option: str | None
    is_header: bool = False


@dataclass(frozen=True, eq=False)
class _Found:
    """The rows that a sign found in a grid."""

    sign: _Sign
    grid: Grid
    finding: Finding


_SIGNS = (
    # This comes first, since a heading that is skipped no longer shows whose rows are below it.
    _Sign(indents.indented_parts, "indented parts of the row above", "totals"),
    _Sign(labels.repeated_headers, "the header again", None),
    _Sign(labels.drawn_lines, "drawn lines", None),
    _Sign(labels.units, "units", "labels"),
    _Sign(labels.lone_texts, "headings or remarks", "labels"),
    _Sign(totals.totals, "totals", "totals"),
    _Sign(labels.label_rows, "labels, like a second header", "labels", is_header=True),
    _Sign(labels.field_headings, "headings or remarks", "labels"),
    _Sign(labels.misfits, "headings or remarks", "labels"),
    _Sign(labels.footer, "headings or remarks", "labels"),
    _Sign(labels.trailer, "totals", "totals"),
)


def is_plain(cells: pl.DataFrame, header: Header, *, first: bool, last: bool) -> bool:
    """Whether `data_rows` would keep every row of this batch but the empty ones."""
    block, _ = block_of(cells, header.labels, first=first, last=last)
    if not block.height:
        return True
    if later_tables(block) or table_beside(block) is not None:
        return False
    return not any(sign.find(block) for sign in _SIGNS)


def data_rows(grid: Grid, header: Header, params: LayoutParams) -> tuple[Grid, Header]:
    """The grid without the rows that are not data."""
    short = None if grid.uneven is None else grid.lines().gather(grid.uneven)
    grid = grid.note(*header.notes)
    if params.skip_rows:
        grid = grid.without(grid.lines().is_in(params.skip_rows))
    block, empty = block_of(grid.cells, header.labels)
    if empty is not None:
        inside = not empty.tail(int(empty.sum())).all()
        grid = grid.without(empty).note(*["Skipped empty rows."] * inside)
    if params.footer_rows:
        grid, block = _without(grid, block, places(range(block.height)[-params.footer_rows :]))
    if block.height:
        grid, block = _one_table(grid, block, params)
    if params.labels != "keep":
        _require_no_breakdown(grid, block, params.file)
    if grid.indents:
        depths = grid.lines().replace_strict(grid.indents, default=0, return_dtype=pl.Int64)
        block = replace(block, indents=depths)
    grid, block = _only_data(grid, block, params)
    if short is not None and params.short_rows is None:
        _require_even(grid, block, short, params.file)
    if grid.unsaved is not None:
        _require_calculated(grid, header, grid.unsaved, params.file)
    return grid, header


def _one_table(grid: Grid, block: Block, params: LayoutParams) -> tuple[Grid, Block]:
    if params.range is None and (gap := table_beside(block)) is not None:
        last = column_letters(block.cells.width)
        raise stop(
            params.file,
            f"seems to hold tables side by side. Set range to 'A:{column_letters(gap)}' or "
            f"'{column_letters(gap + 2)}:{last}' for one of them, or to 'A:{last}' if they are one table.",
            ["range"],
        )
    if not (heads := later_tables(block)):
        return grid, block
    if params.table != "all":
        raise stop(
            params.file,
            f"seems to start another table on {grid.place(heads[0].start)}. Set table to 1 or 2 to read one "
            "of them, or to 'all' if the same table goes on there.",
            ["table"],
            line=grid.lines()[heads[0].start],
        )
    # A later header that differs from the first stays, for the checks on labels to judge.
    titles = places([row for head in heads for row in head[:-1]])
    note = [f"Skipped {_named(grid.unit, grid.lines().gather(titles))} as titles."] if len(titles) else []
    return _without(grid.note(*note), block, titles)


def _only_data(grid: Grid, block: Block, params: LayoutParams) -> tuple[Grid, Block]:
    """Skip what each sign finds. A doubt is raised last, so that one stop names every row at stake."""
    undecided: list[_Found] = []
    for sign in _SIGNS:
        choice = getattr(params, sign.option) if sign.option else "skip"
        if choice is None and params.footer_rows == 0:
            choice = "keep"
        if choice == "keep" or not block.height or not (found := sign.find(block)):
            continue
        undecided += [_Found(sign, grid, found)] * (choice is None)
        way_back = f"; set {sign.option} to 'keep' if that is data" if choice is None else ""
        note = f"Skipped {_named(grid.unit, grid.lines().gather(found.rows))} as {sign.what}{way_back}."
        grid, block = _without(grid.note(note), block, found.rows)
    if any(len(each.finding.unsure) for each in undecided):
        raise _unsure(undecided, params)
    return grid, block


def _unsure(undecided: list[_Found], params: LayoutParams) -> dale.LoadError:
    doubts = [each for each in undecided if len(each.finding.unsure)]
    grid, row = doubts[0].grid, doubts[0].finding.unsure[0]
    line, settle = grid.lines()[row], list(dict.fromkeys(str(each.sign.option) for each in doubts))
    problems, most = [], 0
    for option in settle:
        # `keep` keeps every such row, including those that would have been skipped without asking.
        own = [
            each.grid.lines().gather(each.finding.rows) for each in undecided if each.sign.option == option
        ]
        lines = pl.concat(own).sort()
        what = next(each.sign.what for each in doubts if each.sign.option == option)
        problems.append(
            f"may have {what} on {_named(grid.unit, lines)}. Set {option} to 'skip' to leave such rows out, "
            "or to 'keep' if they are data."
        )
        most = max(most, len(lines))
    problem = " It also ".join(problems)
    if most > 1:
        problem += " If only some are data, keep them and list the others in skip_rows."
        settle.append("skip_rows")
    if doubts[0].sign.is_header and row == 0:
        problem += f" If what is above {grid.place(0)} is a title, set header_row to {line}."
        settle.append("header_row")
    elif doubts[0].sign.is_header and params.range is None:
        problem += f" If another table starts there, set range to '1:{line - 1}' or '{line}:'."
        settle.append("range")
    return stop(params.file, problem, settle, line=line, found=[cell for cell in grid.cells.row(row) if cell])


def _require_no_breakdown(grid: Grid, block: Block, file: str) -> None:
    """Stop at a heading such as `Of which:`. To skip it alone would count the rows under it twice."""
    if block.lone.is_empty():
        return
    heads = block.cells[block.lone].select(pl.coalesce(pl.all()).str.contains(words.PART)).to_series()
    for row in block.lone.filter(heads).head(1):
        problem = (
            f"has a heading on {grid.place(row)} over rows that are parts of another. List it and them in "
            "skip_rows, or set labels to 'keep' to load them all."
        )
        raise stop(file, problem, ["skip_rows", "labels"], line=grid.lines()[row])


def _require_even(grid: Grid, block: Block, lines: pl.Series, file: str) -> None:
    """Stop at a row with too few cells, unless the kinds of its cells show that none has moved left."""
    rows = where(grid.lines().is_in(lines.implode()))
    unproven = all_of([], len(rows))
    for place, (column, shape) in enumerate(zip(block.columns, block.shapes, strict=True)):
        if len(rows) and shape in ("number", "date") and shape not in block.shapes[place + 1 :]:
            # If a short row's last cell fits only this column, no earlier cell is missing.
            own = column.gather(rows)
            after = [other.gather(rows).is_not_null() for other in block.columns[place + 1 :]]
            alike = own.str.replace_all("[1-9]", "1")
            fits = [cell for cell in alike.drop_nulls().unique() if shape_of(cell) == shape]
            unproven &= ~alike.is_in(fits).fill_null(False) | any_of(after, len(rows))
    if not unproven.any():
        return
    row = rows.filter(unproven)[0]
    raise stop(
        file,
        f"has rows with fewer or more cells than the header, first on {grid.place(row)}. If only their last "
        "cells are left out, set short_rows to 'keep'. Otherwise repair them, or list them in skip_rows.",
        ["short_rows", "skip_rows"],
        line=grid.lines()[row],
    )


def _require_calculated(grid: Grid, header: Header, unsaved: pl.DataFrame, file: str) -> None:
    """Stop at a formula with no value, if it is in the header or the data."""
    used = [at for at, column in enumerate(grid.cells, 1) if column.null_count() < len(column)]
    in_rows = pl.col("line").is_in(grid.lines().implode()) | (pl.col("line") == header.row.line)
    for column, line in unsaved.filter(in_rows & pl.col("column").is_in(used)).head(1).rows():
        raise stop(
            file,
            f"has formulas that were never calculated, first in {column_letters(column)}{line}. Open it in a "
            "spreadsheet, recalculate and save it. Or set formulas to 'missing' to do without their values, "
            "or to 'saved' if a saved 0 is the true value.",
            ["formulas"],
            line=line,
        )


def _without(grid: Grid, block: Block, rows: pl.Series) -> tuple[Grid, Block]:
    if rows.is_empty():
        return grid, block
    if rows[0] == block.height - len(rows):
        # Rows at the end can go without a copy of the rest.
        return grid.between(0, rows[0]), block.head(rows[0])
    others = block.other_than(rows)
    grid = grid.without(~others)
    return grid, block.kept(others, grid.cells)


def _named(unit: str, lines: pl.Series) -> str:
    """Such as `lines 4, 9`, with the later ones counted."""
    more = f" and {len(lines) - _LINES_SHOWN:,} more" if len(lines) > _LINES_SHOWN else ""
    return f"{unit}{'s' * (len(lines) > 1)} {', '.join(map(str, lines.head(_LINES_SHOWN)))}{more}"
