"""Warm worker processes, seen from outside. A crash, a cancel or a busy loop in one never touches the API."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing import connection
from typing import Any, TypeVar

import psutil

from foldwise.domain.core.errors import FoldwiseError
from foldwise.jobs import child
from foldwise.jobs.forking import context
from foldwise.jobs.gauges import Gauges
from foldwise.settings import MB, Settings

Result = TypeVar("Result")

_TICK_SECONDS = 0.1


class WorkerDied(FoldwiseError):
    pass


class Worker:
    """A pool of one process: the runner chooses the worker, and killing it stops that task alone."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.gauges: Gauges = context.RawValue(Gauges)
        self.dataset_id: str | None = None
        self._pool = ProcessPoolExecutor(1, context, child.start, (settings, self.gauges))
        self._pool.submit(int)
        # The executor has no public way to reach its process before Python 3.14.
        (self._process,) = self._pool._processes.values()
        self._killed = False

    @property
    def alive(self) -> bool:
        return not self._killed and not connection.wait([self._process.sentinel], timeout=0)

    def run(self, tick: Callable[[float], None], function: Callable[..., Result], *arguments: Any) -> Result:
        """Run within a job's time and memory. `tick` gets the seconds so far, and may raise to stop it."""
        self.gauges.reset()
        started, resident = time.monotonic(), self._resident_mb()
        try:
            future = self._pool.submit(function, *arguments)
            while not wait([future], _TICK_SECONDS).done:
                try:
                    elapsed, grown = time.monotonic() - started, self._resident_mb() - resident
                    self._settings.check("max_job_seconds", elapsed, f"The job ran for {elapsed:,.1f} s")
                    self._settings.check("max_job_memory_mb", grown, f"The job took {grown:,.0f} MB")
                    tick(elapsed)
                except BaseException:
                    self.kill()
                    raise
            return future.result()
        except BrokenProcessPool as error:
            self.kill()
            raise WorkerDied(f"The worker process {_cause_of_death(self._process.exitcode)}.") from error

    def kill(self) -> None:
        if self.alive:
            self._process.kill()
        self._killed = True
        self._pool.shutdown()

    def _resident_mb(self) -> float:
        with suppress(psutil.NoSuchProcess):
            return float(psutil.Process(self._process.pid).memory_info().rss / MB)
        return 0


def _cause_of_death(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return "was killed (SIGKILL), as happens when the machine runs out of memory"
    if exit_code is not None and exit_code < 0:
        return f"died of {signal.Signals(-exit_code).name}"
    return f"exited with code {exit_code}"


class Pool:
    """Grows with demand and keeps a spare, so that a job never waits for kernels to load."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock = threading.Lock()

    @property
    def warm(self) -> bool:
        return any(worker.gauges.compiled for worker in self._workers)

    @contextmanager
    def borrow(self, dataset_id: str | None = None) -> Iterator[Worker]:
        """Prefer a worker that has its kernels loaded, then one that holds the table, then the last used."""
        with self._lock:
            self._replace_dead_and_fill()
            worker = max(reversed(self._idle), key=lambda w: (w.gauges.compiled, w.dataset_id == dataset_id))
            self._idle.remove(worker)
        worker.dataset_id = dataset_id
        try:
            yield worker
        finally:
            with self._lock:
                self._idle.append(worker)

    def keep_spare(self) -> None:
        with self._lock:
            self._replace_dead_and_fill()

    def close(self) -> None:
        for worker in self._workers:
            worker.kill()

    def _replace_dead_and_fill(self) -> None:
        for worker in [worker for worker in self._idle if not worker.alive]:
            worker.kill()
            self._idle.remove(worker)
            self._workers.remove(worker)
        if not self._idle:
            self._workers.append(Worker(self._settings))
            self._idle.append(self._workers[-1])
