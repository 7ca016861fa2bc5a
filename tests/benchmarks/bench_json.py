"""JSON, folders and Python records in, and CSV out, beside pandas and Polars: bench_json.py [ROWS]"""

import json
import random
import sys
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
from timing import best_times, print_header, print_row

import dale
from dale.testing import call


def make_records(count):
    rng = random.Random(7)
    return [
        {
            "id": n,
            "email": f"user{rng.randrange(count)}@example.com",
            "city": rng.choice(["Oslo", "Lima", "Pune"]),
            "amount": round(rng.random() * 100, 2),
            "paid": n % 3 == 0,
        }
        for n in range(count)
    ]


def through_dale(records):
    registry = dale.DataRegistry()
    registry.create("list", records, name="all")
    large = {"field": "amount", "op": ">", "value": 50}
    dale.call_primitive(registry, "filter_where", {"handle": "all", "predicate": large, "name": "large"})
    order = [{"field": "amount"}]
    dale.call_primitive(registry, "sort_by", {"handle": "large", "keys": order, "name": "sorted"})
    return registry.materialize("sorted")


def through_pandas(records):
    table = pd.DataFrame(records)
    return table[table.amount > 50].sort_values("amount", kind="stable").to_dict("records")


def compare(job, rival_name, ours, rival):
    mine, theirs = best_times(ours, rival, rounds=2)
    print_row(job, rival_name, mine, theirs, theirs / mine)


def load(loader, path):
    registry = dale.DataRegistry()
    registry.files.register("rows", path)
    dale.call_primitive(registry, loader, {"file": "rows", "name": "rows"})


def compare_folder(frame, folder, loader, suffix, write):
    whole, parts = folder / f"whole.{suffix}", folder / suffix
    parts.mkdir()
    write(frame, whole)
    for number, part in enumerate(frame.iter_slices(max(frame.height // 1000, 1))):
        write(part, parts / f"{number}.{suffix}")
    compare(f"1,000 .{suffix} files", "one file", lambda: load(loader, parts), lambda: load(loader, whole))


def main(count, folder):
    records = make_records(count)
    assert through_dale(records[:1000]) == through_pandas(records[:1000])
    print_header(f"{count:,} rows", "beside", "DALE (s)", "other (s)", "times faster")
    compare(
        "records, filter, sort, records",
        "pandas",
        lambda: through_dale(records),
        lambda: through_pandas(records),
    )

    document, lines, out = folder / "rows.json", folder / "rows.jsonl", folder / "out.csv"
    document.write_text(json.dumps(records))
    frame = pl.DataFrame(records)
    frame.write_ndjson(lines)
    records.clear()
    compare("load_json", "pandas", lambda: call("load_json", file=document), lambda: pd.read_json(document))
    compare(
        "load_jsonl",
        "pandas",
        lambda: call("load_jsonl", file=lines),
        lambda: pd.read_json(lines, lines=True),
    )

    compare("load_json", "Polars", lambda: call("load_json", file=document), lambda: pl.read_json(document))
    compare_folder(frame, folder, "load_json", "json", pl.DataFrame.write_json)
    compare_folder(frame, folder, "load_jsonl", "jsonl", pl.DataFrame.write_ndjson)
    compare_folder(frame, folder, "load_lines", "log", pl.DataFrame.write_csv)
    compare_folder(frame, folder, "load_parquet", "parquet", pl.DataFrame.write_parquet)

    def export():
        out.unlink(missing_ok=True)
        call("export_handle", handle=table, destination=out)

    def write_csv():
        out.unlink(missing_ok=True)
        frame.write_csv(out)

    table = dale.Table(frame)
    compare("export to CSV", "Polars", export, write_csv)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Path(scratch))
