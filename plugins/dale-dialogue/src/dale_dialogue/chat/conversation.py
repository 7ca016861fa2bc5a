"""Takes each line through the composite, and shows what comes out."""

import asyncio
import sys
from collections.abc import Iterable
from contextlib import closing, suppress

from dale.cli import print_answer, say
from dale_dialogue.agent import AgentProcessor, Clarification, Failure, Request, Result
from dale_dialogue.chat.slash import Command, Goodbye, SlashCommands
from dale_dialogue.composite import Composite
from dale_dialogue.messages import IngressMessage, Message
from dale_dialogue.processor import Processor


class Line(IngressMessage):
    """What the person typed."""


class Router(Processor[Line, Command | Request]):
    async def _process(self, message: Line) -> Command | Request:
        return (Command if message.content.startswith("/") else Request)(message.content)


class Conversation:
    def __init__(self, agent: AgentProcessor, keep_formulas: bool) -> None:
        self._registry = agent.registry
        self._composite = Composite([Router(), SlashCommands(agent, keep_formulas), agent], name="chat")

    def run(self, lines: Iterable[str], interactive: bool) -> bool:
        """Whether all went well. A script stops at a failure, which its later lines would build on."""
        unanswered = False
        # Not `asyncio.run`, whose own Ctrl-C handler would not reach into a running step.
        with closing(asyncio.new_event_loop()) as loop:
            for line in filter(None, map(str.strip, lines)):
                try:
                    reply = self._turn(loop, line)
                    self._show(reply)
                except KeyboardInterrupt:
                    if not interactive:
                        raise
                    print(file=sys.stderr)
                    say("Stopped. The handles made so far are kept.")
                    continue
                if isinstance(reply, Result | Clarification):
                    unanswered = isinstance(reply, Clarification)
                if isinstance(reply, Goodbye):
                    break
                if isinstance(reply, Failure) and not interactive:
                    return False
        return interactive or not unanswered

    def _turn(self, loop: asyncio.AbstractEventLoop, line: str) -> Message:
        turn = loop.create_task(self._composite.process(Line(line)))
        try:
            return loop.run_until_complete(turn)
        except KeyboardInterrupt:
            turn.cancel()
            while not turn.done():
                with suppress(KeyboardInterrupt, asyncio.CancelledError):
                    loop.run_until_complete(turn)
            raise

    def _show(self, reply: Message) -> None:
        for line in (reply.content or "").splitlines():
            say(line)
        if isinstance(reply, Result):
            if reply.handle:
                print_answer(self._registry.data(reply.handle))
            sys.stdout.flush()
            for warning in reply.warnings:
                say(f"Warning: {warning}")
            say(f"({reply.usage})")
