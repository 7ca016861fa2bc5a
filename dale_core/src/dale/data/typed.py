"""What a field is, apart from its values."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from dale.data.types import kind_of
from dale.errors import TypeMismatchError, quote

Collate = Literal["text", "natural"]


@dataclass(frozen=True)
class Doubt:
    """Why a field that looks like numbers or dates was left as text.

    `reason` gives the line and the override to use, and no cell value; that goes in `found`.
    `settle` lists the load step's parameters that would decide it.
    """

    looks_like: Literal["number", "date"]
    reason: str
    found: str | None = None
    settle: tuple[str, ...] = ()


@dataclass(frozen=True)
class Traits:
    """The part of a field's type that Polars has no dtype for. It is settled when the data is loaded.

    Attributes:
        time: For ISO 8601 text, the dtype that it is read as.
        shifted: Whether the times were written with offsets from UTC, so that UTC's calendar is not theirs.
        unit: The currency that a loader took off the amounts.
        parts: The traits of a record's fields. A list has the traits of its items.
        vacant: Whether every cell of the text only says that there is no value, as `N/A` does.
        scaled: The currency that an amount had, and the constants that it was since multiplied or divided by.
    """

    time: pl.DataType | None = None
    shifted: bool = False
    unit: str | None = None
    parts: Mapping[str, "Traits"] = field(default_factory=dict)
    vacant: bool = False
    scaled: tuple[str, str] | None = None


PLAIN = Traits()


class Typed:
    """A named field of a known type: a `Column` of values, or a `Term` that will give them."""

    name: str
    dtype: pl.DataType
    doubt: Doubt | None
    traits: Traits

    @property
    def kind(self) -> str:
        """The one-word type, such as `int`, `decimal`, `str`, `date`, `list`, `record` or `mixed`."""
        return kind_of(self.dtype)

    def mismatch(self, wanted: str, repair: str = "") -> TypeMismatchError:
        """The error for a step that needs `wanted` here, with the loader's reason if it had one."""
        details: dict[str, object] = {"field": self.name[:60], "type": self.kind}
        if self.doubt is None:
            message = f"{quote(self.name)} is {self.kind}, but the step needs {wanted}. {repair}"
            return TypeMismatchError(message.strip(), details)
        message = f"{quote(self.name)} was left as text: {self.doubt.reason}"
        details["settle"] = list(self.doubt.settle)
        if self.doubt.found is None:
            return TypeMismatchError(message, details)
        return TypeMismatchError(message, details, found=self.doubt.found)


def first_doubt(fields: Iterable[Typed]) -> Doubt | None:
    """The doubt that a field made from these inherits."""
    return next((each.doubt for each in fields if each.doubt), None)


def shared_traits(fields: Iterable[Typed]) -> Traits:
    """The traits of a field whose cells come from any of these."""
    return _shared([each.traits for each in fields if each.kind != "null"] or [PLAIN])


def _shared(traits: list[Traits]) -> Traits:
    times = [each.time for each in traits if each.time is not None]
    units = {each.unit for each in traits} - {None}
    names = dict.fromkeys(name for each in traits for name in each.parts)
    # Dates can be read as times, and times with no offset as UTC, but not the other way round.
    finest = max(times, key=lambda time: (time != pl.Date, time == pl.Datetime("us", "UTC")), default=None)
    return Traits(
        finest if len(times) == len(traits) else None,
        any(each.shifted for each in traits),
        units.pop() if len(units) == 1 else None,
        {name: _shared([each.parts[name] for each in traits if name in each.parts]) for name in names},
        all(each.vacant for each in traits),
        traits[0].scaled if all(each.scaled == traits[0].scaled for each in traits) else None,
    )
