"""The broad kind of each field: what a saved plan may assume of next month's file."""

from typing import Literal

from dale.data.table import Table
from dale.data.typed import PLAIN
from dale.data.types import NUMBERS, TIMES, kind_of

FieldKind = Literal["number", "text", "time", "time of day", "duration", "bool", "list", "record", "any"]
_KINDS: dict[str, FieldKind] = {
    **dict.fromkeys(NUMBERS, "number"),
    **dict.fromkeys(TIMES, "time"),
    "str": "text",
    "time": "time of day",
    "duration": "duration",
    "bool": "bool",
    "list": "list",
    "record": "record",
}


def field_kind(table: Table, name: str) -> FieldKind:
    """A field's kind. ISO 8601 text is `time`, and an empty or mixed field is `any`."""
    kind = _KINDS.get(kind_of(table.schema[name]), "any")
    return "time" if kind == "text" and table.traits.get(name, PLAIN).time else kind


def field_kinds(table: Table) -> dict[str, FieldKind]:
    """Each field's kind, as far as it can be relied on. Text that was in doubt may be a number later."""
    return {name: "any" if name in table.doubts else field_kind(table, name) for name in table.schema}
