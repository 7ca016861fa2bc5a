"""Measures over sliding frames, in time that hardly depends on how wide the frames are."""

from math import frexp, inf
from typing import cast

import polars as pl

import dale
from dale_window.frames import Frames, Spans

SLIDING = ("count", "count_distinct", "sum", "mean", "median", "quantile", "min", "max", "std", "corr")
_MARK = pl.col("mark").set_sorted()


def slide(measure: dale.Measure, frames: Frames, values: pl.Series, *paired: pl.Series) -> pl.Series:
    """One of the `SLIDING` measures of the arranged `values` over each frame."""
    present, fn = values.is_not_null(), measure.fn
    if fn == "count":
        return frames.among(present).lengths
    if fn == "count_distinct":
        return _distinct(frames.among(present), values.drop_nulls())
    if fn == "corr" and present.any():
        return _correlation(frames.among(present), values.drop_nulls(), paired[0].drop_nulls())
    if fn == "corr":
        return values
    if fn in ("sum", "mean"):
        return _sum_or_mean(frames.among(present), values.drop_nulls(), mean=fn == "mean")
    if isinstance(values.dtype, pl.Duration):
        return _rolled(measure, frames, values.to_physical()).round().cast(pl.Int64).cast(values.dtype)
    return _rolled(measure, frames, values)


def least_rows(frames: Frames, values: pl.Series, descending: bool) -> pl.Series:
    """The position of each frame's least value, or its greatest. Of equal values it is the first."""
    if values.null_count() == len(values):
        return dale.missing(len(values), pl.UInt32())
    by_value = pl.arg_sort_by("x", descending=descending, nulls_last=True, maintain_order=True)
    ladder = values.to_frame("x").select(by_value).to_series()
    rungs = dale.row_numbers(len(values)).scatter(ladder, dale.row_numbers(len(values)))
    marks, width = frames.ruler
    rows = pl.DataFrame({"mark": marks, "x": dale.blank_where(rungs, values.is_null())})
    return ladder.gather(rows.select(pl.col("x").rolling_min_by(_MARK, f"{width}i")).to_series())


def _sum_or_mean(frames: Spans, values: pl.Series, mean: bool) -> pl.Series:
    counts = dale.blank_where(frames.lengths, frames.lengths == 0)
    dtype, places = values.dtype, dale.scale_of(values.dtype)
    try:
        sums = _sums(
            frames, values.cast(pl.Decimal(38, places)) if dtype.is_decimal() else values.to_physical()
        )
        if isinstance(dtype, pl.Duration):
            sums = (sums // counts if mean else sums).cast(pl.Int64).cast(dtype)
        elif mean:
            sums = sums.to_physical().cast(pl.Float64) / (counts.cast(pl.Float64) * 10.0**places)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        raise dale.NumberOverflowError(
            "A sum is too large to hold. Round or divide the field first."
        ) from None
    return dale.blank_where(sums, counts.is_null())


def _sums(frames: Spans, values: pl.Series) -> pl.Series:
    """Differences of exact running totals. Polars' rolling sum keeps a trace of huge values long gone."""
    if values.dtype != pl.Float64:
        return frames.totals(values.cast(pl.Int128) if values.dtype == pl.Int64 else values)
    sizes = values.abs()
    largest = cast(float, sizes.max() or 0.0)
    if largest == inf:
        return pl.repeat(inf, len(frames.starts), eager=True)
    # Floats are scaled to whole numbers, which add exactly. One pass covers about 100 bits of their range.
    shift = min(126 - len(values).bit_length() - frexp(largest)[1], 1022)
    unit = 2.0**-shift
    whole = (values * 2.0**shift).cast(pl.Int128)
    sums = frames.totals(whole).cast(pl.Float64) * unit
    if not ((sizes < 2**53 * unit) & (sizes > 0)).any():
        return sums
    rest = values - whole.cast(pl.Float64) * unit
    # The remainders get another pass. They are scaled up first, as no one factor reaches the tiniest floats.
    lift = 2.0**53
    return sums + _sums(frames, rest * lift) / lift


def _rolled(measure: dale.Measure, frames: Frames, values: pl.Series) -> pl.Series:
    marks, width = frames.ruler
    by, size, x = _MARK, f"{width}i", pl.col("x")
    if measure.fn in ("median", "quantile"):
        share = 0.5 if measure.q is None else measure.q
        figure = x.cast(pl.Float64).rolling_quantile_by(by, size, quantile=share, interpolation="linear")
    elif measure.fn == "std":
        figure = x.cast(pl.Float64).rolling_std_by(by, size, min_samples=2)
    else:
        figure = x.rolling_min_by(by, size) if measure.fn == "min" else x.rolling_max_by(by, size)
    return pl.DataFrame({"mark": marks, "x": values}).select(figure).to_series()


def _distinct(frames: Spans, values: pl.Series) -> pl.Series:
    """A frame's rows, less those whose previous equal value is in the frame too."""
    rows = pl.DataFrame({"value": values, "row": dale.row_numbers(len(values))})
    repeats = rows.select("row", previous=pl.col("row").shift().over("value")).drop_nulls()
    # The frames that hold both rows of a pair are consecutive, so only the two ends of the run are noted.
    places = dale.row_numbers(len(values))
    first = frames.ends.search_sorted(places, "right").gather(repeats["row"])
    past = frames.starts.search_sorted(places, "right").gather(repeats["previous"])
    held, every = first < past, dale.row_numbers(len(frames.starts))
    opened, closed = (ends.filter(held).sort().search_sorted(every, "right") for ends in (first, past))
    return frames.lengths - (opened - closed)


def _correlation(frames: Spans, xs: pl.Series, ys: pl.Series) -> pl.Series:
    """Builds each frame from blocks of 1, 2, 4... rows. Merging keeps digits that subtracting loses."""
    blocks = {"x": xs.cast(pl.Float64), "y": ys.cast(pl.Float64)}
    blocks |= dict.fromkeys(("xx", "yy", "xy"), pl.zeros(len(xs), eager=True))
    lengths, last = frames.lengths.cast(pl.Int64), len(xs) - 1
    moments = dict.fromkeys(blocks, pl.zeros(len(lengths), eager=True))
    size = 1
    while True:
        done, taken = lengths & (size - 1), lengths & size
        places = (frames.starts + done).clip(upper_bound=last).cast(pl.UInt32)
        moments = _merged(moments, done, {name: part.gather(places) for name, part in blocks.items()}, taken)
        if (lengths < 2 * size).all():
            break
        following = {name: part.shift(-size, fill_value=0.0) for name, part in blocks.items()}
        blocks = _merged(blocks, pl.Series([size]), following, pl.Series([size]))
        size *= 2
    spread = moments["xx"].sqrt() * moments["yy"].sqrt()
    return dale.blank_where((moments["xy"] / spread).clip(-1, 1), spread == 0)


def _merged(
    a: dict[str, pl.Series], a_rows: pl.Series, b: dict[str, pl.Series], b_rows: pl.Series
) -> dict[str, pl.Series]:
    """The means and the summed products of deviations of two sets of rows together."""
    share = b_rows / (a_rows + b_rows).clip(lower_bound=1)
    weight, used = a_rows * share, (b_rows > 0).cast(pl.Float64)
    step = {name: b[name] - a[name] for name in "xy"}
    merged = {name: a[name] + step[name] * share for name in "xy"}
    for name in ("xx", "yy", "xy"):
        merged[name] = a[name] + b[name] * used + step[name[0]] * weight * step[name[1]]
    return merged
