"""The base of every parameter model, and the markers for fields."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from math import isfinite
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


class Params(BaseModel):
    """Base for parameters. A trailing underscore frees a Python keyword: `as_` is `as` in a plan."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        alias_generator=lambda name: name.removesuffix("_"),
        validate_by_name=True,
        serialize_by_alias=True,
        # Building every validator at import would make each installed primitive slow down every run.
        defer_build=True,
    )


@dataclass(frozen=True)
class FieldRef:
    """Marks a string as naming an existing field: of the first handle parameter, unless `FieldOf` says."""


@dataclass(frozen=True)
class FieldOf:
    """Says which handle parameter owns the fields named anywhere in this parameter.

    `FieldOf(None)` is for fields that exist only part-way through the step, which looks them up itself.
    """

    handle: str | None


def scalar(value: Any) -> Any:
    """A constant as JSON would hold it, or `ValueError`."""
    if isinstance(value, Decimal) and value.is_finite() and Decimal(repr(float(value))) == value:
        return float(value)
    if isinstance(value, date):
        return value.isoformat()
    if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and isfinite(value)):
        return value
    raise ValueError("give text, a finite number, true, false or null")


FieldName = Annotated[str, FieldRef()]
NewField = Annotated[str, Field(min_length=1, max_length=256)]
Scalar = Annotated[bool | int | float | str | None, BeforeValidator(scalar)]
