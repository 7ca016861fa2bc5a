"""The options that say where in a file the table lies."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

import dale
from dale_loaders.grids.type_options import FolderParams, TypeParams

_RANGE = re.compile(r"([A-Z]{0,3})([1-9][0-9]{0,8})?:([A-Z]{0,3})([1-9][0-9]{0,8})?")
_NO_END = 2**31

Choice = Literal["skip", "keep"]


@dataclass(frozen=True)
class Area:
    """A rectangle of cells. Rows and columns count from 1, and both ends are inside."""

    top: int
    left: int
    bottom: int
    right: int


def column_number(letters: str) -> int:
    """A column's number, from 1."""
    number = 0
    for letter in letters[:8].upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


def column_letters(number: int) -> str:
    """A column's letters, from its number."""
    return column_letters((number - 1) // 26) + chr(ord("A") + (number - 1) % 26) if number else ""


def area_of(text: str) -> Area:
    """The cells that a range such as `B3:F20`, `B3:F`, `3:20` or `B:F` names."""
    if found := _RANGE.fullmatch(text.upper().replace("$", "")):
        left, top, right, bottom = found.groups()
        area = Area(
            int(top or 1), column_number(left) or 1, int(bottom or _NO_END), column_number(right) or _NO_END
        )
        if area.top <= area.bottom and area.left <= area.right:
            return area
    raise ValueError("give cells such as 'B3:F20', rows such as '3:20' or columns such as 'B:F'")


def _checked_range(text: str) -> str:
    area_of(text)
    return text


class LayoutParams(dale.NewHandleParams):
    file: dale.InputFile
    header_row: int | None = Field(None, ge=0, le=10_000, description="line number; 0 if there is no header")
    header_rows: int | None = Field(None, ge=1, le=5, description="rows that together name the columns")
    footer_rows: int | None = Field(None, ge=0, le=10_000, description="last rows to skip")
    skip_rows: list[int] = Field(default_factory=list, max_length=10_000, description="line numbers")
    totals: Choice | None = None
    labels: Choice | None = Field(None, description="rows of headings or remarks")
    short_rows: Literal["keep"] | None = None
    table: Annotated[int, Field(ge=1)] | Literal["all"] | None = Field(None, description="of several, from 1")
    range: Annotated[str, AfterValidator(_checked_range)] | None = Field(None, description="such as B3:F20")

    @property
    def is_plain(self) -> bool:
        """Whether the options leave every row below the header to the signs."""
        return not (self.footer_rows or self.skip_rows or self.table or self.range)

    @property
    def picks_part(self) -> bool:
        """Whether the table is to be cut out of a grid of the whole file."""
        return self.range is not None or isinstance(self.table, int)


class GridParams(FolderParams, TypeParams, LayoutParams):
    fill_down: list[str] | None = Field(None, description="fields where empty means as above")

    def in_words(self) -> str:
        """The options that are set, worded to follow the file's name."""
        told = self.model_dump(exclude_defaults=True, exclude={"file", "name", "description"})
        options = ", ".join(f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in told.items())
        return f", with {options}" if told else ""


class LoadExcelParams(GridParams):
    sheet: str | int | None = Field(None, description="name, or position from 1")
    fill_merged: list[str] | None = Field(None, description="fields whose merged cells are labels")
    formulas: Literal["saved", "missing"] | None = Field(None, description="those never calculated")
