"""One request as chat runs it: on current inputs, and with its files written together or not at all."""

import dale
from dale.agent import DaleResult
from dale.cli import Desk
from dale_dialogue.agent import AgentProcessor, Clarification, Failure, Request, Result
from dale_dialogue.processor import Processor


class Turns(Processor[Request, Result | Clarification | Failure]):
    def __init__(self, agent: AgentProcessor, desk: Desk) -> None:
        super().__init__()
        self._agent, self._desk = agent, desk

    async def _process(self, message: Request) -> Result | Clarification | Failure:
        # The person typed it, so private mode need not withhold a field name that is in it.
        self._agent.session.said += f"\n{message.content}"
        try:
            catch_up(self._agent, self._desk)
            with self._desk.working():
                self._agent.session.next_task()
                reply = await self._agent.process(message)
                if isinstance(reply, Result):
                    self._desk.finish(message.content, ending_of(reply))
        except dale.DaleError as error:
            return Failure(str(error), error)
        return reply


def catch_up(agent: AgentProcessor, desk: Desk) -> None:
    """Read the inputs that have changed on disk again, and let the model know."""
    if notice := desk.drop_changed():
        agent.remind(notice)
    desk.load()


def ending_of(reply: Result) -> DaleResult:
    return DaleResult(reply.handle, reply.exported_to, reply.content, None, reply.warnings, reply.choices)
