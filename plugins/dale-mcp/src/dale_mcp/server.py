"""The protocol: tools over stdio, and questions to the person by either kind of elicitation."""

from __future__ import annotations

import asyncio
import secrets
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from itertools import count
from typing import TYPE_CHECKING, Any, TextIO

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from dale.agent import TOOLS
from dale_mcp.outcomes import Question, Told
from dale_mcp.worker import Job, Worker

if TYPE_CHECKING:
    from dale_mcp.service import Service

_INSTRUCTIONS = (
    "DALE runs data tasks on the person's files, which stay on their machine. "
    "Call list_handles with their task, and then send the whole plan to run_plan."
)
_LIST_HANDLES = types.Tool(
    name="list_handles",
    description="List the person's data, with its fields. Call this first, with their task: "
    "you then also get the rules, grammar and primitives for writing a plan.",
    input_schema={"type": "object", "properties": {"task": {"type": "string"}}},
)
_READ_ONLY = ("list_handles", "find_primitives")
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "Yes, go ahead", "default": False}},
    "required": ["approve"],
}
_LAPSED = "That approval is not for the step that is waiting, so nothing ran. Send the remaining steps again."
# From this version on a server cannot send requests: it returns a question, and the call is repeated.
_REPEATS_CALLS = "2026-07-28"
# Loading begins when a client asks for the tools, or else after this long.
_HANDSHAKE_SECONDS = 1

Context = ServerRequestContext[Any]


@dataclass(frozen=True)
class _Asked:
    """A question that is with the client. Its answer must carry `ticket`, on a repeat of the same call."""

    ticket: str
    call: tuple[str, Any]
    question: Question


class _Handlers:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._one_at_a_time = anyio.Lock()
        self._asked: _Asked | None = None

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
        _start(self._worker)
        tools = [_LIST_HANDLES]
        tools += [types.Tool(name=t.name, description=t.description, input_schema=t.schema) for t in TOOLS]
        for tool in tools:
            tool.annotations = types.ToolAnnotations(
                read_only_hint=tool.name in _READ_ONLY, open_world_hint=False
            )
        return types.ListToolsResult(tools=tools)

    async def call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        _start(self._worker)
        async with self._reporting(context), self._one_at_a_time:
            outcome = await self._worker.run(self._job(context, params))
            while isinstance(outcome, Question):
                if context.protocol_version >= _REPEATS_CALLS:
                    return self._hand_over(outcome, params)
                outcome = await self._worker.run(_answering(outcome, await _elicit(context, outcome)))
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=outcome.failed)

    @asynccontextmanager
    async def _reporting(self, context: Context) -> AsyncIterator[None]:
        """Send progress at once and then each second, which keeps a client from timing the call out."""

        async def beat() -> None:
            for seconds in count():
                await context.session.report_progress(seconds, message=self._worker.activity)
                await asyncio.sleep(1)

        beating = asyncio.create_task(beat())
        try:
            yield
        finally:
            beating.cancel()

    def _job(self, context: Context, params: types.CallToolRequestParams) -> Job:
        if params.request_state is not None or params.input_responses:
            asked = self._asked
            if not asked or (asked.ticket, asked.call) != (params.request_state, _call_of(params)):
                return lambda _: Told(_LAPSED, failed=True)
            self._asked = None
            return _answering(asked.question, _agreed((params.input_responses or {}).get(asked.ticket)))
        if params.name == _LIST_HANDLES.name:
            return lambda service: service.list_handles(params.arguments or {})
        self._asked, can_ask = None, _can_ask(context)
        return lambda service: service.call(*_call_of(params), can_ask)

    def _hand_over(
        self, question: Question, params: types.CallToolRequestParams
    ) -> types.InputRequiredResult:
        self._asked = _Asked(secrets.token_urlsafe(), _call_of(params), question)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={self._asked.ticket: types.ElicitRequest(params=form)},
            request_state=self._asked.ticket,
        )


def build_server(service: Service | Worker) -> Server[Any]:
    handlers = _Handlers(service if isinstance(service, Worker) else Worker(lambda: service))
    return Server(
        "dale",
        version=version("dale-mcp"),
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )


async def serve(worker: Worker, wire: TextIO) -> None:
    """Answer a client on stdin and `wire` until it hangs up."""
    server = build_server(worker)
    asyncio.get_running_loop().call_later(_HANDSHAKE_SECONDS, _start, worker)
    async with stdio_server(stdout=anyio.wrap_file(wire)) as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _start(worker: Worker) -> None:
    """Begin to load. Importing the service takes a while, so the handshake comes first."""
    interrupt = signal.getsignal(signal.SIGINT)
    import_module("dale_mcp.service")
    if interrupt is signal.SIG_DFL:
        # Polars takes the signal over as it is imported, and only this thread can take it back.
        signal.signal(signal.SIGINT, interrupt)
    worker.start()


def _answering(question: Question, agreed: bool) -> Job:
    return lambda _: question.answer(agreed)


def _call_of(params: types.CallToolRequestParams) -> tuple[str, Any]:
    return params.name, params.arguments or {}


def _can_ask(context: Context) -> bool:
    capabilities = context.session.client_capabilities
    offer = capabilities.elicitation if capabilities else None
    # An offer that names no mode means forms.
    return offer is not None and (offer.form is not None or offer.url is None)


async def _elicit(context: Context, question: Question) -> bool:
    try:
        return _agreed(await context.session.elicit_form(question.message, _FORM, context.request_id))
    except (MCPError, ValidationError):
        return False


def _agreed(response: object) -> bool:
    if not isinstance(response, types.ElicitResult) or response.action != "accept":
        return False
    return (response.content or {}).get("approve") is True
