"""`dale explain`."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Exit

from dale.cli.inputs import open_plan, open_registry
from dale.cli.options import AsJson, Files, Outs, PlanFile, Sets
from dale.cli.terminal import print_json
from dale.engine.progress import plain, say
from dale.errors import DaleError, clip

if TYPE_CHECKING:
    from dale.plans.explain import Explained
    from dale.plans.plan import Plan


def explain(
    plan: PlanFile, files: Files = None, out: Outs = None, sets: Sets = None, as_json: AsJson = False
) -> None:
    """Say what each step of a plan does, and check it against the files' fields without running it."""
    from dale.plans.explain import explain as explained

    steps = open_plan(plan, sets)
    told = explained(steps, open_registry(files, out))
    if as_json:
        parameters = {name: each.model_dump(mode="json") for name, each in steps.parameters.items()}
        error = told.error and {**told.error.to_payload(), "message": told.error.message}
        lines = list(map(asdict, told.steps))
        print_json(
            {
                "task": steps.task,
                "parameters": parameters,
                "steps": lines,
                "notes": told.notes,
                "error": error,
            }
        )
    else:
        unset = {name for name, each in steps.parameters.items() if each.default is None}
        for line in [*_heading(steps), *(_line(step, unset) for step in told.steps), *_ending(told.steps)]:
            print(plain(line))
        for note in told.notes:
            print(plain(f"Note: {note}"))
    if isinstance(told.error, DaleError):
        say(f"The plan could not run. {told.error.code}: {told.error}")
        raise Exit(1)


def _heading(plan: Plan) -> list[str]:
    lines = [f"Task: {plan.task}"] if plan.task else []
    for name, each in plan.parameters.items():
        value = "must be set" if each.default is None else f"= {json.dumps(each.default, ensure_ascii=False)}"
        lines.append(f"Parameter {name} ({each.type}) {value}. {each.description}".strip())
    for handle, kinds in plan.assumes.items():
        lines.append(f"Assumes that {handle} has {', '.join(f'{n} ({kind})' for n, kind in kinds.items())}.")
    return lines + [""] * bool(lines)


def _line(step: Explained, unset: set[str]) -> str:
    source = f"From {' and '.join(step.reads)}: " if step.reads else ""
    uses = [name + ", shown with a sample value" * (name in unset) for name in step.parameters]
    result = f"  -> {step.makes}" if step.makes else ""
    return f"{step.step:>3}. {source}{step.says}{''.join(f' [parameter {name}]' for name in uses)}{result}"


def _ending(steps: list[Explained]) -> list[str]:
    last = next((step for step in reversed(steps) if step.step != "out"), None)
    if last is None or not last.fields:
        return []
    fields = ", ".join(f"{name} ({kind})" for name, kind in last.fields.items())
    return ["", f"{last.makes} has {clip(fields, 2000)}."]
