"""PostgreSQL: reaching a server, and its catalog."""

import re
from collections.abc import Generator, Sequence
from typing import ClassVar

import adbc_driver_manager as adbc
import adbc_driver_postgresql  # type: ignore[import-untyped]
import polars as pl

import dale
from dale_sql import postgres_types
from dale_sql.database import Database
from dale_sql.schema import Reading, Relation, quoted

# Without these, a server that has vanished is waited for over hours.
_PATIENCE = {"connect_timeout": 10, "keepalives_idle": 30, "keepalives_interval": 5}
_SETTINGS = {
    "client_encoding": "UTF8",
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "IntervalStyle": "iso_8601",
    "extra_float_digits": "3",
    "lock_timeout": "30s",
    # These two keep a table's rows in one order from query to query.
    "max_parallel_workers_per_gather": "0",
    "synchronize_seqscans": "off",
}
_REFUSALS = {
    "password authentication failed": "refused the user name or the password.",
    "no password supplied": "needs a password. Put it in the address, in PGPASSWORD or in ~/.pgpass.",
    'role ".*" (does not exist|is not permitted)': "refused the user name or the password.",
    'database ".*" does not exist': "is not on that server. Check the name at the end of its address.",
    "pg_hba.conf|permission denied": "does not let this user in from this machine.",
    "too many|slots are reserved": "has no connection free. Run again later.",
    "SSL|certificate": "could not agree on encryption. Check sslmode and the certificates.",
    "invalid|URI": "has an address that cannot be read. Percent-encode any @, /, ? or % in its password.",
}
_LOST = (
    "server closed|terminating connection|no connection|connection (not open|lost)|could not (receive|send)"
)
_SHOWN = "CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text ELSE n.nspname || '.' || c.relname END"
# TRUNCATE empties a table even for older snapshots. The sign is that the table's data file has changed.
_REWRITTEN = (
    "SELECT 1 FROM pg_locks JOIN pg_class c ON c.oid = relation WHERE pid = pg_backend_pid() "
    "AND relkind IN ('r', 'm') AND relfilenode NOT IN (0, pg_relation_filenode(c.oid))"
)


class Postgres(Database):
    batch_options: ClassVar = {"adbc.postgresql.batch_size_hint_bytes": "4000000"}
    _is_connected = False

    def driver(self, address: str) -> adbc.AdbcDatabase:
        address = "postgresql://" + address.partition("://")[2]
        for option, seconds in _PATIENCE.items():
            if f"{option}=" not in address:
                address += f"{'&' if '?' in address.rpartition('@')[2] else '?'}{option}={seconds}"
        driver: adbc.AdbcDatabase = adbc_driver_postgresql.connect(address)
        return driver

    def begin(self) -> None:
        self._is_connected = True
        self.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        settings = ", ".join(f"set_config('{name}', '{value}', true)" for name, value in _SETTINGS.items())
        self._is_utf8 = self.rows(f"SELECT current_setting('server_encoding'), {settings}")[0][0] == "UTF8"
        self.run("SAVEPOINT begun")
        self.recovery = "ROLLBACK TO begun"

    def explain(self, said: str) -> dale.LoadError:
        if not self._is_connected:
            known = (problem for words, problem in _REFUSALS.items() if re.search(words, said))
            return self.error(next(known, "could not be reached. Check its address, and that it is running."))
        server_said = re.search("ERROR: +(.*)", said)
        if re.search(_LOST, said) or not server_said:
            return self.error("dropped the connection, so its rows could not all be read. Run again.")
        return self.error("refused a query.", found=server_said[1])

    def relations(self) -> list[Relation]:
        listed = self.rows(
            f"SELECT {_SHOWN}, n.nspname::text, c.relname::text, c.oid::text, c.relkind IN ('v', 'f') "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE c.relkind IN ('r', 'p', 'm', 'v', 'f') AND NOT c.relispartition AND c.relispopulated "
            "AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE') "
            "AND has_any_column_privilege(c.oid, 'SELECT') ORDER BY 1"
        )
        return [
            Relation(shown, f"{quoted(schema)}.{quoted(name)}", key, is_view, (f"{schema}.{name}",))
            for shown, schema, name, key, is_view in listed
        ]

    def columns(self, relation: Relation) -> dict[str, list[Reading]]:
        # A domain is followed down to the type that it is made from.
        listed = self.rows(
            "WITH RECURSIVE c AS (SELECT attnum, attname, atttypid AS type, atttypmod AS size "
            f"FROM pg_attribute WHERE attrelid = {relation.key} AND attnum > 0 AND NOT attisdropped "
            "AND has_column_privilege(attrelid, attnum, 'SELECT') "
            "UNION ALL SELECT attnum, attname, typbasetype, typtypmod FROM c "
            "JOIN pg_type t ON t.oid = c.type AND typtype = 'd') "
            "SELECT attname::text, CASE WHEN typnamespace = 'pg_catalog'::regnamespace THEN typname::text "
            "ELSE '' END, size FROM c JOIN pg_type t ON t.oid = c.type AND typtype != 'd' ORDER BY attnum"
        )
        return {
            name: postgres_types.readings(quoted(name), kind, size, self._is_utf8)
            for name, kind, size in listed
        }

    def links(self, relation: Relation) -> dict[str, str]:
        listed = self.rows(
            f"SELECT a.attname::text, {_SHOWN} || '.' || b.attname "
            "FROM pg_constraint k CROSS JOIN unnest(k.conkey, k.confkey) AS pair(own, other) "
            "JOIN pg_class c ON c.oid = k.confrelid JOIN pg_namespace n ON n.oid = c.relnamespace "
            "JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, pair.own) "
            "JOIN pg_attribute b ON (b.attrelid, b.attnum) = (k.confrelid, pair.other) "
            f"WHERE k.contype = 'f' AND k.conrelid = {relation.key} AND NOT c.relispartition "
            "AND has_column_privilege(c.oid, b.attnum, 'SELECT') ORDER BY k.conname"
        )
        return dict(listed)

    def census(self, relation: Relation) -> tuple[int, object]:
        # A table's version is the sum of its rows' transaction ids. A view's changes with any write at all.
        version = "sum((age('3'::xid)::int8 - age(xmin)) & 4294967295)"
        if relation.is_view or self.rows(f"SELECT has_table_privilege({relation.key}, 'SELECT')") != [
            (True,)
        ]:
            version = "txid_current_snapshot()"
        count, found = self.rows(f"SELECT count(*), {version}::text FROM {relation.sql}")[0]
        if self.rows(_REWRITTEN):
            raise self.error(f"had {dale.quote(relation.name)} emptied or rebuilt during the run. Run again.")
        return count, found

    def forced(self, column: str, kind: str) -> Reading:
        return postgres_types.forced(quoted(column), kind)

    def scan(
        self, relation: Relation, readings: Sequence[Reading], where: str = "TRUE", limit: int | None = None
    ) -> Generator[pl.DataFrame, None, None]:
        cells = ", ".join(each.select for each in readings)
        sql = f"SELECT {cells} FROM {relation.sql} WHERE {where} LIMIT {'ALL' if limit is None else limit}"
        # An index then serves a filter through a bitmap, which leaves the rows in their stored order.
        return self.batches(sql, before=f"SET LOCAL enable_indexscan = {relation.is_view}")
