"""The worker processes, as their parent sees them. They run jobs and heavy requests.

A crash, a cancellation or a busy loop in a worker never affects the server's own process.
"""

import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing import connection
from typing import Any, TypeVar

import psutil

from foldwise.domain.core.errors import FoldwiseError
from foldwise.jobs import child
from foldwise.jobs.forking import context
from foldwise.jobs.worker_state import WorkerState
from foldwise.settings import MB, Settings
from foldwise.storage.database import Unavailable

Result = TypeVar("Result")

CHECK_SECONDS = 0.1
# What a worker holds besides its cache: the libraries, the kernels, and memory that allocators keep.
_OVERHEAD_MB = 512


class WorkerDied(FoldwiseError):
    pass


class Worker:
    """An executor with one process, so that killing the process stops one task and no other."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.state: WorkerState = context.RawValue(WorkerState)
        self.dataset_id: str | None = None
        self.channel, other_end = socket.socketpair()
        """Carries a heavy request's body to the worker, and its answer back."""
        self.channel.setblocking(False)
        with other_end:
            self._executor = ProcessPoolExecutor(1, context, child.start, (settings, self.state, other_end))
            self._executor.submit(int)
        # The executor has no public way to reach its process.
        (self._process,) = self._executor._processes.values()
        self._killed = False
        self._started_at = self._resident_mb_at_start = 0.0

    @property
    def alive(self) -> bool:
        return not self._killed and not connection.wait([self._process.sentinel], timeout=0)

    @property
    def resident_mb(self) -> float:
        with suppress(psutil.NoSuchProcess):
            return float(psutil.Process(self._process.pid).memory_info().rss / MB)
        return 0

    @property
    def task_seconds(self) -> float:
        return time.monotonic() - self._started_at

    @property
    def task_mb(self) -> float:
        """What the current task has added to the worker's resident memory."""
        return self.resident_mb - self._resident_mb_at_start

    def submit(self, function: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Start a task. The caller must call `check_limits` until it ends."""
        self.state.reset()
        self._started_at = time.monotonic()
        self._resident_mb_at_start = self.resident_mb
        return self._executor.submit(function, *arguments)

    def check_limits(self, subject: str) -> None:
        """`subject` starts the message, as in "The job"."""
        seconds = self.task_seconds
        self._settings.check("max_job_seconds", seconds, f"{subject} ran for {seconds:,.1f} s")
        megabytes = self.task_mb
        self._settings.check("max_job_memory_mb", megabytes, f"{subject} took {megabytes:,.0f} MB")

    def run(self, tick: Callable[[float], None], function: Callable[..., Result], *arguments: Any) -> Result:
        """Run a job within its limits. `tick` is called with the seconds so far, and may raise to stop it."""
        try:
            future = self.submit(function, *arguments)
            while not wait([future], CHECK_SECONDS).done:
                try:
                    self.check_limits("The job")
                    tick(self.task_seconds)
                except BaseException:
                    self.kill()
                    raise
            return future.result()
        except BrokenProcessPool as error:
            raise self.death() from error

    def kill(self) -> None:
        if self.alive:
            self._process.kill()
        self._killed = True
        self._executor.shutdown()

    def close(self) -> None:
        self.kill()
        self.channel.close()

    def death(self) -> WorkerDied:
        """Clean up after a process that has died, and give the error that says how."""
        self.kill()
        return WorkerDied(f"The worker process {_cause_of_death(self._process.exitcode)}.")


def _cause_of_death(exit_code: int | None) -> str:
    if exit_code == -signal.SIGKILL:
        return "was killed (SIGKILL), as happens when the machine runs out of memory"
    if exit_code is not None and exit_code < 0:
        return f"died of {signal.Signals(-exit_code).name}"
    return f"exited with code {exit_code}"


class Pool:
    """It grows with demand and keeps a spare worker, so that a job seldom waits for kernels to load."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._closed = False
        self._has_compiled = False

    @property
    def has_compiled(self) -> bool:
        """Whether any worker has loaded its kernels yet. Later workers find them in the cache."""
        self._has_compiled |= any(worker.state.compiled for worker in self._workers.copy())
        return self._has_compiled

    def take(self, dataset_id: str | None = None) -> Worker:
        """Prefer a worker that has its kernels loaded, then one that holds the table, then the last used."""
        with self._lock:
            self._replace_dead_and_fill()
            worker = max(reversed(self._idle), key=lambda w: (w.state.compiled, w.dataset_id == dataset_id))
            self._idle.remove(worker)
        worker.dataset_id = dataset_id
        return worker

    def give_back(self, worker: Worker) -> None:
        """A worker is ended if it holds on to too much memory, or if enough others are idle."""
        self._has_compiled |= worker.state.compiled
        is_too_large = worker.resident_mb > self._settings.cache_mb + _OVERHEAD_MB
        with self._lock:
            if worker.alive and not is_too_large and len(self._idle) < self._settings.threads + 2:
                self._idle.append(worker)
                return
            self._workers.remove(worker)
        worker.close()

    @contextmanager
    def borrow(self, dataset_id: str | None = None) -> Iterator[Worker]:
        worker = self.take(dataset_id)
        try:
            yield worker
        finally:
            self.give_back(worker)

    def keep_spare(self) -> None:
        with self._lock:
            self._replace_dead_and_fill()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.close()

    def _replace_dead_and_fill(self) -> None:
        if self._closed:
            raise Unavailable("The server is stopping; try again shortly.")
        for worker in [worker for worker in self._idle if not worker.alive]:
            worker.close()
            self._idle.remove(worker)
            self._workers.remove(worker)
        if not self._idle:
            self._workers.append(Worker(self._settings))
            self._idle.append(self._workers[-1])
