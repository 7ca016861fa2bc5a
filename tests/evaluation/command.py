"""The evaluation's command line."""

import asyncio
import json
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Exit, Option, Typer, echo

import dale
from dale.agent import build_agent, pick_model
from evaluation.cases import CASES, SETS, choose
from evaluation.summary import HEADER, line, summarise, totals
from evaluation.trials import run_case

DEFAULT_CASES = ["standard"]
SIZES = [100, 10_000, 1_000_000]
app = Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def evaluate(
    model: Annotated[str | None, Option(help="PROVIDER:NAME. By default, as for `dale ask`.")] = None,
    case: Annotated[
        list[str], Option(help=f"A case, or a set: {', '.join(SETS)}. Repeatable.")
    ] = DEFAULT_CASES,
    rows: Annotated[
        list[int], Option(min=50, max=1_000_000, help="Rows in the largest file. Repeatable.")
    ] = SIZES,
    trials: Annotated[int, Option(min=1, help="Times to ask each case at each size.")] = 3,
    structured: Annotated[bool, Option("--structured", help="For a model that cannot call tools.")] = False,
    private: Annotated[bool, Option("--private", help="Never show the model a cell value.")] = False,
    seed: Annotated[int, Option(help="Chooses the generated data.")] = 0,
    json_file: Annotated[
        Path | None, Option("--json", dir_okay=False, help="Also write every trial here.")
    ] = None,
    list_cases: Annotated[bool, Option("--list", help="Show the chosen cases, and ask nothing.")] = False,
):
    """Score a model on data tasks, by the data that it delivers."""
    if unknown := [name for name in case if name not in SETS and name not in CASES]:
        raise BadParameter(f"No case or set is named {unknown[0]!r}. See --list --case all.")
    tasks = choose(case)
    if list_cases:
        echo("\n".join(f"{task.name}: {task.question}" for task in tasks))
        return
    try:
        model = pick_model(model)
        build_agent(dale.DataRegistry(), dale.ActionLog(), model=model)
        settings = {
            "model": model,
            "structured": structured,
            "privacy_mode": private,
            "trials": trials,
            "seed": seed,
        }
        asyncio.run(_run(tasks, list(dict.fromkeys(rows)), settings, json_file))
    except (dale.DaleError, OSError) as error:
        echo(f"error: {error}", err=True)
        raise Exit(1) from None


async def _run(tasks, sizes, settings, json_file):
    results = []

    def save():
        if json_file:
            whole = {"dale": version("dale-core"), **settings, "totals": totals(results), "results": results}
            json_file.write_text(json.dumps(whole, indent=1, default=str) + "\n", encoding="utf-8")

    # Saving first finds a bad path before anything is spent; saving often outlasts an interruption.
    save()
    echo(HEADER)
    for rows in sizes:
        for task in tasks:
            trials = await run_case(task, rows, **settings)
            results.append({"case": task.name, "rows": rows, **summarise(trials), "trials": trials})
            save()
            echo(line(results[-1]))
    echo("\n".join(map(line, totals(results))))
    refusals = (
        t["detail"] for result in results for t in result["trials"] if t.get("failure") == "model_error"
    )
    if first := next(refusals, None):
        echo(f"\nThe first model_error: {first}", err=True)
