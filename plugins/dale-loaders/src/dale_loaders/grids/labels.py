"""Rows of text that stand among the data: the header again, units, headings and remarks."""

import re

import polars as pl

from dale_loaders.grids import words
from dale_loaders.grids.block import Block, Finding, all_of, any_of, is_word, places, where
from dale_loaders.grids.shapes import CURRENCY, RULE, sample, shape_of

_UNIT = (
    rf"\(\D+\)|\[\D+\]|-|%|°[CF]|{CURRENCY} ?(?:['’]?000s?|[kKmM]|bn)?"
    r"|[kmcµ]?[gmlsWV](?:[23²³]|/[a-z]+)?|h|min|sec|kWh|lbs?|pcs|units|days"
)
_DRAWN = rf"^(?:```|{RULE}|={{3,}}|\([0-9]+ rows?(?: affected)?\))$"
_MARKED = r"^(?:[*†‡©¹²³]|# |\(?[0-9a-z]\) |\[[0-9]\]|[a-z] \p{Lu}|(?i:notes?|sources?|quelle|fuente)\s*:)"
# Every longer word has a capital, as in a name or a title.
_NAME = r"^(?:(?:[^\s\p{Ll}]\S*|\S{1,3})(?: +|$))+$"
_COUNT = re.compile(r"(?i)(?:(?:row|record|line) )?count|(?:number of |no\. of )?(?:rows|records)")
_TRAILER = re.compile(r"(?i)(trlr?|trailer|footer|eof)|t|tr|end|z|9+")
_CLOSES_COLUMN = rf"(?i)^(?:{words.TOTAL}|sum|count|notes?|sources?)(?::| +\W?[0-9])"
_MAX_FOOTER = 30
_MAX_LABEL_ROWS = 3
_WORDS_IN_A_REMARK = 6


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


def drawn_lines(block: Block) -> Finding:
    """Rows such as `-----,,=====`, which rule off a column of figures."""
    if len(block.columns) < 2 or not block.values:
        return Finding()
    rows = where(block.values[-1].str.starts_with("---") | block.values[-1].str.starts_with("==="))
    if rows.is_empty():
        return Finding()
    drawn = block.cells[rows].select(pl.all_horizontal(pl.all().str.contains(_DRAWN).fill_null(True)))
    return Finding(rows.filter(drawn.to_series()))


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
        second = block.first and (_asks_questions(block) or _adds_to_header(block))
        return Finding(unsure=places([0] if second else []))
    # Digits sort before letters, which makes this a cheap first test.
    rows = where(values[0] >= "A") if len(values) > 1 else places()
    if len(rows):
        cells = pl.DataFrame([column.gather(rows) for column in values])
        distinct = cells.select(pl.concat_list(pl.all()).list.n_unique() == cells.width).to_series()
        rows = rows.filter(all_of([is_word(column) for column in cells], len(rows)) & distinct)
    top = range(min(_MAX_LABEL_ROWS, block.height - 1) if block.first and block.labels else 0)
    count = next((row for row in top if not _is_second_header(block, row)), len(top))
    count = count or int(bool(top) and _adds_to_header(block))
    return Finding(unsure=pl.concat([places(range(count)), rows]).unique().sort())


