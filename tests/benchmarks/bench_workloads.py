"""The seven workloads, file to file: DALE beside hand-written Polars, pandas and dale-engine.

Every run is a fresh process. Contenders take turns, and each one's best time counts.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from chart import draw
from rivals import result_path
from timing import print_header, print_row

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent))

from workload_answers import ANSWERS  # noqa: E402
from workload_data import make  # noqa: E402


def measure(python, contender, name, folder):
    """Seconds, peak bytes and the rows written."""
    result = result_path(name, folder)
    command = [python, HERE / "rivals.py", contender, name, folder]
    seconds, peak = map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split())
    with result.open(newline="") as file:
        rows = len(json.load(file)) if result.suffix == ".json" else sum(1 for _ in csv.reader(file)) - 1
    result.unlink()
    return seconds, peak, rows


def race(contenders, name, folder, rounds):
    runs = {label: [] for label in contenders}
    for turn in range(rounds):
        for label, (python, contender) in contenders.items():
            if not turn or label != "dale-engine":
                runs[label].append(measure(python, contender, name, folder))
    assert len({rows for results in runs.values() for *_, rows in results}) == 1, (
        f"{name}: the answers differ"
    )
    return {
        label: (min(r[0] for r in results), min(r[1] for r in results) / 1e6)
        for label, results in runs.items()
    }


def report(title, results, part):
    labels = list(next(iter(results.values())))
    table = {name: [row[label][part] for label in labels] for name, row in results.items()}
    means = [geometric_mean(column) for column in zip(*table.values(), strict=True)]
    print_header(title, *labels)
    for name, row in (table | {"geometric mean": means}).items():
        print_row(name, *(f"{value:,.0f}" if part else f"{value:#.3g}" for value in row))
    print_row("relative to DALE", *(f"{mean / means[0]:.2f}x" for mean in means))
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--engine", metavar="PYTHON", help="an interpreter that has dale-engine 0.1.1")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="keep the generated files here, and reuse them"
    )
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the times")
    options = parser.parse_args()
    names = {"DALE plan": "plan", "DALE calls": "calls", "Polars": "polars", "pandas": "pandas"}
    contenders = {label: (sys.executable, contender) for label, contender in names.items()}
    contenders |= {"dale-engine": (options.engine, "calls")} if options.engine else {}
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ANSWERS:
            folder = (options.keep or Path(scratch)) / f"{name}-{options.rows}"
            if not folder.exists():
                make(name, options.rows, folder)
            results[name] = race(contenders, name, folder, options.rounds)
    report("seconds", results, 0)
    report("peak MB", results, 1)
    if options.chart:
        drawn = [label for label in contenders if label != "DALE calls"]
        seconds = {name: {label: row[label][0] for label in drawn} for name, row in results.items()}
        options.chart.write_text(draw(f"Seconds at {options.rows:,} rows, file to file", seconds))


if __name__ == "__main__":
    main()
