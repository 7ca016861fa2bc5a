"""What is known about a handle without reading its rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dale.data.table import Kind


@dataclass(frozen=True)
class HandleMeta:
    """A handle's name and shape. It holds no cell value.

    Attributes:
        size: Items: rows of a list, keys of a dict, values of a set.
        fields: Each field's type, with nested shapes.
        key_fields: The fields that make a dict's key.
        holds: Whether an item is one `record`, many `records` or a bare `value`.
        notes: Decisions taken in making it, such as how a loader read a column.
    """

    handle: str
    kind: Kind
    size: int
    description: str
    created_by: str
    source_handles: list[str] = field(default_factory=list)
    fields: Mapping[str, str] = field(default_factory=dict)
    key_fields: tuple[str, ...] = ()
    holds: str = "record"
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """The name and size, such as `orders: 1,204 rows`."""
        unit = {"list": "row", "dict": "key", "set": "value"}[self.kind]
        return f"{self.handle}: {self.size:,} {unit}{'' if self.size == 1 else 's'}"
