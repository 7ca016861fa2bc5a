"""The options that say how cells are typed."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

_DIRECTIVE = re.compile(r"%(?:[YymdebBaAjHIMSpz%]|\.f|[:#]z)")
# A handle's own type names are the natural guess.
_SYNONYMS = {"str": "text", "int": "number", "datetime": "date", "boolean": "bool"}

Mark = Literal[".", ","]
Order = Literal["day", "month"]
Wanted = Literal[
    "text",
    "number",
    "decimal",
    "float",
    "percent",
    "number_or_missing",
    "date",
    "date_or_missing",
    "time",
    "duration",
    "mm:ss",
    "bool",
]


def _plain_name(name: Any) -> Any:
    return _SYNONYMS.get(name, name) if isinstance(name, str) else name


def _checked_format(layout: str) -> str:
    used = {directive[-1] for directive in _DIRECTIVE.findall(layout)}
    hour = bool(used & {"H", "I"})
    whole_clock = hour == ("M" in used) and ("I" in used) == ("p" in used) and (hour or not used & set("Sfz"))
    if "%" in _DIRECTIVE.sub("", layout) or not used & {"Y", "y"} or not whole_clock:
        raise ValueError("give a format with a year, such as '%d/%m/%Y' or '%m/%d/%y %I:%M %p'")
    return layout


class TypeParams(BaseModel):
    types: dict[str, Annotated[Wanted, BeforeValidator(_plain_name)]] = Field(default_factory=dict)
    date_format: Annotated[str, Field(max_length=80), AfterValidator(_checked_format)] | None = Field(
        default=None, description="such as %d/%m/%Y"
    )
    decimal: Mark | dict[str, Mark] | None = None
    date_order: Order | dict[str, Order] | None = Field(default=None, description="which comes first")
    century: Literal[1900, 2000] | None = Field(default=None, description="of two-digit years from 30 to 69")
    negative: Literal["DR", "CR"] | None = None
    codes: list[str] = Field(default_factory=list, description="fields to keep as text, if present")


class FolderParams(BaseModel):
    file_field: str | None = Field(
        default=None, min_length=1, description="new field for each row's file name"
    )
    union: bool = Field(default=False, description="keep apart fields that files name differently")
