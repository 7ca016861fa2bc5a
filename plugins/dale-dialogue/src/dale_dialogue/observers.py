"""Watching messages pass, without being able to disturb them."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dale_dialogue.messages import Message

if TYPE_CHECKING:
    from dale_dialogue.processor import Processor


@dataclass(frozen=True)
class MessageReceived:
    """A processor is about to work on a message."""

    source_processor: Processor[Any, Any]
    source_message: Message


@dataclass(frozen=True)
class MessageProcessed:
    """A processor has answered a message."""

    source_processor: Processor[Any, Any]
    source_message: Message
    processed_message: Message


@dataclass(frozen=True)
class MessageError:
    """A processor raised, or was interrupted, before it had an answer."""

    source_processor: Processor[Any, Any]
    source_message: Message
    exception: BaseException


class BaseObserver:
    """Override the events that you want. Each is awaited in order, and what it raises is only logged."""

    async def on_message_received(self, event: MessageReceived) -> None:
        """Called before a processor starts."""

    async def on_message_processed(self, event: MessageProcessed) -> None:
        """Called with a processor's answer."""

    async def on_message_error(self, event: MessageError) -> None:
        """Called with what a processor raised."""


async def notify(observers: Iterable[BaseObserver], method: str, event: object) -> None:
    for observer in observers:
        try:
            await getattr(observer, method)(event)
        except (Exception, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            logging.getLogger("dale_dialogue").exception("%s.%s failed", type(observer).__name__, method)
