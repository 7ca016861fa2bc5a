"""The protocol: tools over stdio, and questions to the person by either kind of elicitation."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TextIO

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from pydantic import ValidationError

from dale.agent import TOOLS
from dale_mcp.service import Question, Service, Told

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

Context = ServerRequestContext[Any]


@dataclass(frozen=True)
class _Asked:
    """A question that is with the client. Its answer must carry `ticket`, on a repeat of the same call."""

    ticket: str
    call: tuple[str, Any]
    question: Question


class _Handlers:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._one_at_a_time = anyio.Lock()
        self._asked: _Asked | None = None

    async def list_tools(self, context: Context, params: object) -> types.ListToolsResult:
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
        async with self._one_at_a_time:
            outcome = await self._on_worker(self._job(context, params))
            while isinstance(outcome, Question):
                if context.protocol_version >= _REPEATS_CALLS:
                    return self._hand_over(outcome, params)
                outcome = await self._on_worker(partial(outcome.answer, await _elicit(context, outcome)))
        return types.CallToolResult(content=[types.TextContent(text=outcome.text)], is_error=outcome.failed)

    def _job(self, context: Context, params: types.CallToolRequestParams) -> Callable[[], Told | Question]:
        if params.request_state is not None or params.input_responses:
            asked = self._asked
            if not asked or (asked.ticket, asked.call) != (params.request_state, _call_of(params)):
                return partial(Told, _LAPSED, failed=True)
            self._asked = None
            return partial(asked.question.answer, _agreed((params.input_responses or {}).get(asked.ticket)))
        if params.name == _LIST_HANDLES.name:
            return partial(self._service.list_handles, params.arguments or {})
        self._asked = None
        return partial(self._service.call, *_call_of(params), _can_ask(context))

    def _hand_over(
        self, question: Question, params: types.CallToolRequestParams
    ) -> types.InputRequiredResult:
        self._asked = _Asked(secrets.token_urlsafe(), _call_of(params), question)
        form = types.ElicitRequestFormParams(message=question.message, requested_schema=_FORM)
        return types.InputRequiredResult(
            input_requests={self._asked.ticket: types.ElicitRequest(params=form)},
            request_state=self._asked.ticket,
        )

    async def _on_worker(self, job: Callable[[], Told | Question]) -> Told | Question:
        """Run a job off the event loop, which must stay free to answer pings and to hear a cancellation."""
        running = asyncio.get_running_loop().run_in_executor(None, job)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True):
                await asyncio.to_thread(self._service.cancel)
                await asyncio.wait([running])
                self._service.recover()
            raise


def build_server(service: Service) -> Server[Any]:
    handlers = _Handlers(service)
    return Server(
        "dale",
        version=version("dale-mcp"),
        instructions=_INSTRUCTIONS,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )


async def serve(service: Service, wire: TextIO) -> None:
    """Answer a client on stdin and `wire` until it hangs up."""
    server = build_server(service)
    async with stdio_server(stdout=anyio.wrap_file(wire)) as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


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
