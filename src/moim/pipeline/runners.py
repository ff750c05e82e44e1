"""Runs a task on every partition and yields the answers in partition order: here, or on a Dask cluster."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

import psutil

from moim import __version__
from moim.core.errors import MoimError
from moim.core.progress import listening, notice, stage
from moim.core.threads import n_threads, thread_limit
from moim.pipeline.partitions import Partition

_WORKER_BYTES = 2_000_000_000  # a local cluster has at most one worker for this much memory
_AHEAD = 4  # tasks in flight for each thread of a cluster: more evens out slow partitions, and holds more answers
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 120
_NOTICE_SECONDS = 30


@dataclass(frozen=True)
class Runner:
    partitions: list[Partition]
    client: Any = None

    def map[R](self, title: str, task: Callable[[Partition], R]) -> Iterator[R]:
        """Only a few answers are held at once, so fold them as they come."""
        stage(title)
        answers = (_quietly(task, part) for part in self.partitions) if self.client is None else self._on_dask(task)
        last = time.monotonic()
        for done, answer in enumerate(answers, 1):
            yield answer
            if time.monotonic() - last > _NOTICE_SECONDS and done < len(self.partitions):
                notice(f"{done:,} of {len(self.partitions):,} partitions done.")
                last = time.monotonic()

    def _on_dask[R](self, task: Callable[[Partition], R]) -> Iterator[R]:
        """A task carries all that it needs, so Dask can run it again anywhere if its worker is lost."""
        from distributed import KilledWorker

        waiting, flying = iter(self.partitions), deque[tuple[Partition, Any]]()
        try:
            while True:
                room = _AHEAD * max(1, sum(self.client.nthreads().values())) - len(flying)
                for part in islice(waiting, max(0, room)):
                    flying.append((part, self.client.submit(_on_worker, task, part, __version__, pure=False)))
                if not flying:
                    return
                yield flying[0][1].result()
                flying.popleft()
        except KilledWorker:
            path = flying[0][0].pieces[0].path
            raise MoimError(f"Workers keep dying on {path}. Give them more memory, or check that file.") from None
        finally:
            for _, future in flying:
                future.cancel()


def _quietly[R](task: Callable[[Partition], R], partition: Partition) -> R:
    with listening(None):
        return task(partition)


def _on_worker[R](task: Callable[[Partition], R], partition: Partition, version: str) -> R:
    if version != __version__:
        raise MoimError(f"A worker has moim {__version__} and this program {version}. Install the same on both.")
    with thread_limit(1):  # Dask runs a task for each of a worker's threads
        return task(partition)


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """The Dask client for "local" or an address, closed afterwards. None and a client pass through."""
    if not isinstance(scheduler, str):
        if scheduler is not None and not hasattr(scheduler, "nthreads"):
            raise MoimError(f'The scheduler cannot be {scheduler!r}. Give "local", an address or a Dask client.')
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise MoimError('--scheduler needs Dask. In the folder of moim, run: pip install ".[dask]"') from None
    stage("Starting the workers")
    with ExitStack() as stack:
        if scheduler == "local":
            workers = max(1, min(n_threads(), psutil.virtual_memory().total // _WORKER_BYTES))
            stack.enter_context(_environment_kept())  # a worker that Dask restarts changes it again
            yield stack.enter_context(Client(stack.enter_context(local_cluster(workers)), set_as_default=False))
            return
        try:
            client = stack.enter_context(Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, _WORKER_SECONDS)
        except OSError, ValueError:
            raise MoimError(
                f"No Dask scheduler with workers answers at {scheduler}. Start `dask scheduler` and `dask worker`."
            ) from None
        yield client


@contextmanager
def _environment_kept() -> Iterator[None]:
    """Dask gives its workers OMP_NUM_THREADS=1 and the like by setting them in this process, and leaves them set."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@_environment_kept()
def local_cluster(workers: int) -> Any:
    """One-threaded worker processes that listen on the loopback interface only and serve no dashboard."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # tasks hold nothing that Dask could spill
        env={"POLARS_MAX_THREADS": "1"},
        silence_logs=logging.CRITICAL,
    )
