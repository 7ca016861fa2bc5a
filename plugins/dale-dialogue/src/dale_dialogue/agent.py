"""The DALE agent as a processor."""

from __future__ import annotations

import asyncio
from collections import deque
from dataclasses import dataclass
from typing import Any

import dale
import dale.agent
from dale_dialogue.messages import EgressMessage, Message
from dale_dialogue.processor import Processor

_RECAP_CHARS = 4000
_REQUEST_BYTES = 2000
_REPLY_BYTES = 500
_INSTRUCTIONS = (
    "This is a conversation. Earlier handles are still there: build on them, and give new ones new names. "
    'If the request could mean different things, do not guess: end with one short question as "blocked".'
)


class Request(Message):
    """A task, a follow-up, or the reply to a `Clarification`, in plain words."""


@dataclass(frozen=True)
class Result(EgressMessage):
    """An answer. `content` is the model's note on what it computed.

    Attributes:
        handle: The handle that holds the answer, unless it was only exported.
        exported_to: The output that the model wrote it to.
        warnings: Reasons to doubt it.
        choices: How the model settled each stop, and the options that it gave a loader.
    """

    handle: str | None
    exported_to: str | None
    warnings: tuple[str, ...]
    usage: dale.agent.Usage
    choices: tuple[str, ...] = ()


class Clarification(EgressMessage):
    """The model's question about the request, or its reason why it cannot be done."""


@dataclass(frozen=True)
class Failure(EgressMessage):
    """Why there is no answer. The conversation can go on.

    Attributes:
        error: The error behind it. That of a failed check has the offending `rows`.
    """

    error: dale.DaleError | None = None


class AgentProcessor(Processor[Request, Result | Clarification | Failure]):
    """Has a model answer each request on one registry, one at a time, knowing of the last few.

    Args:
        model: As for `dale.agent.build_agent`.
        approve: Asked about each step that the cost gate refuses.
        blocking: Run steps on the calling thread, where Ctrl-C reaches them. The event loop waits meanwhile.
        **options: As for `Processor`.
    """

    def __init__(
        self,
        registry: dale.DataRegistry,
        log: dale.ActionLog | None = None,
        *,
        model: Any = None,
        approve: dale.Approve | None = None,
        blocking: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.registry, self.log = registry, log or dale.ActionLog()
        self._answered: dale.HandleMeta | None = None
        self._agent = dale.agent.build_agent(
            registry, self.log, model=model, approve=approve, instructions=_INSTRUCTIONS
        )
        self.session: dale.agent.Session = self._agent.driver.session
        self._blocking, self._turn = blocking, asyncio.Lock()
        self._recap = deque[str]()
        self._unanswered = deque[str](maxlen=5)
        self._made_for: dict[str, str] = {}

    @property
    def last_answer(self) -> str | None:
        """The handle of the latest `Result`, unless it was released: its name may now mean other data."""
        return next((meta.handle for meta in self.registry.list_handles() if meta is self._answered), None)

    def plan(self, handle: str) -> dale.Plan:
        """The steps behind a handle, with the requests that led to them as its task."""
        if handle not in self.session.shelved:
            self.registry.meta(handle)
        return self.with_task(dale.plan_from_log(self.log, "", handle))

    def with_task(self, plan: dale.Plan) -> dale.Plan:
        """A plan of this conversation, with the requests that led to its steps as its task."""
        requests = dict.fromkeys(self._made_for.get(step.get("name", "")) for step in plan.steps)
        return plan.model_copy(update={"task": " Then: ".join(filter(None, requests))})

    def remind(self, news: str) -> None:
        """Add a line to what the model is told of the conversation so far."""
        self._recap.append(news)

    async def _process(self, message: Request) -> Result | Clarification | Failure:
        async with self._turn:
            request, logged, reply = str(message.content), len(self.log.entries), None
            try:
                reply = await self._answer(request)
                return reply
            finally:
                self._remember(request, reply, self.log.entries[logged:])

    async def _answer(self, request: str) -> Result | Clarification | Failure:
        # Earlier turns go as a short recap, never as their tool calls, so a request has a fixed size.
        recap = ["Earlier in this conversation:", *self._recap, "The person now says:"] if self._recap else []
        task = "\n".join([*recap, request])
        if self._blocking:
            run = dale.agent.run_agent(self._agent, task, export=True)
        else:
            run = await dale.agent.run_agent_async(self._agent, task, export=True)
        if run.blocked:
            return Clarification(run.blocked)
        if run.failure or (ending := run.output) is None:
            return Failure(run.error, run.failure)
        if ending.handle:
            self._answered = self.registry.meta(ending.handle)
        return Result(
            ending.note, ending.handle, ending.exported_to, ending.warnings, run.usage, ending.choices
        )

    def _remember(self, request: str, reply: Message | None, entries: list[dale.LogEntry]) -> None:
        request = dale.clip(request, _REQUEST_BYTES)
        self._unanswered.append(request)
        self._made_for |= {
            entry.handle.handle: " ".join(self._unanswered) for entry in entries if entry.handle
        }
        if not isinstance(reply, Clarification):
            self._unanswered.clear()
        if isinstance(reply, Result):
            outcome = f"You answered with {reply.handle or reply.exported_to}. {reply.content}"
        elif isinstance(reply, Clarification):
            outcome = f"You said: {reply.content}"
        else:
            # A failure's text is the host's copy, and may hold a cell value.
            outcome = "That failed." if reply else "They stopped you before you finished."
        self._recap.append(f"Person: {request}\n{dale.clip(outcome, _REPLY_BYTES)}")
        while sum(map(len, self._recap)) > _RECAP_CHARS:
            self._recap.popleft()
