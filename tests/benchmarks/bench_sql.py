"""Times load_table against Polars' own reader, on SQLite and PostgreSQL: python bench_sql.py [ROWS]"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import dale

sys.path.append(str(Path(__file__).parents[2] / "plugins/dale-sql/tests"))
from sql_servers import File, postgres_server

ROWS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
LOAD = {"primitive": "load_table", "source": "shop", "table": "sales", "name": "sales"}
FEW = {"field": "customer", "op": "==", "value": 7}
FILTER = {"primitive": "filter_where", "handle": "sales", "predicate": FEW, "name": "few"}


def compare(label, database, uri, day):
    database.run(f"""
        CREATE TABLE sales (id INTEGER PRIMARY KEY, customer INTEGER, product TEXT, day DATE,
            amount NUMERIC(10, 2), weight DOUBLE PRECISION);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {ROWS})
        INSERT INTO sales SELECT i, i % 5000, 'product ' || (i % 977), {day}, i % 99991 / 100.0,
        i / 7.0 FROM n""")
    readers = {
        "polars": lambda: pl.read_database_uri("SELECT * FROM sales", uri, engine="adbc"),
        "load_table": lambda: dale.run_plan({"version": 1, "steps": [LOAD]}, shop=database.address),
        "filtered": lambda: dale.run_plan({"version": 1, "steps": [LOAD, FILTER]}, shop=database.address),
    }
    best = dict.fromkeys(readers, float("inf"))
    for _ in range(4):
        for name, read in readers.items():
            start = time.perf_counter()
            read()
            best[name] = min(best[name], time.perf_counter() - start)
    shown = (f"{name} {seconds:.2f} s ({seconds / best['polars']:.2f}x)" for name, seconds in best.items())
    print(f"{label}, {ROWS:,} rows: {', '.join(shown)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shop.sqlite")
        compare("SQLite", File(path), f"sqlite:///{path}", "date('2024-01-01', (i % 366) || ' days')")
    with postgres_server() as server:
        compare("PostgreSQL", server, server.address, "date '2024-01-01' + i % 366")
