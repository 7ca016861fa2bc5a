"""Rows that may not be built yet: a Polars query, and what is known of its result without running it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl

from dale.data.sizes import cell_width, size_of
from dale.errors import DaleError, NumberOverflowError, RegistryLimitError

# Raises the error that a query ran into, with its real row, or returns if the fault is not its own.
Check = Callable[[], None]
Engine = Literal["streaming", "in-memory"]
# Below this size a query runs sooner on one thread than the streaming engine can start.
SMALL_BYTES = 1_000_000
_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, DaleError)
_UNLIMITED = 2**62
_UNKNOWN_CONTENT = 32


class Unsorted(NamedTuple):
    """A quicker query for the same rows out of order, and its hidden column that would sort them.

    Attributes:
        has_ties: Whether rows may share a `place`. Those come in their right order.
        is_source: Whether the rows in order are made by sorting these, and so must all be held.
    """

    plan: pl.LazyFrame
    place: str
    has_ties: bool
    is_source: bool = True


class Rows:
    """A frame, or the query that gives one.

    A query only detects a fault: it fails. Its `checks`, one for each thing that could have gone wrong on
    the way, then run in the order of the steps, and the first to find its fault names the step and the row.

    Attributes:
        max_rows: The most rows that there can be, which is their number if `counted`.
        first_bound: The most rows that there were at any step before, which shows how much was filtered out.
        depth: How many steps lie between the query and a file or a frame.
        is_small: Whether the rows, and all that they are made from, are few.
        unsorted: The same rows for a step that can do without their order.
        is_sifted: Whether a filter came before, so that there may be far fewer rows than `max_rows`.
        narrow: Plans the same rows anew, less those that fail some tests. A join can then filter its sides.
        origins: For a field, earlier rows that have each of its values at least as often.
        pieces: For a large file, picklable queries that together give its rows in order, with one schema.
        room: Gives the bytes that building the rows may take.
    """

    def __init__(
        self,
        data: pl.DataFrame | pl.LazyFrame,
        max_rows: int = 0,
        *,
        counted: bool = False,
        widths: Mapping[str, float] | None = None,
        checks: Iterable[Check] = (),
        sources: Sequence["Rows"] = (),
    ) -> None:
        self._data, self._widths = data, dict(widths or {})
        self.schema: Mapping[str, pl.DataType] = data.collect_schema()
        self.max_rows, self.counted = (
            (data.height, True) if isinstance(data, pl.DataFrame) else (max_rows, counted)
        )
        self.checks: list[Check] = list(
            dict.fromkeys([*(c for each in sources for c in each.checks), *checks])
        )
        self.depth: int = max((each.depth + 1 for each in sources), default=0)
        self.first_bound: int = max([self.max_rows, *(each.first_bound for each in sources[:1])])
        self.pieces: Sequence[pl.LazyFrame] = ()
        self.unsorted: Unsorted | None = None
        self.is_sifted: bool = any(each.is_sifted for each in sources)
        self.narrow: Callable[[Sequence[pl.Expr]], Rows] | None = None
        self.origins: Mapping[str, Rows] = {}
        self.room: Callable[[], int] = sources[0].room if sources else lambda: _UNLIMITED
        self.is_small: bool = self.is_built and self.max_rows * len(self.schema) * 8 < SMALL_BYTES
        self.is_small |= (
            bool(sources) and all(each.is_small for each in sources) and max_rows * 8 < SMALL_BYTES
        )

    def __reduce__(self) -> tuple[type["Rows"], tuple[pl.DataFrame]]:
        return Rows, (self.build(),)

    @property
    def is_built(self) -> bool:
        """Whether the rows are in memory."""
        return isinstance(self._data, pl.DataFrame)

    @property
    def plan(self) -> pl.LazyFrame:
        """The query, which starts from the frame once that is built."""
        return self._data.lazy()

    @property
    def in_any_order(self) -> pl.LazyFrame:
        """The quickest query for the rows, which may have a further hidden column."""
        return self.unsorted.plan if self.unsorted else self.plan

    def width(self, name: str) -> float:
        """The bytes that a cell takes on average. Until the rows are built, it is an estimate."""
        if name not in self._widths:
            if isinstance(self._data, pl.DataFrame):
                self._widths[name] = size_of(self._data.get_column(name)) / max(self.max_rows, 1)
            else:
                dtype = self.schema[name]
                varies = dtype.is_nested() or dtype in (pl.String, pl.Binary)
                self._widths[name] = cell_width(dtype) + _UNKNOWN_CONTENT * varies
        return self._widths[name]

    @property
    def row_width(self) -> float:
        """The bytes that a row takes on average."""
        return sum(map(self.width, self.schema))

    def build(self, engine: Engine | None = None) -> pl.DataFrame:
        """The frame, which is kept. Rows that do not fit are refused as soon as the room is used up."""
        if not self.build_if_within(_UNLIMITED, engine):
            raise too_large()
        assert isinstance(self._data, pl.DataFrame)
        return self._data

    def build_if_within(self, most: int, engine: Engine | None = None) -> bool:
        """Build the rows, but give up as soon as there are more than `most`, or than there is room for."""
        if isinstance(self._data, pl.DataFrame):
            return True
        fitting = int(max(self.room(), 0) / max(self.row_width, 1))
        bounded = self.max_rows <= min(most, fitting)
        if self.counted and not bounded:
            return False
        frame = self.run(self._data if bounded else self._data.head(min(most, fitting) + 1), engine)
        if not bounded and frame.height > min(most, fitting):
            return False
        self._keep(frame)
        return True

    def _keep(self, frame: pl.DataFrame) -> None:
        self._data, self._widths, self.checks, self.depth, self.unsorted = frame, {}, [], 0, None
        self.max_rows, self.counted, self.narrow, self.origins = frame.height, True, None, {}
        self.is_small = frame.height * frame.width * 8 < SMALL_BYTES

    def derived(self, plan: pl.LazyFrame, checks: Iterable[Check] = ()) -> "Rows":
        """The result of a query on these rows that makes no more of them."""
        return Rows(plan, self.max_rows, checks=checks, sources=[self])

    def row_by_row(
        self,
        change: Callable[[pl.LazyFrame, list[str]], pl.LazyFrame],
        kept: Collection[str],
        widths: Mapping[str, float],
        checks: Iterable[Check] = (),
        *,
        sifts: bool = False,
    ) -> "Rows":
        """The result of a `change` that takes each row alone, and leaves the fields in `kept` as they are.

        It is also given any hidden columns that it must carry. If it `sifts`, it may drop rows.
        """
        counted = self.counted and not sifts
        rows = Rows(
            change(self.plan, []),
            self.max_rows,
            counted=counted,
            widths=widths,
            checks=checks,
            sources=[self],
        )
        rows.is_sifted |= sifts
        rows.origins = {name: self.origins.get(name, self) for name in kept}
        if unsorted := self.unsorted:
            rows.unsorted = unsorted._replace(plan=change(unsorted.plan, [unsorted.place]))

        def narrow(tests: Sequence[pl.Expr]) -> Rows:
            early, late = split_tests(tests, kept)
            return self.where(early).row_by_row(change, kept, widths, checks, sifts=sifts).filtered(late)

        rows.narrow = narrow if self.narrow else None
        return rows

    def where(self, tests: Sequence[pl.Expr]) -> "Rows":
        """The rows that pass these tests, made as early as they can be. None may raise."""
        if not (tests and self.narrow):
            return self.filtered(tests)
        rows = self.narrow(tests)
        # These checks count the rows as the steps did, and know their steps.
        rows.checks = self.checks
        return rows

    def filtered(self, tests: Sequence[pl.Expr]) -> "Rows":
        """The rows that pass these tests."""
        if not tests:
            return self
        widths = {name: self.width(name) for name in self.schema}
        return self.row_by_row(lambda plan, _: plan.filter(tests), self.schema, widths, sifts=True)

    def count(self) -> int:
        """The number of rows, found without building them."""
        if not self.counted:
            self.max_rows, self.counted = self.run(self.in_any_order.select(pl.len())).item(), True
        return self.max_rows

    def require_sortable(self) -> None:
        """Raise if putting the rows in order would take more memory than there is."""
        if (
            self.unsorted
            and self.unsorted.is_source
            and self.max_rows * self.row_width > self.room()
            and self.count() * self.row_width > self.room()
        ):
            raise too_large()

    def batches(self) -> Iterator[pl.DataFrame]:
        """The rows in order, a frame at a time, so that they never have to fit in memory together."""
        self.require_sortable()
        done = 0
        for flags, is_last in self._attempts():
            if isinstance(self._data, pl.DataFrame):
                yield self._data
                return
            try:
                for batch in self._data.slice(done).collect_batches(engine="streaming", optimizations=flags):
                    yield batch
                    done += batch.height
                return
            except _FAILURES as error:
                self._explain(error, is_last)

    def run(self, query: pl.LazyFrame, engine: Engine | None = None) -> pl.DataFrame:
        """The result of a query on these rows. A fault on the way raises the error of the step at fault."""
        engine = engine or ("in-memory" if self.is_small else "streaming")
        for flags, is_last in self._attempts():
            try:
                return query.collect(engine=engine, optimizations=flags)
            except _FAILURES as error:
                self._explain(error, is_last)
        raise AssertionError

    def _attempts(self) -> Iterator[tuple[pl.QueryOptFlags, bool]]:
        """A check may clear its own suspicion, or a moved filter may have let a guarded row through."""
        yield from [(pl.QueryOptFlags(predicate_pushdown=not self.is_small), False)] * 2
        yield pl.QueryOptFlags(predicate_pushdown=False), True

    def _explain(self, error: BaseException, last: bool) -> None:
        for check in self.checks:
            check()
        if last and not isinstance(error, DaleError) and "overflow" in str(error):
            raise NumberOverflowError("A result has more than 38 digits. Round or scale it first.") from None
        if last:
            raise error


def split_tests(tests: Sequence[pl.Expr], fields: Collection[str]) -> tuple[list[pl.Expr], list[pl.Expr]]:
    """The tests that read only these fields, and the others."""
    own, others = list[pl.Expr](), list[pl.Expr]()
    for test in tests:
        (own if all(name in fields for name in test.meta.root_names()) else others).append(test)
    return own, others


def too_large() -> RegistryLimitError:
    """The error for rows that would have to be in memory together, and do not fit."""
    return RegistryLimitError(
        "The rows do not fit in max_total_bytes. Filter or aggregate first, or keep fewer fields.",
        {"out_of_room": True},
    )
