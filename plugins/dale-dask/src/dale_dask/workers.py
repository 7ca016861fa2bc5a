"""The driver's hold on the workers: runs a job on every part, and waits for the reports."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from typing import Any
from uuid import uuid4
from weakref import WeakSet

from distributed import Client, Future, KilledWorker

import dale
from dale_dask import actions
from dale_dask.chains import Link
from dale_dask.cluster import OWN_BYTES
from dale_dask.code import code_in_use, inspect_worker, refusal
from dale_dask.errors import ClusterError
from dale_dask.parcels import Report, report_of
from dale_dask.spread import Spread
from dale_dask.task import Action, Input, Job, work

_SECONDS_WITHOUT_WORKERS = 30
_UNLIMITED_MEMORY = 4 * 2**30
_LARGEST_PIECE = 2**28
# For each input of a task, its part's position and sources.
Share = Sequence[tuple[int, Sequence[Any]]]


@dataclass(frozen=True)
class Done:
    """The tasks of one job."""

    results: list[Future[Any]]
    reports: list[Report]


class Workers:
    """The workers of a cluster, once they are known to have the driver's code and files.

    Attributes:
        recorded: Whether the run has a log or a report. Only then is a pass made for their sake.
        slots: How many tasks run at once.
        room: The most bytes of rows that one task may be given.
        piece: The bytes of rows that a task should be given.
        shuffled: The bytes of rows that were dealt out between steps, before compression.
        copies: For each link of a chain that has a second table, by its number, all of that in one part.
    """

    def __init__(
        self, client: Client, registry: dale.DataRegistry, recorded: bool, piece_bytes: int | None = None
    ) -> None:
        self.recorded = recorded
        self.client, self._limits, self._code = client, registry.limits, code_in_use(registry.catalog)
        self._run, self._numbers = uuid4().hex[:12], count()
        self._judged: set[tuple[int, dale.Rule]] = set()
        self._futures: WeakSet[Future[Any]] = WeakSet()
        self.copies: dict[int, Spread] = {}
        self.shuffled, self.closed = 0, False
        with self._talking():
            found = self._present().values()
            self._inspect(registry)
        self.count, self.slots = len(found), int(sum(each["nthreads"] for each in found))
        self._memory: int = min(
            max((each["memory_limit"] or _UNLIMITED_MEMORY) - OWN_BYTES, 2**24) // each["nthreads"]
            for each in found
        )
        self.room = self._memory // 3
        self.piece = piece_bytes or min(self._memory // 12, _LARGEST_PIECE)

    def close(self) -> None:
        """End the run, and leave none of its rows or tasks on a cluster that outlives it."""
        self.closed = True
        for future in list(self._futures):
            future.release()

    def job(self, action: Action, inputs: Sequence[Input], tasks: int = 1, **rest: Any) -> Job:
        """A job of so many tasks, each of which may use its share of what the gate lets through unasked."""
        limits = dale.RegistryLimits(
            max_result_rows=self._limits.max_result_rows // tasks,
            max_result_bytes=self._limits.max_result_bytes // tasks,
            max_total_bytes=self._memory * 2 // 3,
        )
        return Job(action, inputs, self._code, limits, **rest)

    def submit(self, function: Callable[..., Any], *arguments: Any, name: str = "") -> Future[Any]:
        key = f"dale_{name or function.__name__}-{self._run}{next(self._numbers):08x}"
        with self._talking():
            future: Future[Any] = self.client.submit(function, *arguments, key=key)
        self._futures.add(future)
        return future

    def run(self, job: Job, shares: Sequence[Share], extra: Future[Any] | None = None) -> Done:
        """Run a job on each share, and wait for all."""
        chains = [job.tail, *(each.recipe.chain for each in job.inputs)]
        links = [link for chain in chains for link in chain if isinstance(link, Link)]
        copied = {link.number: self.copies[link.number] for link in links if len(link.shapes) > 1}
        job = replace(job, copied={number: each.recipe for number, each in copied.items()})
        copies = [list(each.parts[0]) for each in copied.values()]
        pickled, name = pickle.dumps(job), job.link.primitive if job.link else "rows"
        results, reports = [], []
        for share in shares:
            numbers, sources = [number for number, _ in share], [list(each) for _, each in share]
            results.append(self.submit(work, pickled, numbers, sources, extra, copies, name=name))
            reports.append(self.submit(report_of, results[-1]))
        return Done(results, self.gather(reports))

    def broken_rule(
        self, job: Job, shares: Sequence[Share], extra: Future[Any] | None, reports: Sequence[Report]
    ) -> tuple[int, dale.DaleError] | None:
        """The first rule about a whole field that the job's rows break, with the number of its step."""
        suspected = dict.fromkeys(key for each in reports for key, suspect in each.met.items() if suspect)
        wanted = sorted((key for key in suspected if key not in self._judged), key=lambda key: key[0])
        if not wanted:
            return None
        heard = self.run(replace(job, wanted=wanted, gate="skip"), shares, extra).results
        verdicts = [self.submit(actions.judge, rule, n, *heard) for n, (_, rule) in enumerate(wanted)]
        for (number, _), error in zip(wanted, self.gather(verdicts), strict=True):
            if error is not None:
                return number, error
        self._judged.update(wanted)
        return None

    def excuse(self, number: int, reports: Sequence[Report]) -> None:
        """Hear no more of the rules that a step has met, as what follows sees only some of its rows."""
        self._judged.update(key for each in reports for key in each.met if key[0] == number)

    def gather(self, futures: Sequence[Future[Any]]) -> list[Any]:
        """The futures' values. Dask makes again whatever a lost worker took with it."""
        with self._talking():
            while waiting := next((future for future in futures if not future.done()), None):
                try:
                    waiting.exception(timeout=2)
                except TimeoutError:
                    self._present()
            return list(self.client.gather(futures))

    def _present(self) -> dict[str, Any]:
        deadline = time.monotonic() + _SECONDS_WITHOUT_WORKERS
        while self.client.status == "running" and self.client.scheduler:
            identity = self.client.sync(self.client.scheduler.identity, n_workers=-1, callback_timeout=20)
            if identity["workers"]:
                return dict(identity["workers"])
            if time.monotonic() > deadline:
                raise ClusterError("The scheduler has no workers. Start some with `dask worker`.")
            time.sleep(0.2)
        raise CancelledError

    def _inspect(self, registry: dale.DataRegistry) -> None:
        files = registry.files
        paths = {str(path): name for name in files.inputs for path in files.paths(name).values()}
        sizes = {}
        for name in files.inputs:
            for path in files.paths(name).values():
                with suppress(OSError):
                    sizes[str(path)] = path.stat().st_size
        try:
            answers = self.client.run(inspect_worker, self._code, sizes)
        except (ImportError, AttributeError, pickle.UnpicklingError):
            raise refusal("a worker", ["dale-dask is missing there, or is another version"]) from None
        for worker, (problems, unseen) in sorted(answers.items()):
            if problems:
                raise refusal(f"the worker {worker}", problems)
            if unseen:
                raise dale.LoadError(
                    f"The worker {worker} does not see the file {dale.quote(paths[unseen[0]])} as the driver "
                    "does. Every worker needs the same files at the same paths.",
                    found=unseen[0],
                )

    @contextmanager
    def _talking(self) -> Iterator[None]:
        if self.closed:
            raise ClusterError("These rows were left on the cluster, and its run is over. Read the output.")
        try:
            yield
        except (KilledWorker, MemoryError):
            raise dale.RegistryLimitError(
                "A piece of this step ended several workers in turn, most likely for lack of memory. "
                "Give each worker more.",
                {"out_of_room": True},
            ) from None
        except (CancelledError, OSError) as error:
            raise ClusterError("The connection to the cluster was lost.", found=repr(error)) from None
