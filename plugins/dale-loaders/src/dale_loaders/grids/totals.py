"""Rows that restate the others. A label with arithmetic proves one; less is for the plan to settle."""

import re
from dataclasses import dataclass

import polars as pl

from dale_loaders.grids import words
from dale_loaders.grids.block import Block, Finding, any_of, places, where
from dale_loaders.grids.grid import UNSAVED
from dale_loaders.grids.group_sums import unlabelled_totals
from dale_loaders.grids.sums import UNLIKELY, Figures, Sums, are_years, compare, is_numbered
from dale_loaders.grids.suspects import LABEL_COLUMNS

_ROWS_SEARCHED = 2_000
_FOOT_ROWS = 12
_ROWS_BELOW_TOTAL = 4


@dataclass(frozen=True, eq=False)
class _Labelled:
    """For each row with a total's label: what else it shows.

    Attributes:
        label: The cell that has the label.
        plain: The label is `Total` or the like, and nothing more.
        among_values: It is in a column of numbers or dates.
        is_record: Words or dates follow it, as they would in a row of data.
        is_measured: Only times, or amounts such as `KES 350`, follow it as text. They cannot be summed here.
        has_key: A cell before it, such as a date, differs from those above and below.
        formulas: Formulas that were never calculated follow it.
    """

    label: pl.Series
    plain: pl.Series
    among_values: pl.Series
    is_record: pl.Series
    is_measured: pl.Series
    has_key: pl.Series
    formulas: pl.Series
    figures: Figures

    def says(self, pattern: str) -> pl.Series:
        return self.label.str.contains(f"(?i){pattern}")


@dataclass(frozen=True, eq=False)
class _Hints:
    """For each of those rows: how much it looks like a total.

    Attributes:
        total: The label has a word for a total, and not just one such as `All`.
        named: It can only be a total's, as `Total for March` is and `Total Wine` is not.
        likely: It is that, or reads like it, as `Total Donations` does.
        hollow: The row lacks a cell that the others have.
        usual: Whether most of the rows are sums.
    """

    total: pl.Series
    named: pl.Series
    likely: pl.Series
    hollow: pl.Series
    usual: bool


def totals(block: Block) -> Finding:
    """Totals with a label or without, and the rows that are worked out from them."""
    found, rows = labelled_totals(block), places()
    if found:
        rows = _sums_without(block, found.rows, vouched=len(found.unsure) > 0)
        found = found.doubting(rows)
    if not found or (len(found.unsure) and rows.is_empty()):
        found = found.doubting(rows := unlabelled_totals(block, vouched=False))
        # A grand total may show only once the subtotals are out of the way.
        found = found.doubting(_sums_without(block, found.rows, vouched=False)) if len(rows) else found
    found = found.doubting(_statistics(block))
    if not found:
        return found
    worked_out = where(_any_label(block, words.WORKED_OUT))
    found = found.doubting(worked_out)
    return found.doubting(_foot(block, found.rows)) if block.last else found


def _sums_without(block: Block, rows: pl.Series, *, vouched: bool) -> pl.Series:
    others = block.other_than(rows)
    return where(others).gather(
        unlabelled_totals(block.kept(others, block.cells.filter(others)), vouched=vouched)
    )


def labelled_totals(block: Block) -> Finding:
    """Rows with a label such as `Total` or `North subtotal`."""
    rows = _with_label(block)
    if rows.is_empty() or len(rows) == block.height:
        return Finding()
    row = _read_labels(block, rows)
    sums = compare(block, rows, row.figures)
    hints = _hints(block, rows, row, sums)
    sure, unsure = _proven(row, sums, hints), _suspected(block, rows, row, sums, hints)
    if (sure | unsure).any():
        # Once a table has one total, weaker signs are enough to suspect other rows.
        alike = row.label.is_in(row.label.filter((sure | unsure) & hints.usual).implode())
        unsure |= ~row.is_record & (sums.some | alike | (hints.likely & sums.largest))
    return Finding(rows.filter(sure)).doubting(rows.filter(unsure))


