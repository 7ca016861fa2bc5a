"""One sheet's values as text, spelt so that the typing rules give each cell's value back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import islice
from typing import Any

import polars as pl
from python_calamine import CellError

import dale
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.numbers import without_noise

_CELLS_AT_ONCE = 200_000
_DAYS_FROM_1904 = (18_000, 60_000)
_HINT_OF_COMMA = r",[0-9]|\.[0-9]{3}\."
# An .ods file gives a length of time like this, unless it could be a time of day.
_ISO_LENGTH = r"^(-?)PT([0-9]+)H([0-9]{2})M([0-9.]+)S$"
_KINDS: dict[type, tuple[str, pl.DataType]] = {
    str: ("text", pl.String()),
    bool: ("text", pl.Boolean()),
    float: ("number", pl.Float64()),
    int: ("number", pl.Float64()),
    date: ("moment", pl.Date()),
    datetime: ("moment", pl.Datetime("us")),
    time: ("clock", pl.Time()),
    timedelta: ("length", pl.Duration("us")),
}
_STORED = {
    "text": pl.String(),
    "number": pl.Float64(),
    "moment": pl.Datetime("us"),
    "clock": pl.Duration("us"),
    "length": pl.Duration("us"),
}


def read_sheet(rows: Iterator[list[Any]], margin: int, *, comma: bool, from_1904: bool) -> Grid:
    """Every column from A, with every row from 1. `rows` start after `margin` empty columns.

    With `comma`, stored numbers are spelt with a decimal comma, as the sheet's text is.
    """
    height, width, stored = _stored(rows, margin)
    texts = [cells["text"] for cells in stored.values() if "text" in cells]
    commas = comma or any(text.str.contains(_HINT_OF_COMMA).any() for text in texts)
    columns = [dale.missing(height, pl.String())] * width
    pointed, lengths = set(), set()
    for place, cells in stored.items():
        text = cells.get_column("text", default=columns[place])
        text = dale.blank_where(text, (text.str.strip_chars() == "").fill_null(False))
        if from_1904 and "number" in cells and "moment" in cells:
            cells = _with_day_numbers(cells)
        if "number" in cells:
            numbers = _spelt_numbers(cells["number"])
            if comma:
                numbers = numbers.str.replace(".", ",", literal=True)
            elif commas and numbers.str.contains(".", literal=True).any():
                pointed.add(place)
            text = text.fill_null(numbers)
        cells = _with_long_clocks(cells)
        if "length" in cells or text.str.contains(_ISO_LENGTH).any():
            text = text.str.replace(_ISO_LENGTH, "${1}${2}:${3}:${4}")
            lengths.add(place)
        for kind, spell in (
            ("moment", _spelt_moments),
            ("clock", _spelt_lengths),
            ("length", _spelt_lengths),
        ):
            text = text.fill_null(spell(cells[kind])) if kind in cells else text
        columns[place] = text
    frame = pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)})
    lines = pl.int_range(1, height + 1, eager=True)
    return Grid(frame, lambda: lines, "row", pointed=frozenset(pointed), lengths=frozenset(lengths))


def _stored(rows: Iterator[list[Any]], margin: int) -> tuple[int, int, dict[int, pl.DataFrame]]:
    """The sheet's height and width, and each column that holds something."""
    parts = defaultdict[int, list[pl.DataFrame]](list)
    height = width = 0
    for batch in _batches(rows):
        blank = pl.DataFrame(height=len(batch))
        for place, cells in enumerate(zip(*batch, strict=True), margin):
            parts[place].append(_by_kind(cells) if cells.count(None) < len(cells) else blank)
        height, width = height + len(batch), margin + len(batch[0])
    filled = {place: each for place, each in parts.items() if any(part.width for part in each)}
    return height, width, {place: pl.concat(each, how="diagonal") for place, each in filled.items()}


