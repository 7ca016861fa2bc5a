"""The window primitives beside hand-written Polars, on a table in memory.

Usage: python tests/benchmarks/bench_window.py [ROWS] [WORD]   (WORD picks the cases whose name has it)
"""

import sys
from datetime import datetime

import polars as pl
from polars import col
from timing import best_times, print_header, print_row

import dale

BY_TIME = {"order_by": [{"field": "at"}], "as": "out"}
FAILED = {"field": "outcome", "op": "==", "value": "failure"}


def make_events(rows):
    def draw(seed, below):
        return (pl.int_range(rows).hash(seed) % below).cast(pl.Int64)

    return pl.select(
        ip=pl.format("10.0.{}.{}", draw(1, 40), draw(2, 250)),
        lopsided=draw(3, 2) * draw(4, 10_000),
        own=pl.int_range(rows).shuffle(1),
        at=datetime(2026, 3, 1) + pl.duration(seconds=draw(5, 7 * 86_400)),
        user=pl.format("user{}", draw(6, 10_000)),
        outcome=pl.when(draw(7, 3) == 0).then(pl.lit("failure")).otherwise(pl.lit("success")),
        amount=draw(8, 100_000) / 100,
        units=draw(9, 50),
    )


def window_cases():
    """Each case's name, primitive and parameters, and the same work in Polars."""

    def over(expression):
        return lambda events: events.with_columns(out=expression.over("ip", order_by="at"))

    def rolled(expression, key="ip"):
        # Back in the rows' own order, which the primitives keep.
        return lambda events: events.with_columns(out=expression.over(key))

    def compute(name, fn, frame, rival, **more):
        params = {"group_by": ["ip"], "fn": fn, "frame": frame, **BY_TIME, **more}
        return name, "window_compute", params, rival

    def distinct_users(events):
        rows = events.with_row_index().sort("at")
        windows = rows.rolling("at", period="1h", group_by="ip").agg(col("user").n_unique())
        return events.join(windows.unique(["ip", "at"]), on=["ip", "at"], maintain_order="left")

    failures = (col("outcome") == "failure").cast(pl.Int32).rolling_sum_by("at", "300s")
    for name, key in (("10,000 keys", "ip"), ("one key has half", "lopsided"), ("all keys distinct", "own")):
        params = {"group_by": [key], "window_field": "at", "window_size": 300, "threshold": 5}
        yield f"window_flag, {name}", "window_flag", params | {"predicate": FAILED}, rolled(failures, key)
    visit = (col("at").diff() > pl.duration(minutes=30)).fill_null(True).cum_sum()
    params = {"group_by": ["ip"], "time_field": "at", "gap": 1800, "as": "visit"}
    yield "sessionize", "sessionize", params, over(visit)
    amount, week, hour = col("amount"), {"rows": 7}, {"range": 3600}
    yield compute("row_number", "row_number", None, over(pl.int_range(1, pl.len() + 1)))
    yield compute("rank", "rank", None, rolled(col("at").rank("min")))
    yield compute("lag", "lag", None, over(amount.shift()), field="amount")
    for name, fn, frame, rival in [
        ("sum, all", "sum", "all", rolled(amount.sum())),
        ("sum, running", "sum", "running", over(amount.cum_sum())),
        ("max, running", "max", "running", over(amount.cum_max())),
        ("last, running", "last", "running", over(amount.forward_fill())),
        ("mean, 7 rows", "mean", week, over(amount.rolling_mean(7, min_samples=1))),
        ("std, 7 rows", "std", week, over(amount.rolling_std(7, min_samples=2))),
        ("median, 7 rows", "median", week, over(amount.rolling_median(7, min_samples=1))),
        ("sum, an hour", "sum", hour, rolled(amount.rolling_sum_by("at", "1h"))),
    ]:
        yield compute(name, fn, frame, rival, field="amount")
    correlation = over(pl.rolling_corr("amount", "units", window_size=7, min_samples=2))
    yield compute("corr, 7 rows", "corr", week, correlation, field="amount", **{"with": "units"})
    yield compute("count_distinct, an hour", "count_distinct", hour, distinct_users, field="user")


def main(rows, word):
    events = make_events(rows)
    registry = dale.DataRegistry()
    registry.create("list", events, name="events")

    def step(primitive, params):
        output = dale.call_primitive(registry, primitive, {"handle": "events", "name": "result", **params})
        registry.release(output.handle.handle)

    print_header(f"{rows:,} rows", "DALE s", "Polars s", "ratio")
    for name, primitive, params, rival in window_cases():
        if word in name:
            ours, theirs = best_times(lambda: step(primitive, params), lambda: rival(events), rounds=2)  # noqa: B023
            print_row(name, ours, theirs, ours / theirs)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, "".join(sys.argv[2:]))
