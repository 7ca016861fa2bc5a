"""Keeps steps off the event loop.

For a blocking caller they run on its own thread, where Ctrl-C and prompts reach them, while requests go
through one long-lived loop in the background. That works in a notebook too, whose own loop is busy.
"""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
# Polars has the system resume any wait that Ctrl-C breaks, so only a wait that ends by itself notices one.
_WAIT_SECONDS = 0.1


class _Caller:
    """The work that waits for a blocked thread. A job stays listed until it is settled."""

    def __init__(self) -> None:
        self.jobs: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self.wake = threading.Event()

    def serve(self, tasks: list[asyncio.Task[Any]], *, cancelling: bool) -> None:
        while not (tasks and tasks[0].done()):
            self.wake.wait(_WAIT_SECONDS)
            self.wake.clear()
            while self.jobs:
                work, done = self.jobs[0]
                if cancelling:
                    done.cancel()
                else:
                    try:
                        done.set_result(work())
                    except Exception as error:
                        done.set_exception(error)
                self.jobs.popleft()


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


async def off_loop(work: Callable[[], T], interrupt: Callable[[], None] = lambda: None) -> T:
    """Do blocking work. If cancelled, `interrupt` it and wait, so that nothing runs on after the caller."""
    running: asyncio.Future[T]
    if caller := _caller.get():
        done = Future[T]()
        running = asyncio.wrap_future(done)
        caller.jobs.append((work, done))
        caller.wake.set()
    else:
        running = asyncio.get_running_loop().run_in_executor(None, copy_context().run, work)
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        interrupt()
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])
        raise


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, doing its `off_loop` work on this thread."""
    loop, context, caller = _background_loop(os.getpid()), copy_context(), _Caller()
    context.run(_caller.set, caller)
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(coroutine, context=context))
        tasks[0].add_done_callback(lambda _: caller.wake.set())

    loop.call_soon_threadsafe(start)
    try:
        caller.serve(tasks, cancelling=False)
    except BaseException:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel())
        caller.serve(tasks, cancelling=True)
        raise
    return tasks[0].result()


@cache
def _background_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, so that a provider's open connections outlast a run."""
    loop = asyncio.new_event_loop()

    def run() -> None:
        # A task that exits also stops the loop, which must go on to tell that task's caller.
        while True:
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=run, name="dale-requests", daemon=True).start()
    return loop