def _hints(block: Block, rows: pl.Series, row: _Labelled, sums: Sums) -> _Hints:
    total = row.says(words.TOTAL)
    named = row.plain | (total & _is_explained(block, rows, row.label)) | row.says("forward")
    hollow = (block.is_hollow(rows) | (row.among_values & row.plain)) & ~row.is_record
    # In a long table some `Total Wine` will have a gap or match by chance, so such rows count as a group.
    hollow &= row.plain | (hollow.sum() * 2 >= len(rows))
    likely = named | (total & row.says(words.OFTEN_SUMMED)) | row.says(words.WHOLE)
    return _Hints(total, named, likely, hollow, sums.some.sum() * 2 >= len(rows))


def _proven(row: _Labelled, sums: Sums, hints: _Hints) -> pl.Series:
    """The less a label says, and the more its row looks like a record, the more the sum must show."""
    free, several = ~row.is_record, sums.parts > 1
    matches = sums.some & (hints.named | hints.total)
    repeated = matches.sum() > 1 and (matches & (several | hints.hollow)).any()
    bare = hints.named & free & (hints.hollow | ~row.has_key)
    sure = bare & (row.formulas | (hints.hollow & row.plain & (sums.some | row.among_values)))
    # One small sum may be chance, if the row's other figures are no sums.
    borne_out = sums.every | (sums.odds >= UNLIKELY) | hints.hollow
    sure |= bare & ((several & borne_out) | (sums.some & repeated)) & (hints.usual | hints.hollow)
    strong = several & hints.usual & ((sums.odds >= UNLIKELY) | ((matches & several).sum() > 1))
    return sure | (strong & ((hints.total & free) | (hints.named & repeated)))


def _suspected(block: Block, rows: pl.Series, row: _Labelled, sums: Sums, hints: _Hints) -> pl.Series:
    """The rows whose figures, gaps or place fit their label."""
    free, several = ~row.is_record, sums.parts > 1
    fits = (sums.every & several & (free | (sums.odds >= UNLIKELY))) | (sums.halves & (len(rows) > 1))
    fits |= row.plain & (several | (sums.largest & free & ~row.has_key))
    unsure = fits & (fits.sum() * 2 >= len(rows))
    # With a gap, a label that has no word for a total must also have a figure that stands for other rows.
    telling = sums.largest | sums.some | (sums.middling & row.says(words.MEAN)) | row.says("count$|^balance")
    unsure |= hints.hollow & (hints.likely | telling | (hints.total & (not row.figures)))
    unsure |= row.plain & row.says(words.CERTAIN) & (free | row.is_measured | sums.largest)
    unsure |= row.says(words.PART) | (row.says(words.BALANCE) & ~_is_balance_alone(rows, row.figures))
    at_end, apart = (rows == block.height - 1) & block.last, rows.is_in(block.apart.implode())
    large = sums.largest & (hints.likely | sums.near | (hints.total & (sums.towers | ~row.has_key)))
    unsure |= at_end & row.plain & row.is_measured & ~row.has_key
    unsure |= free & (
        (at_end & (row.plain | large | (hints.named & ~row.has_key))) | (apart & hints.total & sums.largest)
    )
    # Groups that each end in a large row of this kind have subtotals, even if none is right.
    unsure |= len(rows) > 1 and at_end.any() and (free & hints.total & sums.largest).all()
    at_edge = at_end | ((apart | ((rows == 0) & block.first)) & (block.height > 3))
    return unsure | (free & ~row.has_key & at_edge & sums.mean & row.says(words.MEAN))


