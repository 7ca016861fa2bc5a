"""Builds a pydantic-ai agent on a registry, and runs it."""

import json
import os
from collections.abc import Iterable
from typing import Any, cast

import pydantic_ai
from pydantic_ai import Agent, StructuredDict, Tool, ToolOutput, UsageLimits, exceptions
from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS, RetryOnModelErrors
from pydantic_ai.models import Model

from dale.agent.prompt.tools import DaleResult
from dale.agent.runtime.driver import Driver
from dale.agent.runtime.outcomes import AgentError, AgentRun, BlockedError
from dale.agent.runtime.providers import open_model, settings_for
from dale.agent.runtime.refusals import MAX_WAIT_SECONDS, OLLAMA_CONTEXT, SMALL_CONTEXT, explain
from dale.agent.runtime.session import Session
from dale.agent.runtime.structured import StructuredSession
from dale.agent.runtime.threads import run_blocking
from dale.agent.runtime.traces import tracing
from dale.agent.runtime.whole_reply import WholeReply
from dale.engine.gate import Approve
from dale.engine.log import ActionLog, LogEntry
from dale.engine.progress import say, show_step
from dale.engine.registry import DataRegistry
from dale.errors import DaleError, InvalidParamsError, PrimitiveNotFoundError, quote, suggest

MAX_REQUESTS = 30
MAX_TOKENS = 500_000
_VERBOSITIES = ("quiet", "normal", "debug", "raw")
_STRUCTURED_REQUESTS = 4


class DaleAgent(Agent[Any, DaleResult]):
    """A pydantic-ai agent that works on one registry, one run at a time."""

    driver: Driver


def build_agent(
    registry: DataRegistry,
    action_log: ActionLog,
    *,
    model: Model | str | None = None,
    primitives: Iterable[str] | None = None,
    approve: Approve | None = None,
    verbosity: str | None = None,
    instructions: str = "",
    structured: bool = False,
) -> DaleAgent:
    """An agent that does tasks on `registry`.

    Args:
        model: A name such as `ollama:qwen3`, or a pydantic-ai model. By default, `pick_model()`.
        primitives: The only primitives that the model may see or run.
        approve: Asked about each step that the cost gate refuses. With none, the model is told to do less.
        verbosity: What goes to stderr: `quiet`, `normal` (steps), `debug` (calls too) or `raw` (every
            message). By default `DALE_VERBOSITY`, or else `quiet`.
        instructions: More text for the model, after DALE's own.
        structured: Have the model write its plan as one constrained JSON reply, with no tool calls.
    """
    # The banner also starts a daily version check, and DALE contacts nothing but the model.
    pydantic_ai.BANNER_ENABLED = False
    chosen, level = open_model(model), _level(verbosity)
    kind = StructuredSession if structured else Session
    session = kind(registry, action_log, primitives=primitives, approve=approve, acknowledge=False)
    driver = Driver(session, instructions, _echo if level == "raw" else None)
    _listen(action_log, level)
    retries = RetryOnModelErrors[Any](retry_on=_may_pass, max_delay=MAX_WAIT_SECONDS)
    tools = {tool.name: tool for tool in session.tools}
    output: Any = str
    if final := tools.pop("final_result", None):
        schema = StructuredDict(dict(final.schema))
        output = ToolOutput(schema, name=final.name, description=final.description, strict=False)
    agent = DaleAgent(
        chosen,
        name="dale",
        instructions=session.prefix(instructions),
        # The driver answers every call, so these only declare the tools.
        tools=[Tool.from_schema(dict, t.name, t.description, t.schema, strict=False) for t in tools.values()],
        output_type=output,
        model_settings=settings_for(chosen),
        capabilities=[
            driver,
            retries,
            *([WholeReply(session)] if isinstance(session, StructuredSession) else []),
        ],
    )
    agent.driver, agent.instrument = driver, tracing()
    return agent


async def run_agent_async(
    agent: DaleAgent,
    task: str,
    *,
    deps: DataRegistry | None = None,
    action_log: ActionLog | None = None,
    export: bool = False,
    usage_limits: UsageLimits | None = None,
) -> AgentRun:
    """Have the agent do a task. A failure is returned, not raised, and leaves no output file.

    Args:
        deps: The agent's registry, if given.
        action_log: The agent's log, if given.
        export: Also write the answer to each output that the model did not write.
        usage_limits: Ceilings other than 30 requests and 500,000 tokens.
    """
    driver, session = agent.driver, agent.driver.session
    if deps not in (None, session.registry) or (action_log is not None and action_log is not session.log):
        raise InvalidParamsError("Give the registry and the log that the agent was built with.")
    requests = _STRUCTURED_REQUESTS if isinstance(session, StructuredSession) else MAX_REQUESTS
    limits = usage_limits or UsageLimits(request_limit=requests, total_tokens_limit=MAX_TOKENS)
    result, session.export, model = None, export, cast(Model, agent.model)
    try:
        with session.registry.files.transaction():
            result = await agent.run(task, deps=session.registry, usage_limits=limits)
            ending = result.output
            if ending.blocked:
                raise BlockedError(ending.blocked)
    except DaleError as error:
        failure = error
    except (exceptions.AgentRunError, exceptions.UserError) as error:
        failure = explain(error, model, bool(session.tools))
    else:
        return AgentRun(driver.usage, result)
    cramped = model.system == "ollama" and 0 < driver.usage.peak_context_tokens <= OLLAMA_CONTEXT
    if cramped and (
        type(failure) is AgentError or isinstance(failure, InvalidParamsError | PrimitiveNotFoundError)
    ):
        failure.safe_message += f" {SMALL_CONTEXT}"
    return AgentRun(driver.usage, result, failure)


def run_agent(agent: DaleAgent, task: str, **options: Any) -> AgentRun:
    """`run_agent_async`, blocking. Steps and `approve` run on the calling thread."""
    return run_blocking(run_agent_async(agent, task, **options))


def _may_pass(error: Exception) -> bool:
    """Whether the same request may work next time. A malformed reply is answered instead, as a mistake."""
    return isinstance(error, TRANSIENT_MODEL_ERRORS)


def _level(verbosity: str | None) -> str:
    level = verbosity or os.environ.get("DALE_VERBOSITY") or "quiet"
    if level not in _VERBOSITIES:
        raise InvalidParamsError(f"The verbosity cannot be {quote(level)}. {suggest(level, _VERBOSITIES)}")
    return level


def _listen(log: ActionLog, level: str) -> None:
    wanted = [show_step, _show_call][: _VERBOSITIES.index(level)]
    log.listeners += [listener for listener in wanted if listener not in log.listeners]


def _show_call(entry: LogEntry) -> None:
    if entry.status != "running":
        say(f"      call: {json.dumps(entry.params, ensure_ascii=False, default=str)}")
        if entry.error:
            say(f"      error: {entry.error}")


def _echo(title: str, text: str) -> None:
    for line in [f"--- {title}", *text.split("\n")]:
        say(line)
