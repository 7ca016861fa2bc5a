"""Rows that sum the others. Arithmetic proves one; a likeness alone is for the plan to settle."""

import re
from dataclasses import dataclass

import polars as pl

from dale_loaders.grids.block import Block, Finding, all_of, any_of, places, where
from dale_loaders.grids.grid import UNSAVED
from dale_loaders.grids.numbers import read_numbers
from dale_loaders.grids.shapes import sample

_TOTAL = (
    r"(?:grand |sub-? ?|sous-)?totals?|(?:gesamt|zwischen|end)?summe|(?:ins)?gesamt(?:ergebnis)?"
    r"|(?:sub|eind)?totaal|(?:sub)?totale|totalt|razem|итого|всего|[合小総总][計计]|총계|합계|소계"
)
_MEAN = "overall|average|mean|median"
# Labels that nearly always mark a total, though a company may be called Total.
_PLAIN = rf"(?i)^[\s*]*(?:{_TOTAL}|sum)(?: général| general| geral|: .*)?[\s:*]*$"
# Labels that may mark a total, or may be the name of a film, a person or a rating.
_LOOSE = (
    rf"(?i)^[\s*]*(?:(?:{_TOTAL}|sum of)\b\S*(?: \S+){{0,6}}"
    rf"|(?:\S+ ){{1,6}}\(?(?:{_TOTAL}|ergebnis|result|average|(?-i:Count))\)?|(?:carried|brought) forward"
    rf"|sum|summ?a|(?-i:All|ALL)(?: \S+s)?|{_MEAN})[\s:*]*$"
)
# Each of those labels holds one of these. Plain strings are found many times faster than a pattern.
TOTAL_WORDS = (
    "ota|OTA|[sS]um|SUM|esam|ESAM|rgeb|RGEB|esult|ESULT|azem|AZEM|All|ALL|vera|VERA|[mM]e[ad]|ME[AD]"
    "| Count|orward|ORWARD|того|ТОГО|сего|СЕГО|計|计|계"
)
_LABEL_COLUMNS = 4
_LAST_ROWS = 5
_COLUMNS_SUMMED = 20
_ROWS_SEARCHED = 2_000

# Each column of numbers, and for which of the suspect rows it counts. None means all.
_Figures = list[tuple[pl.Series, pl.Series | None]]


@dataclass(frozen=True, eq=False)
class _Labelled:
    """For each row with a total's label: what else it shows.

    Attributes:
        plain: The label is `Total` or the like, and nothing more.
        leads: It is in the first column.
        among_values: It is in a column of numbers or dates.
        is_record: Words or dates follow it, as they would in a row of data.
        formulas: Formulas that were never calculated follow it.
    """

    plain: pl.Series
    leads: pl.Series
    among_values: pl.Series
    is_record: pl.Series
    formulas: pl.Series
    figures: _Figures


@dataclass(frozen=True, eq=False)
class _Sums:
    """For each suspect row: how its figures compare with the rows that it would stand for."""

    some: pl.Series
    every: pl.Series
    # How unlikely the matches are by chance: more parts, more columns and more digits all count.
    weight: pl.Series
    largest: pl.Series
    mean: pl.Series


def labelled_totals(block: Block) -> Finding:
    """Rows with a label such as `Total` or `North subtotal`."""
    rows = with_label(block)
    if rows.is_empty() or len(rows) == block.height:
        return Finding()
    row = _read_labels(block, rows)
    sums = _compare(block, rows, row.figures)
    hollow = (block.is_hollow(rows) | (row.among_values & row.plain)) & ~row.is_record
    several = sums.some & (sums.weight > 0)
    # In a long table some `Total Wine` will have a gap or match by chance, so such rows count as a group.
    stray = hollow & ~row.plain & (hollow.sum() * 2 < len(rows))
    hollow &= ~stray
    sure = hollow & (several | row.formulas | (row.plain & (sums.some | row.among_values)))
    sure |= row.plain & row.leads & ~row.is_record & (several | row.formulas)
    likely = (sums.every & several) | (row.plain & (several | (sums.largest & ~row.is_record)))
    unsure = hollow | (stray & several) | (likely & (likely.sum() * 2 >= len(rows)))
    fits = (sums.largest & _says(block, rows, _TOTAL)) | (sums.mean & _says(block, rows, _MEAN))
    unsure |= (rows == block.height - 1) & block.last & ~row.is_record & (row.plain | (fits & row.leads))
    if sure.any() or unsure.any():
        unsure |= sums.some & ~row.is_record
    if sure.sum() > 1:
        # Proven totals vouch for others of their kind that stand for a single row.
        sure |= hollow & sums.some
    found = Finding(rows.filter(sure), rows.filter(unsure & ~sure))
    ends = rows.filter((sure | unsure) & row.plain & ~_says(block, rows, "sub|zwischen|小"))
    if len(ends) == 1 and block.last and ends[0] > 1 and 1 < block.height - ends[0] <= _LAST_ROWS:
        # A few rows below the only total are more likely a mean and a count than data.
        below = places(range(ends[0] + 1, block.height))
        below = below.filter(~below.is_in(found.sure.implode()))
        return Finding(found.sure, pl.concat([found.unsure, below]).unique().sort())
    return found


