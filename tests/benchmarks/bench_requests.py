"""The size of the first request, and the host's time in `dale.ask` beside `dale.run_plan`.

Usage: python tests/benchmarks/bench_requests.py [ROWS [WORKLOAD...]]
The model is a script, so this says nothing of accuracy.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from timing import best_times, print_header, print_row

import dale

sys.path.insert(0, str(Path(__file__).parents[1]))
import workload_data
from ask_tasks import TASKS, crowded_catalog, listed, model_steps
from scripted_model import ScriptedModel, final, plan

SALES = [{"order": 1, "country": "PT", "amount": 2.5}]


def request_sizes(server):
    print_header("catalog", "primitives", "characters: mean", "largest", "needs shown in full", "or named")
    for label, catalog in {"first-party": dale.Catalog.discover(), "500 more": crowded_catalog()}.items():
        sizes, in_full, named = [], 0, 0
        for task, needs in TASKS.items():
            server.replies[:] = [final(handle="sales")]
            dale.ask(task, catalog=catalog, sales=SALES)
            shown, rest = listed(server.requests[-1])
            sizes.append(len(json.dumps(server.requests[-1])))
            in_full += shown >= set(needs.split())
            named += shown | rest >= set(needs.split())
        counts = [f"{count} of {len(TASKS)}" for count in (in_full, named)]
        print_row(label, len(catalog.names()), sum(sizes) // len(sizes), max(sizes), *counts)


def host_time(server, name, rows, folder):
    files, steps = workload_data.make(name, rows, folder), model_steps(workload_data.plan(name))
    answers, given = [], {"out": folder / "out.csv", "approve": lambda estimate: True, **files}

    def ask():
        server.replies[:] = [plan(*steps, handle=steps[-1]["name"]), final(handle=steps[-1]["name"])]
        answer = dale.ask("the workload", **given)
        in_steps = sum(entry.seconds for entry in answer.log.entries)
        answers.append((answer.usage.host_seconds, answer.usage.requests, answer.plan, in_steps))

    _, rerun = best_times(ask, lambda: dale.run_plan(answers[0][2], **given))
    host, requests, _, in_steps = min(answers, key=lambda answer: answer[0])
    print_row(name, requests, host, rerun, host / rerun, host / in_steps)


def main(rows=1_000_000, *names):
    with ScriptedModel() as server, tempfile.TemporaryDirectory() as folder:
        os.environ.update(server.environment)
        if not names:
            request_sizes(server)
        print(f"\nAt {int(rows):,} rows, in wall seconds:\n")
        print_header(
            "workload", "requests", "host time in ask", "run_plan", "ratio", "host time / its own steps"
        )
        for name in names or workload_data.MAKERS:
            host_time(server, name, int(rows), Path(folder, name))


if __name__ == "__main__":
    main(*sys.argv[1:])
