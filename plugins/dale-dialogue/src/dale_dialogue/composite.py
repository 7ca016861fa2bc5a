"""A processor made of processors."""

import asyncio
from collections.abc import Iterable
from typing import Any

from dale_dialogue.messages import EgressMessage, Message, MessageTypes
from dale_dialogue.observers import BaseObserver
from dale_dialogue.processor import Processor
from dale_dialogue.tasks import TaskManager, Tasks
from dale_dialogue.topology import Topology


class MaxHopsExceededError(Exception):
    """A run passed through `max_hops` processors without ending."""


class Composite(Processor[Message, Message]):
    """Hands each message to the processor for its type, until an `EgressMessage` that none takes appears.

    Inside another composite, it takes its topology's `entries` and produces its `exits`.
    """

    task_manager: TaskManager

    def __init__(
        self,
        processors: Iterable[Processor[Any, Any]],
        max_hops: int = 30,
        *,
        name: str | None = None,
        task_manager: TaskManager | None = None,
        observers: Iterable[BaseObserver] | None = None,
    ) -> None:
        if max_hops < 1:
            raise ValueError("max_hops must be at least 1.")
        self.topology = Topology(processors)
        self.max_hops = max_hops
        self._running: Tasks = set()
        self._made_manager = None if task_manager else TaskManager()
        super().__init__(name=name, task_manager=task_manager or self._made_manager, observers=observers)
        for processor in self.topology.processors:
            processor._adopt(self.task_manager)

    def interrupt(self) -> None:
        """Stop the runs in progress. Each raises `RunInterruptedError` once its tasks have ended."""
        for task in self._running:
            task.cancel()

    async def cleanup(self) -> None:
        """Cancel every task, and clean up each processor."""
        await super().cleanup()
        for processor in self.topology.processors:
            await processor.cleanup()

    async def _process(self, message: Message) -> Message:
        return await self.task_manager.supervise(self._route(message), self._running)

    async def _route(self, message: Message) -> Message:
        handler, hops, run = self.topology.handler, 0, asyncio.current_task()
        while processor := handler(type(message)):
            if hops == self.max_hops:
                raise MaxHopsExceededError(
                    f"{self.name} had not ended after {hops} hops, with a {message.name} for "
                    f"{processor.name}. Break the loop, or raise max_hops."
                )
            message = await processor.process(message)
            hops += 1
            if run and run.cancelling():
                # The processor swallowed the cancellation, or never paused to receive it.
                raise asyncio.CancelledError
        if not (hops and isinstance(message, EgressMessage)):
            raise TypeError(f"No processor in {self.name} takes {type(message).__name__}.")
        return message

    def _message_types(self) -> tuple[MessageTypes, MessageTypes]:
        return self.topology.entries, self.topology.exits

    def _adopt(self, task_manager: TaskManager, instead_of: TaskManager | None = None) -> None:
        # A manager that this composite made for want of one gives way to its parent's.
        made = self.task_manager
        if made in (self._made_manager, instead_of):
            self.task_manager = task_manager
            for processor in self.topology.processors:
                processor._adopt(task_manager, made)
