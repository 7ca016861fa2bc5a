"""load_table on a SQLite file and on a real PostgreSQL."""

import json
import operator
import random
import socket
import subprocess
import sys
import traceback
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest
from sql_servers import IN_ADDRESS, File, postgres_programs, postgres_server

import dale
from dale.testing import assert_conforms
from dale_sql.database import Database
from dale_sql.load_table import list_tables

# Enough rows that a table is left unread until the steps after it are known.
MANY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 130000)"


@pytest.fixture(scope="module")
def server():
    if not postgres_programs():
        pytest.skip("PostgreSQL's server is not installed")
    with postgres_server() as started:
        yield started


@pytest.fixture
def postgres(server):
    server.run("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return server


@pytest.fixture
def sqlite(tmp_path):
    return File(tmp_path / "my shop?#%41.sqlite")


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def queries(monkeypatch):
    """Each query that is sent, with the number of rows that came back."""
    sent, batches = [], Database.batches

    def counting(self, sql, before=None):
        sent.append(entry := [sql, 0])
        for batch in batches(self, sql, before):
            entry[1] += batch.height
            yield batch

    monkeypatch.setattr(Database, "batches", counting)
    return sent


def step(table="t", name="t", **more):
    return {"primitive": "load_table", "source": "shop", "table": table, "name": name, **more}


def keep(predicate, handle="t"):
    return {"primitive": "filter_where", "handle": handle, "predicate": predicate, "name": "kept"}


def run(database, *steps):
    return dale.run_plan({"version": 1, "steps": list(steps or [step()])}, shop=database.address).data


def registry_on(database):
    registry = dale.DataRegistry()
    registry.files.register("shop", database.address)
    return registry


def load(registry, table="t", name="t", later=None, **more):
    dale.run_step(registry, step(table, name, **more), dale.ActionLog(), later=later)
    return registry.stored(name)


def cells(database, declared, values, **more):
    database.run(f"CREATE TABLE t (x {declared}); INSERT INTO t VALUES ({'), ('.join(values)})")
    table = load(registry_on(database), **more)
    return table.types["x"], [row["x"] for row in table.to_python()]


def decimals(*texts):
    return [text and Decimal(text) for text in texts]


def test_the_family_conforms():
    assert_conforms("dale-sql")


@pytest.mark.parametrize(
    ("declared", "values", "kind", "expected"),
    [
        ("BIGINT", ["NULL", "9007199254740993"], "int", [None, 9007199254740993]),
        ("NUMERIC(10, 2)", ["0.1", "19.99", "-3", "NULL"], "decimal", decimals("0.1", "19.99", "-3", None)),
        ("NUMERIC", ["1", "2.5", "0.125"], "decimal", decimals("1", "2.5", "0.125")),
        ("DECIMAL(20, 2)", ["9007199254740993", "0.07"], "decimal", decimals("9007199254740993", "0.07")),
        ("REAL", ["19.99", "2"], "float", [19.99, 2.0]),
        ("BOOLEAN", ["TRUE", "FALSE", "NULL"], "bool", [True, False, None]),
        ("TEXT", ["'00501'", "''", "NULL", "'Zoë'"], "str", ["00501", "", None, "Zoë"]),
        ("TEXT", ["NULL"], "str", [None]),
        ("TEXT", ["'2024-01-31'", "''"], "str", ["2024-01-31", None]),
        ("DATE", ["'2024-02-29'", "NULL"], "date", [date(2024, 2, 29), None]),
        ("TIMESTAMP", ["'9999-12-31 23:59:59'"], "datetime", [datetime(9999, 12, 31, 23, 59, 59)]),
    ],
)
def test_types_that_both_have(database, declared, values, kind, expected):
    assert cells(database, declared, values) == (kind, expected)


@pytest.mark.parametrize(
    ("declared", "values", "kind", "expected"),
    [
        ("DECIMAL(9,2)", ["0.1 + 0.2", "100.1 - 100"], "decimal", decimals("0.3", "0.1")),
        ("DECIMAL(9,2)", ["1.005", "''"], "decimal", decimals("1.005", None)),
        ("NUMERIC", ["1.0 / 3", "1"], "float", [1 / 3, 1.0]),
        ("INTEGER", ["1", "2.5"], "decimal", decimals("1", "2.5")),
        ("INTEGER", ["''", "7"], "int", [None, 7]),
        ("INTEGER", ["1", "2.5", "'n/a'"], "str", ["1", "2.5", "n/a"]),
        ("REAL", ["1.5", "'12 kg'"], "str", ["1.5", "12 kg"]),
        ("", ["NULL", "1", "2.5"], "float", [None, 1.0, 2.5]),
        ("", ["1", "'2'"], "str", ["1", "2"]),
        ("", ["NULL"], "null", [None]),
        ("ENUM", ["'b'", "''"], "str", ["b", ""]),
        ("BLOB", ["x'00ff'", "NULL"], "mixed", [b"\x00\xff", None]),
        ("BOOLEAN", ["1", "2"], "int", [1, 2]),
        ("DATE", ["'2024-02-30'", "'2024-03-01'"], "str", ["2024-02-30", "2024-03-01"]),
        ("DATETIME", ["'2024-02-01 24:00:00'"], "str", ["2024-02-01 24:00:00"]),
        ("DATETIME", ["1700000000"], "int", [1700000000]),
        ("DATETIME", ["'2024-03-01'", "''"], "date", [date(2024, 3, 1), None]),
    ],
)
def test_sqlite_cells_that_stray_from_their_declared_type(sqlite, declared, values, kind, expected):
    assert cells(sqlite, declared, values) == (kind, expected)


@pytest.mark.parametrize(
    ("declared", "values", "kind", "expected"),
    [
        (
            "NUMERIC",
            ["123456789012345678.123456789012345678"],
            "decimal",
            decimals("123456789012345678.123456789012345678"),
        ),
        ("NUMERIC(60, 30)", ["1.5", "'NaN'"], "decimal", decimals("1.5", None)),
        ("NUMERIC(5, -2)", ["1200"], "decimal", decimals("1200")),
        ("MONEY", ["12.34"], "decimal", decimals("12.34")),
        ("FLOAT8", ["'NaN'", "0.1"], "float", [None, 0.1]),
        ("TIMESTAMPTZ", ["'2024-01-01 00:30+01'"], "datetime", [datetime(2023, 12, 31, 23, 30, tzinfo=UTC)]),
        ("TIME", ["'14:30'"], "time", [time(14, 30)]),
        ("INTERVAL", ["'40 days 1 second'"], "duration", [timedelta(days=40, seconds=1)]),
        ("INTERVAL", ["'1 month'"], "str", ["P1M"]),
        ("CHAR(5)", ["'ab'"], "str", ["ab"]),
        ("JSONB", ["'{\"a\": 1}'"], "str", ['{"a": 1}']),
        ("INT[]", ["'{1,NULL}'", "'{}'", "NULL"], "list[int]", [[1, None], [], None]),
        ("INT[]", ["'{{1},{2}}'"], "str", ["{{1},{2}}"]),
        ("BYTEA", ["'\\x00ff'"], "mixed", [b"\x00\xff"]),
    ],
)
def test_postgres_types(postgres, declared, values, kind, expected):
    assert cells(postgres, declared, values) == (kind, expected)


def test_domains_and_enums(postgres):
    postgres.run("""CREATE DOMAIN cash AS NUMERIC(9, 2); CREATE DOMAIN fee AS cash;
        CREATE TYPE size AS ENUM ('s');
        CREATE TABLE t (x fee, y size); INSERT INTO t VALUES (1.1, 's')""")
    assert run(postgres).to_python() == [{"x": Decimal("1.10"), "y": "s"}]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("DATE", "infinity"),
        ("TIMESTAMP", "infinity"),
        ("TIMESTAMP", "-infinity"),
        ("NUMERIC", "1" * 39),
        ("NUMERIC", "0." + "1" * 39),
    ],
)
def test_a_value_that_cannot_be_held_stops_until_types_settles_it(postgres, declared, value):
    with pytest.raises(dale.LoadError, match="types") as caught:
        cells(postgres, declared, [f"'{value}'"])
    assert caught.value.details["settle"] == ["types"]
    assert run(postgres, step(types={"x": "text"})).to_python() == [{"x": value}]


