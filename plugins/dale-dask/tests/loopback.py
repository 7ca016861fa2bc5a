"""A real Dask scheduler and its workers, each a process of its own on 127.0.0.1."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client

HOST = "127.0.0.1"


def closed_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Loopback:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        port = closed_port()
        self.address = f"tcp://{HOST}:{port}"
        self._start("scheduler", "--port", str(port))

    def add_worker(self, **environment):
        options = ["--nthreads", "1", "--memory-limit", "1GB", "--no-nanny", "--local-directory", self.folder]
        return self._start("worker", self.address, *options, **environment)

    def _start(self, *arguments, **environment):
        quiet = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *quiet],
            env=os.environ | {"POLARS_MAX_THREADS": "1"} | environment,
            stderr=subprocess.DEVNULL,
            cwd=self.folder,
        )
        self.processes.append(process)
        return process


@contextmanager
def started(folder, workers=2):
    cluster = Loopback(folder)
    try:
        for _ in range(workers):
            cluster.add_worker()
        with Client(cluster.address, timeout=90, set_as_default=False) as cluster.client:
            cluster.client.wait_for_workers(workers, timeout=90)
            yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
