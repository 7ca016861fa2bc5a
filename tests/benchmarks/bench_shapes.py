"""Every primitive on oddly shaped tables of about one size, beside a plain one; then a very long plan.

Usage: python bench_shapes.py [ROWS] [WORD]; with WORD, only the primitives whose name has it.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import polars as pl
from timing import best_times, print_header, print_row

import dale

TIERS = ["gold", "silver", "bronze"]
LARGEST = [{"field": "amount", "order": "desc"}]
EDGES = {"source_field": "parent", "target_field": "id"}
TOTAL = {"fn": "sum", "field": "amount", "as": "total"}
FILES = {"csv": "load_csv", "json": "load_json", "jsonl": "load_jsonl", "parquet": "load_parquet"}
ROW = pl.int_range(pl.len())


def draw(seed, below):
    return (ROW.hash(seed) % below).cast(pl.Int64)


def table(rows, key=None, prefix="n", **more):
    return pl.DataFrame(height=rows).select(
        id=pl.format(prefix + "{}", ROW),
        parent=pl.when(ROW > 0).then(pl.format(prefix + "{}", ROW // 8)),
        key=pl.format(prefix + "{}", draw(1, rows // 50) if key is None else key),
        tier=draw(2, 3).replace_strict(dict(enumerate(TIERS))),
        at=draw(3, 10**7),
        amount=draw(4, 10**6) / 100,
        **more,
    )


def shapes(rows):
    nested = pl.concat_list(draw(5, 9), draw(6, 9))
    for level in range(12):
        nested = pl.struct(n=draw(level, 99), inner=nested)
    return {
        "plain": table(rows),
        "500 fields": table(rows // 40, **{f"f{place}": draw(place, 999) for place in range(500)}),
        "long text": table(rows // 30, prefix="word " * 200),
        "one key has half": table(rows, draw(1, rows // 50) * draw(7, 2)),
        "all keys distinct": table(rows, ROW.shuffle(1)),
        "12 levels deep": table(rows // 2, payload=nested),
    }


def steps(root):
    """Each primitive's parameters. `rows` is the table, and `edited` the same with some amounts changed."""
    both = {"left_handle": "rows", "right_handle": "edited"}
    one = {"const": 1}
    return {
        "filter_where": {"predicate": {"field": "key", "op": "ends_with", "value": "0"}},
        "compute_field": {"as": "more", "op": "add", "left": {"field": "amount"}, "right": one},
        "select_fields": {"add": [{"as": "loud", "value": {"fn": "upper", "args": [{"field": "key"}]}}]},
        "sort_by": {"keys": [{"field": "key"}, *LARGEST]},
        "top_k": {"k": 2, "keys": LARGEST, "by": ["key"]},
        "index_by": {"key_fields": ["id"]},
        "group_by": {"key_fields": ["key"]},
        "dict_frequency": {"key_fields": ["key"]},
        "aggregate": {"by": ["key"], "measures": [TOTAL, {"fn": "median", "field": "at", "as": "middle"}]},
        "to_list": {"handle": "by_id"},
        "join_lookup": {"base_handle": "rows", "index_handle": "by_id", "on": ["key"], "fields": ["tier"]},
        "join": both | {"on": [{"left": "key", "right": "id"}]},
        "concat": {"handles": ["rows", "edited"]},
        "unpivot": {"keep": ["id"], "fields": ["at", "amount"]},
        "peek": {"n": 5},
        "describe": {"field": "key"},
        "flatten_json": {"handle": "lists", "path": ["ids"], "carry_fields": ["key"], "as": "id"},
        "window_flag": {"group_by": ["key"], "window_field": "at", "window_size": 10**5, "threshold": 3},
        "window_compute": {"group_by": ["key"], "order_by": [{"field": "at"}], "frame": {"rows": 5}, **TOTAL},
        "sessionize": {"group_by": ["key"], "time_field": "at", "gap": 10**5, "as": "visit"},
        "graph_bfs": EDGES | {"start": [root]},
        "graph_dfs": EDGES | {"start": [root]},
        "graph_topological_sort": EDGES | {"handle": "links"},
        "graph_connected_components": {"source_field": "key", "target_field": "id"},
        "graph_walk_resolve": {
            "nodes_index_handle": "by_id",
            "parent_field": "parent",
            "rules_handle": "rows",
            "rule_node_field": "key",
            "group_field": "tier",
            "value_field": "amount_band",
            "priority": [0, 1],
        },
        "resolve_entities": {"match_fields": ["key", "at"], "as": "entity"},
        "priority_reduce": {"key_fields": ["key"], "value_field": "tier", "priority": TIERS},
        "dict_diff": {"current_handle": "edited_by_id", "previous_handle": "by_id"},
        "table_diff": {"current_handle": "edited", "previous_handle": "rows", "key_fields": ["id"]},
        "set_difference": {"field": "id", "other_handle": "edited", "other_field": "key"},
        "reconcile": both
        | {
            "on": [{"left": "key", "right": "key"}],
            "within": [{"left": "at", "right": "at", "tolerance": 2}],
        },
    }