def lone_texts(block: Block) -> Finding:
    """Rows with one piece of text and nothing else: headings, footnotes and drawn lines."""
    rows = block.lone
    if len(block.columns) == 1 and block.last and block.height > 1:
        return _below_one_column(block)
    if rows.is_empty() or len(rows) == block.height:
        return Finding()
    count, others = len(rows), block.other_than(rows)
    text = block.cells[rows].select(pl.coalesce(pl.all())).to_series().str.strip_chars()
    among_values = among_words = among_phrases = restyled = any_of([], count)
    longer = pl.zeros(count, pl.Int64, eager=True)
    for column in block.columns:
        if (here := column.gather(rows).is_not_null()).any():
            rest = column.filter(others)
            shapes, top = {shape_of(cell) for cell in sample(rest)}, rest.head(1000).drop_nulls()
            among_values |= here & ("word" not in shapes)
            among_words |= here & (shapes == {"word"} and not top.str.contains("[0-9]").any())
            among_phrases |= here & bool(
                top.str.contains(_NAME).not_().sum() * 2 > len(top) and top.str.contains(" ").any()
            )
            restyled |= here & _is_restyled(text, top) & (len(block.columns) > 2)
            usual = rest.str.count_matches(" ", literal=True).max() or 0
            longer += (text.str.count_matches(" ", literal=True).cast(pl.Int64) - usual) * here.cast(pl.Int64)
    # A row whose only cell is a number or date, in a column of those, is data and no heading.
    odd = text.filter(among_values | among_words).unique().head(1000)
    is_value = text.is_in([cell for cell in odd if shape_of(cell) in ("number", "date")])
    misplaced = among_values & text.is_in([cell for cell in odd if shape_of(cell) == "word"])
    worded = text.str.contains(r"\pL") & (misplaced | ~text.str.contains(r"^\S*[0-9]\S*$"))
    apart = rows.is_in(block.apart.implode()) & worded
    marked = text.str.contains(_MARKED) & (longer > 0)
    says_so = text.str.contains(words.REMARK) | (text.str.contains(r"\p{Ll}{4}\.$") & (longer > 1))
    # A long cell is not a remark just for its length, if it is a name or the column has other phrases.
    prose = (longer > 1) & worded & (says_so | misplaced | ~(text.str.contains(_NAME) | among_phrases))
    trailing = (rows + pl.int_range(count, 0, -1, eager=True) == block.height) & block.last
    trailing &= rows >= block.height - _MAX_FOOTER
    detail = (text.str.contains(":(?: |$)") & (longer > 0)) | text.str.contains(":$|：")
    # A short note right below the records could be one of them, such as a task.
    could_be_record = text.str.contains("(?i)^note") & (longer < _WORDS_IN_A_REMARK) & ~says_so
    # Once one of the last rows is a remark, so are those below it.
    remark = prose & ((marked & ~could_be_record) | misplaced | (says_so & (apart | detail)))
    remark |= marked & (apart | misplaced)
    sure = text.str.contains(_DRAWN) | (trailing & ((trailing & remark).cum_sum() > 0))
    unsure = misplaced | marked | detail | restyled | (apart & (~trailing | text.str.contains(" ")))
    unsure |= (prose & trailing) | (says_so & ~among_phrases)
    unsure |= among_words & (is_value | (text.str.contains(" [0-9]") & (longer > 0)))
    # Where rows often hold one cell, as in a sparse table, one more means nothing.
    if count * 2 > block.height + 2 * trailing.sum():
        unsure &= trailing
    elif _heads_sections(block, rows.filter(worded & ~sure)):
        unsure |= worded
    return Finding(rows.filter(sure)).doubting(rows.filter(unsure))


def field_headings(block: Block) -> Finding:
    """A first row that names a field and has no figures, as `Region,North,` does, and later rows like it."""
    if not block.first or block.height < 3 or not block.values or any(each[0] for each in block.values):
        return Finding()
    first = block.columns[0]
    if not words.names_column(first[0] or ""):
        return Finding()
    rows = where(first == first[0])
    # Alone, it is the name of the column below it, whose place in the header is blank.
    is_heading = len(rows) > 1 or not any(block.labels[:1])
    figures = any(each.gather(rows).is_not_null().any() for each in block.values)
    return Finding(unsure=rows if is_heading and not figures else places())


def misfits(block: Block) -> Finding:
    """Rows whose first cell is a label where the others have data, such as `Printed by:,Ann` or `EOF,4,`."""
    if len(block.columns) < 2 or block.height < 3:
        return Finding()
    first = block.columns[0]
    if block.shapes[0] in ("number", "date"):
        rows = where(first >= "A")
        rows = rows.filter(is_word(first.gather(rows)))
        if rows.is_empty():
            return Finding()
        odd = [is_word(column.gather(rows)) for column in block.values[1:]]
        # A record with `TBD` for its date may lack figures too, but it has its words.
        pairs = zip(block.columns, block.shapes, strict=True)
        odd += [
            each.gather(rows).is_null()
            for each, shape in pairs
            if shape == "word" and each.null_count() <= len(rows)
        ]
        odd += [block.is_hollow(rows) & (rows == block.height - 1) & block.last]
        found = rows.filter(any_of(odd, len(rows)))
        return Finding(unsure=found if 2 * len(found) > len(rows) else places())
    rows = where(first.str.ends_with(":"))
    if block.last and re.fullmatch(r"(?i)notes?|sources?|[*†‡]+", first[-1] or "") and _ends_in_prose(block):
        rows = pl.concat([rows, places([block.height - 1])]).unique().sort()
    if rows.is_empty() or 2 * len(rows) > block.height:
        return Finding()
    trailing = (rows + pl.int_range(len(rows), 0, -1, eager=True) == block.height) & block.last
    return Finding(unsure=rows.filter(trailing | block.is_hollow(rows)))


