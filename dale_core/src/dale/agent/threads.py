"""Keeps steps off the event loop.

For a blocking caller they run on its own thread, where Ctrl-C and prompts reach them, while requests go
through one long-lived loop in the background. That works in a notebook too, whose own loop is busy.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Job = tuple[Callable[[], Any], "Future[Any]"]
_caller: ContextVar["SimpleQueue[_Job | None] | None"] = ContextVar("caller", default=None)


async def off_loop(work: Callable[[], T], interrupt: Callable[[], None] = lambda: None) -> T:
    """Do blocking work. If cancelled, `interrupt` it and wait, so that nothing runs on after the caller."""
    running: asyncio.Future[T]
    if jobs := _caller.get():
        done = Future[T]()
        jobs.put((work, done))
        running = asyncio.wrap_future(done)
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
    loop, context = _background_loop(os.getpid()), copy_context()
    jobs: SimpleQueue[_Job | None] = SimpleQueue()
    context.run(_caller.set, jobs)
    tasks: list[asyncio.Task[T]] = []

    def start() -> None:
        tasks.append(loop.create_task(coroutine, context=context))
        tasks[0].add_done_callback(lambda _: jobs.put(None))

    loop.call_soon_threadsafe(start)
    job = None
    try:
        while job := jobs.get():
            work, done = job
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)
    except BaseException:
        loop.call_soon_threadsafe(lambda: tasks[0].cancel())
        if job:
            job[1].cancel()
        while job := jobs.get():
            job[1].cancel()
        raise
    return tasks[0].result()


@cache
def _background_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for each process, so that a provider's open connections outlast a run."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="dale-requests", daemon=True).start()
    return loop
