"""Takes each line through the composite, and shows what comes out."""

import asyncio
import sys
from collections.abc import Iterable
from contextlib import closing, suppress

import dale
from dale.cli import Desk, print_answer, say
from dale_dialogue.agent import AgentProcessor, Clarification, Failure, Request, Result
from dale_dialogue.chat.slash import Command, Goodbye, SlashCommands
from dale_dialogue.chat.turns import Turns, ending_of
from dale_dialogue.composite import Composite
from dale_dialogue.messages import IngressMessage, Message
from dale_dialogue.processor import Processor


class Line(IngressMessage):
    """What the person typed."""


class Router(Processor[Line, Command | Request]):
    async def _process(self, message: Line) -> Command | Request:
        return (Command if message.content.startswith("/") else Request)(message.content)


class Conversation:
    """`error` is that of the last request that failed."""

    def __init__(
        self, agent: AgentProcessor, keep_formulas: bool, records: dale.FileRegistry | None = None
    ) -> None:
        self._registry, self._session = agent.registry, agent.session
        self.desk = Desk(agent.session, records or dale.FileRegistry())
        self.error: dale.DaleError | None = None
        commands = SlashCommands(agent, self.desk, keep_formulas)
        self._composite = Composite([Router(), commands, Turns(agent, self.desk)], name="chat")

    def run(self, lines: Iterable[str], interactive: bool) -> bool:
        """Whether all went well. A script stops at a failure, which its later lines would build on."""
        unanswered = False
        # Not `asyncio.run`, whose own Ctrl-C handler would not reach into a running step.
        with closing(asyncio.new_event_loop()) as loop:
            for line in filter(None, map(str.strip, lines)):
                try:
                    reply = self._turn(loop, line)
                    self._show(line, reply)
                except dale.DaleError as error:
                    # Rows that were not built until they were shown can still be at fault.
                    self._show(line, reply := Failure(str(error), error))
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

    def _show(self, line: str, reply: Message) -> None:
        if isinstance(reply, Failure) and reply.error:
            self.error = reply.error
            self.desk.tell_failure(line, reply.error)
            return
        if isinstance(reply, Clarification) and (error := self._session.last_error):
            say(f"{error.code}: {error}")
        for text in (reply.content or "").splitlines():
            say(text)
        if isinstance(reply, Result):
            if reply.handle:
                print_answer(self._registry.data(reply.handle))
            sys.stdout.flush()
            self.desk.tell_result(line, ending_of(reply))
            say(f"({reply.usage})")
