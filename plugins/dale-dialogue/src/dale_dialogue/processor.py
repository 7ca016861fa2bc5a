"""One message in, one message out."""

from abc import ABC, abstractmethod
from asyncio import Task
from collections.abc import Coroutine, Iterable
from contextvars import ContextVar
from types import UnionType
from typing import Any, Generic, TypeVar, Union, get_args, get_origin

from dale_dialogue.messages import Message, MessageTypes
from dale_dialogue.observers import BaseObserver, MessageError, MessageProcessed, MessageReceived, notify
from dale_dialogue.tasks import TaskManager

In = TypeVar("In", bound=Message)
Out = TypeVar("Out", bound=Message)
T = TypeVar("T")

# The observers of the processors that the current one is running inside.
_watching: ContextVar[tuple[BaseObserver, ...]] = ContextVar("watching", default=())


class Processor(ABC, Generic[In, Out]):
    """Subclass `Processor[In, Out]` and write `_process`. Either type may be a union.

    Args:
        name: What errors and diagrams call it; by default, the name of its class.
        task_manager: Tracks the tasks that it starts. A composite lends its own if there is none.
        observers: Told of each message, here and in any processor that this one runs.
    """

    def __init__(
        self,
        *,
        name: str | None = None,
        task_manager: TaskManager | None = None,
        observers: Iterable[BaseObserver] | None = None,
    ) -> None:
        self.name = name or type(self).__name__
        self.task_manager = task_manager
        self.observers = list(observers or ())
        self.input_types, self.output_types = self._message_types()

    @abstractmethod
    async def _process(self, message: In) -> Out:
        """Answer a message."""

    async def process(self, message: In) -> Out:
        """Answer a message, and tell the observers."""
        if not (self.observers or _watching.get()):
            return self._checked(await self._process(message))
        outer = _watching.get()
        observers = (*outer, *(observer for observer in self.observers if observer not in outer))
        try:
            await notify(observers, "on_message_received", MessageReceived(self, message))
            token = _watching.set(observers)
            try:
                answer = self._checked(await self._process(message))
            finally:
                _watching.reset(token)
        except BaseException as error:
            await notify(observers, "on_message_error", MessageError(self, message, error))
            raise
        await notify(observers, "on_message_processed", MessageProcessed(self, message, answer))
        return answer

    def create_task(self, coroutine: Coroutine[Any, Any, T], name: str | None = None) -> Task[T]:
        """Start a task that the task manager tracks."""
        self.task_manager = self.task_manager or TaskManager()
        return self.task_manager.create_task(coroutine, name)

    async def cleanup(self) -> None:
        """Cancel the task manager's tasks. Extend it to close whatever else the processor holds."""
        if self.task_manager:
            await self.task_manager.cleanup()

    def _adopt(self, task_manager: TaskManager, instead_of: TaskManager | None = None) -> None:
        if self.task_manager in (None, instead_of):
            self.task_manager = task_manager

    def _checked(self, answer: Out) -> Out:
        if not isinstance(answer, self.output_types):
            declared = " | ".join(kind.__name__ for kind in self.output_types)
            raise TypeError(f"{self.name} returned {type(answer).__name__}, but declares {declared}.")
        return answer

    def _message_types(self) -> tuple[MessageTypes, MessageTypes]:
        inputs, outputs = map(_members, _parameters(type(self)))
        if not all(isinstance(kind, type) and issubclass(kind, Message) for kind in inputs + outputs):
            raise TypeError(f"{self.name} must extend Processor[In, Out], with Message classes for both.")
        return inputs, outputs


def _parameters(cls: Any) -> list[Any]:
    """What a class gives for `In` and `Out`, through any generic classes in between."""
    if cls is Processor:
        return [In, Out]
    bases = vars(cls).get("__orig_bases__", cls.__bases__)
    base = next(base for base in bases if issubclass(get_origin(base) or base, Processor))
    origin = get_origin(base) or base
    given = dict(zip(origin.__parameters__, get_args(base), strict=False))
    return [
        Union[tuple(given.get(member, member) for member in _members(parameter))]  # noqa: UP007
        for parameter in _parameters(origin)
    ]


def _members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
