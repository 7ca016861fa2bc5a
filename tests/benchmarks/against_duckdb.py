"""Runs a plan and its SQL side by side, each in a fresh process, and checks that they agree."""

import json
import math
import re
import resource
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path
from statistics import geometric_mean

from timing import print_header, print_row


def compare(cases, folder, rounds=3):
    """Print each case's best time and its peak memory. `cases` has a plan and its SQL by name."""
    print_header("Plan", "DuckDB s", "DALE s", "Time ratio", "Memory ratio", "Gate prompts")
    ratios = []
    for name, (plan, sql) in cases.items():
        runs = [[_in_child(job, folder) for job in (sql, plan)] for _ in range(rounds)]
        theirs, ours = (min(side, key=lambda run: run["seconds"]) for side in zip(*runs, strict=True))
        assert _agree(ours["rows"], theirs["rows"]), f"{name} differs"
        ratios.append([ours[key] / theirs[key] for key in ("seconds", "memory")])
        print_row(name, theirs["seconds"], ours["seconds"], *ratios[-1], ours["prompts"])
    print_row("Geometric mean", "", "", *map(geometric_mean, zip(*ratios, strict=True)), "")


def _agree(ours, theirs):
    def same(a, b):
        return (
            math.isclose(a, b, rel_tol=1e-9) if float in (type(a), type(b)) and None not in (a, b) else a == b
        )

    # SQL leaves the order of ties open.
    ours, theirs = (
        sorted(rows, key=lambda row: [str(c) for c in row if type(c) is not float]) for rows in (ours, theirs)
    )
    return len(ours) == len(theirs) and all(all(map(same, a, b)) for a, b in zip(ours, theirs, strict=True))


def _in_child(job, folder):
    return json.loads(subprocess.check_output([sys.executable, __file__, json.dumps(job), folder]))


def _run_plan(plan, files):
    import dale

    dale.list_primitives()
    prompts, start = [], time.perf_counter()
    rows = dale.run_plan(plan, approve=lambda estimate: not prompts.append(estimate), **files).value
    return time.perf_counter() - start, [list(row.values()) for row in rows], len(prompts)


def _run_sql(sql, files):
    import duckdb

    start, database = time.perf_counter(), duckdb.connect()
    for name, path in files.items():
        database.execute(f"create view {name} as from '{path}'")
    rows = database.execute(sql).fetchall()
    return time.perf_counter() - start, rows, 0


if __name__ == "__main__":
    job = json.loads(sys.argv[1])
    is_sql = isinstance(job, str)
    named = set(
        re.findall(r"\w+", job) if is_sql else re.findall(r'(?:handle|file)": "(\w+)"', json.dumps(job))
    )
    files = {path.stem: path for path in Path(sys.argv[2]).iterdir() if path.stem in named}
    seconds, rows, prompts = (_run_sql if is_sql else _run_plan)(job, files)
    result = {"seconds": seconds, "rows": rows, "prompts": prompts}
    result["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(result, default=lambda cell: float(cell) if isinstance(cell, Decimal) else str(cell)))
