"""Rows of text that stand among the data: the header again, units, headings and remarks."""

import re

import polars as pl

from dale_loaders.grids.block import Block, Finding, all_of, any_of, is_word, places, where
from dale_loaders.grids.shapes import CURRENCY, RULE, sample, shape_of

_UNIT = (
    rf"\(\D+\)|\[\D+\]|-|%|°[CF]|{CURRENCY}"
    r"|[kmcµ]?[gmlsWV](?:[23²³]|/[a-z]+)?|h|min|sec|kWh|lbs?|pcs|units|days"
)
_DRAWN = rf"^(?:```|{RULE}|={{3,}}|\([0-9]+ rows?(?: affected)?\))$"
_MARKED = r"^(?:[*†‡©]|# |\(?[0-9a-z]\) |\[[0-9]\]|(?i:notes?|sources?|quelle|fuente)\s*:)"
_MAX_FOOTER = 30
_MAX_LABEL_ROWS = 3


def repeated_headers(block: Block) -> Finding:
    """Exports that were joined end to end repeat their header."""
    named = [(place, label) for place, label in enumerate(block.labels[: block.cells.width]) if label]
    if len(named) < 2:
        return Finding()
    place, label = named.pop()
    rows = where(block.cells.to_series(place) == label)
    for place, label in named:
        if rows.is_empty():
            break
        # Each export may bring its byte-order mark, which also hides a quote.
        spellings = [label, f"\ufeff{label}", f'\ufeff"{label}"']
        rows = rows.filter(block.cells.to_series(place).gather(rows).is_in(spellings))
    return Finding(rows)


def units(block: Block) -> Finding:
    """A first row such as `,kg,(EUR)`."""
    if not block.first or block.height < 2 or len(block.columns) < 2:
        return Finding()
    filled = [(place, column[0]) for place, column in enumerate(block.columns) if column[0]]
    if not all(re.fullmatch(_UNIT, cell) for _, cell in filled):
        return Finding()
    pairs = [(cell, block.shapes[place]) for place, cell in filled]
    over_numbers = any(shape == "number" and cell != "-" for cell, shape in pairs)
    over_words = any(shape == "word" and cell[0] not in "-([" for cell, shape in pairs)
    return Finding(places([0] if over_numbers and not over_words else []))


def label_rows(block: Block) -> Finding:
    """Rows with a different word in each column of numbers or dates, as a second row of names has."""
    values = block.values
    if not values:
        return Finding(unsure=places([0] if block.first and _asks_questions(block) else []))
    # Digits sort before letters, which makes this a cheap first test.
    rows = where(values[0] >= "A") if len(values) > 1 else places()
    if len(rows):
        words = pl.DataFrame([column.gather(rows) for column in values])
        distinct = words.select(pl.concat_list(pl.all()).list.n_unique() == words.width).to_series()
        rows = rows.filter(all_of([is_word(column) for column in words], len(rows)) & distinct)
    top = range(min(_MAX_LABEL_ROWS, block.height - 1) if block.first and block.labels else 0)
    count = next((row for row in top if not _is_second_header(block, row)), len(top))
    return Finding(unsure=pl.concat([places(range(count)), rows]).unique().sort())


