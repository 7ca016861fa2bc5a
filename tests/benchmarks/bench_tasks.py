"""Each everyday task, from files to an answer, against its DuckDB reference. The answers are checked too.

    python tests/benchmarks/bench_tasks.py [ROWS] [TASK...]

DuckDB reads a CSV copy where DALE reads a workbook, and both times include making Python rows.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_times, print_header, print_row

import dale

sys.path.insert(0, str(Path(__file__).parents[1]))
from tasks import TASKS
from tasks.grading import fault


def measure(task, rows):
    asked, found = [], {}

    def approve(estimate):
        asked.append(estimate)
        return True

    with TemporaryDirectory() as folder:
        inputs = task.make(rows, Path(folder))
        ours, theirs = best_times(
            lambda: found.update(answer=dale.run_plan(task.plan, approve=approve, **inputs).value),
            lambda: found.update(expected=task.expected(inputs)),
            rounds=2,
        )
    assert (wrong := fault(task, **found)) is None, wrong
    print_row(task.name, ours, theirs, ours / theirs, "yes" if asked else "")


if __name__ == "__main__":
    print_header("task", "DALE, s", "DuckDB, s", "ratio", "needs approval")
    for name in sys.argv[2:] or TASKS:
        measure(TASKS[name], int(sys.argv[1]) if sys.argv[1:] else 100_000)
