"""Parquet files as a query, at the cost of their footers."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

import dale
from dale_loaders.records import parquet_types as types
from dale_loaders.records.parquet_arrow import read_with_arrow
from dale_loaders.records.parquet_file import FAILURES, ParquetFile, blaming
from dale_loaders.records.parquet_footer import MIXED_FIELDS, Leaf
from dale_loaders.source import load_error

_SAMPLE = 1000


class ParquetScan:
    """The rows of files of one layout, in DALE's dtypes. They stay unread unless a type depends on them.

    Attributes:
        plan: The query.
        sizes: The bytes that each field takes.
    """

    def __init__(self, registry: dale.DataRegistry, file: str, members: list[ParquetFile]) -> None:
        self._file, self._members = file, members
        footer = members[0].footer
        with self.blaming():
            if footer.needs_arrow:
                self._require_room(registry, footer.leaves, whole=True)
            stored = read_with_arrow(file, members[0].source).lazy() if footer.needs_arrow else self._scan()
            schema = stored.collect_schema()
            by_place = defaultdict(list)
            for leaf in (leaf for member in members for leaf in member.footer.leaves):
                by_place[leaf.field].append(leaf)
            self._leaves = {name: by_place[place] for place, name in enumerate(schema)}
            old_times = [name for name, leaves in self._leaves.items() if any(x.is_int96 for x in leaves)]
            if old_times and not footer.needs_arrow:
                stored = self._scan({**schema, **{n: types.in_microseconds(schema[n]) for n in old_times}})
            self._wanted = [name for name in schema if registry.wanted(name)]
            self._require_room(registry, [leaf for name in self._wanted for leaf in self._leaves[name]])
            self.plan = self._typed(registry, self._with_uuids(stored))
        self.sizes = {
            name: sum(16 * x.values + x.size for x in found) for name, found in self._leaves.items()
        }

    def check(self) -> None:
        """Raise if a file is why a query failed."""
        for member in self._members:
            member.require_unchanged()
        with self.blaming():
            _read_through(self.plan.select(map(dale.column_named, self._wanted)))

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Turn a failure to read into an error that names the damaged file."""
        with blaming(self._file):
            try:
                yield
            except FAILURES:
                for member in self._members:
                    member.require_unchanged()
                    if member.name != self._file and not member.footer.needs_arrow:
                        with blaming(member.name):
                            _read_through(_scan([member]))
                raise

    def _scan(self, schema: dict[str, pl.DataType] | None = None) -> pl.LazyFrame:
        return _scan(self._members, schema)

    def _require_room(self, registry: dale.DataRegistry, leaves: list[Leaf], whole: bool = False) -> None:
        """A row group is the least that can be read, and a few kilobytes of pages can hold gigabytes."""
        sizes = [leaf.size + 16 * leaf.values if whole else leaf.largest for leaf in leaves]
        needed = sum(sizes) if whole else max(sizes, default=0)
        registry.require_room(needed, f"File {dale.quote(self._file)}, once decompressed,")

    def _with_uuids(self, stored: pl.LazyFrame) -> pl.LazyFrame:
        texts = [
            types.with_uuids(dale.column_named(name), dtype, iter(self._leaves[name]))
            for name, dtype in stored.collect_schema().items()
            if any(leaf.is_uuid for leaf in self._leaves[name])
        ]
        return stored.with_columns(texts) if texts else stored

    def _typed(self, registry: dale.DataRegistry, stored: pl.LazyFrame) -> pl.LazyFrame:
        schema, changes, unforeseeable = stored.collect_schema(), [], []
        mixed = self._mixed_fields(stored)
        for name, dtype in schema.items():
            values = dale.column_named(name)
            if name in mixed:
                changes.append(values.cast(dale.MIXED) if dtype == pl.String else values)
            elif not types.is_foreseeable(dtype) and not self._fits_int64(stored, name, dtype):
                unforeseeable.append(name)
            elif (wide := types.widened(values, dtype)) is not None:
                changes.append(wide)
        self._require_calendar(stored)
        plan = stored.with_columns(changes) if changes else stored
        if not unforeseeable:
            return plan
        if not set(unforeseeable) & set(self._wanted):
            return plan.with_columns(pl.lit(None).alias(name) for name in unforeseeable)
        self._require_room(registry, [x for name in self._wanted for x in self._leaves[name]], whole=True)
        frame = plan.select(map(dale.column_named, self._wanted)).collect()
        read = [types.normal(values) for values in frame if values.name in unforeseeable]
        return frame.with_columns(read).lazy()

    def _fits_int64(self, stored: pl.LazyFrame, name: str, dtype: pl.DataType) -> bool:
        too_large = dale.column_named(name) > pl.lit(2**63 - 1, pl.UInt64)
        return dtype == pl.UInt64 and not _any(stored, too_large)

    def _require_calendar(self, stored: pl.LazyFrame) -> None:
        schema = stored.collect_schema()
        for name in self._wanted:
            outside = types.outside_calendar(dale.column_named(name), schema[name])
            if outside is not None and _any(stored, outside):
                problem = "has a date outside the years 1 to 9999. Blank it at its source."
                raise load_error(self._file, f"cannot be held. {dale.quote(name)} {problem}")

    def _mixed_fields(self, stored: pl.LazyFrame) -> set[str]:
        """The fields that DALE wrote as mixed, unless another program has changed them since."""
        schema = stored.collect_schema()
        textual = {n for n in self._wanted if {pl.String, pl.Binary} & set(types.scalars_in(schema[n]))}
        listed = (
            _names(pl.read_parquet_metadata(self._members[0].source).get(MIXED_FIELDS, ""))
            if textual and self._members[0].footer.has_mixed
            else set()
        )
        return {name for name in textual & listed if _decodes(sample(stored, name).collect().to_series())}


def _scan(members: list[ParquetFile], schema: dict[str, pl.DataType] | None = None) -> pl.LazyFrame:
    sources: list[Any] = [member.source for member in members]
    return pl.scan_parquet(sources, glob=False, hive_partitioning=False, schema=schema)


def _read_through(plan: pl.LazyFrame) -> None:
    plan.sink_batches(lambda batch: None, engine="streaming", lazy=False)


def sample(plan: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """A field's first cells that are not missing."""
    return plan.select(dale.column_named(name)).drop_nulls().head(_SAMPLE)


def _any(stored: pl.LazyFrame, condition: pl.Expr) -> bool:
    return not stored.filter(condition).select(condition).head(1).collect().is_empty()


def _names(listed: str) -> set[str]:
    try:
        return set(json.loads(listed))
    except (ValueError, TypeError, RecursionError):
        return set()


def _decodes(values: pl.Series) -> bool:
    try:
        dale.to_values(values.alias("").cast(dale.MIXED) if values.dtype == pl.String else values)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        return False
    return True