def unlabelled_totals(block: Block) -> Finding:
    """Rows with any other label, or none, whose figures are all sums."""
    if block.height < 3 or len(block.columns) < 2:
        return Finding()
    top = Block(block.cells.head(_ROWS_SEARCHED), block.labels)
    rows = _hollow_sums(top) if block.first else places()
    if len(rows) and top.height < block.height:
        rows = _hollow_sums(block)
    if rows.is_empty() and block.last and _ends_high(block):
        last = places([block.height - 1])
        sums = _compare(block, last, _figures(block))
        # A row with no empty cells needs more evidence. A later batch cannot show the whole sum.
        gaps = sum(column[-1] is None for column in block.columns)
        needed = (1 if gaps > 1 else 2) if block.is_hollow(last).item() else 4
        rows = last.filter((sums.every & (sums.weight >= needed)) | (not block.first))
    return Finding(unsure=rows)


def with_label(block: Block) -> pl.Series:
    """The rows with such a label in one of the first columns, or anywhere if the first is empty."""
    if len(block.columns) < 2 or block.height < 2:
        return places()
    first = block.columns[0]
    indented = where(first.is_null()) if first.null_count() else places()
    found = [places()]
    for place, column in enumerate(block.columns):
        if not place or (place < _LABEL_COLUMNS and block.shapes[place] == "word"):
            if column.str.join("\n").str.contains(TOTAL_WORDS).item():
                found.append(where(column.str.contains(_LOOSE)))
        elif len(indented):
            found.append(indented.filter(column.gather(indented).str.contains(_LOOSE)))
        if block.last and re.search(_PLAIN, column[-1] or ""):
            found.append(places([block.height - 1]))
    return pl.concat(found).unique().sort()


def _read_labels(block: Block, rows: pl.Series) -> _Labelled:
    past_label = plain = among_values = is_record = formulas = any_of([], len(rows))
    figures: _Figures = []
    for column, shape in zip(block.columns, block.shapes, strict=True):
        own = column.gather(rows).fill_null("")
        label = own.str.contains(_LOOSE)
        if shape == "number":
            figures.append((column, past_label))
            formulas = formulas | (own == UNSAVED)
        # A word that the whole column shares, such as a currency, is no sign of a record.
        elif column.head(_ROWS_SEARCHED).drop_nulls().n_unique() > 1:
            fits = own.str.contains(r"\pL" if shape == "word" else r"\w")
            is_record = is_record | (past_label & ~label & fits)
        plain = plain | own.str.contains(_PLAIN)
        among_values = among_values | (label & ~past_label & (shape in ("number", "date")))
        past_label = past_label | label
    leads = block.columns[0].gather(rows).str.contains(_LOOSE).fill_null(False)
    return _Labelled(plain, leads, among_values, is_record, formulas, figures)


def _says(block: Block, rows: pl.Series, words: str) -> pl.Series:
    return any_of([column.gather(rows).str.contains(f"(?i){words}") for column in block.columns], len(rows))


def _figures(block: Block) -> _Figures:
    return [(column, None) for column in figure_columns(block)]


def figure_columns(block: Block) -> list[pl.Series]:
    """The columns of numbers that a total could sum."""
    pairs = list(zip(block.columns, block.shapes, strict=True))
    # Rows are often numbered, and the third is no sum of the first two.
    numbered = block.columns[0].head(2).to_list() == ["1", "2"]
    return [column for column, shape in pairs[numbered:] if shape == "number"]