def lone_texts(block: Block) -> Finding:
    """Rows with one piece of text and nothing else: headings, footnotes and drawn lines."""
    rows = block.lone
    if len(block.columns) == 1 and block.last and block.height > 1:
        drawn = re.search(_DRAWN, block.columns[0][-1])
        return Finding(places([block.height - 1] if drawn else []))
    if rows.is_empty() or len(rows) == block.height:
        return Finding()
    count = len(rows)
    others = pl.repeat(True, block.height, eager=True).scatter(rows, False)
    text = block.cells[rows].select(pl.coalesce(pl.all())).to_series().str.strip_chars()
    misplaced = numbered = any_of([], count)
    longer = pl.zeros(count, pl.Int64, eager=True)
    for column in block.columns:
        if (here := column.gather(rows).is_not_null()).any():
            rest = column.filter(others)
            shapes = {shape_of(cell) for cell in sample(rest)}
            misplaced |= here & ("word" not in shapes)
            numbered |= here & text.str.contains(" [0-9]") & (not rest.head(1000).str.contains("[0-9]").any())
            usual = rest.str.count_matches(" ", literal=True).max() or 0
            longer += (text.str.count_matches(" ", literal=True).cast(pl.Int64) - usual) * here.cast(pl.Int64)
    # A lone number or date is a record with gaps.
    odd = text.filter(misplaced).unique().head(1000)
    misplaced &= text.is_in([cell for cell in odd if shape_of(cell) == "word"])
    worded = text.str.contains(r"\pL") & (misplaced | ~text.str.contains(r"^\S*[0-9]\S*$"))
    apart = rows.is_in(block.apart.implode()) & worded
    marked = (text.str.contains(_MARKED) | text.str.contains(": ", literal=True)) & (longer > 0)
    prose = (longer > 1) & worded
    trailing = (rows + pl.int_range(count, 0, -1, eager=True) == block.height) & block.last
    trailing &= rows >= block.height - _MAX_FOOTER
    # Once one of the last rows is a remark, so are those below it.
    remark = (prose & (apart | misplaced | marked)) | (marked & (apart | misplaced))
    sure = text.str.contains(_DRAWN) | (trailing & ((trailing & remark).cum_sum() > 0))
    unsure = misplaced | marked | (apart & (~trailing | text.str.contains(" "))) | (prose & trailing)
    unsure |= numbered & (longer > 0)
    # Where rows often hold one cell, as in a sparse table, one more means nothing.
    if count * 2 > block.height + 2 * trailing.sum():
        unsure &= trailing
    elif _heads_sections(block, rows.filter(worded & ~sure)):
        unsure |= worded
    return Finding(rows.filter(sure), rows.filter(unsure & ~sure))


def details(block: Block) -> Finding:
    """Last rows such as `Printed by:,Ann`, if the rows above them do not start like that."""
    if not block.last or len(block.columns) < 2:
        return Finding()
    ends = block.columns[0].tail(_MAX_FOOTER).str.ends_with(":").fill_null(False)
    count = int(ends.sum())
    found = count < len(ends) and ends.tail(count).all()
    return Finding(unsure=places(range(block.height - count, block.height) if found else ()))


def footer(block: Block) -> Finding:
    """Last rows that an empty row sets apart, if none of them fits the table."""
    if not block.last or block.apart.is_empty() or block.height - block.apart[-1] > _MAX_FOOTER:
        return Finding()
    rows = places(range(block.apart[-1], block.height))
    above = Block(block.cells.head(rows[0]), block.labels)
    unfit = [
        block.cells[column.name].gather(rows).is_null() for column in above.columns if not column.has_nulls()
    ]
    unfit += [is_word(block.cells[column.name].gather(rows)) for column in above.values]
    # A footer's label, such as `Prepared by`, has a space or a colon. A record with a gap seldom does.
    named = block.cells[rows].select(pl.coalesce(pl.all()).str.contains(r"\pL[ :]").any()).item()
    return (
        Finding(unsure=rows) if named and above.height > 1 and any_of(unfit, len(rows)).all() else Finding()
    )


def _is_second_header(block: Block, row: int) -> bool:
    """Whether a row has words above all the values, and no cell that comes again in its column."""
    cells = [column[row] for column in block.values]
    if not any(cells) or any(cell and shape_of(cell) != "word" for cell in cells):
        return False
    if len(cells) == 1 and (
        re.search("[0-9]", cells[0]) or is_word(block.values[0][_MAX_LABEL_ROWS:1000]).any()
    ):
        return False
    if len(cells) > 1 and len(set(filter(None, cells))) < 2:
        return False
    return not any((column[row + 1 : 1000] == column[row]).any() for column in block.columns if column[row])


def _asks_questions(block: Block) -> bool:
    """Whether the first row, and no other near it, has questions, as a survey's labels do."""
    asks = [column.head(100).str.ends_with("?").fill_null(False) for column in block.columns]
    return block.height > 2 and sum(column[0] and column.sum() == 1 for column in asks) > 1


def _heads_sections(block: Block, rows: pl.Series) -> bool:
    """Whether the table starts with a lone cell and has more of them, each above a run of full rows."""
    if not block.first or len(rows) < 2 or rows[0] != 0:
        return False
    runs = rows.shift(-1, fill_value=block.height) - rows - 1
    return bool((runs >= 1).all() and (len(block.columns) > 2 or (runs > 1).sum() * 2 > len(runs)))
