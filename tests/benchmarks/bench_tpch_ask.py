"""The host's time when the TPC-H plans come from a model, beside `dale.run_plan`.

Usage: python tests/benchmarks/bench_tpch_ask.py DATA [ROUNDS [QUERY...]]
Make DATA with `tpchgen-cli parquet -s 1`. The model is a script, so this says nothing of accuracy.
"""

import json
import sys
from pathlib import Path
from statistics import geometric_mean

from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from timing import best_times, print_header, print_row

import dale

PLANS = Path(__file__).parents[1] / "tpch"


def scripted(plan):
    def reply(messages, info):
        finish = {"note": "The query."}
        first = ToolCallPart("run_plan", {"steps": plan["steps"], "finish": finish})
        return ModelResponse([first if len(messages) == 1 else ToolCallPart("final_result", finish)])

    return FunctionModel(reply)


def measure(path, files, rounds):
    plan, answers = json.loads(path.read_text()), {}
    used = {name: file for name, file in files.items() if f'"{name}"' in json.dumps(plan["steps"])}

    def ask(private):
        answers[private] = dale.ask(plan["task"], model=scripted(plan), privacy_mode=private, **files)

    jobs = [lambda: answers.update(run=dale.run_plan(plan, **used)), lambda: ask(False), lambda: ask(True)]
    run, *asked = best_times(*jobs, rounds=rounds)
    assert all(answer.table.equals(answers["run"].table) for answer in answers.values())
    print_row(path.stem, answers[False].usage.requests, run, *asked, asked[0] / run)
    return [each / run for each in asked]


def main(data, rounds=3, *queries):
    files = {path.stem: path for path in Path(data).glob("*.parquet")}
    paths = [path for path in sorted(PLANS.glob("*.json")) if not queries or path.stem in queries]
    print_header("query", "requests", "run_plan, s", "ask, s", "private, s", "ask / run_plan")
    ratios = [measure(path, files, int(rounds)) for path in paths]
    asked, private = map(geometric_mean, zip(*ratios, strict=True))
    print(f"\nGeometric mean against run_plan: ask {asked:.2f}, in private mode {private:.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
