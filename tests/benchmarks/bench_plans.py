"""Plans of other shapes than TPC-H's, on its tables, beside DuckDB: `python bench_plans.py DATA [ROUNDS]`."""

import sys
import tempfile
from pathlib import Path

import polars as pl
from against_duckdb import compare


def step(primitive, handle=None, **params):
    return {"primitive": primitive, **({"handle": handle} if handle else {}), **params}


def totals(by, field, handle=None, fn="sum"):
    return step("aggregate", handle, by=by, measures=[{"fn": fn, "field": field, "as": "figure"}])


def down(field):
    return {"field": field, "order": "desc"}


def join(left, right, *on):
    return step("join", **({"left_handle": left} if left else {}), right_handle=right, on=list(on))


WINDOW = {
    "group_by": ["o_custkey"],
    "order_by": ["o_orderdate", "o_orderkey"],
    "field": "o_totalprice",
    "as": "w",
}
OVER = "over (partition by o_custkey order by o_orderdate, o_orderkey)"
CASES = {
    "running total": (
        [step("window_compute", "orders", fn="sum", **WINDOW), totals(["o_orderstatus"], "w", fn="max")],
        f"select o_orderstatus, max(w) from (select *, sum(o_totalprice) {OVER} w from orders) group by 1",
    ),
    "previous row": (
        [step("window_compute", "orders", fn="lag", **WINDOW), totals(["o_orderstatus"], "w")],
        f"select o_orderstatus, sum(w) from (select *, lag(o_totalprice) {OVER} w from orders) group by 1",
    ),
    "late filter": (
        [
            join("lineitem", "orders", ["l_orderkey", "o_orderkey"]),
            join(None, "customer", ["o_custkey", "c_custkey"]),
            step(
                "filter_where",
                predicate={"and": [["c_nationkey", "==", 7], ["l_shipdate", ">", "1998-06-01"]]},
            ),
            totals(["c_mktsegment"], "l_quantity"),
        ],
        "select c_mktsegment, sum(l_quantity) from lineitem join orders on l_orderkey = o_orderkey "
        "join customer on o_custkey = c_custkey "
        "where c_nationkey = 7 and l_shipdate > '1998-06-01' group by 1",
    ),
    "late filter, all fields": (
        [
            join("lineitem", "part", ["l_partkey", "p_partkey"]),
            join(None, "orders", ["l_orderkey", "o_orderkey"]),
            step(
                "filter_where", predicate={"and": [["p_size", "==", 7], ["o_orderdate", "<", "1992-03-01"]]}
            ),
        ],
        "from lineitem join part on l_partkey = p_partkey join orders on l_orderkey = o_orderkey "
        "where p_size = 7 and o_orderdate < '1992-03-01'",
    ),
    "above its group's mean": (
        [
            step(
                "window_compute",
                "lineitem",
                fn="mean",
                field="l_quantity",
                group_by=["l_partkey"],
                **{"as": "w"},
            ),
            step("filter_where", predicate=["l_quantity", ">", {"field": "w"}]),
            totals(["l_shipmode"], "l_quantity"),
        ],
        "select l_shipmode, sum(l_quantity) from (from lineitem qualify l_quantity > avg(l_quantity) over "
        "(partition by l_partkey)) group by 1",
    ),
    "top rows of a wide table": (
        [step("top_k", "lineitem", k=20, keys=[down("l_extendedprice"), "l_orderkey", "l_linenumber"])],
        "from lineitem order by l_extendedprice desc, l_orderkey, l_linenumber limit 20",
    ),
    "sort, then the first rows": (
        [step("sort_by", "orders", keys=["o_clerk", "o_orderkey"]), step("top_k", k=50)],
        "from orders order by o_clerk, o_orderkey limit 50",
    ),
    "latest row of each key": (
        [
            step("top_k", "orders", k=1, keys=[down("o_orderdate"), "o_orderkey"], by=["o_custkey"]),
            totals(["o_orderpriority"], "o_totalprice"),
        ],
        "select o_orderpriority, sum(o_totalprice) from (from orders qualify row_number() over "
        "(partition by o_custkey order by o_orderdate desc, o_orderkey) = 1) group by 1",
    ),
    "median by group": (
        [totals(["l_shipmode"], "l_partkey", "lineitem", "median")],
        "select l_shipmode, median(l_partkey) from lineitem group by 1",
    ),
    "distinct count": (
        [totals(["l_shipmode"], "l_partkey", "lineitem", "count_distinct")],
        "select l_shipmode, count(distinct l_partkey) from lineitem group by 1",
    ),
    "text keys": (
        [join("orders", "clerks", "o_clerk"), totals(["desk"], "o_totalprice")],
        "select desk, sum(o_totalprice) from orders join clerks using (o_clerk) group by 1",
    ),
    "CSV": (
        [
            step("filter_where", "orders_csv", predicate=["o_orderdate", ">=", "1997-01-01"]),
            totals(["o_orderpriority"], "o_totalprice"),
        ],
        "select o_orderpriority, sum(o_totalprice) from orders_csv "
        "where o_orderdate >= '1997-01-01' group by 1",
    ),
    "JSON Lines": (
        [totals(["c_mktsegment"], "c_acctbal", "customer_json")],
        "select c_mktsegment, sum(c_acctbal) from customer_json group by 1",
    ),
    "100 rows": (
        [join("few", "nation", ["c_nationkey", "n_nationkey"]), totals(["n_name"], "c_acctbal")],
        "select n_name, sum(c_acctbal) from few join nation on c_nationkey = n_nationkey group by 1",
    ),
}


def prepare(data, folder):
    for path in Path(data).absolute().glob("*.parquet"):
        (folder / path.name).symlink_to(path)
    orders, customers = (pl.scan_parquet(folder / f"{name}.parquet") for name in ("orders", "customer"))
    orders.sink_csv(folder / "orders_csv.csv")
    customers.cast({"c_acctbal": pl.Float64}).sink_ndjson(folder / "customer_json.jsonl")
    customers.head(100).sink_csv(folder / "few.csv")
    clerks = orders.select("o_clerk").unique().sort("o_clerk").with_columns(desk=pl.int_range(pl.len()) % 7)
    clerks.sink_parquet(folder / "clerks.parquet")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        prepare(sys.argv[1], Path(scratch))
        cases = {name: ({"version": 1, "steps": steps}, sql) for name, (steps, sql) in CASES.items()}
        compare(cases, scratch, *map(int, sys.argv[2:]))
