"""Measuring on the workers of a Dask cluster, which share the photos, models and results."""

import logging
import shutil
import uuid
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue

import distributed
from distributed.client import ClosedClientError

from phenolens.errors import UnreachableError
from phenolens.options import Options
from phenolens.plan import Plan
from phenolens_services.batch.crews import worker
from phenolens_services.batch.jobs import Job
from phenolens_services.batch.work import Finished, Order, fail_photo

_log = logging.getLogger(__name__)

_CONNECT_S = 15
_CHECK_S, _MOST_IDLE = 60, 10  # so a run outlasts ten minutes with no worker
_AHEAD = 3  # jobs sent for each thread of the cluster
_RECOUNT = 64  # jobs between counts of those threads, as workers come and go
_LOSSES = (CancelledError, ClosedClientError, distributed.KilledWorker, OSError, RuntimeError)


class ClusterCrew:
    """A `Crew`."""

    def __init__(self, address: str, model_folders: Sequence[Path]) -> None:
        self.place = f"cluster {address}"
        self.model_folders = tuple(folder.absolute() for folder in model_folders)
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            raise UnreachableError(
                f"No Dask scheduler answers at {address} ({error}). Check the address."
            ) from None

    def plan(self, options: Options) -> Plan:
        with self._explained():
            self._count_threads()
            return self._client.submit(
                worker.plan, self.model_folders, options, pure=False
            ).result()

    def measure(self, jobs: Sequence[Job], order: Order) -> Generator[Finished]:
        """Jobs that were running when a worker died are tried again at the end, one at a time."""
        order.folder.scratch.mkdir(parents=True, exist_ok=True)
        try:
            with self._explained():
                suspects = []
                for job, finished in self._attempt(jobs, order):
                    if finished:
                        yield finished
                    else:
                        suspects.append(job)
                for job in suspects:
                    ((_, finished),) = self._attempt([job], order)
                    yield finished or fail_photo(
                        job, order, "measuring it killed a worker twice. Give workers more memory."
                    )
        finally:
            shutil.rmtree(order.folder.scratch, ignore_errors=True)

    def close(self) -> None:
        self._client.close()

    def _attempt(self, jobs: Sequence[Job], order: Order) -> Iterator[tuple[Job, Finished | None]]:
        """Yield each job as it ends, with None if its worker died."""
        waiting, sent = iter(jobs), dict[distributed.Future, Job]()
        ended = SimpleQueue[distributed.Future]()
        try:
            for count in range(len(jobs)):
                if count % _RECOUNT == 0:
                    most = _AHEAD * max(self._count_threads(), 1)
                for job in islice(waiting, max(most - len(sent), 0)):
                    mark = order.folder.scratch / uuid.uuid4().hex
                    task = (worker.measure, job, order, self.model_folders, mark)
                    future = self._client.submit(*task, key=f"measure-{mark.name}")
                    sent[future] = job
                    future.add_done_callback(ended.put)
                job = sent.pop(future := self._next_of(ended))
                try:
                    finished = future.result()
                except distributed.KilledWorker:
                    finished = None
                future.release()  # or the loss of its worker would run it again
                yield job, finished
        finally:
            for future in sent:
                future.release()

    def _next_of(self, ended: SimpleQueue[distributed.Future]) -> distributed.Future:
        idle = 0
        while idle < _MOST_IDLE:
            with suppress(Empty):
                return ended.get(timeout=_CHECK_S)
            idle = 0 if self._count_threads() else idle + 1
        raise ConnectionError("its workers have gone")

    def _count_threads(self) -> int:
        if self._client.status != "running":
            raise ConnectionError("its scheduler has gone")
        if not (threads := sum(self._client.nthreads().values())):
            _log.warning("The cluster has no worker. Waiting for one.")
        return threads

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except _LOSSES as error:
            raise UnreachableError(
                f"The {self.place} failed ({error!r}). Check that it is running, with this "
                "Phenolens on its scheduler and workers, then run again: finished photos are kept."
            ) from error
