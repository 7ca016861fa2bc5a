"""What is known about a handle without reading its rows."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from typing import Any

import polars as pl

from dale.data.table import Kind, Table
from dale.errors import DaleError


class Tally:
    """The figures about a table that cost a pass over it. Each is worked out once, and only if it is read."""

    def __init__(self, table: Table) -> None:
        known = table.rows.counted and table.holds != "records"
        # Once the size is known, nothing here keeps the rows alive.
        self._size: int | Table = table.size if known else table
        self._remarks: list[Callable[[], str | None] | str | None] = list(table.remarks)

    def size(self) -> int:
        if isinstance(self._size, Table):
            self._size = self._size.size
        return self._size

    def is_at_hand(self) -> bool:
        return not isinstance(self._size, Table) or self._size.rows.counted

    def remarks(self) -> list[str]:
        for place, remark in enumerate(self._remarks):
            if callable(remark):
                self._remarks[place] = None
                # A fault in rows that the answer never needed is no reason to fail now.
                with suppress(DaleError, OSError, pl.exceptions.PolarsError):
                    self._remarks[place] = remark()
        return [remark for remark in self._remarks if isinstance(remark, str)]


@dataclass(frozen=True)
class HandleMeta:
    """A handle's name and shape. It holds no cell value.

    Attributes:
        fields: Each field's type, with nested shapes.
        key_fields: The fields that make a dict's key.
        holds: Whether an item is one `record`, many `records` or a bare `value`.
        notes: Decisions taken in making it, such as how a loader read a column.
        decisions: Parameters that would make the step decide as it did this time.
    """

    handle: str
    kind: Kind
    tally: Tally = field(repr=False)
    description: str
    created_by: str
    source_handles: list[str] = field(default_factory=list)
    fields: Mapping[str, str] = field(default_factory=dict)
    key_fields: tuple[str, ...] = ()
    holds: str = "record"
    notes: list[str] = field(default_factory=list)
    decisions: Mapping[str, Any] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """Rows of a list, keys of a dict or values of a set. Unbuilt rows are counted now."""
        return self.tally.size()

    @property
    def known_size(self) -> int | None:
        """`size`, if it is known without running a query."""
        return self.size if self.tally.is_at_hand() else None

    def counted(self) -> int | None:
        """`size`, or `None` if the rows cannot be counted: one that the answer never needed is at fault."""
        with suppress(DaleError, OSError, pl.exceptions.PolarsError):
            return self.size
        return None

    def remarks(self) -> list[str]:
        """Notes that cost a count, such as how many rows found no match."""
        return self.tally.remarks()

    @property
    def summary(self) -> str:
        """The name and size, such as `orders: 1,204 rows`. It runs no query."""
        unit, size = {"list": "row", "dict": "key", "set": "value"}[self.kind], self.known_size
        if size is None:
            return f"{self.handle}: runs with later steps, not counted"
        return f"{self.handle}: {size:,} {unit}{'' if size == 1 else 's'}"

    def to_json(self) -> dict[str, Any]:
        """Everything here, with the rows counted and the remarks among the notes."""
        plain = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "tally"}
        return {**plain, "size": self.counted(), "notes": [*self.notes, *self.remarks()]}