def test_the_year_zero_stops_in_sqlite_too(sqlite):
    with pytest.raises(dale.LoadError, match="outside the years"):
        cells(sqlite, "DATE", ["'0000-01-01'"])


def test_types_opts_out_of_decimals(database):
    assert cells(database, "NUMERIC(9, 2)", ["1.1", "NULL"], types={"x": "float"}) == ("float", [1.1, None])


def test_a_late_cell_decides_a_type(sqlite):
    sqlite.run(f"""CREATE TABLE t (a, b INTEGER, c TEXT);
        {MANY} INSERT INTO t SELECT NULL, i, '2024-01-01' FROM n;
        INSERT INTO t VALUES ('x', 'n/a', '2024-01-01T23:00:00-05:00')""")
    table = load(registry_on(sqlite))
    assert table.frame.row(-1) == ("x", "n/a", "2024-01-01T23:00:00-05:00")
    assert table.traits["c"].shifted
    with pytest.raises(dale.TypeMismatchError, match="to_number"):
        run(sqlite, step(), keep({"field": "b", "op": ">", "value": 5}))
    assert run(sqlite, step(types={"b": "text"}), keep({"field": "b", "op": ">", "value": "m"})).height == 1


def test_awkward_names(database):
    table, names = (
        'Order "lines"; --',
        ["select", "Unit Price", 'a"b', "it's", "*", "^a.*$", "naïve.%s?", "rowid"],
    )
    spelt = ['"' + name.replace('"', '""') + '"' for name in (table, *names)]
    database.run(f"""CREATE TABLE {spelt[0]} ({" INTEGER, ".join(spelt[1:])} INTEGER);
        {MANY} INSERT INTO {spelt[0]} SELECT {", ".join(["-i"] * len(names))} FROM n WHERE i < 20000""")
    for name in names:
        kept = run(database, step(table), keep({"field": name, "op": ">=", "value": -2}))
        assert kept.to_python() == [dict.fromkeys(names, -1), dict.fromkeys(names, -2)]


