"""Chooses a workbook's sheet and reads it as a table."""

import re
from dataclasses import replace

import dale
from dale_loaders.grids.book import Book, is_workbook
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.header import HEAD_ROWS, Header, field_names
from dale_loaders.grids.indents import MAX_ROWS, depths_of
from dale_loaders.grids.load_csv import text_part
from dale_loaders.grids.markup import IS_MARKUP, read_markup
from dale_loaders.grids.merged import with_merged_labels
from dale_loaders.grids.names import listed, matched
from dale_loaders.grids.options import LoadExcelParams
from dale_loaders.grids.pick import find_table
from dale_loaders.grids.table import Part, part_of, to_table
from dale_loaders.source import decoded, read_bytes, require_content, stop

_COVER = re.compile(r"(?i)read ?me|cover(?: ?(?:page|sheet))?|about|instructions|contents")


def read_workbook(registry: dale.DataRegistry, params: LoadExcelParams) -> dale.Table:
    """The table on the chosen sheet of each file."""
    files = registry.files.members(params.file)
    parts = (_part(registry, params.model_copy(update={"file": file})) for file in files)
    return to_table(registry, parts, params)


def _part(registry: dale.DataRegistry, params: LoadExcelParams) -> Part:
    source = require_content(params.file, read_bytes(registry, params.file))
    if is_workbook(source.data):
        book = Book(registry, params.file, source.data)
        sheet, grid = _chosen_sheet(book, params)
        header, grid = find_table(grid.note(*source.notes), params)
        if params.sheet is None:
            _require_only_sheet(book, sheet, header, params.file)
    else:
        source = decoded(params.file, source)
        if not IS_MARKUP.match(source.data):
            return _text_part(registry, params)
        grid = read_markup(registry, params.file, source.data)
        header, grid = find_table(grid.note(*source.notes), params)
    grid = with_merged_labels(_trimmed(_with_indents(grid), header, params), header, params)
    return part_of(grid, header, params)


def _text_part(registry: dale.DataRegistry, params: LoadExcelParams) -> Part:
    try:
        return text_part(registry, params)
    except dale.LoadError as error:
        # The repair may be a delimiter or an encoding, which only that loader takes.
        raise error.within("This is text, so load it with load_csv") from None


def visible_sheets(registry: dale.DataRegistry, file: str) -> list[str]:
    """The sheets that a person sees. Of several files, the first speaks for all."""
    member = registry.files.members(file)[0]
    data = read_bytes(registry, member).data
    return Book(registry, member, data).visible if is_workbook(data) else []


def _chosen_sheet(book: Book, params: LoadExcelParams) -> tuple[str, Grid]:
    """The sheet that is named, or else the first with values that is not a cover page."""
    covers = []
    for name in book.visible or book.names[:1] if params.sheet is None else [_named(book, params)]:
        grid = book.read(name, params)
        if name in book.visible and (others := [other for other in book.visible if other != name]):
            grid = grid.note(f"Read sheet {dale.quote(name)}; the workbook also has {listed(others)}.")
        filled = [column.drop_nulls() for column in grid.cells if column.null_count() < len(column)]
        prose = len(filled) == 1 and filled[0].head(2).str.contains(r"\S \S+ \S").all()
        if filled and (grid.cells.height > HEAD_ROWS or not (prose or _COVER.fullmatch(name))):
            return name, grid
        covers += [(name, grid)] if filled else []
    if not covers:
        raise stop(params.file, "has no values where they were looked for. Set sheet to another.", ["sheet"])
    return covers[0]


def _require_only_sheet(book: Book, sheet: str, header: Header, file: str) -> None:
    """Stop if other sheets have the same columns, as monthly sheets do. The first is then only a part."""
    names = list(filter(None, header.labels))
    others = [other for other in book.visible if other != sheet and len(names) > 1]
    if twins := [other for other in others if _goes_on(book, other, names)]:
        problem = (
            f"has the same columns on sheets {listed([sheet, *twins])}. Set sheet to the one that you mean. "
            "To use them all, load each by its sheet and stack them with concat."
        )
        raise stop(file, problem, ["sheet"])


def _goes_on(book: Book, sheet: str, names: list[str]) -> bool:
    """Whether a sheet has a row of these names, in any order, with rows below it."""
    try:
        rows = [filled for row in book.first_rows(sheet, HEAD_ROWS) if (filled := list(filter(None, row)))]
    except dale.DaleError:
        # A sheet that cannot be read is no reason to refuse one that can.
        return False
    return any(len(row) == len(names) == len(matched(row, names)) for row in rows[:-1])


def _named(book: Book, params: LoadExcelParams) -> str:
    wanted = params.sheet
    if isinstance(wanted, int) and 1 <= wanted <= len(book.names):
        return book.names[wanted - 1]
    # Sheet names are distinct whatever their case.
    for name in book.names:
        if name.strip().casefold() == str(wanted).strip().casefold():
            return name
    problem = f"has no sheet {dale.quote(wanted)}. {dale.suggest(str(wanted), book.visible)}"
    raise stop(params.file, problem, ["sheet"])


def _with_indents(grid: Grid) -> Grid:
    """The grid with the indentation of its first column, by spaces or by the cells' alignment."""
    filled = ((at, text) for at, text in enumerate(grid.cells, 1) if text.null_count() < len(text))
    if grid.cells.height > MAX_ROWS or (first := next(filled, None)) is None:
        return grid
    depths = dict(zip(grid.lines(), depths_of(first[1]), strict=True))
    for column, line, depth in () if grid.aligned is None else grid.aligned.rows():
        if column == first[0] and line in depths:
            depths[line] += int(depth)
    return replace(grid, indents={line: depth for line, depth in depths.items() if depth})


def _trimmed(grid: Grid, header: Header, params: LoadExcelParams) -> Grid:
    """A sheet does not show the spaces around a text, so they must not part one value from another."""
    names = field_names([*header.labels, *[""] * grid.cells.width])[0]
    as_written = matched([name for name, kind in params.types.items() if kind == "text"], names).values()
    padded = [
        text.str.strip_chars(" ")
        for name, text in zip(names, grid.cells, strict=False)
        if name not in as_written and (text.str.starts_with(" ") | text.str.ends_with(" ")).any()
    ]
    if not padded:
        return grid
    return replace(grid, cells=grid.cells.with_columns(padded)).note("Dropped the spaces around text.")
