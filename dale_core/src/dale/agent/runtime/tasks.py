"""One task from start to end: load, ask the model, confirm, deliver."""

import time
from collections.abc import Callable

from dale.agent.prompt.tools import DaleResult
from dale.agent.runtime.delivery import are_implied, last_writes
from dale.agent.runtime.inputs import load_inputs
from dale.agent.runtime.loop import DaleAgent, run_agent_async
from dale.agent.runtime.outcomes import AgentError, AgentRun, BlockedError, ModelError
from dale.agent.runtime.session import Session
from dale.agent.runtime.threads import off_loop
from dale.engine.journal import logging_once, require_log
from dale.engine.receipt import receipt_of
from dale.engine.registry import DataRegistry
from dale.engine.steps import for_suffix
from dale.errors import DaleError, InvalidPlanError, quote
from dale.plans.answer import Answer
from dale.plans.parameters import resolve
from dale.plans.plan import Plan
from dale.plans.saved import plan_from_log


async def answer_task(agent: DaleAgent, task: str, confirm: Callable[[Answer], bool] | None = None) -> Answer:
    """The answer to a task. A failure raises, with the run's `usage` and `log` on the error."""
    session, start = agent.driver.session, time.perf_counter()
    registry, session.said, session.given_for_task = session.registry, task, True
    try:
        require_log(registry)
        _check_outputs(registry)
        with logging_once(registry, session.log), registry.files.transaction():
            await off_loop(lambda: load_inputs(registry, session.log, session.approve))
            loading = time.perf_counter() - start
            run = await run_agent_async(agent, task, export=True)
            run.usage.host_seconds += loading
            answer = _answer(session, task, run)
            registry.files.require_unchanged()
            if confirm is not None and await off_loop(lambda: confirm(answer)) is not True:
                raise AgentError("The plan was not confirmed, so nothing was delivered.")
    except DaleError as error:
        vars(error).update(usage=agent.driver.usage, log=session.log)
        raise
    return answer


def _check_outputs(registry: DataRegistry) -> None:
    """An output that cannot be written should cost no load and no request."""
    for name in registry.files.outputs:
        for_suffix(registry.catalog.exporter_for, registry.files.output(name).path.name)


def _answer(session: Session, task: str, run: AgentRun) -> Answer:
    if run.failure is not None:
        raise _cause(session, run.failure)
    ending: DaleResult = run.result.output
    registry, log = session.registry, session.log
    written = last_writes(log.entries)
    outputs = () if _exports_are_implied(session, ending.handle) else tuple(written)
    try:
        plan = plan_from_log(log, task, ending.handle, outputs)
    except InvalidPlanError:
        # The answer is one of the caller's own tables, as it was given.
        plan = Plan.model_construct(version=1, task=task, steps=[])
    named = {value for step in plan.steps for value in step.values() if isinstance(value, str)}
    unused = [file for file in registry.files.inputs if file not in named and plan.steps]
    log.notes += [f"The plan does not read {quote(file)}." for file in unused]
    receipt = receipt_of(registry)
    receipt.plan_text, receipt.parameters = (
        plan.to_json() if plan.steps else None,
        resolve(plan.parameters, {}),
    )
    data = registry.data(ending.handle) if ending.handle else None
    export = written[ending.exported_to].output if ending.exported_to else None
    note = [ending.note, *ending.choices, *(f"Warning: {warning}" for warning in ending.warnings)]
    return Answer(
        data, export.result if export else None, plan, log, "\n".join(filter(None, note)), run.usage
    )


def _cause(session: Session, failure: DaleError) -> DaleError:
    """The error that the person reads. When a model gives up, that includes what it ran into."""
    if isinstance(failure, BlockedError):
        failed_loads = (e.error for e in session.log.entries[: session.first_entry] if e.error)
        failure.after = session.last_error or next(failed_loads, None)
    if isinstance(failure, ModelError) or session.refusal is None:
        return failure
    # A model that gives up after a refusal did not fail: the host said no, and can say yes next time.
    if isinstance(failure, BlockedError):
        session.refusal.add_note(f"The model gave up: {failure.safe_message}")
    return session.refusal


def _exports_are_implied(session: Session, handle: str | None) -> bool:
    """Whether a plan needs no export step, since a run writes its last step's handle to any output."""
    if handle is None or handle in (given.handle for given in session.log.inputs):
        return False
    return are_implied(session.registry, handle, last_writes(session.log.entries).values())
