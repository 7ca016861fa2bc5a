"""Joins pydantic-ai's loop to a `Session`, so that every reply to the model is the session's own text."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from pydantic_ai import CallToolsNode, ModelRequestNode, RunContext, UserPromptNode
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolReturnPart, UserPromptPart
from pydantic_ai.models import ModelRequestContext
from pydantic_ai.result import FinalResult
from pydantic_graph import End

from dale.agent.runtime.outcomes import AgentError, ModelError, Usage
from dale.agent.runtime.refusals import OLLAMA_CONTEXT, SMALL_CONTEXT, require_willing
from dale.agent.runtime.session import Reply, Session
from dale.agent.runtime.structured import StructuredSession
from dale.agent.runtime.threads import off_loop
from dale.errors import InvalidParamsError

_CUT_OFF = "Your reply was cut off, and nothing ran. Send fewer steps at a time."
_NO_CALL = "Reply with a tool call: run_plan, or final_result with a handle or with blocked."
_MALFORMED = "Your reply was malformed, and nothing ran. Send the plan again, as plain JSON text if need be."
_SKIPPED = "Not run: read the result of the call before it first."
_CHARS_A_TOKEN = 4
_SET_APART = re.compile(r"```\w*(.*?)```|<tool_call>(.*?)</tool_call>", re.DOTALL)


class Driver(AbstractCapability[Any]):
    """Words the first message, answers each response, and keeps the accounts."""

    def __init__(self, session: Session, extra: str, echo: Callable[[str, str], None] | None) -> None:
        super().__init__()
        self.session, self.usage, self._echo = session, Usage(), echo
        self._extra, self._first, self._sent = extra, 0, 0

    async def wrap_run(self, ctx: RunContext[Any], *, handler: Any) -> Any:
        if ctx.deps not in (None, self.session.registry):
            raise InvalidParamsError("Give the registry that the agent was built with as deps.")
        self.session.new_turn()
        self.usage, self._sent = Usage(), len(self.session.log.shown)
        self._first = self._sent
        try:
            return await handler()
        finally:
            # The log lists what the model was sent, and a run can end with a reply still unsent.
            del self.session.log.shown[self._sent :]

    async def wrap_node_run(self, ctx: RunContext[Any], *, node: Any, handler: Any) -> Any:
        if isinstance(node, CallToolsNode):
            following = await self._on_host(lambda: self._answer(node.model_response))
            if isinstance(following, End) and (calls := node.model_response.tool_calls):
                # A history can only be taken up again if each of its calls has a reply.
                replies = [ToolReturnPart(call.tool_name, "Ended.", call.tool_call_id) for call in calls]
                ctx.messages.append(ModelRequest(replies))
            return following
        if isinstance(node, UserPromptNode):
            node.user_prompt = await self._on_host(lambda: self._open(str(node.user_prompt or "")))
        return await handler(node)

    async def wrap_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, handler: Any
    ) -> ModelResponse:
        shown = self.session.log.shown
        if self._echo:
            for message in shown[self._sent :]:
                self._echo(f"to the model ({message.label})", message.text)
        self._sent, self.usage.disclosed_bytes = len(shown), self.session.view.disclosed_bytes
        start = time.perf_counter()
        try:
            response: ModelResponse = await handler(request_context)
        finally:
            self.usage.model_seconds += time.perf_counter() - start
        self._count(response)
        require_willing(response, request_context.model)
        # A full context is the only sign that Ollama gives of having cut the prompt.
        full = response.usage.input_tokens in (OLLAMA_CONTEXT - 1, OLLAMA_CONTEXT)
        longer = sum(len(message.text) for message in shown[self._first :]) > _CHARS_A_TOKEN * OLLAMA_CONTEXT
        if full and longer and request_context.model.system == "ollama":
            raise ModelError(SMALL_CONTEXT)
        return response

    def _open(self, task: str) -> str:
        # The agent holds the tools and instructions already; this logs them for each run that sends them.
        if self.session.tools:
            self.session.view.tell("tools", *(json.dumps(asdict(tool)) for tool in self.session.tools))
        self.session.instructions(self._extra)
        return self.session.opening(task)

    def _count(self, response: ModelResponse) -> None:
        usage, spent = self.usage, response.usage
        usage.requests += 1
        usage.input_tokens += spent.input_tokens
        usage.output_tokens += spent.output_tokens
        usage.cache_read_tokens += spent.cache_read_tokens
        usage.peak_context_tokens = max(usage.peak_context_tokens, spent.input_tokens)
        if spent.cost is not None:
            usage.cost_usd = (usage.cost_usd or 0) + float(spent.cost)

    async def _on_host(self, work: Any) -> Any:
        start = time.perf_counter()
        try:
            return await off_loop(work, lambda: self.session.cancel(wait=False))
        finally:
            self.usage.host_seconds += time.perf_counter() - start

    def _answer(self, response: ModelResponse) -> Any:
        """The end of the run, or the next request."""
        if self._echo:
            calls = [f"{call.tool_name} {call.args_as_json_str()}" for call in response.tool_calls]
            self._echo("from the model", "\n".join([response.text or "", *calls]).strip())
        cut_off = response.finish_reason == "length"
        if not response.tool_calls:
            problem = _CUT_OFF if cut_off else _MALFORMED if response.finish_reason == "error" else None
            reply = self.session.reject(problem) if problem else self._read(response.text or "")
            return self._end(reply, response) or ModelRequestNode(ModelRequest([UserPromptPart(reply.text)]))
        parts, halted = [], False
        for call in response.tool_calls:
            if halted:
                reply = Reply(self.session.view.tell("skipped", _SKIPPED))
            elif cut_off:
                reply = self.session.reject(_CUT_OFF)
            else:
                reply = self.session.call(call.tool_name, call.args or {})
            if end := self._end(reply, response):
                return end
            # Calls sent together were written before this one failed, or raised a doubt.
            halted = halted or reply.failed or reply.doubted
            parts.append(ToolReturnPart(call.tool_name, reply.text, call.tool_call_id))
        return ModelRequestNode(ModelRequest(parts))

    def _read(self, text: str) -> Reply:
        """Answer plain text, which from a local model is often a tool call written as JSON."""
        sent = _json_in(text)
        name = sent.get("name")
        arguments = sent.get("arguments", sent.get("parameters", {})) if isinstance(name, str) else sent
        if isinstance(self.session, StructuredSession):
            return self.session.run_whole_plan(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        if isinstance(name, str):
            return self.session.call(name, arguments)
        return self.session.run_plan(sent) if "steps" in sent else self.session.reject(_NO_CALL)

    def _end(self, reply: Reply, response: ModelResponse) -> End[Any] | None:
        """The result if this reply finishes the run. Raises if it ends the run in failure."""
        if not (reply.stop and reply.error):
            return End(FinalResult(reply.result)) if reply.result else None
        if reply.error.safe_message.endswith(_MALFORMED):
            reason = (response.provider_details or {}).get("finish_reason", "error")
            raise ModelError(
                f"The provider could not read the model's replies ({reason}). Try another model."
            )
        if reply.error.safe_message.endswith(_NO_CALL):
            raise AgentError(
                "The model sends words, never a plan. If it cannot call tools, try dale ask --structured.",
                found=response.text or "",
            )
        raise reply.error


def _json_in(text: str) -> dict[str, Any]:
    """The JSON object that a reply consists of, or that it sets apart in its only fence or call tag."""
    text = text.rpartition("</think>")[2]
    blocks = [fenced or tagged for fenced, tagged in _SET_APART.findall(text)]
    for candidate in [text, *blocks] if len(blocks) == 1 else [text]:
        with suppress(ValueError, RecursionError):
            if isinstance(sent := json.loads(candidate), dict):
                return sent
    return {}
