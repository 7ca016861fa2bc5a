"""Keeps track of asyncio tasks, so that none outlives the run that was cut short."""

import asyncio
from collections.abc import Coroutine, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
Tasks = set[asyncio.Task[Any]]

# The live tasks of each run that the current code is part of, outermost first.
_runs: ContextVar[tuple[Tasks, ...]] = ContextVar("runs", default=())


class RunInterruptedError(Exception):
    """A run was stopped before it had an answer."""


class TaskManager:
    """Creates tasks, and forgets each as it ends."""

    def __init__(self) -> None:
        self._tasks: Tasks = set()

    def create_task(self, coroutine: Coroutine[Any, Any, T], name: str | None = None) -> asyncio.Task[T]:
        """Start a task. It is cancelled if the run that started it fails or is interrupted."""
        task = asyncio.create_task(coroutine, name=name)
        for tasks in (self._tasks, *_runs.get()):
            tasks.add(task)
            task.add_done_callback(tasks.discard)
        return task

    def current_tasks(self) -> list[asyncio.Task[Any]]:
        """The tasks that have not ended."""
        return [task for task in self._tasks if not task.done()]

    async def cancel_task(self, task: asyncio.Task[Any], timeout: float | None = None) -> None:
        """Cancel a task, and wait for it to end, or for `timeout` seconds."""
        await cancel_all([task], timeout)

    async def cleanup(self) -> None:
        """Cancel every task, and wait for them to end."""
        await _drain(self._tasks)

    async def supervise(self, coroutine: Coroutine[Any, Any, T], running: Tasks) -> T:
        """Await `coroutine` as a task that is in `running` meanwhile, and stop its own tasks if it fails."""
        started: Tasks = set()
        outside = _runs.set((*_runs.get(), started))
        task = self.create_task(coroutine)
        _runs.reset(outside)
        running.add(task)
        try:
            return await task
        except BaseException as error:
            await _drain(started)
            caller = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and not (caller and caller.cancelling()):
                raise RunInterruptedError("The run was interrupted.") from None
            raise
        finally:
            running.discard(task)


async def cancel_all(tasks: Iterable[asyncio.Task[Any]], timeout: float | None = None) -> None:
    tasks = set(tasks) - {asyncio.current_task()}
    for task in tasks:
        task.cancel()
    if tasks:
        await asyncio.wait(tasks, timeout=timeout)


async def _drain(tasks: Tasks) -> None:
    # A task may start another as it is cancelled.
    while others := [task for task in tasks if not task.done() and task is not asyncio.current_task()]:
        await cancel_all(others)