def _hollow_sums(block: Block) -> pl.Series:
    """The rows that lack a cell in some column, if most of them are sums."""
    for place, column in enumerate(block.columns[:_LABEL_COLUMNS]):
        if 0 < column.null_count() * 3 <= block.height and (not place or block.shapes[place] != "number"):
            rows = where(column.is_null())
            sums = _compare(block, rows, _figures(block))
            if sums.every.sum() * 2 > len(rows) and sums.weight.filter(sums.every).sum() > 1:
                return rows.filter(sums.every)
    return places()


def _ends_high(block: Block) -> bool:
    """Whether each figure in the last row is as large as the few above it together. This test is cheap."""
    tails = [column.tail(20) for column, _ in _figures(block)[:_COLUMNS_SUMMED] if column[-1]]
    for tail in tails:
        values = as_floats(tail)[0]
        if abs(values[-1] or 0) < 0.99 * abs(float(values[:-1].sum())):
            return False
    return bool(tails)


def as_floats(text: pl.Series) -> list[pl.Series]:
    """The cells as numbers, under each decimal mark that they could have."""
    readings = read_numbers(text, sample(text), None, asked=True)
    return [reading.values.cast(pl.Float64, strict=False) for reading in readings]


def _compare(block: Block, rows: pl.Series, figures: _Figures) -> _Sums:
    """Compare each figure of these rows, where its mask allows, with its column."""
    count = len(rows)
    some, mean, weight = any_of([], count), any_of([], count), pl.zeros(count, pl.Int64, eager=True)
    every, largest = all_of([], count), all_of([], count)
    for text, mask in figures[:_COLUMNS_SUMMED]:
        readings = [_against_runs(values, rows) for values in as_floats(text)]
        found = max(readings, key=lambda frame: frame["parts"].count())
        counts = (found["own"].fill_null(0) != 0) & (True if mask is None else mask)
        matches = counts & found["parts"].is_not_null()
        digits = text.gather(rows).str.replace_all("[^0-9]", "").str.strip_chars("0").str.len_bytes()
        some, mean = some | matches, mean | (counts & found["mean"])
        every, largest = every & (matches | ~counts), largest & (found["largest"] | ~counts)
        odds = (found["parts"] - 1) * (1 + (digits > 2).cast(pl.Int64))
        weight = weight + (odds * matches.cast(pl.Int64)).fill_null(0)
    return _Sums(some, every & some, weight, largest & bool(figures), mean)


def _against_runs(values: pl.Series, rows: pl.Series) -> pl.DataFrame:
    """For each of these rows, how many others it is the sum of, if it is one.

    Those are the rows back to the last total, to the last total of totals or to the top, or else the
    rows down to the next total or to the end.
    """
    others = values.clone().scatter(rows, None)
    running = pl.DataFrame({"sum": others.fill_null(0).cum_sum(), "n": others.is_not_null().cum_sum()})
    running = running.with_columns(pl.col("n").cast(pl.Int64))
    run = pl.zeros(len(values), pl.Int64, eager=True).scatter(rows, 1).cum_sum()
    peaks = pl.DataFrame({"run": run, "size": others.abs()}).select(
        above=pl.col("size").max().over(pl.col("run").shift(1, fill_value=0)),
        below=pl.col("size").max().over("run"),
    )
    end = running.row(-1, named=True)

    def runs(name: str) -> list[pl.Expr]:
        here = pl.col(name)
        outer = pl.when(pl.col("row").diff() == 1).then(here).shift(1).forward_fill().fill_null(0)
        following = here.shift(-1, fill_value=end[name])
        return [here - here.shift(1, fill_value=0), here - outer, here, following - here, end[name] - here]

    own = pl.col("own")
    cent = 0.0 if (values == values.round()).all() else 0.005
    parts = [
        pl.when((n > 0) & ((total - own).abs() <= cent * (n + 1).sqrt() + own.abs() * 1e-11)).then(n)
        for total, n in zip(runs("sum"), runs("n"), strict=True)
    ]
    return (
        pl.concat([running[rows], peaks[rows]], how="horizontal")
        .with_columns(own=values.gather(rows), row=rows)
        .select(
            own,
            parts=pl.max_horizontal(parts),
            largest=(own.abs() >= pl.min_horizontal("above", "below")).fill_null(True),
            mean=((own - pl.col("sum") / pl.col("n")).abs() <= own.abs() / 100).fill_null(False),
        )
    )
