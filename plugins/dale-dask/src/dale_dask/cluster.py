"""Starts a local cluster, or connects to the user's."""

import asyncio
import logging
import os
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker
from typing import Any

import dask.config
import dask.system
from dask.utils import parse_bytes
from distributed import Client, LocalCluster, Security, rpc

import dale
from dale_dask.errors import ClusterError

_LOOPBACK = "127.0.0.1"
_SECONDS_TO_CONNECT = 4
# Python, Dask and Polars take this much before a worker holds a row.
OWN_BYTES = 160_000_000
_LEAST_BYTES = 250_000_000
_LOCAL: dict[str, Any] = {
    # Dask cannot spill what Polars works in, so room is left for that. A paused worker might never resume.
    "distributed.worker.memory.target": 0.4,
    "distributed.worker.memory.spill": 0.6,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.nanny.pre-spawn-environ.POLARS_MAX_THREADS": 1,
}


@contextmanager
def connected(
    scheduler: str | Client | None, workers: int | None, memory: str | int | None
) -> Iterator[Client]:
    """A client for the length of a run. One that was given stays open."""
    if scheduler is not None and (workers is not None or memory is not None):
        raise dale.InvalidParamsError(
            "The number and memory of workers are for a local cluster. Leave them out, or the scheduler."
        )
    with ExitStack() as stack:
        stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}))
        if isinstance(scheduler, Client):
            yield scheduler
        elif scheduler is None:
            yield _local(stack, workers, memory)
        else:
            yield stack.enter_context(_remote(scheduler))


def _remote(address: str) -> Client:
    if not address.rpartition("://")[2].partition(":")[0]:
        raise dale.InvalidParamsError("Give the scheduler's host and port, as in tcp://127.0.0.1:8786.")
    try:
        if address.startswith("tls://") and Security().get_connection_args("client")["ssl_context"] is None:
            raise ValueError("distributed.comm.tls has no certificate for the client")
        # In a thread, as this one may run an event loop already.
        with ThreadPoolExecutor(1) as aside:
            aside.submit(asyncio.run, _greet(address)).result()
        with warnings.catch_warnings():
            # Versions that matter are compared next, and refused.
            warnings.simplefilter("ignore")
            return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise ClusterError(
            "The scheduler cannot be reached. Check that it runs at this address, and Dask's TLS settings.",
            found=f"{address}: {error}",
        ) from None


async def _greet(address: str) -> None:
    """Raise unless a scheduler answers there. A client would wait for ever on a port that is silent."""
    settings = Security().get_connection_args("client")
    try:
        async with (
            asyncio.timeout(1.1 * _SECONDS_TO_CONNECT),
            rpc(address, timeout=_SECONDS_TO_CONNECT, connection_args=settings) as server,
        ):
            identity = await server.identity()
    except TimeoutError:
        raise OSError("it does not answer") from None
    if "workers" not in identity:
        raise OSError("it is a worker's address")


def _local(stack: ExitStack, workers: int | None, memory: str | int | None) -> Client:
    if workers is not None and workers < 1:
        raise dale.InvalidParamsError("A cluster needs at least one worker.")
    available, limit = 2 * dale.RegistryLimits().max_total_bytes, _bytes(memory)
    workers = workers or max(min(dask.system.CPU_COUNT, available // (limit or 2**30)), 1)
    folder = stack.enter_context(
        tempfile.TemporaryDirectory(prefix="dale-", dir=dask.config.get("temporary-directory", None))
    )
    stack.enter_context(dask.config.set({**_LOCAL, "temporary-directory": folder}))
    stack.enter_context(_own_environment())
    with _deaf_to_ctrl_c():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=limit or max(available * 3 // 4 // workers, _LEAST_BYTES),
            host=_LOOPBACK,
            scheduler_port=0,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            # Whoever reaches a worker can run code on it, and every user of a machine reaches its loopback.
            security=True,
            local_directory=folder,
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
    client: Client = stack.enter_context(Client(cluster, set_as_default=False))
    return client


def _bytes(memory: str | int | None) -> int | None:
    try:
        size = None if memory is None else parse_bytes(memory)
    except ValueError:
        size = 0
    if size is not None and size < _LEAST_BYTES:
        raise dale.InvalidParamsError("Give each worker's memory as a size of at least 250MB, such as 2GB.")
    return size


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Processes started within this hear no Ctrl-C or hangup. The driver does, and closes them in order."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    try:
        # Starting this process lifts a block on Ctrl-C, so it must come first.
        resource_tracker.ensure_running()
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _own_environment() -> Iterator[None]:
    """Dask sets its workers' variables in this process, where they would outlast the run."""
    before = dict(os.environ)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
