"""The speed and memory of load_csv.

python bench_csv.py [ROWS]      beside polars.read_csv, on files of several shapes
python bench_csv.py folder      1,000 small files beside one file of the same rows
python bench_csv.py large GB    a file of that size, filtered and aggregated
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl
from timing import best_times, print_header, print_row

import dale

# Peak memory is measured in a fresh process, beyond what loading a tiny file takes.
PEAK = """
import sys, dale.testing
from pathlib import Path
def peak(path):
    dale.testing.call("load_csv", file=Path(path))
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
before = peak(sys.argv[1])
print(peak(sys.argv[2]) - before)
"""
LARGE = """
import sys, dale
from pathlib import Path
steps = [
    {"primitive": "load_csv", "file": "orders", "name": "orders"},
    {"primitive": "filter_where", "handle": "orders", "name": "kept",
     "predicate": {"field": "units", "op": ">", "value": 5}},
    {"primitive": "aggregate", "handle": "kept", "name": "totals", "by": ["city"],
     "measures": [{"fn": "sum", "field": "amount", "as": "amount"}]},
]
totals = dale.run_plan({"version": 1, "steps": steps}, orders=Path(sys.argv[1])).value
print(sum(row["amount"] for row in totals))
print(int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024)
"""


def noise(seed, below):
    return (pl.int_range(pl.len()).hash(seed) % below).cast(pl.Int64)


def orders(rows):
    return pl.DataFrame(height=rows).select(
        order=pl.int_range(pl.len()),
        customer=pl.format("customer{}@example.com", noise(1, 90_000)),
        city=noise(2, 4).replace_strict({0: "Köln", 1: "Bad Tölz", 2: "Zürich", 3: "Wien"}),
        day=(noise(3, 700) + 19_000).cast(pl.Date),
        units=noise(4, 40),
        amount=(noise(5, 500_000) / 100).round(2),
    )


def shapes(rows):
    """Each file's name, its bytes, and what Polars must be told to read it as well as it can."""
    table = orders(rows)
    clean = table.write_csv().encode()
    yield "clean", clean, {}
    yield "clean, against Polars parsing the dates too", clean, {"try_parse_dates": True}
    european = table.write_csv(separator=";", decimal_comma=True, date_format="%d.%m.%Y").encode("cp1252")
    yield (
        "semicolons, decimal commas, cp1252",
        european,
        {"separator": ";", "decimal_comma": True, "encoding": "cp1252"},
    )
    yield "quoted text, CRLF", table.write_csv(quote_style="non_numeric", line_terminator="\r\n").encode(), {}
    gaps = table.with_columns(pl.when(noise(6, 10) > 0).then(pl.col("units", "amount")))
    yield "a tenth missing", gaps.write_csv().encode(), {}
    yield "one inch mark", clean.replace(b"Wien", b'Wien 5"', 1), {"quote_char": None}
    prose = pl.DataFrame(height=rows // 50).select(
        n=noise(1, 999), text=pl.lit("Well, one more line.\n" * 100)
    )
    yield "long text", prose.write_csv().encode(), {}
    wide = pl.DataFrame(height=rows // 100).select(**{f"f{n}": noise(n, 10**6) for n in range(500)})
    yield "500 columns", wide.write_csv().encode(), {}


def load(path):
    registry = dale.DataRegistry()
    registry.files.register("file", path)
    return dale.call_primitive(registry, "load_csv", {"file": "file", "name": "rows"})


def peak_ratio(tiny, path):
    if sys.platform != "linux":
        return "-"
    done = subprocess.run([sys.executable, "-c", PEAK, tiny, path], capture_output=True, check=True)
    return int(done.stdout) / path.stat().st_size


def main(rows):
    print_header("file", "MB", "load_csv s", "Polars s", "ratio", "peak memory / file")
    with tempfile.TemporaryDirectory() as folder:
        tiny, path = Path(folder, "tiny.csv"), Path(folder, "file.csv")
        orders(100).write_csv(tiny)
        for name, data, options in shapes(rows):
            path.write_bytes(data)
            ours, theirs = best_times(lambda: load(path), lambda told=options: pl.read_csv(path, **told))
            print_row(name, len(data) / 1e6, ours, theirs, ours / theirs, peak_ratio(tiny, path))
        ours, theirs = best_times(lambda: load(tiny), lambda: pl.read_csv(tiny), rounds=20)
        print_row("100 rows", tiny.stat().st_size / 1e6, ours, theirs, ours / theirs, "-")


def folder():
    print_header("rows in each file", "1,000 files s", "one file s", "ratio")
    for rows in (10, 100, 1000):
        with tempfile.TemporaryDirectory() as top:
            table, parts, whole = orders(1000 * rows), Path(top, "parts"), Path(top, "whole.csv")
            parts.mkdir()
            table.write_csv(whole)
            for number, part in enumerate(table.iter_slices(rows)):
                part.write_csv(parts / f"{number}.csv")
            many, one = best_times(lambda path=parts: load(path), lambda path=whole: load(path))
            print_row(str(rows), many, one, many / one)


def large(gigabytes):
    table = orders(500_000)
    header, _, body = table.write_csv().encode().partition(b"\n")
    copies = round(gigabytes * 1e9 / len(body))
    cents = (table.filter(pl.col("units") > 5)["amount"].cast(pl.Float64) * 100).round().cast(pl.Int64).sum()
    with tempfile.TemporaryDirectory() as top:
        with (path := Path(top, "orders.csv")).open("wb") as file:
            file.writelines([header + b"\n", *[body] * copies])
        start = time.perf_counter()
        done = subprocess.run(
            [sys.executable, "-c", LARGE, path], stdout=subprocess.PIPE, text=True, check=True
        )
        total, peak = done.stdout.split()
        assert total.replace(".", "") == str(cents * copies)
        print_header("file", "GB", "seconds", "peak memory GB")
        print_row("orders", path.stat().st_size / 1e9, time.perf_counter() - start, int(peak) / 1e9)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["folder"]:
            folder()
        case ["large", size]:
            large(float(size))
        case given:
            main(int(given[0]) if given else 1_000_000)
