"""Whether a row's figures are the sums of other rows, and how unlikely that is by chance."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from math import factorial, gcd, isfinite

import polars as pl

from dale_loaders.grids.block import Block, all_of, any_of
from dale_loaders.grids.numbers import read_numbers
from dale_loaders.grids.reading import only
from dale_loaders.grids.row import YEAR
from dale_loaders.grids.shapes import sample

# A match with these odds against it is taken to be no accident.
UNLIKELY = 100
COLUMNS_SUMMED = 20
_FINEST = 10_000
_MAX_PARTS = 5
_YEARS_SEEN = 30

# Each column of numbers, and for which of the suspect rows it counts. None means all.
Figures = list[tuple[pl.Series, pl.Series | None]]


@dataclass(frozen=True, eq=False)
class Sums:
    """For each suspect row: how its figures compare with the rows that it would stand for.

    Attributes:
        some: One of them is a sum.
        every: All are.
        parts: How many rows the sum is of.
        odds: How unlikely the sums are by chance.
        near: One is within a tenth of a sum.
        towers: One is far larger than a record among those rows would be.
        largest: It has figures, and all are as large as any of those rows.
        mean: One is their mean.
        middling: One is within a quarter of their mean, as a weighted mean or a median would be.
        halves: The suspect rows together add up to all the others.
    """

    some: pl.Series
    every: pl.Series
    parts: pl.Series
    odds: pl.Series
    near: pl.Series
    towers: pl.Series
    largest: pl.Series
    mean: pl.Series
    middling: pl.Series
    halves: pl.Series


def figure_columns(block: Block) -> list[pl.Series]:
    """The columns of numbers that a total could sum."""
    pairs = list(zip(block.columns, block.shapes, strict=True))
    return [
        column for column, shape in pairs[is_numbered(block) :] if shape == "number" and not are_years(column)
    ]


def are_years(column: pl.Series) -> bool:
    """Whether both ends of a column hold only years, which nobody sums."""
    cells = [*filter(None, column.head(_YEARS_SEEN)), *filter(None, column.tail(_YEARS_SEEN))]
    return bool(cells) and all(re.fullmatch(YEAR, cell) for cell in cells)


def is_numbered(block: Block) -> bool:
    """Whether the first column numbers the rows. The third is then no sum of the first two."""
    return block.columns[0].head(2).to_list() == ["1", "2"]


def as_floats(text: pl.Series) -> list[pl.Series]:
    """The cells as numbers, under each decimal mark that they could have."""
    readings = read_numbers(text, sample(text), None, asked=True)
    floats = [reading.values.cast(pl.Float64, strict=False) for reading in readings]
    return [only(values, values.is_finite()) for values in floats]


def grain_of(values: Iterable[float]) -> float:
    """The step that these numbers go in. Round numbers have few values to choose from, and often add up."""
    return max(gcd(*(round(value * _FINEST) for value in values if isfinite(value * _FINEST))), 1) / _FINEST


def rarity(parts: int) -> int:
    """How seldom one number is as large as this many others together."""
    return factorial(min(parts, _MAX_PARTS) - 1)


def compare(block: Block, rows: pl.Series, figures: Figures | None = None) -> Sums:
    """Compare each figure of these rows, where its mask allows, with its column."""
    figures = [(column, None) for column in figure_columns(block)] if figures is None else figures
    count = len(rows)
    some = filled = any_of([], count)
    hints = dict.fromkeys(("near", "towers", "mean", "middling", "halves"), some)
    every = largest = all_of([], count)
    parts, odds = pl.zeros(count, pl.Int64, eager=True), pl.ones(count, eager=True)
    rarities = pl.Series([1, *map(rarity, range(1, _MAX_PARTS + 1))])
    for text, mask in figures[:COLUMNS_SUMMED]:
        readings = [(values, _against_runs(values, rows)) for values in as_floats(text)]
        values, found = max(readings, key=lambda reading: reading[1]["parts"].count())
        counts = (found["own"].fill_null(0) != 0) & (True if mask is None else mask)
        own = found["parts"].fill_null(0) * counts.cast(pl.Int64)
        some, every = some | (own > 0), every & ((own > 0) | ~counts)
        largest, filled = largest & (found["largest"] | ~counts), filled | counts
        hints = {name: known | (counts & found[name].fill_null(False)) for name, known in hints.items()}
        steps = found["own"].abs() / grain_of(values.drop_nulls().head(100))
        odds *= (steps * rarities.gather(own.clip(0, _MAX_PARTS))).set(own < 2, 1)
        parts = own.zip_with(own > parts, parts)
    return Sums(some, every & some, parts, odds, largest=largest & filled, **hints)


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
        above = [here - here.shift(1, fill_value=0), here - outer, here]
        return [*above, following - here, end[name] - here]

    own = pl.col("own")
    cent = 0.0 if (values == values.round()).all() else 0.005
    parts = [
        pl.when((n > 0) & ((total - own).abs() <= cent * (n + 1).sqrt() + own.abs() * 1e-11)).then(n)
        for total, n in zip(runs("sum"), runs("n"), strict=True)
    ]
    off_mean = pl.min_horizontal(
        (total / n / own - 1).abs().fill_nan(None) for total, n in zip(runs("sum"), runs("n"), strict=True)
    )
    return (
        pl.concat([running[rows], peaks[rows]], how="horizontal")
        .with_columns(own=values.gather(rows), row=rows)
        .select(
            own,
            parts=pl.coalesce(parts),
            near=pl.any_horizontal((total - own).abs() <= own.abs() / 10 for total in runs("sum")),
            towers=own.abs() >= runs("sum")[0].abs() * pl.when(runs("n")[0] > 3).then(0.75).otherwise(2),
            largest=(own.abs() >= pl.min_horizontal("above", "below")).fill_null(True),
            halves=pl.lit(abs(float(values.sum()) - 2 * end["sum"]) <= abs(end["sum"]) * 1e-9),
            mean=off_mean <= 0.01,
            middling=off_mean <= 0.25,
        )
    )
