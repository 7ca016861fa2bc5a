"""One read-only transaction on a database, through ADBC."""

import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeVar

import adbc_driver_manager as adbc
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]

import dale
from dale_sql.schema import Reading, Relation

T = TypeVar("T")
_FAILURES = (adbc.Error, pa.ArrowException, OSError)


@dataclass
class _Result:
    """A query's batches: those that have been set aside, and then either a failure or the rest."""

    arriving: Generator[pl.DataFrame, None, None]
    waiting: deque[pl.DataFrame] = field(default_factory=deque)
    failure: dale.LoadError | None = None


class Database(ABC):
    """A connection whose queries all see the database as it was when the first one ran.

    It runs one query at a time. If another is wanted while rows are still arriving, those wait in memory.
    """

    batch_options: ClassVar[dict[str, str]]
    # The statement that makes the transaction usable again after a query has failed.
    recovery: str | None = None

    def __init__(self, name: str, address: str) -> None:
        self.name, self.is_open = name, True
        self._lock, self._handles = threading.RLock(), ExitStack()
        self._latest: _Result | None = None
        try:
            self._connection = self._guarded(lambda: self._connect(address))
            self.begin()
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def driver(self, address: str) -> adbc.AdbcDatabase:
        """The driver, set to open this address."""

    @abstractmethod
    def begin(self) -> None:
        """Start the transaction."""

    @abstractmethod
    def explain(self, said: str) -> dale.LoadError:
        """The error for what the driver said, which may hold the address and must not be passed on."""

    @abstractmethod
    def relations(self) -> list[Relation]:
        """The tables and views that can be read."""

    @abstractmethod
    def columns(self, relation: Relation) -> dict[str, list[Reading]]:
        """Each column's readings, the likeliest first. The last fits any cell."""

    @abstractmethod
    def links(self, relation: Relation) -> dict[str, str]:
        """The `table.field` that each foreign key refers to."""

    @abstractmethod
    def census(self, relation: Relation) -> tuple[int, object]:
        """The number of rows, and a value that is different once they have changed."""

    @abstractmethod
    def forced(self, column: str, kind: str) -> Reading:
        """The reading of any column as `text` or as `float`."""

    @abstractmethod
    def scan(
        self, relation: Relation, readings: Sequence[Reading], where: str = "TRUE", limit: int | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        """The driver's values for these readings, in the order in which the rows are stored."""

    def find(self, relation: Relation, number: str, where: str) -> int | None:
        """The value of `number` at any one row that passes `where`."""
        found = self.rows(f"SELECT {number} FROM {relation.sql} WHERE {where} LIMIT 1")
        return found[0][0] if found else None

    def close(self) -> None:
        """End the transaction."""
        with self._lock, suppress(*_FAILURES), self._handles:
            self.is_open = False
            if self._latest:
                self._latest.arriving.close()

    def error(self, problem: str, **found: Any) -> dale.LoadError:
        """An error about this database."""
        return dale.LoadError(f"Database {dale.quote(self.name)} {problem}", **found)

    def run(self, sql: str) -> None:
        """Run a statement that gives no rows."""
        with self._lock:
            self._set_aside()
            self._guarded(lambda: self._execute(sql))

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """The few rows of a query about the database."""
        with self._lock:
            return [row for batch in self.batches(sql) for row in batch.rows()]

    def batches(self, sql: str, before: str | None = None) -> Generator[pl.DataFrame, None, None]:
        """A query's rows as they arrive, in columns named by number. The statement `before` runs first."""
        with self._lock:
            self.run(before) if before else self._set_aside()
            self._latest = result = _Result(self._arriving(sql))
            batch = self._next(result)
        try:
            while batch is not None:
                yield batch
                batch = self._next(result)
        finally:
            # Python may close this generator at any moment, so the next query clears away what is left.
            result.waiting = deque(maxlen=0)

    def _next(self, result: _Result) -> pl.DataFrame | None:
        with self._lock:
            if result.waiting:
                return result.waiting.popleft()
            if result.failure:
                raise result.failure
            return self._guarded(lambda: next(result.arriving, None))

    def _set_aside(self) -> None:
        """Free the connection of the query before."""
        if result := self._latest:
            try:
                self._guarded(lambda: result.waiting.extend(result.arriving))
            except dale.LoadError as error:
                result.failure = error

    def _execute(self, sql: str) -> None:
        with adbc.AdbcStatement(self._connection) as statement:
            statement.set_sql_query(sql)
            statement.execute_update()

    def _arriving(self, sql: str) -> Generator[pl.DataFrame, None, None]:
        with adbc.AdbcStatement(self._connection) as statement:
            statement.set_options(**self.batch_options)
            statement.set_sql_query(sql)
            # Of the Arrow readers, only PyArrow's lets other threads run while it waits for the server.
            with closing(pa.RecordBatchReader.from_stream(statement.execute_query()[0])) as reader:
                for batch in reader:
                    # SQLite stores any bytes as text.
                    batch.validate(full=True)
                    yield pl.DataFrame(batch.rename_columns(list(map(str, range(batch.num_columns)))))

    def _connect(self, address: str) -> adbc.AdbcConnection:
        driver = self._handles.enter_context(self.driver(address))
        connection = adbc.AdbcConnection(driver)
        self._handles.callback(connection.close)
        return connection

    def _guarded(self, action: Callable[[], T]) -> T:
        if not self.is_open:
            raise self.error("was closed before all its rows were read. Load the table again.")
        try:
            return action()
        except _FAILURES as error:
            failure = self.explain(str(error))
        if self.recovery:
            with suppress(*_FAILURES):
                self._execute(self.recovery)
        # Raised out here, so that no traceback has the driver's words as its context.
        raise failure