def make_registry(frame):
    registry = dale.DataRegistry(dale.RegistryLimits(max_result_rows=10**8, max_result_bytes=10**10))
    frame = frame.with_columns(amount_band=draw(8, 2))
    for name, made in {
        "rows": frame,
        "edited": frame.with_columns(pl.col("amount") + (draw(9, 20) == 0)).sample(fraction=1, shuffle=True),
        "links": frame.filter(pl.col("parent") != pl.col("id")),
        "lists": frame.group_by("key").agg(ids="id"),
    }.items():
        registry.create("list", made, name=name)
    for handle, name in (("rows", "by_id"), ("edited", "edited_by_id")):
        dale.call_primitive(registry, "index_by", {"handle": handle, "key_fields": ["id"], "name": name})
    return registry


def call(registry, name, params):
    fields = registry.catalog.get(name).param_schema.model_fields
    defaults = {key: value for key, value in {"handle": "rows", "name": "result"}.items() if key in fields}
    if dale.call_primitive(registry, name, defaults | params).handle:
        registry.release("result")


def jobs(frame, folder):
    """Each case's label and what runs it, in an order in which files are written before they are read."""
    registry = make_registry(frame)
    for name, params in steps(frame["id"][0]).items():
        yield name, partial(call, registry, name, params)
    for suffix, loader in FILES.items():
        registry.files.register_output(suffix, folder / f"rows.{suffix}")
        export = partial(call, registry, "export_handle", {"destination": suffix})
        yield f"export_handle, {suffix}", export
        if not (folder / f"rows.{suffix}").exists():
            export()
        reader = dale.DataRegistry()
        reader.files.register("file", folder / f"rows.{suffix}")
        yield loader, partial(call, reader, loader, {"file": "file"})


def long_plan(count):
    chain = [
        {"primitive": "sort_by", "handle": f"h{n}", "keys": LARGEST, "name": f"h{n + 1}"}
        for n in range(count)
    ]
    rows = table(100)
    return lambda: dale.run_plan({"version": 1, "steps": chain}, h0=rows)


def main(rows, word):
    times, tables = {}, shapes(rows)
    for frame in tables.values():
        with tempfile.TemporaryDirectory() as folder:
            for label, job in jobs(frame, Path(folder)):
                if word in label:
                    times.setdefault(label, []).extend(best_times(job, rounds=2))
    print_header(
        "ms, and times that", *(f"{name} ({dale.size_of(t) >> 20} MB)" for name, t in tables.items())
    )
    for label, (plain, *others) in times.items():
        print_row(label, plain * 1000, *(f"{other / plain:.1f}x" for other in others))
    short, long = best_times(long_plan(100), long_plan(1000))
    print(f"\nA step of a plan takes {short * 10:.2f} ms among 100, and {long:.2f} ms among 1,000.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, sys.argv[2] if sys.argv[2:] else "")
