"""One sheet of a workbook as text, spelt so that the typing rules give each cell's value back."""

from typing import Literal

import fastexcel
import polars as pl

import dale
from dale_loaders.grids.grid import Grid
from dale_loaders.grids.numbers import without_noise

_MOMENT = r"^[0-9]{4}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?$"
# A workbook keeps a time of day, or a length of time, as a moment just after its first day starts.
_FIRST_DAY, _FIRST_YEAR = "1899-12-31 ", "1900-"
_HINT_OF_COMMA = r",[0-9]|\.[0-9]{3}\."


def read_sheet(
    book: fastexcel.ExcelReader, sheet: str, errors: dict[int, dict[int, str]], decimal: str | None
) -> Grid:
    """Every column from A, with every row from 1."""
    texts = _read_as(book, sheet, "string")
    numbers = _read_as(book, sheet, "float")
    # Only a cell that is stored as a number can be read as a boolean. That costs a pass, and matters only
    # where the number is huge or its point could be taken for a thousands mark.
    huge = any((values.abs() >= 2**53).any() for values in numbers.values())
    commas = decimal == "," or any(text.str.contains(_HINT_OF_COMMA).any() for text in texts.values())
    stored = _read_as(book, sheet, "boolean") if huge or commas else {}
    timed = {place for place, text in texts.items() if _holds_times(text)}
    lengths = _read_as(book, sheet, "duration") if timed else {}
    height = max(map(len, texts.values()), default=0)
    columns = [dale.missing(height, pl.String()) for _ in range(max(texts, default=-1) + 1)]
    pointed = set()
    for place, text in texts.items():
        text = _with_exact_numbers(text, without_noise(numbers[place]), stored.get(place))
        if commas and (fractions := stored[place].is_not_null() & text.str.contains(r"\.")).any():
            if decimal == ",":
                text = text.str.replace(".", ",", literal=True).zip_with(fractions, text)
            else:
                pointed.add(place)
        text = _with_times(text, lengths[place]) if place in timed else text
        if found := {row: error for row, error in errors.get(place, {}).items() if 0 <= row < height}:
            text = text.scatter(list(found), list(found.values()))
        columns[place] = dale.blank_where(_with_dates(text), (text.str.strip_chars() == "").fill_null(False))
    cells = pl.DataFrame({f"c{place}": column for place, column in enumerate(columns)})
    return Grid(cells, lambda: pl.int_range(1, height + 1, eager=True), "row", pointed=frozenset(pointed))


def _read_as(
    book: fastexcel.ExcelReader, sheet: str, dtype: Literal["string", "float", "boolean", "duration"]
) -> dict[int, pl.Series]:
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    places = [column.absolute_index for column in loaded.selected_columns]
    if not places:
        return {}
    return {place: cells.alias("") for place, cells in zip(places, loaded.to_polars(), strict=True)}


def _with_exact_numbers(text: pl.Series, numbers: pl.Series, stored: pl.Series | None) -> pl.Series:
    """As text, the parser rounds a number to nine decimal places."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    if stored is not None:
        rounded |= ((numbers.abs() >= 2**53) & stored.is_not_null()).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text) if rounded.any() else text


def _holds_times(text: pl.Series) -> bool:
    """Whether a column's moments are all too early to be dates."""
    times = text.str.starts_with(_FIRST_DAY) | (
        text.str.starts_with(_FIRST_YEAR) & ~text.str.ends_with("00:00:00")
    )
    return times.any() and (text.filter(text.str.contains(_MOMENT)) < "1902").all()


def _with_times(text: pl.Series, lengths: pl.Series) -> pl.Series:
    """Hours, minutes and seconds, all of one width so that they order rightly."""
    seconds = lengths.dt.total_seconds()
    hours, minutes, rest = (
        part.cast(pl.String).str.zfill(max(len(str(part.max())), 2))
        for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)
    )
    clock = hours + ":" + minutes + ":" + rest + text.str.extract(r"(\.[0-9]+)$").fill_null("")
    return clock.zip_with(clock.is_not_null(), text)


def _with_dates(text: pl.Series) -> pl.Series:
    """Dates without their midnight, unless some cell has another time."""
    midnight = text.str.ends_with(" 00:00:00").fill_null(False)
    if not midnight.any():
        return text
    moments = text.str.contains(_MOMENT).fill_null(False)
    return text if (moments & ~midnight).any() else text.str.head(10).zip_with(moments, text)