def _batches(rows: Iterator[list[Any]]) -> Iterator[list[list[Any]]]:
    """The first rows come apart, since a header makes every column one of mixed kinds, which is slower."""
    size = 20
    while batch := list(islice(rows, size)):
        yield batch
        size = max(_CELLS_AT_ONCE // max(len(batch[0]), 1), 100)


def _by_kind(cells: Sequence[Any]) -> pl.DataFrame:
    """A column's cells, with a column for each kind of value among them."""
    types = set(map(type, cells)) - {type(None)}
    found: dict[str, pl.Series] = {}
    for each in types:
        own = cells if len(types) == 1 else [cell if type(cell) is each else None for cell in cells]
        if each is CellError:
            own, each = [getattr(cell, "value", None) for cell in own], str
        kind, dtype = _KINDS[each]
        values = pl.Series(own, dtype=dtype).cast(_STORED[kind])
        found[kind] = values.fill_null(found[kind]) if kind in found else values
    return pl.DataFrame(found)


def _spelt_numbers(numbers: pl.Series) -> pl.Series:
    numbers = without_noise(numbers) + 0.0
    text = numbers.cast(pl.String).str.strip_suffix(".0")
    # With an exponent, a small decimal would be taken for a float.
    small = (text.str.contains("e-", literal=True) & (numbers.round(9) == numbers)).fill_null(False)
    if not small.any():
        return text
    plain = dale.blank_where(numbers, ~small).cast(pl.Decimal(38, 9)).cast(pl.String)
    return plain.str.strip_chars_end("0").fill_null(text)


def _with_day_numbers(cells: pl.DataFrame) -> pl.DataFrame:
    """Dates that lost their format in a 1904 workbook. The typing rules would count them from 1900."""
    number = pl.col("number")
    is_day = number.is_between(*_DAYS_FROM_1904)
    since = pl.duration(seconds=pl.when(is_day).then(number * 86_400).round().cast(pl.Int64))
    moment = pl.coalesce("moment", pl.lit(datetime(1904, 1, 1)) + since)
    return cells.with_columns(moment=moment, number=pl.when(~is_day).then(number))


def _with_long_clocks(cells: pl.DataFrame) -> pl.DataFrame:
    """A cell formatted `h:mm` that holds a day or more comes as a moment just after the calendar starts."""
    if "moment" not in cells:
        return cells
    moments = cells["moment"].drop_nulls()
    years = set(moments.dt.year().unique())
    among_times = "clock" in cells or "length" in cells
    if not (
        (years == {1900} and (moments.dt.time() != time()).any()) or (among_times and years <= {1900, 1904})
    ):
        return cells
    moment = pl.col("moment")
    # The 1900 calendar has a 29 February that never was.
    in_1904 = pl.when(moment.dt.year() == 1904).then(datetime(1904, 1, 1))
    start = in_1904.when(moment.dt.month() < 3).then(datetime(1899, 12, 31)).otherwise(datetime(1899, 12, 30))
    return cells.with_columns(length=pl.coalesce(moment - start, "^length$")).drop("moment")


def _spelt_moments(moments: pl.Series) -> pl.Series:
    """Dates without their midnight, unless some cell has another time."""
    if (moments.dt.time() == time()).all():
        return moments.cast(pl.Date).cast(pl.String)
    return moments.dt.to_string("%Y-%m-%d %H:%M:%S%.f")


def _spelt_lengths(lengths: pl.Series) -> pl.Series:
    size = pl.first().dt.total_milliseconds().abs()
    parts = [size // 3_600_000, size // 60_000 % 60, size // 1000 % 60]
    clock = pl.concat_str([part.cast(pl.String).str.zfill(2) for part in parts], separator=":")
    fraction = pl.when(size % 1000 > 0).then("." + (size % 1000).cast(pl.String).str.zfill(3))
    sign = pl.when(pl.first() < timedelta()).then(pl.lit("-"))
    return lengths.to_frame().select(sign.fill_null("") + clock + fraction.fill_null("")).to_series()
