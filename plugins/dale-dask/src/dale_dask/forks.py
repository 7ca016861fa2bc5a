"""Starts local workers as copies of the command's process, which spares each a second of imports."""

import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NoReturn

import dask.config
import distributed.utils
import polars as pl

from dale_dask.code import installed_code

# The threads that importing Polars starts. A copy can do without them, unlike those that run queries.
_IDLE_THREADS = {"jemalloc_bg_thd", "polars-ooc-clea"}


@contextmanager
def forking_workers() -> Iterator[None]:
    """Within this, Dask has its workers forked from an idle copy of this process, if that is safe.

    Python's fork server does the work. Only its start is ours, as it would begin with nothing imported.
    """
    server: Any = vars(forkserver).get("_forkserver")
    if not _can_be_copied() or getattr(server, "_forkserver_pid", "unknown") is not None:
        yield
        return
    installed_code()
    with TemporaryDirectory(prefix="dale-") as folder:
        address = str(Path(folder, "forks"))
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(address)
            listener.listen()
            alive, keeps_alive = os.pipe()
            if not (pid := os.fork()):
                os.close(keeps_alive)
                _serve(listener.detach(), alive)
        os.close(alive)
        server._forkserver_address, server._forkserver_alive_fd = address, keeps_alive
        server._forkserver_pid = pid
        # Otherwise Dask imports pandas here, to list it for a server that has already started.
        distributed.utils._forkserver_preload_set = True
        try:
            with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
                yield
        finally:
            server._stop()


def _can_be_copied() -> bool:
    # The fork server's start is private to Python, and is known only up to this version.
    if sys.platform != "linux" or sys.version_info >= (3, 14):
        return False
    names = {path.read_text().strip() for path in Path("/proc/self/task").glob("*/comm")}
    return names <= {Path("/proc/self/comm").read_text().strip(), *_IDLE_THREADS}


def _serve(listener: int, alive: int) -> NoReturn:
    try:
        # A signal to the command's process group is for the driver, which closes the workers in good order.
        os.setpgid(0, 0)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        os.environ["POLARS_MAX_THREADS"] = "1"
        pl.Config.reload_env_vars()
        forkserver.main(listener, alive, [])
    finally:
        os._exit(0)
