"""Asks the model each case, through pydantic-evals, and grades what comes back."""

import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from tasks.grading import Fault, fault

import dale
from dale.agent import Usage

# Nobody is there to approve a step, so the gate allows the pairs that a right join compares.
PAIRS_PER_ROW = 300


@dataclass
class Attempt:
    """What came of asking once."""

    usage: Usage
    seconds: float
    steps: list[dict]
    answer: Any = None
    error: Fault | None = None


@dataclass
class RightData(Evaluator):
    """Passes an attempt whose data is the reference's, and labels any other with its kind of failure."""

    def evaluate(self, ctx):
        found = ctx.output.error or fault(ctx.metadata, ctx.output.answer, ctx.expected_output)
        return (
            {"right": True}
            if found is None
            else {"right": False, "failure": found.kind, "detail": found.detail}
        )


def limits_for(rows):
    return dale.RegistryLimits(
        max_result_rows=max(dale.RegistryLimits().max_result_rows, PAIRS_PER_ROW * rows)
    )


async def run_case(task, rows, *, trials, seed, **options):
    """A record of each trial of one task at one size. `options` are those of `dale.ask`."""

    async def attempt(inputs):
        return await _attempt(task.question, inputs, limits=limits_for(rows), **options)

    with TemporaryDirectory(prefix="dale-evaluation-") as folder:
        inputs = task.make(rows, Path(folder), seed)
        case = Case(name=task.name, inputs=inputs, metadata=task, expected_output=task.expected(inputs))
        dataset = Dataset(name=f"{task.name} at {rows} rows", cases=[case], evaluators=[RightData()])
        # A report keeps its answers, so each trial has its own: a million rows are held once.
        return [_record(await dataset.evaluate(attempt, progress=False)) for _ in range(trials)]


async def _attempt(question, inputs, **options):
    start = time.perf_counter()
    try:
        answer = await dale.ask_async(question, confirm=lambda _: True, **options, **inputs)
    except dale.DaleError as error:
        steps = [
            {"primitive": e.primitive, **e.params} for e in getattr(error, "log", dale.ActionLog()).entries
        ]
        failure = Fault(error.code.lower(), str(error))
        return Attempt(getattr(error, "usage", Usage()), time.perf_counter() - start, steps, error=failure)
    return Attempt(answer.usage, time.perf_counter() - start, list(answer.plan.steps), answer.value)


def _record(report):
    # A fault in the evaluation itself must not be scored against the model.
    if broken := report.failures or report.cases[0].evaluator_failures:
        raise RuntimeError(broken[0].error_stacktrace)
    [case] = report.cases
    return {
        "right": case.assertions["right"].value,
        **{name: label.value for name, label in case.labels.items()},
        "seconds": case.output.seconds,
        **vars(case.output.usage),
        "steps": case.output.steps,
    }