def _with_label(block: Block) -> pl.Series:
    """The rows with such a label in one of the first columns, or anywhere if the first is empty."""
    if len(block.columns) < 2 or block.height < 2:
        return places()
    first = block.columns[0]
    indented = where(first.is_null()) if first.null_count() else places()
    found = [places()]
    for place, column in enumerate(block.columns):
        has_words = not place or block.shapes[place] == "word"
        leads = has_words and place < LABEL_COLUMNS
        searched = leads or (has_words and block.height <= _ROWS_SEARCHED)
        # After a record's own key, a word such as `Average` or `All` is a value, unless it ends the table.
        if searched:
            rows = _matching(column, words.LOOSE if leads else words.PLAIN)
            if place and len(rows) and _is_keyed(first):
                says_so = column.gather(rows).str.contains(f"{words.PLAIN}|{words.RESTATING}")
                rows = rows.filter(says_so | ((rows == block.height - 1) & (len(rows) == 1)))
            found.append(rows)
        if len(indented) and not leads:
            found.append(indented.gather(_matching(column.gather(indented), words.LOOSE)))
        if block.last and re.search(words.PLAIN, column[-1] or ""):
            found.append(places([block.height - 1]))
    return pl.concat(found).unique().sort()


def _is_keyed(column: pl.Series) -> bool:
    """Whether a column tells every row apart, as numbers or names of records do."""
    top = column.head(_ROWS_SEARCHED)
    return not top.has_nulls() and top.n_unique() == len(top)


def _matching(column: pl.Series, label: str) -> pl.Series:
    """The rows with a label of this pattern, which is too slow to try on every cell."""
    repeats = column.head(200).n_unique() < 50
    cells = column.unique() if repeats else column
    if not cells.str.join("\n").str.contains(words.TOTAL_WORDS).item():
        return places()
    found = cells.filter(cells.str.contains(label))
    return where(column.is_in(found.implode())) if len(found) else places()


def _read_labels(block: Block, rows: pl.Series) -> _Labelled:
    past_label = plain = among_values = is_record = is_worded = has_key = formulas = any_of([], len(rows))
    figures: Figures = []
    labels = pl.repeat("", len(rows), eager=True)
    for column, shape in zip(block.columns, block.shapes, strict=True):
        own, is_year = column.gather(rows).fill_null(""), shape == "number" and are_years(column)
        label = own.str.contains(words.LOOSE)
        if shape == "number":
            figures += [] if is_year else [(column, past_label)]
            formulas = formulas | (own == UNSAVED)
        # A word that the whole column shares, such as a currency, is no sign of a record.
        elif column.head(_ROWS_SEARCHED).drop_nulls().n_unique() > 1:
            fits = own.str.contains(r"\pL" if shape == "word" else r"\w")
            is_record = is_record | (past_label & ~label & fits)
            is_worded = is_worded | (
                past_label & ~label & fits & (~own.str.contains("[0-9]") | (shape == "date"))
            )
        above, below = (column.gather((rows + step).clip(0, block.height - 1)) for step in (-1, 1))
        is_new = (own.ne_missing(above) | (rows == 0)) & (own.ne_missing(below) | (rows == block.height - 1))
        is_key = shape != "number" or (column is block.columns[0] and is_numbered(block))
        has_key = has_key | (~past_label & ~label & (own != "") & is_new & is_key)
        # A year of its own makes `Total Recall` a film. Plain totals may come one for each year.
        is_record = is_record | (past_label & ~plain & (own != "") & is_new & is_year)
        labels = own.zip_with(label & ~past_label, labels)
        plain = plain | own.str.contains(words.PLAIN)
        among_values = among_values | (label & ~past_label & (shape in ("number", "date")))
        past_label = past_label | label
    return _Labelled(
        labels, plain, among_values, is_record, is_record & ~is_worded, has_key, formulas, figures
    )


def _is_explained(block: Block, rows: pl.Series, labels: pl.Series) -> pl.Series:
    """Whether the rest of each label says what is summed: a measure, a column, or the group beside it."""
    rest = labels.str.replace(f"(?i){words.TOTAL}", "").str.strip_chars()
    beside = pl.concat([rows - 1, rows + 1]).clip(0, block.height - 1)
    beside = beside.filter(~beside.is_in(rows.implode()))
    groups = pl.concat([column.gather(beside) for column in block.columns[:LABEL_COLUMNS]])
    columns = [word for label in block.labels for word in re.findall(r"\w+", label.lower())]
    known = rest.is_in(groups.implode()) | rest.str.to_lowercase().is_in(columns)
    shouts = (labels == labels.str.to_uppercase()) & bool(groups.str.contains(r"\p{Ll}").any())
    return known | shouts | rest.str.contains(words.SUMMED) | labels.str.contains(r"\S totals?$|(?i)subtotal")