def footer(block: Block) -> Finding:
    """Last rows that an empty row sets apart, if none of them fits the table."""
    if not block.last or block.apart.is_empty() or block.height - block.apart[-1] > _MAX_FOOTER:
        return Finding()
    rows = places(range(block.apart[-1], block.height))
    above = Block(block.cells.head(rows[0]), block.labels)
    worded = [
        is_word(block.cells[each.name].gather(rows)) for each in above.values if not is_word(each).any()
    ]
    gaps = [block.cells[each.name].gather(rows).is_null() for each in above.columns if not each.has_nulls()]
    # A footer's label, such as `Prepared by`, has a space or a colon. A record with a gap seldom does.
    named = block.cells[rows].select(pl.coalesce(pl.all()).str.contains(r"\pL[ :]").any()).item()
    unfit = any_of(worded + gaps if named else worded, len(rows))
    return Finding(unsure=rows) if above.height > 1 and unfit.all() else Finding()


def trailer(block: Block) -> Finding:
    """A last row that counts the others, such as `Count,3`, or `T,3,65` below records that start with `D`."""
    if not block.last or block.height < 3 or len(block.columns) < 2:
        return Finding()
    label, *cells = (column[-1] or "" for column in block.columns)
    # The count may take in the header and the trailer, and only a whole table can be counted.
    counts = {int(cell) - block.height for cell in cells if re.fullmatch("[0-9]{1,18}", cell)}
    found = bool(_COUNT.fullmatch(label)) and -1 in counts and sum(map(bool, cells)) == 1
    if code := _TRAILER.fullmatch(label):
        kinds = block.columns[0][int(block.height > 3) : -1]
        fits = bool(code[1] or counts & {-1, 0, 1}) or not (block.first and all(cells))
        found = fits and kinds.n_unique() == 1 and kinds[0] != label
    return Finding(unsure=places([block.height - 1] if found else []))


def _below_one_column(block: Block) -> Finding:
    """Where every row has one cell, only its words can show that it is a total or a remark."""
    cells = block.columns[0].tail(_MAX_LABEL_ROWS + 1).to_list()[1:]
    start = block.height - len(cells)
    if re.search(_DRAWN, cells[-1]):
        return Finding(places([block.height - 1]))
    for row, cell in enumerate(cells, start):
        if re.search(_CLOSES_COLUMN, cell) or (block.values and re.search(words.PLAIN, cell)):
            alike = block.columns[0].head(row).str.contains(_CLOSES_COLUMN).any()
            return Finding(unsure=places(() if alike else range(row, block.height)))
    return Finding()


def _is_restyled(text: pl.Series, others: pl.Series) -> pl.Series:
    """Which of these words are in capitals, or start with one, though none of the others does."""
    styles = [r"^\p{Lu}{4}\P{Ll}*$", r"^\p{Lu}\p{Ll}"]
    lower = len(others) > 1 and others.str.contains(r"\p{Ll}").all()
    unused = [style for style in styles if lower and not others.str.contains(style).any()]
    return any_of([text.str.contains(style) for style in unused], len(text))


def _ends_in_prose(block: Block) -> bool:
    """Whether the last row's first cell is the only one of its kind, and one phrase or gap follows it."""
    cells = [column[-1] for column in block.columns[1:]]
    filled = [cell for cell in cells if cell]
    alone = (block.columns[0] == block.columns[0][-1]).sum() == 1
    return (
        alone
        and len(filled) == 1
        and shape_of(filled[0]) == "word"
        and (len(cells) > 1 or filled[0].count(" ") > 1)
    )


def _adds_to_header(block: Block) -> bool:
    """Whether the first row numbers the columns, or leaves the first one empty and names the others."""
    if block.height < 3 or not block.labels or len(block.columns) < 2:
        return False
    first, *cells = (column[0] for column in block.columns)
    numbers = [(cell or "").strip("()") for cell in (first, *cells)]
    if len(cells) > 1 and numbers == [str(n) for n in range(1, len(numbers) + 1)]:
        return "(" in first or block.shapes[0] == "word"
    if first or block.columns[0].null_count() > 1:
        return False
    filled = [cell for cell in cells if cell]
    heads = any(shape_of(column[0] or "") == "word" for column in block.values)
    return all(shape_of(cell) == "word" for cell in filled) and (
        heads or all(map(words.names_column, filled))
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