def test_finding_a_table(postgres):
    postgres.run("""CREATE TABLE "Invoice" AS SELECT 1 x; CREATE TABLE "AB" AS SELECT 2 x;
        CREATE TABLE ab AS SELECT 3 x;
        CREATE SCHEMA "last year"; CREATE TABLE "last year".ab AS SELECT 4 x""")
    for name, x in {"invoice": 1, "public.Invoice": 1, "AB": 2, "ab": 3, "last year.ab": 4}.items():
        assert run(postgres, step(name)).to_python() == [{"x": x}]
    with pytest.raises(dale.LoadError, match="Did you mean 'Invoice'"):
        run(postgres, step("Invoices"))
    with pytest.raises(dale.LoadError, match="no table"):
        run(postgres, step("pg_authid"))
    postgres.run('DROP SCHEMA "last year" CASCADE')


def test_an_empty_table_keeps_its_fields(database):
    database.run("CREATE TABLE t (a INTEGER, b TEXT, c DECIMAL(5, 2))")
    table = load(registry_on(database))
    assert (table.height, table.types) == (0, {"a": "int", "b": "str", "c": "decimal"})


def test_tables_fields_and_foreign_keys_are_listed(database):
    database.run("""CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT DEFAULT 'hidden');
        CREATE TABLE b (a_id INTEGER REFERENCES a, total NUMERIC(9, 2));
        CREATE VIEW v AS SELECT name FROM a""")
    assert list_tables(registry_on(database), "shop") == [
        dale.SourceTable("a", {"table": "a"}, {"id": "int", "name": "str"}),
        dale.SourceTable("b", {"table": "b"}, {"a_id": "int", "total": "decimal"}, {"a_id": "a.id"}),
        dale.SourceTable("v", {"table": "v"}, {"name": "str"}),
    ]


def test_a_broken_view_does_not_hide_the_other_tables(sqlite):
    sqlite.run(
        "CREATE TABLE a (x INT); CREATE VIEW v AS SELECT * FROM a; DROP TABLE a; CREATE TABLE z (x INT)"
    )
    assert [table.name for table in list_tables(registry_on(sqlite), "shop")] == ["z"]
    with pytest.raises(dale.LoadError, match="no such table"):
        run(sqlite, step("v"))


def test_a_user_sees_only_the_columns_granted(postgres):
    postgres.run("""CREATE TABLE t AS SELECT 1 id, 9 salary; CREATE TABLE closed (x INT);
        CREATE USER guest PASSWORD 'g';
        GRANT USAGE ON SCHEMA public TO guest; GRANT SELECT (id) ON t TO guest""")
    guest = File(f"postgres://guest:g@127.0.0.1:{postgres.port}/postgres?sslmode=disable")
    assert [table.name for table in list_tables(registry_on(guest), "shop")] == ["t"]
    assert run(guest).to_python() == [{"id": 1}]


