"""`dale ask`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from dale.cli.inputs import exists, open_registry, side_files
from dale.cli.options import (
    AsJson,
    FailedRows,
    Files,
    KeepFormulas,
    LogFile,
    MaxBytes,
    MaxRows,
    Model,
    Outs,
    Private,
    ReportFile,
    Yes,
)
from dale.cli.starting import starting_up
from dale.cli.terminal import agree, approver, print_answer
from dale.engine.progress import say
from dale.errors import clip

if TYPE_CHECKING:
    from dale.plans.answer import Answer

SavePlan = Annotated[
    Path | None, Option("--save-plan", metavar="PLAN", help="Save the plan, for `dale run` to repeat.")
]
Structured = Annotated[
    bool,
    Option(
        "--structured", help="For a local model that cannot call tools. Asks before delivering, unless --yes."
    ),
]


def ask(
    task: Annotated[str, Argument(metavar="TASK", help="What to do, in plain words.")],
    files: Files = None,
    out: Outs = None,
    save_plan: SavePlan = None,
    model: Model = None,
    private: Private = False,
    structured: Structured = False,
    as_json: AsJson = False,
    yes: Yes = False,
    max_rows: MaxRows = None,
    max_bytes: MaxBytes = None,
    log_file: LogFile = None,
    report: ReportFile = None,
    failed_rows: FailedRows = None,
    keep_formulas: KeepFormulas = False,
) -> None:
    """Have a model plan a task on files, and run the plan."""
    from dale.agent.runtime.models import pick_model

    chosen = pick_model(model)
    if not files or not task.strip() or exists(task):
        raise BadParameter('Give a task and then its files: dale ask "total sales by region" sales.csv')
    registry = open_registry(
        files, out, max_rows=max_rows, max_bytes=max_bytes, private=private, keep_formulas=keep_formulas
    )
    records = side_files(
        registry, {"log": log_file, "report": report, "plan": save_plan, "failed rows": failed_rows}
    )

    from dale.cli.recording import recording

    with recording(records, registry, task) as record:
        with starting_up():
            from dale.agent.runtime.loop import build_agent
            from dale.agent.runtime.tasks import answer_task
            from dale.agent.runtime.threads import run_blocking

            approve = approver(yes)
            agent = build_agent(registry, record.log, model=chosen, approve=approve, structured=structured)
            agent.driver.session.review_names = review_names
        shown: list[str] = []
        record.log.listeners.append(lambda entry: shown.extend(entry.output.warnings if entry.output else ()))
        confirm = (lambda answer: _confirmed(answer, yes)) if structured else None
        try:
            answer = record.answer = run_blocking(answer_task(agent, task, confirm))
        finally:
            if agent.driver.usage.model_seconds:
                say(f"{chosen}: {agent.driver.usage}")
        if save_plan:
            records.write_text("plan", answer.plan.to_json())
    for line in answer.note.splitlines():
        if line.removeprefix("Warning: ") not in shown:
            say(line)
    print_answer(answer.data, answer.result, as_json=as_json)


def review_names(source: str, names: Sequence[str], unsure: Sequence[str]) -> bool:
    """Show a person at a terminal the names that private mode will send, and ask about the unsure ones."""
    if sure := [name for name in names if name not in unsure and sys.stderr.isatty()]:
        say(f"The model is told these fields of {source}: {clip(', '.join(sure), 2000)}")
    question = f"These names in {source} may be data: {clip(', '.join(unsure), 2000)}. Tell the model too?"
    if not unsure or agree(question):
        return bool(unsure)
    say(f"{len(unsure):,} of the names in {source} may be data, so the model gets neutral ones.")
    return False


def _confirmed(answer: Answer, yes: bool) -> bool:
    say("The plan behind the answer:")
    for number, step in enumerate(answer.plan.steps, 1):
        params = {key: value for key, value in step.items() if key not in ("primitive", "intent")}
        say(f"{number:>2}. {step['primitive']} {json.dumps(params, ensure_ascii=False)}")
    if yes:
        return True
    for line in answer.note.splitlines():
        say(line)
    if not (agreed := agree("Is that what you asked for?")):
        say("Confirm a structured plan at a terminal, or pass --yes to deliver it unseen.")
    return agreed