def _is_balance_alone(rows: pl.Series, figures: Figures) -> pl.Series:
    """Whether a row has a figure only in the last of several columns, where a running balance is."""
    earlier = [
        column.gather(rows).is_not_null() & (True if mask is None else mask) for column, mask in figures[:-1]
    ]
    has_amounts = any(mask is None or mask.any() for _, mask in figures[:-1])
    return ~any_of(earlier, len(rows)) & has_amounts


def _any_label(block: Block, pattern: str, start: int = 0) -> pl.Series:
    """Which rows from `start` on have such a label."""
    pairs = zip(block.columns, block.shapes, strict=True)
    near = block.height - start <= _FOOT_ROWS
    columns = [
        column for at, (column, shape) in enumerate(pairs) if near or (at < LABEL_COLUMNS and shape == "word")
    ]
    return any_of([column[start:].str.contains(pattern) for column in columns], block.height - start)


def _statistics(block: Block) -> pl.Series:
    """Several last rows such as `Mean` and `Max`, or one such as `National average` with a fitting figure."""
    if not block.last or block.height < 4 or len(block.columns) < 2:
        return places()
    labels = block.columns[0].tail(min(_FOOT_ROWS, block.height)).to_list()
    count = next(
        (n for n, cell in enumerate(reversed(labels)) if not re.search(words.STATISTIC, cell or "")), 0
    )
    # If every row is labelled like a statistic, those rows are the data.
    distinct = len(set(labels[-count:])) == count and not set(labels[-count:]) & set(labels[:-count])
    if 1 < count <= block.height - 2 and distinct:
        return places(range(block.height - count, block.height))
    return _last_mean(block)


def _last_mean(block: Block) -> pl.Series:
    """The last row, if it has only such a label and a figure near the mean. `Average Joes` is a name."""
    first, last = block.columns[0], places([block.height - 1])
    said = re.search(rf"\b(?i:{words.MEAN})\b(?: ([A-Z][a-z]+))?", first[-1] or "")
    if not said or (said[1] and said[1].lower() not in " ".join(block.labels).lower()):
        return places()
    rest = zip(block.columns[1:], block.shapes[1:], strict=True)
    if any(column[-1] for column, shape in rest if shape != "number") or (first == first[-1]).sum() > 1:
        return places()
    return last.filter(compare(block, last).middling)


def _foot(block: Block, found: pl.Series) -> pl.Series:
    """The last rows, if they stand below the table's own sum, as an invoice's tax and amount due do."""
    start = max(block.height - _FOOT_ROWS, 0)
    late = found.filter(found >= max(start, 1)).to_list()
    if not late:
        return places()
    charges = {start + row for row in where(_any_label(block, words.CHARGE, start))}
    closing = {start + row for row in where(_any_label(block, words.PLAIN, start))}
    closing -= {start + row for row in where(_any_label(block, rf"^\W*(?:{words.SUBTOTAL})", start))}
    parts = dict(zip(found, compare(block, found).parts, strict=True))
    for row, following in zip(late, [*late[1:], block.height], strict=True):
        between = places(range(row + 1, following))
        # Rows with a sum of their own are one more group.
        if between.is_empty() or parts.get(following) == len(between):
            continue
        below = places(range(row, block.height))
        is_only = closing == {row} and row > 1 and len(below) <= _ROWS_BELOW_TOTAL + 1
        if is_only or row + 1 in charges or block.is_hollow(below)[1:].all():
            return below
    # A charge may also stand right above the only total, with its other cells as empty.
    top = next(row for row in range(late[0], -1, -1) if row - 1 not in charges)
    rows = places(range(top, block.height))
    return rows.filter(block.is_hollow(rows) & (rows < late[0]))
