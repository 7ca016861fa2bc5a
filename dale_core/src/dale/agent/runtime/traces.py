"""Traces an agent only if the host traces all agents, and then without prompts or results."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from pydantic_ai import Agent, InstrumentationSettings, RunContext
from pydantic_ai.capabilities import AbstractCapability


class _Seen(Exception):
    """Carries a run's context out of the run."""


class _Look(AbstractCapability[Any]):
    async def for_run(self, ctx: RunContext[Any]) -> AbstractCapability[Any]:
        raise _Seen(ctx)


def tracing() -> InstrumentationSettings | None:
    """Settings to use in place of those of `Agent.instrument_all`, if they would record content."""
    # Those settings cannot be read, but a run's context shows them. This run ends before it sends anything.
    with ThreadPoolExecutor(1) as thread:
        seen = thread.submit(asyncio.run, Agent("test", capabilities=[_Look()]).run("")).exception()
    if not isinstance(seen, _Seen):
        raise RuntimeError("pydantic-ai did not show whether it traces agents.") from seen
    context: RunContext[Any] = seen.args[0]
    if not context.trace_include_content:
        return None
    quiet = InstrumentationSettings(include_content=False)
    quiet.tracer = context.tracer
    return quiet
