"""The data behind a handle."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl

from dale.data.column import Column
from dale.data.keys import count_keys
from dale.data.rows import Check, Rows, Unsorted
from dale.data.sizes import size_of
from dale.data.times import settle_traits
from dale.data.to_python import to_records, to_values
from dale.data.typed import PLAIN, Doubt, Traits, first_doubt
from dale.data.types import (
    column_named,
    gather,
    inner_types,
    kind_of,
    make_frame,
    make_tuples,
    missing,
    row_numbers,
    type_name,
)
from dale.errors import FieldCollisionError, FieldNotFoundError, TypeMismatchError, quote, suggest

Kind = Literal["list", "dict", "set"]
# What a step says about its own result, which a table made from that result does not inherit.
_UNSAID: dict[str, Any] = {"notes": (), "warnings": (), "remarks": (), "decisions": {}}


class _Frame:
    """A table's `frame`. It may be given as `Rows`, which are built when it is first read."""

    def __get__(self, table: "Table | None", owner: type) -> pl.DataFrame:
        if table is None:
            raise AttributeError("frame")
        return table.rows.build()

    def __set__(self, table: "Table", data: pl.DataFrame | Rows) -> None:
        vars(table)["_rows"] = data if isinstance(data, Rows) else Rows(data)


@dataclass(frozen=True, eq=False, repr=False)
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
        traits: What each field's type says beyond its dtype, such as that its text is ISO 8601.
        remarks: Notes that cost a count, such as of unmatched rows. Each is worked out only if it is wanted.
        decisions: Parameters that would make the step decide as it did this time. A saved plan keeps them.
        unsure_names: Field names, at any depth, that a loader thinks may be data: a header that could be a
            row, or keys that look like values. Private mode keeps them from the model.
    """

    frame: _Frame = _Frame()
    kind: Kind = "list"
    key_fields: tuple[str, ...] = ()
    holds: Literal["record", "records", "value"] = "record"
    keys_in_records: bool = True
    doubts: Mapping[str, Doubt] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    open_ended: bool = False
    traits: Mapping[str, Traits] = field(default_factory=dict)
    remarks: tuple[Callable[[], str | None], ...] = ()
    decisions: Mapping[str, Any] = field(default_factory=dict)
    unsure_names: frozenset[str] = frozenset()

    @classmethod
    def of(cls, columns: Iterable[Column], height: int = 0, **shape: Any) -> Self:
        """A table of these columns, which keep their doubts. A repeated name is `FIELD_COLLISION`."""
        by_name: dict[str, Column] = {}
        for column in columns:
            if column.name in by_name:
                raise collision(column.name)
            by_name[column.name] = column
        frame = make_frame({name: column.values for name, column in by_name.items()}, height)
        doubts = {name: c.doubt for name, c in by_name.items() if c.doubt}
        traits = {name: c.traits for name, c in by_name.items() if c.traits is not PLAIN}
        return cls(frame, doubts=doubts, traits=traits, **shape)

    @classmethod
    def scan(
        cls,
        plan: pl.LazyFrame,
        max_rows: int,
        *,
        counted: bool = True,
        widths: Mapping[str, float] | None = None,
        checks: Iterable[Check] = (),
        pieces: Sequence[pl.LazyFrame] = (),
        **shape: Any,
    ) -> Self:
        """A table that a loader reads only when, and as far as, it is needed. `plan` has DALE's dtypes.

        Args:
            max_rows: The number of rows or, if not `counted`, a bound on it.
            widths: The bytes that a cell of each text or nested field takes on average.
            checks: Called in turn if a query on the table fails. Each raises if the file is to blame.
            pieces: Picklable queries that together give the same rows in order, for reading them apart.
        """
        rows = Rows(plan, max_rows, counted=counted, widths=widths, checks=checks)
        rows.pieces = pieces
        return cls(rows, **shape)

    def __repr__(self) -> str:
        return f"Table({self.kind}, {self.types})"

    @property
    def rows(self) -> Rows:
        """The rows, built or not."""
        rows: Rows = vars(self)["_rows"]
        return rows

    @property
    def lazy(self) -> pl.LazyFrame:
        """The rows as a Polars query. Give what you make of it to `extended`, or to `rows.run`."""
        return self.rows.plan

    @property
    def schema(self) -> Mapping[str, pl.DataType]:
        """Each field's dtype."""
        return self.rows.schema

    @property
    def max_rows(self) -> int:
        """A bound on the number of rows that costs nothing. It is exact once they are built."""
        return self.rows.max_rows

    @property
    def max_bytes(self) -> int:
        """`nbytes` if the rows are built, and otherwise an estimate from `max_rows`."""
        return self.nbytes if self.rows.is_built else int(self.max_rows * self.rows.row_width)

    def changed(self, **changes: Any) -> Self:
        """Like `dataclasses.replace`, but without building the rows."""
        kept = {each.name: getattr(self, each.name) for each in fields(self)[1:]}
        return type(self)(**{"frame": self.rows, **kept, **changes})

    def with_rows(self, rows: pl.DataFrame | Rows) -> Self:
        """A table of this shape with other rows."""
        return self.changed(frame=rows, **_UNSAID)

    def extended(
        self, plan: pl.LazyFrame, max_rows: int | None = None, *others: "Table", counted: bool = False
    ) -> Self:
        """A table of this shape whose rows are `plan`, a query on this table and on any `others`.

        Without `max_rows`, there are no more rows than here. Fields keep their doubts and traits by name.
        """
        tables: list[Table] = [*others, self]
        names = plan.collect_schema()
        widths = {name: t.rows.width(name) for t in tables for name in t.schema if name in names}
        bound = self.max_rows if max_rows is None else max_rows
        rows = Rows(
            plan, bound, counted=counted, widths=widths, sources=[self.rows, *(t.rows for t in others)]
        )
        doubts = {name: doubt for t in tables for name, doubt in t.doubts.items() if name in names}
        traits = {name: each for t in tables for name, each in t.traits.items() if name in names}
        return self.changed(frame=rows, doubts=doubts, traits=traits, **_UNSAID)

    def in_order_of(self, place: str, has_ties: bool = True) -> Self:
        """The rows sorted stably by the hidden column `place`, which is dropped."""
        ordered = self.extended(self.lazy.sort(place, maintain_order=True).drop(place))
        ordered.rows.unsorted = Unsorted(self.lazy, place, has_ties)
        return ordered

    def keeping(self, wanted: Callable[[str], bool]) -> Self:
        """This table with only the `wanted` fields and its keys, so that no other is ever read."""
        names = [name for name in self.names if name in self.key_fields or wanted(name)] or self.names[:1]
        if self.holds == "value" or len(names) == len(self.schema):
            return self
        if self.rows.is_built:
            return self.changed(frame=make_frame({name: self.frame.get_column(name) for name in names}, 0))
        widths = {name: self.rows.width(name) for name in names}
        rows = self.rows.row_by_row(
            lambda plan, carried: plan.select(*map(column_named, names), *carried), names, widths
        )
        rows.depth = self.rows.depth
        rows.pieces = [piece.select(map(column_named, names)) for piece in self.rows.pieces]
        return self.changed(frame=rows)

    def settled(self) -> Self:
        """This table with the traits of its text found from the values. Only loading may do that."""
        if not self.rows.is_built:
            return self
        known = {*self.doubts, *self.traits}
        found = {c.name: settle_traits(c) for c in self.frame if c.name not in known}
        found = {name: traits for name, traits in found.items() if traits != PLAIN}
        return self.changed(traits={**self.traits, **found}) if found else self

    def batches(self) -> Iterator["Table"]:
        """The rows in order, as tables that each fit in memory. There is always at least one."""
        empty = True
        for frame in self.rows.batches():
            empty = False
            yield self.with_rows(frame)
        if empty:
            yield self.head(0)

    @property
    def height(self) -> int:
        """The number of rows. The rows are mostly wanted too, so they are built if they surely fit."""
        if not self.rows.counted and self.max_bytes < self.rows.room() // 4:
            self.rows.build()
        return self.rows.count()

    @property
    def names(self) -> list[str]:
        """The field names, in order."""
        return list(self.schema)

    def __contains__(self, name: object) -> bool:
        return name in self.schema

    @property
    def value_fields(self) -> list[str]:
        """The fields that are not part of the key."""
        return [name for name in self.names if name not in self.key_fields]

    @property
    def is_shapeless(self) -> bool:
        """Whether this is an empty list or dict whose fields are unknown, so that none can be misspelt."""
        if self.max_rows:
            return False
        untyped = not self.keys_in_records and set(self.schema.values()) == {pl.Null()}
        return untyped or self.open_ended or not self.schema

    @cached_property
    def size(self) -> int:
        """The number of items, as `len` of the Python value would give it."""
        return count_keys(self.columns(self.key_fields)) if self.holds == "records" else self.rows.count()

    @cached_property
    def nbytes(self) -> int:
        """The size that limits and the gate count."""
        return size_of(self.frame)

    @property
    def types(self) -> dict[str, str]:
        """Each field's type, with nested shapes."""
        return {name: type_name(dtype) for name, dtype in self.schema.items()}

    def column(self, name: str) -> Column:
        """The field `name`. A dotted name reaches into records, unless a field has exactly that name."""
        if name in self:
            return Column(
                name, self.frame.get_column(name), self.doubts.get(name), self.traits.get(name, PLAIN)
            )
        found = next(filter(None, (_reach(self.column(top), name) for top in self._tops(name))), None)
        if found is None and (self.open_ended or self.is_shapeless):
            return Column(name, missing(self.height))
        if found is None:
            raise self.unknown_field(name)
        return found

    def unknown_field(self, name: str, others: Iterable[str] = ()) -> FieldNotFoundError:
        """The error for a name that is not here, with the nearest of the fields and of `others`."""
        choices = [*(path for top, dtype in self.schema.items() for path in _paths(top, dtype)), *others]
        return FieldNotFoundError(f"No field {quote(name)}. {suggest(name, choices)}", {"field": name[:60]})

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
        if not columns:
            open_ended = self.open_ended or self.is_shapeless
            return Table(self.rows, doubts=self.doubts, traits=self.traits, open_ended=open_ended)
        added = Table.of(columns)
        for name in () if overwrite else added.names:
            if name in self:
                raise collision(name)
        frame = self.frame.with_columns(added.frame.get_columns()) if self.frame.width else added.frame
        doubts = {name: doubt for name, doubt in self.doubts.items() if name not in added}
        traits = {name: each for name, each in self.traits.items() if name not in added}
        return Table(
            frame,
            traits={**traits, **added.traits},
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
        return self.with_rows(frame)

    def head(self, count: int) -> Self:
        """The first rows."""
        if self.rows.is_built:
            return self.with_rows(self.frame.head(count))
        if not count:
            return self.with_rows(pl.DataFrame(schema=self.schema))
        return self.extended(self.lazy.head(count), min(count, self.max_rows), counted=self.rows.counted)

    def as_dict(self, key_fields: Sequence[str], holds: Literal["record", "records", "value"]) -> "Table":
        """These rows as a dict. Unless it holds `records`, the caller has made sure that no key repeats."""
        nested = [self.column(name) for name in dict.fromkeys(key_fields) if name not in self]
        rows = self.with_columns(*nested)
        return rows.changed(kind="dict", key_fields=tuple(key_fields), holds=holds)

    def warn(self, *warnings: str) -> Self:
        """This table, with reasons to doubt that the step did what was meant."""
        return self.changed(warnings=self.warnings + warnings) if warnings else self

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


def _paths(name: str, dtype: pl.DataType) -> Iterable[str]:
    yield name
    if isinstance(dtype, pl.Struct) and kind_of(dtype) == "record":
        for part, inner in zip(dtype.fields, inner_types(dtype), strict=True):
            yield from _paths(f"{name}.{part.name}", inner)


def collision(name: str) -> FieldCollisionError:
    """The error for a name that two fields would have."""
    return FieldCollisionError(
        f"The result would have two fields named {quote(name)}. "
        "Choose another name, or rename or drop one first.",
        {"field": name[:60]},
    )
