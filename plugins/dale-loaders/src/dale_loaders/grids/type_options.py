"""The options that say how cells are typed."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

_DIRECTIVE = re.compile(r"%(?:[YymdebBaAjHIMSpz%]|\.f|[:#]z)")
# A handle's own type names are the natural guess.
_SYNONYMS = {"str": "text", "int": "number", "datetime": "date", "boolean": "bool"}

Mark = Literal[".", ","]
Wanted = Literal[
    "text", "number", "decimal", "float", "number_or_missing", "date", "date_or_missing", "time", "bool"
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
        None, description="such as %d/%m/%Y"
    )
    decimal: Mark | None = None
