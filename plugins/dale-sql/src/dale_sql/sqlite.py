"""SQLite: opening a file, and its catalog."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import ClassVar, TypeVar

import adbc_driver_manager as adbc
import adbc_driver_sqlite
import polars as pl

import dale
from dale_sql import sqlite_types
from dale_sql.database import Database
from dale_sql.schema import Reading, Relation, literal, quoted

T = TypeVar("T")
_SPAN = 50_000
_PROBLEMS = {
    "not a database": "is not a SQLite file, or is encrypted.",
    "malformed": "is damaged.",
    "locked": "is locked by a program that is writing to it. Run again when that has finished.",
    "UTF8": "has text that is not UTF-8. Mend it at its source.",
}


class SQLite(Database):
    batch_options: ClassVar = {"adbc.sqlite.query.batch_rows": "60000"}

    def driver(self, address: str) -> adbc.AdbcDatabase:
        self._path = Path(address).resolve()
        return adbc_driver_sqlite.connect(f"{self._path.as_uri()}?mode=ro")

    def begin(self) -> None:
        self._known_spans: dict[Relation, list[str]] = {}
        self.rows("PRAGMA busy_timeout = 5000")
        self.run("BEGIN")
        self._stamps = self._stamps_now()
        # The snapshot starts at the first read.
        self.rows("SELECT count(*) FROM sqlite_schema")
        self._writes_ahead = self.rows("PRAGMA journal_mode") == [("wal",)]
        self._hold = self._hold_now()

    def explain(self, said: str) -> dale.LoadError:
        known = next((problem for words, problem in _PROBLEMS.items() if words in said), None)
        return self.error(known) if known else self.error("could not be read.", found=said.partition("\n")[0])

    def relations(self) -> list[Relation]:
        listed = self.rows(
            "SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND type != 'shadow' "
            "AND substr(name, 1, 7) != 'sqlite_' ORDER BY name"
        )
        return [
            Relation(name, f"main.{quoted(name)}", literal(name), kind == "view") for name, kind in listed
        ]

    def columns(self, relation: Relation) -> dict[str, list[Reading]]:
        listed = self.rows(f"SELECT name, type, pk FROM pragma_table_xinfo({relation.key}) WHERE hidden != 1")
        ways = {name: sqlite_types.readings(quoted(name), declared) for name, declared, _ in listed}
        keys = [name for name, _, key in listed if key]
        # A primary key with no index is the rowid, which is always a whole number and needs no check.
        if keys and not self.rows(f"SELECT 1 FROM pragma_index_list({relation.key}) WHERE origin = 'pk'"):
            ways[keys[0]] = [replace(ways[keys[0]][0], misfit=None)]
        return ways

    def links(self, relation: Relation) -> dict[str, str]:
        listed = self.rows(
            'SELECT k."from", k."table", coalesce(k."to", '
            '(SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1)) '
            f"FROM pragma_foreign_key_list({relation.key}) k"
        )
        return {field: f"{table}.{target}" for field, table, target in listed if target}

    def census(self, relation: Relation) -> tuple[int, object]:
        return self.rows(f"SELECT count(*) FROM {relation.sql}")[0][0], self._stamps

    def forced(self, column: str, kind: str) -> Reading:
        return sqlite_types.forced(quoted(column), kind)

    def scan(
        self, relation: Relation, readings: Sequence[Reading], where: str = "TRUE", limit: int | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        cells = f"SELECT {', '.join(each.select for each in readings)} FROM {relation.sql}"
        # The driver types each column by its first values, so a made-up row goes first.
        typing = f"SELECT {', '.join(each.sent_as for each in readings)} UNION ALL"

        def read(database: Database, rows: str) -> Iterator[pl.DataFrame]:
            for place, batch in enumerate(database.batches(f"{typing} {rows}")):
                # SQLite's locks do not hold against another copy of the library in this process.
                if self._hold_now() != self._hold:
                    raise self.error("changed while it was being read. Run again.")
                yield batch.slice(0 if place else 1)

        if where == "TRUE" and limit is None and self._rowid(relation):
            for part in self._in_parts(
                relation, lambda db, span: list(read(db, f"{cells} NOT INDEXED WHERE {span}"))
            ):
                yield from part
        else:
            ordered = f"{cells} WHERE {where} {self._order(relation)} LIMIT {-1 if limit is None else limit}"
            yield from read(self, f"SELECT * FROM ({ordered})")

    def find(self, relation: Relation, number: str, where: str) -> int | None:
        found = self._in_parts(
            relation, lambda db, span: Database.find(db, relation, number, f"{span} AND ({where})")
        )
        return next((each for each in found if each is not None), None)

    def _in_parts(self, relation: Relation, work: Callable[[Database, str], T]) -> Iterator[T]:
        """The result of `work` on each span of the rows, in order. Two connections take turns at them."""
        spans, started = self._spans(relation), deque[Future[T]]()
        databases = [self, self._twin] if len(spans) > 1 else [self]
        pool = ThreadPoolExecutor(len(databases))
        try:
            for span, database in zip(spans, cycle(databases)):
                started.append(pool.submit(work, database, span))
                if len(started) > len(databases):
                    yield started.popleft().result()
            yield from (each.result() for each in started)
        finally:
            pool.shutdown(wait=False)

    @cached_property
    def _twin(self) -> Database:
        """A second connection to the same snapshot, or this one if the file has been written to since."""
        twin = SQLite(self.name, str(self._path))
        self._handles.callback(twin.close)
        return twin if twin._stamps_now() == self._stamps else self

    def _spans(self, relation: Relation) -> list[str]:
        """Conditions that part a table's rows in their stored order."""
        rowid = self._rowid(relation)
        if rowid is None:
            return ["TRUE"]
        if relation not in self._known_spans:
            table = f"FROM {relation.sql} AS t NOT INDEXED"
            found = self.rows(
                f"WITH RECURSIVE cut(at) AS (SELECT min({rowid}) {table} UNION ALL "
                f"SELECT (SELECT {rowid} {table} WHERE {rowid} >= cut.at LIMIT 1 OFFSET {_SPAN}) "
                "FROM cut WHERE at IS NOT NULL) SELECT at FROM cut WHERE at IS NOT NULL"
            )
            starts = [start for (start,) in found] or [0]
            ends = [*(start - 1 for start in starts[1:]), 2**63 - 1]
            self._known_spans[relation] = [
                f"{rowid} BETWEEN {a} AND {b}" for a, b in zip(starts, ends, strict=True)
            ]
        return self._known_spans[relation]

    def _rowid(self, relation: Relation) -> str | None:
        """A name for the number of a row, if the table has one and its columns have not taken them all."""
        if self.rows(f"SELECT type, wr FROM pragma_table_list({relation.key})") != [("table", 0)]:
            return None
        taken = {
            name.lower() for (name,) in self.rows(f"SELECT name FROM pragma_table_xinfo({relation.key})")
        }
        return min({"rowid", "_rowid_", "oid"} - taken, default=None)

    def _order(self, relation: Relation) -> str:
        """Without this, an index that serves a query would also decide the order of its rows."""
        listed = self.rows(f"SELECT name FROM pragma_table_xinfo({relation.key}) WHERE pk ORDER BY pk")
        keys = self._rowid(relation) or ", ".join(quoted(name) for (name,) in listed)
        return f"ORDER BY {keys}" if keys else ""

    def _stamps_now(self) -> list[tuple[int, int, int]]:
        found = [path.stat() for path in (self._path, Path(f"{self._path}-wal")) if path.exists()]
        return [(each.st_ino, each.st_size, each.st_mtime_ns) for each in found if each.st_size]

    def _hold_now(self) -> object:
        """A value that changes if a writer gets past SQLite's locks and spoils the snapshot."""
        ahead = Path(f"{self._path}-wal")
        return (ahead.exists() and ahead.stat().st_ino) if self._writes_ahead else self._stamps_now()