@pytest.mark.parametrize(
    ("field", "op", "value", "count"),
    [
        ("id", "between", [5, 7], 3),
        ("id", "in", [5, 7], 2),
        ("code", "==", "c9", 1),
        ("price", "<", 0.03, 2),
        ("day", ">=", "2024-06-01", 4),
    ],
)
def test_columns_and_filters_go_to_the_database(database, queries, field, op, value, count):
    day = "CASE WHEN i < 5 THEN date('2024-06-01') ELSE date('2024-01-01') END"
    database.run(f"""CREATE TABLE t (id INTEGER, code TEXT, price NUMERIC(9, 2), day DATE, unused TEXT);
        {MANY} INSERT INTO t SELECT i, 'c' || i, i / 100.0, {day}, 'x' FROM n""")
    chosen = {"primitive": "select_fields", "handle": "kept", "keep": ["id", "code"], "name": "few"}
    assert (
        len(run(database, step(), keep({"field": field, "op": op, "value": value}), chosen).to_python())
        == count
    )
    assert max(rows for _, rows in queries) < 300
    assert not any("unused" in sql for sql, _ in queries)


def test_a_filter_gives_the_same_rows_in_the_same_order_wherever_it_runs(database):
    pools = {
        "n": [-1, 0, 2, 2**53 + 1],
        "m": [Decimal("0.3"), Decimal("0.29"), Decimal("-5"), Decimal("19.99")],
        "f": [0.1, 0.30000000000000004, -2.5, 1e300],
        "s": ["a", "A", "a ", "é", "B", "it's", "\\", "", "%"],
        "d": [date(2024, 1, 1), date(2024, 1, 10), date(999, 12, 31)],
        "t": [datetime(2024, 1, 1), datetime(2024, 1, 1, 9, 30), datetime(2024, 1, 2)],
    }
    chance, lite = random.Random(1), isinstance(database, File)
    rows = [{"id": n} | {k: chance.choice([*pool, None]) for k, pool in pools.items()} for n in range(80)]
    spelt = [
        ["NULL" if v is None else "'" + str(v).replace("'", "''") + "'" for v in r.values()] for r in rows
    ]
    blind = "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level1', deterministic = false);"
    database.run(f"""{"" if lite else blind}
        CREATE TABLE t (id INT, n BIGINT, m NUMERIC(9, 2), f FLOAT, s TEXT COLLATE nocase, d DATE,
        t TIMESTAMP);
        INSERT INTO t VALUES {", ".join(f"({', '.join(row)})" for row in spelt)};
        {"UPDATE t SET m = 0.1 + 0.2 WHERE m = 0.3;" if lite else "ALTER ROLE clerk SET seq_page_cost = 99;"}
        {"".join(f"CREATE INDEX by_{name} ON t ({name} DESC, id DESC);" for name in pools)}""")
    tests = {"==": operator.eq, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

    def made(depth):
        if depth and chance.random() < 0.6:
            (a, holds_a), (b, holds_b) = made(depth - 1), made(depth - 1)
            return chance.choice(
                [
                    ({"and": [a, b]}, lambda r: holds_a(r) and holds_b(r)),
                    ({"or": [a, b]}, lambda r: holds_a(r) or holds_b(r)),
                    ({"not": a}, lambda r: not holds_a(r)),
                ]
            )
        name, op = chance.choice(list(pools)), chance.choice([*tests, "!=", "in", "is_null"])
        values = chance.sample(pools[name], 2)
        written = [str(v) if name in "dt" else float(v) if name == "m" else v for v in values]
        if op == "is_null":
            return {"field": name, "op": op}, lambda r: r[name] is None
        if op == "in":
            return {"field": name, "op": op, "value": written}, lambda r: r[name] in values
        predicate = {"field": name, "op": op, "value": written[0]}
        if op == "!=":
            return predicate, lambda r: r[name] != values[0]
        return predicate, lambda r: r[name] is not None and tests[op](r[name], values[0])

    registry = registry_on(database)
    with registry.files.transaction(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("dale.data.rows.SMALL_BYTES", 0)
        assert not load(registry, later=dale.Later()).rows.is_built
        for _ in range(150):
            predicate, holds = made(2)
            dale.run_step(registry, keep(predicate), dale.ActionLog())
            assert registry.get("kept") == list(filter(holds, rows)), predicate
            registry.release("kept")


@pytest.mark.parametrize("kind", ["", "WITHOUT ROWID"])
def test_an_index_that_covers_the_columns_does_not_decide_their_order(sqlite, kind):
    sqlite.run(f"""CREATE TABLE t (id INTEGER PRIMARY KEY, x INT, wide TEXT) {kind}; CREATE INDEX i ON t (x);
        INSERT INTO t VALUES (1, 9, ''), (2, 3, '')""")
    table = load(registry_on(sqlite), later=dale.Later(frozenset({"x"})))
    assert table.to_python() == [{"x": 9}, {"x": 3}]


@pytest.mark.parametrize("row", [1, 50000, 50001, 130000])
def test_a_stray_cell_is_found_anywhere_in_a_large_table(sqlite, row):
    sqlite.run(f"CREATE TABLE t (x INT); {MANY} INSERT INTO t SELECT iif(i = {row}, 0.5, 1) FROM n")
    assert load(registry_on(sqlite)).frame["x"].sum() == Decimal("129999.5")


def test_a_large_table_with_scattered_keys_comes_whole_and_in_order(sqlite):
    sqlite.run(f"CREATE TABLE cut (at INTEGER PRIMARY KEY); {MANY} INSERT INTO cut SELECT -i * i * i FROM n")
    assert run(sqlite, step("cut")).frame["at"].to_list() == [-(i**3) for i in range(130000, 0, -1)]


def test_the_steps_of_a_run_see_one_snapshot(database):
    database.run(f"""{"PRAGMA journal_mode = WAL;" if isinstance(database, File) else ""}
        CREATE TABLE t (x INT); {MANY} INSERT INTO t SELECT 1 FROM n; CREATE TABLE u AS SELECT 1 AS x""")
    registry = registry_on(database)
    with registry.files.transaction():
        unread = load(registry, later=dale.Later())
        database.run("UPDATE t SET x = 2; UPDATE u SET x = 2")
        assert not unread.rows.is_built
        assert load(registry, "u", "u").to_python() == [{"x": 1}]
        assert unread.frame["x"].sum() == 130000
        assert load(registry, name="again").frame["x"].sum() == 130000
    assert load(registry, "u", "next_run").to_python() == [{"x": 2}]


def test_a_large_table_first_read_after_a_write_is_as_it_was(sqlite):
    sqlite.run(f"""PRAGMA journal_mode = WAL; CREATE TABLE u AS SELECT 1 AS x;
        CREATE TABLE t (x INT); {MANY} INSERT INTO t SELECT 1 FROM n""")
    registry = registry_on(sqlite)
    with registry.files.transaction():
        load(registry, "u", "u")
        sqlite.run("UPDATE t SET x = 2")
        assert load(registry).frame["x"].sum() == 130000


def test_rows_read_after_the_run_are_the_same_or_refused(database):
    database.run(f"CREATE TABLE t (x INT); {MANY} INSERT INTO t SELECT i FROM n")
    registry = registry_on(database)
    first, second = (load(registry, name=name, later=dale.Later()) for name in "ab")
    assert first.frame["x"].max() == 130000
    # No lock is left to stop this.
    database.run("UPDATE t SET x = 0 WHERE x = 5; ALTER TABLE t ADD COLUMN y INT")
    with pytest.raises(dale.LoadError, match="has changed since"):
        second.rows.build()


def test_two_large_tables_are_read_at_once(database):
    database.run(f"CREATE TABLE t (id INT, s TEXT); {MANY} INSERT INTO t SELECT i, '{'x' * 60}' FROM n")
    registry = registry_on(database)
    with registry.files.transaction():
        a, b = (load(registry, name=name, later=dale.Later()) for name in "ab")
        assert a.rows.run(a.lazy.filter(dale.column_named("s") > "a").head(1)).height == 1
        joined = a.rows.run(a.lazy.join(b.lazy, on="id"))
    assert joined["id"].sort().to_list() == list(range(1, 130001))


def test_nothing_is_written(postgres, sqlite):
    postgres.run("CREATE SEQUENCE s; CREATE VIEW t AS SELECT nextval('s') x")
    with pytest.raises(dale.LoadError, match="read-only"):
        run(postgres)
    sqlite.run("CREATE TABLE t (x INT)")
    before = sqlite.address.read_bytes()
    run(sqlite)
    assert [path.read_bytes() for path in sqlite.address.parent.iterdir()] == [before]


def test_a_query_that_fails_leaves_the_snapshot_usable(postgres):
    postgres.run("CREATE TABLE t AS SELECT 0 x; CREATE VIEW v AS SELECT 1 / x y FROM t")
    registry = registry_on(postgres)
    with registry.files.transaction():
        with pytest.raises(dale.LoadError, match="division by zero"):
            load(registry, "v")
        postgres.run("UPDATE t SET x = 1")
        assert load(registry).to_python() == [{"x": 0}]


def test_a_table_truncated_during_the_run_is_not_taken_for_empty(postgres):
    postgres.run("CREATE TABLE t AS SELECT 1 x; CREATE TABLE u AS SELECT 1 x")
    registry = registry_on(postgres)
    with registry.files.transaction():
        load(registry)
        postgres.run("TRUNCATE u; INSERT INTO u VALUES (2)")
        with pytest.raises(dale.LoadError, match="emptied or rebuilt"):
            load(registry, "u", "u")


def test_a_connection_dropped_part_way_gives_no_rows(postgres):
    postgres.run("""CREATE VIEW t AS SELECT i,
        CASE WHEN i = 400000 THEN pg_terminate_backend(pg_backend_pid()) END x
        FROM generate_series(1, 500000) i""")
    with pytest.raises(dale.LoadError, match="dropped the connection"):
        run(postgres)


def test_a_connection_dropped_between_steps_is_not_reopened(postgres):
    postgres.run("CREATE TABLE t (x INT)")
    registry = registry_on(postgres)
    with registry.files.transaction():
        load(registry)
        postgres.run("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE state ~ '^idle in'")
        with pytest.raises(dale.LoadError, match="dropped the connection"):
            load(registry, name="again")


@pytest.mark.parametrize(
    ("address", "problem"),
    [
        ("clerk:Tulip@127.0.0.1:{port}/postgres", "refused the user name or the password"),
        ("clerk@127.0.0.1:{port}/postgres?password=Tulip", "refused the user name or the password"),
        ("clerk:Tu%zzTulip@127.0.0.1:{port}/postgres", "address that cannot be read"),
        (f"clerk:{IN_ADDRESS}@127.0.0.1:{{port}}/other", "not on that server"),
        ("clerk:Tulip@127.0.0.1:{closed}/postgres", "could not be reached"),
    ],
)
def test_a_failure_to_connect_shows_no_part_of_the_address(server, address, problem):
    with socket.socket() as deaf, pytest.raises(dale.LoadError, match=problem) as caught:
        deaf.bind(("127.0.0.1", 0))
        run(File("postgresql://" + address.format(port=server.port, closed=deaf.getsockname()[1])))
    shown = "".join(traceback.format_exception(caught.value, limit=0)) + repr(caught.value.__context__)
    assert not any(part in shown for part in ("Tulip", "clerk", "127.0.0.1"))


def test_the_command_line_keeps_the_password_out_of_all_that_it_writes(postgres, tmp_path):
    postgres.run("CREATE TABLE t AS SELECT 1.10 x")
    (tmp_path / "plan.json").write_text(json.dumps({"version": 1, "steps": [step()]}))
    given, shown = ["plan.json", f"shop={postgres.address}"], []
    for command in (
        ["run", *given, "--json", "--report", "r.html", "--log", "l.jsonl"],
        ["explain", *given],
    ):
        ran = subprocess.run(
            [sys.executable, "-m", "dale", *command], cwd=tmp_path, capture_output=True, text=True
        )
        assert ran.returncode == 0, ran.stderr
        shown.append(ran.stdout + ran.stderr)
    assert "1.1" in shown[0] and "read the table t of the database shop" in shown[1]
    assert "Tulip" not in "".join([*shown, *(path.read_text() for path in tmp_path.iterdir())])


def test_files_that_cannot_be_read(sqlite):
    sqlite.run("CREATE TABLE t (x TEXT); INSERT INTO t VALUES (CAST(x'ff' AS TEXT))")
    with pytest.raises(dale.LoadError, match="not UTF-8"):
        run(sqlite)
    sqlite.address.write_text("id,name\n" * 100)
    with pytest.raises(dale.LoadError, match="not a SQLite file"):
        run(sqlite)


def test_the_drivers_are_not_imported_until_a_step_runs():
    code = "import dale, sys; dale.get_primitive('load_table'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"adbc_driver_manager", "pyarrow"} & set(loaded.split())
