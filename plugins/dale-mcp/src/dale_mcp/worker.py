"""Runs the service on its own thread, so that the protocol is answered while files load and plans run."""

from __future__ import annotations

import asyncio
import re
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import anyio

import dale
from dale.cli import say
from dale_mcp.outcomes import Question, Told

if TYPE_CHECKING:
    from dale_mcp.service import Service

Job = Callable[["Service"], Told | Question]


class Worker:
    """Opens the service when it is first wanted. If that fails, each call says why, and tries again."""

    def __init__(self, open_service: Callable[[], Service]) -> None:
        self._open, self._thread = open_service, ThreadPoolExecutor(1, "dale-mcp")
        self._service: Service | None = None
        self._loading: Future[Told | Question] | None = None
        self._latest: Future[Told | Question] | None = None

    @property
    def is_loading(self) -> bool:
        """Whether the first load has begun and not ended."""
        return self._loading is not None and not self._loading.done()

    @property
    def in_call(self) -> bool:
        """Whether a call is running or waiting to."""
        return self._latest is not None and not self._latest.done()

    @property
    def activity(self) -> str:
        """What is going on, for a progress notification."""
        return self._service.activity if self._service else "Working"

    @property
    def service(self) -> Service:
        """The service, which raises if the files or the policy do not let it open."""
        self._service = self._service or self._open()
        return self._service

    def start(self) -> None:
        """Begin to load the inputs, unless that has begun."""
        if self._loading is None:
            self._loading = self._thread.submit(self._do, lambda service: service.load() or Told(""))

    async def run(self, job: Job) -> Told | Question:
        """Do a job once the earlier ones are done. If cancelled, stop its plan and wait for that."""
        queued = self._latest = self._thread.submit(self._do, job)
        running = asyncio.wrap_future(queued)
        try:
            return await asyncio.shield(running)
        except asyncio.CancelledError:
            if not queued.cancel() and (service := self._service):
                with anyio.CancelScope(shield=True):
                    await asyncio.to_thread(service.cancel)
                    await asyncio.wait([running])
                    service.recover()
            raise

    def _do(self, job: Job) -> Told | Question:
        try:
            service = self.service
        except dale.DaleError as error:
            say(f"{error.code}: {error}")
            return Told(_cannot_start(error), failed=True)
        try:
            return job(service)
        except Exception:
            # The protocol library would send the exception's own text, which may hold a cell or a path.
            traceback.print_exc()
            return Told("INTERNAL_ERROR: The call failed. The server's log has the details.", failed=True)


def _cannot_start(error: dale.DaleError) -> str:
    """No file has been read yet, so the error can hold no data. Of a path, only the last part is told."""
    name = re.search(r"[/\\]([^/\\]+)['\"]$", error.message.removeprefix(error.safe_message))
    message = re.sub(r"(?<![\w.])(?:[A-Z]:)?(?:[/\\][^/\\\s'\"]+)+[/\\]", "", error.safe_message)
    return (
        f"{error.code}: {message}{f' It was given as {name[1]!r}.' if name else ''}\n"
        "Nothing can run until the person mends that. The server's log has the whole message."
    )
