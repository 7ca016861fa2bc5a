"""Runs a plan on a cluster."""

import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Protocol

from distributed import Client

import dale
from dale.cli import is_folder
from dale_dask.cluster import connected
from dale_dask.folders import SUFFIX
from dale_dask.runner import Runner
from dale_dask.workers import Workers

PathLike = str | os.PathLike[str]


class Executor(Protocol):
    def __call__(
        self,
        plan: dale.Plan,
        registry: dale.DataRegistry,
        log: dale.ActionLog,
        approve: dale.Approve | None,
        hold: bool = False,
    ) -> dale.Answer: ...


@contextmanager
def executor(
    scheduler: str | Client | None,
    workers: int | None,
    memory: str | int | None,
    recorded: bool,
    piece_bytes: int | None = None,
) -> Iterator[Executor]:
    """What runs plans on a cluster. That is reached once a plan is given, and kept to the block's end."""
    with ExitStack() as stack:

        def execute(
            plan: dale.Plan,
            registry: dale.DataRegistry,
            log: dale.ActionLog,
            approve: dale.Approve | None,
            hold: bool = False,
        ) -> dale.Answer:
            def connect() -> Workers:
                client = stack.enter_context(connected(scheduler, workers, memory))
                crew = Workers(client, registry, recorded, piece_bytes)
                stack.callback(crew.close)
                return crew

            registry.runner = runner = Runner(registry, connect)
            answer = dale.execute_plan(plan, registry, log, approve, hold=hold)
            log.notes.append(runner.summary)
            return answer

        yield execute


def run_plan(
    plan: dale.Plan | PathLike | Mapping[str, Any],
    /,
    *,
    scheduler: str | Client | None = None,
    workers: int | None = None,
    worker_memory: str | int | None = None,
    piece_bytes: int | None = None,
    out: PathLike | Mapping[str, PathLike] | None = None,
    limits: dale.RegistryLimits | None = None,
    approve: dale.Approve | None = None,
    catalog: dale.Catalog | None = None,
    log_file: PathLike | None = None,
    **data: Any,
) -> dale.Answer:
    """`dale.run_plan` on a cluster. The answer must fit in this process, unless an output takes it.

    Args:
        scheduler: A scheduler's address, or a `distributed.Client`. With neither, a local cluster is started.
        workers: How many workers a local cluster has. By default there is one for each core.
        worker_memory: The memory of each, such as `"2GB"`.
        piece_bytes: The bytes of rows to give each task, if not a twelfth of its memory.
    """
    parsed, registry = dale.read_plan(plan), dale.DataRegistry(limits, catalog=catalog)
    outputs = out if isinstance(out, Mapping) else {} if out is None else {Path(out).stem: out}
    dale.bind_data(registry, data, outputs, log_file)
    for name, path in outputs.items():
        if is_folder(path):
            registry.files.register_folder(name, path, SUFFIX)
    with executor(scheduler, workers, worker_memory, log_file is not None, piece_bytes) as execute:
        return execute(parsed, registry, dale.ActionLog(), approve, hold=True)
