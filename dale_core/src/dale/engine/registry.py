"""The handles of one run."""

import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import polars as pl

from dale.catalog.catalog import Catalog, default_catalog
from dale.data.build import to_table
from dale.data.table import Kind, Table
from dale.data.types import MAX_FIELDS
from dale.engine.later import Later
from dale.engine.limits import RegistryLimits
from dale.engine.runner import Runner
from dale.errors import (
    DuplicateHandleError,
    HandleNotFoundError,
    InvalidParamsError,
    RegistryLimitError,
    TypeMismatchError,
    quote,
    suggest,
)
from dale.primitives.handles import HandleMeta, Tally
from dale.sources.files import FileRegistry


@dataclass(frozen=True)
class _Entry:
    meta: HandleMeta
    table: Table
    # Rows and bytes of each loaded or host-made table that this one descends from.
    origins: Mapping[object, tuple[int, int]]


class DataRegistry:
    """Holds data behind named, immutable handles, under one catalog and one set of limits."""

    def __init__(
        self,
        limits: RegistryLimits | None = None,
        files: FileRegistry | None = None,
        *,
        privacy_mode: bool = False,
        catalog: Catalog | None = None,
    ) -> None:
        self._catalog = catalog
        self._policy = self.catalog.policy
        self._limits = limits or RegistryLimits()
        self._privacy_mode = privacy_mode
        self._entries: dict[str, _Entry] = {}
        self._total_bytes = 0
        self._unbuilt: set[str] = set()
        self._view: Callable[[Table], Table] | None = None
        self._later = Later()
        # Fields that no step of the plan named. An error still offers them as what was meant.
        self.dropped_fields: set[str] = set()
        # A table must not keep its registry, and with it every other table, alive.
        itself, total = weakref.ref(self), self.limits.max_total_bytes
        self.room: Callable[[], int] = lambda: alive.free_bytes if (alive := itself()) else total
        self.files = files or FileRegistry()
        self.files.may_write = "write_files" not in self._policy.denied_capabilities
        self.calls_made = 0
        # True while a plan is only being tried on empty tables, to learn its schemas.
        self.dry_run = False
        # Runs steps in other processes. A loader then leaves as many rows unread as it can.
        self.runner: Runner | None = None
        self.lock = threading.RLock()

    @property
    def catalog(self) -> Catalog:
        """The catalog given, or else the default one as it stands now."""
        return default_catalog() if self._catalog is None else self._catalog

    @property
    def limits(self) -> RegistryLimits:
        """The limits given, lowered to the policy's where it sets any."""
        lowered = {
            name: ceiling
            for name, ceiling in self._policy.ceilings.items()
            if (given := getattr(self._limits, name)) is None or given > ceiling
        }
        return replace(self._limits, **lowered) if lowered else self._limits

    @property
    def privacy_mode(self) -> bool:
        """Whether a model may never see a cell value."""
        return self._privacy_mode or self._policy.privacy_mode

    @property
    def free_bytes(self) -> int:
        """What is left of `max_total_bytes`."""
        for name in [name for name in self._unbuilt if self.stored(name).rows.is_built]:
            self._unbuilt.remove(name)
            self._total_bytes += self.stored(name).nbytes
        return self.limits.max_total_bytes - self._total_bytes

    @property
    def wanted(self) -> Callable[[str], bool]:
        """Tells whether later steps may use a field of this step's result. A loader can skip others."""
        return self._later.wants

    @property
    def is_filtered_later(self) -> bool:
        """Whether this step's result is on its way to a predicate, which may spare reading all its inputs."""
        return self._later.filtered

    def is_tested_later(self, field: str) -> bool:
        """Whether this step's result is on its way to a predicate that names the field."""
        return field in self._later.tested

    @contextmanager
    def during_step(self, view: Callable[[Table], Table], later: Later | None) -> Iterator[None]:
        """While a primitive runs, `data` gives it each table through `view`."""
        outer = self._view, self._later
        self._view, self._later = cache(view), later or Later()
        try:
            yield
        finally:
            self._view, self._later = outer

    def create(
        self,
        kind: Kind,
        value: Any,
        *,
        name: str,
        description: str = "",
        created_by: str = "host",
        source_handles: Iterable[str] = (),
    ) -> HandleMeta:
        """Store records, scalars, a dict, a set, or a pandas, Polars or Arrow table under `name`."""
        with self.lock:
            self.check_new_name(name)
            table = to_table(value)
            if table.kind != kind:
                raise TypeMismatchError(
                    f"The value for {quote(name)} is a {table.kind}, not a {quote(kind)}."
                )
            if len(table.schema) > MAX_FIELDS:
                raise RegistryLimitError(f"A handle may have at most {MAX_FIELDS:,} fields.")
            held = table.nbytes if table.rows.is_built else 0
            self.require_room(held, f"Handle {quote(name)}")
            sources = list(source_handles)
            meta = HandleMeta(
                name,
                table.kind,
                Tally(table),
                description,
                created_by,
                sources,
                table.types,
                table.key_fields,
                table.holds,
                list(table.notes),
                table.decisions,
            )
            origins = self._origins(sources) or {object(): (table.max_rows, table.max_bytes)}
            self._entries[name] = _Entry(meta, table, origins)
            self._total_bytes += held
            self._unbuilt |= set() if table.rows.is_built else {name}
            table.rows.room = self.room
            return meta

    def data(self, handle: str) -> Table:
        """The `Table` behind a handle: what a primitive works on."""
        table = self.stored(handle)
        return self._view(table) if self._view else table

    def stored(self, handle: str) -> Table:
        """The `Table` behind a handle as it is kept, whatever the running primitive has declared."""
        return self._entry(handle).table

    def table(self, handle: str) -> pl.DataFrame:
        """A handle's rows as a Polars frame, without copying them."""
        return self.data(handle).frame.clone()

    def materialize(self, handle: str) -> Any:
        """A handle as a fresh list, dict or set."""
        return self.data(handle).to_python()

    get = materialize

    def meta(self, handle: str) -> HandleMeta:
        """A handle's name and shape."""
        return self._entry(handle).meta

    def list_handles(self) -> list[HandleMeta]:
        """The live handles, oldest first."""
        with self.lock:
            return [entry.meta for entry in self._entries.values()]

    def handle_names(self) -> list[str]:
        """The names of the live handles, oldest first."""
        return list(self._entries)

    def handle_count(self) -> int:
        """How many handles are alive."""
        return len(self._entries)

    def release(self, handle: str) -> None:
        """Free a handle and its name. Handles made from it are unaffected."""
        with self.lock:
            self._total_bytes -= 0 if handle in self._unbuilt else self.stored(handle).nbytes
            self._unbuilt.discard(handle)
            del self._entries[handle]

    def __contains__(self, handle: object) -> bool:
        return handle in self._entries

    def check_new_name(self, name: str) -> None:
        """Raise unless a new handle could be called `name`."""
        check_handle_name(name, self._entries)
        if len(self._entries) >= self.limits.max_handles:
            raise RegistryLimitError(
                f"The limit of {self.limits.max_handles:,} handles is reached. Release some."
            )

    def require_room(self, needed_bytes: int, what: str) -> None:
        """Raise `REGISTRY_LIMIT` unless `what` fits in what is left of `max_total_bytes`."""
        if needed_bytes > self.free_bytes:
            raise RegistryLimitError(
                f"{what} does not fit in max_total_bytes ({self.limits.max_total_bytes:,}). "
                "Release handles, or work on fewer rows or fields.",
                {"out_of_room": True},
                found=f"{needed_bytes:,} bytes needed, {self.free_bytes:,} free",
            )

    def size_together(self, handles: Iterable[str]) -> tuple[int, int]:
        """The rows and bytes that these handles amount to.

        Copies of the same data count once, or stacking a table on its own copy could double it for ever.
        """
        names = list(handles)
        sizes = [(table.max_rows, table.max_bytes) for table in map(self.stored, names)] or [(0, 0)]
        origins = list(self._origins(names).values()) or [(0, 0)]
        rows, size = (
            min(sum(own), max(*own, sum(original)))
            for own, original in zip(zip(*sizes, strict=True), zip(*origins, strict=True), strict=True)
        )
        return rows, size

    def _origins(self, handles: Iterable[str]) -> dict[object, tuple[int, int]]:
        live = (self._entries[name] for name in handles if name in self._entries)
        return {origin: size for entry in live for origin, size in entry.origins.items()}

    def _entry(self, handle: str) -> _Entry:
        if handle not in self._entries:
            raise unknown_handle(handle, self._entries)
        return self._entries[handle]


def check_handle_name(name: str, live: Iterable[str]) -> None:
    """Raise unless `name` is an identifier that none of the `live` handles has."""
    if not isinstance(name, str) or not name.isidentifier() or len(name) > 128:
        raise InvalidParamsError(
            f"{quote(name)} cannot name a handle. Use a short name such as 'late_orders'."
        )
    if name in live:
        raise DuplicateHandleError(
            f"A handle is already named {quote(name)}. Handles never change: use a new name."
        )


def unknown_handle(name: str, live: Iterable[str]) -> HandleNotFoundError:
    """The error for a name that none of the `live` handles has."""
    return HandleNotFoundError(f"No handle {quote(name)}. {suggest(str(name), live)}")
