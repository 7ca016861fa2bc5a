"""The data behind a handle."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl

from dale.data.column import Column, Doubt, first_doubt
from dale.data.keys import count_keys
from dale.data.sizes import size_of
from dale.data.to_python import to_records, to_values
from dale.data.types import gather, make_frame, make_tuples, missing, record_parts, row_numbers, type_name
from dale.errors import FieldCollisionError, FieldNotFoundError, TypeMismatchError, quote, suggest

Kind = Literal["list", "dict", "set"]


@dataclass(frozen=True, eq=False)
class Table:
    """A frame, and how to read it as a list, a dict or a set.

    Attributes:
        key_fields: The fields that make a dict's key.
        holds: What an item of a list or the value of a key is: one record, many records (rows that
            share the key), or one bare value (the only field that is not a key).
        keys_in_records: Whether a dict's records include its key fields.
        doubts: The text fields that a loader could not safely type, which refuse to be ordered.
        open_ended: Whether some fields came from a shapeless table, so that any unknown name may be one.
        notes: Decisions taken in making the table. They may reach a model: no cell values.
        warnings: Signs that the step was not what its author meant, such as a join that matched nothing.
    """

    frame: pl.DataFrame
    kind: Kind = "list"
    key_fields: tuple[str, ...] = ()
    holds: Literal["record", "records", "value"] = "record"
    keys_in_records: bool = True
    doubts: Mapping[str, Doubt] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    open_ended: bool = False

    @classmethod
    def of(cls, columns: Iterable[Column], height: int = 0, **shape: Any) -> Self:
        """A table of these columns, which keep their doubts. A repeated name is `FIELD_COLLISION`."""
        by_name: dict[str, Column] = {}
        for column in columns:
            if column.name in by_name:
                raise _collision(column.name)
            by_name[column.name] = column
        frame = make_frame({name: column.values for name, column in by_name.items()}, height)
        return cls(frame, doubts={name: c.doubt for name, c in by_name.items() if c.doubt}, **shape)

    @property
    def height(self) -> int:
        """The number of rows."""
        return self.frame.height

    @property
    def names(self) -> list[str]:
        """The field names, in order."""
        return self.frame.columns

    def __contains__(self, name: object) -> bool:
        return name in self._name_set

    @cached_property
    def _name_set(self) -> frozenset[str]:
        # Polars lists every name to answer `in`, which makes a loop over a wide table quadratic.
        return frozenset(self.names)

    @property
    def value_fields(self) -> list[str]:
        """The fields that are not part of the key."""
        return [name for name in self.names if name not in self.key_fields]

    @property
    def is_shapeless(self) -> bool:
        """Whether this is an empty list or dict whose fields are unknown, so that none can be misspelt."""
        if self.height:
            return False
        untyped = not self.keys_in_records and set(self.frame.dtypes) == {pl.Null()}
        return untyped or self.open_ended or not self.frame.width

    @cached_property
    def size(self) -> int:
        """The number of items, as `len` of the Python value would give it."""
        return count_keys(self.columns(self.key_fields)) if self.holds == "records" else self.height

    @cached_property
    def nbytes(self) -> int:
        """The size that limits and the gate count."""
        return size_of(self.frame)

    @property
    def types(self) -> dict[str, str]:
        """Each field's type, with nested shapes."""
        return {name: type_name(dtype) for name, dtype in zip(self.names, self.frame.dtypes, strict=True)}

    def column(self, name: str) -> Column:
        """The field `name`. A dotted name reaches into records, unless a field has exactly that name."""
        values = self.frame.get_column(name, default=None)
        if values is not None:
            return Column(name, values, self.doubts.get(name))
        found = next(filter(None, (_reach(self.column(top), name) for top in self._tops(name))), None)
        if found is None and (self.open_ended or self.is_shapeless):
            return Column(name, missing(self.height))
        if found is None:
            choices = [path for column in self.frame for path in _paths(column.name, column)]
            raise FieldNotFoundError(
                f"No field {quote(name)}. {suggest(name, choices)}", {"field": name[:60]}
            )
        return found

    def columns(self, names: Iterable[str] | None = None) -> list[Column]:
        """The named fields, or all of them."""
        names = self.names if names is None else list(names)
        found = {name: self.column(name) for name in dict.fromkeys(names)}
        return [found[name] for name in names]

    def key(self) -> Column:
        """A dict's keys as one field, of tuples if there are several key fields."""
        parts = self.columns(self.key_fields)
        if len(parts) == 1:
            return parts[0]
        return Column("key", make_tuples([part.values for part in parts]), first_doubt(parts))

    def with_columns(self, *columns: Column, overwrite: bool = False) -> "Table":
        """A list of these rows with more fields. A taken name is `FIELD_COLLISION`, unless `overwrite`."""
        added = Table.of(columns)
        for name in () if overwrite else added.names:
            if name in self:
                raise _collision(name)
        frame = self.frame.with_columns(added.frame.get_columns()) if self.frame.width else added.frame
        doubts = {name: doubt for name, doubt in self.doubts.items() if name not in added}
        return Table(
            frame if columns else self.frame,
            doubts={**doubts, **added.doubts},
            open_ended=self.open_ended or self.is_shapeless,
        )

    def take(self, rows: pl.Series) -> Self:
        """The rows at these numbers, or where this mask is true. A missing number gives missing cells."""
        if not self.frame.width:
            frame = pl.DataFrame(height=int(rows.sum()) if rows.dtype == pl.Boolean else len(rows))
        elif rows.dtype == pl.Boolean:
            frame = self.frame.filter(rows)
        else:
            unchanged = len(rows) == self.height and rows.equals(row_numbers(self.height))
            frame = self.frame if unchanged else gather(self.frame, rows)
        return replace(self, frame=frame, notes=(), warnings=())

    def head(self, count: int) -> Self:
        """The first rows."""
        return replace(self, frame=self.frame.head(count), notes=(), warnings=())

    def as_dict(self, key_fields: Sequence[str], holds: Literal["record", "records", "value"]) -> "Table":
        """These rows as a dict. Unless it holds `records`, the caller has made sure that no key repeats."""
        nested = [self.column(name) for name in dict.fromkeys(key_fields) if name not in self]
        rows = self.with_columns(*nested)
        return replace(rows, kind="dict", key_fields=tuple(key_fields), holds=holds)

    def warn(self, *warnings: str) -> Self:
        """This table, with reasons to doubt that the step did what was meant."""
        return replace(self, warnings=self.warnings + warnings) if warnings else self

    def to_python(self) -> Any:
        """The data as a fresh list, dict or set."""
        items: list[Any]
        if self.holds == "value":
            items = to_values(self.frame.get_column(self.value_fields[0]))
        else:
            shown = self.names if self.keys_in_records else self.value_fields
            items = to_records(Table.of(self.columns(shown), self.height).frame)
        try:
            if self.kind != "dict":
                return items if self.kind == "list" else set(items)
            pairs = zip(to_values(self.key().values), items, strict=True)
            if self.holds != "records":
                return dict(pairs)
            groups: dict[Any, list[Any]] = {}
            for key, record in pairs:
                groups.setdefault(key, []).append(record)
            return groups
        except TypeError:
            raise TypeMismatchError(
                "Python cannot use a list or a record as a key. Read the rows instead."
            ) from None

    def _tops(self, path: str) -> list[str]:
        return [name for name in self.names if path.startswith(name + ".")]


def _reach(column: Column, path: str) -> Column | None:
    """Follow a dotted path below `column`. Names may hold dots themselves, so longer ones are tried first."""
    rest = path[len(column.name) + 1 :].split(".")
    for length in range(min(len(rest), 32), 0, -1):
        inner = column.part(".".join(rest[:length]))
        if inner is not None and (found := inner if length == len(rest) else _reach(inner, path)):
            return found
    return None


def _paths(name: str, values: pl.Series) -> Iterable[str]:
    yield name
    if Column(name, values).kind == "record":
        for inner, part in record_parts(values).items():
            yield from _paths(f"{name}.{inner}", part)


def _collision(name: str) -> FieldCollisionError:
    return FieldCollisionError(
        f"The result would have two fields named {quote(name)}. "
        "Choose another name, or rename or drop one first.",
        {"field": name[:60]},
    )
