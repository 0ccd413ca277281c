"""Decide which jobs this process runs, and when.

`workers` jobs run at once, oldest first. When those slots are full, one extra slot takes the newest job that
has never run, and is preempted after a short time slice if another such job is waiting. So a small job never
waits behind long searches, and the order does not depend on a guess of any job's size.
"""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from foldwise.jobs.attempt import Attempt
from foldwise.jobs.pool import Pool
from foldwise.storage import jobs
from foldwise.storage.database import Unavailable
from foldwise.storage.repository import Repository

log = logging.getLogger(__name__)

# Polling finds the jobs of other replicas, and expired leases. A local job wakes the runner itself.
_POLL_SECONDS = 0.25
_TIME_SLICE_SECONDS = 2


class Runner:
    def __init__(self, repository: Repository) -> None:
        self.stopped = self._stopping = False
        self._repository = repository
        self._settings = repository.settings
        self.pool = Pool(self._settings)
        self._attempts: set[Attempt] = set()
        self._listeners: set[tuple[str, Callable[[], object]]] = set()
        self._woken = threading.Event()
        self._claiming = threading.Lock()
        self._dispatcher = threading.Thread(target=self._dispatch, daemon=True)
        self._attempt_threads = ThreadPoolExecutor(self._settings.workers + 1)

    @property
    def ready(self) -> bool:
        return not self._stopping and (self.pool.has_compiled or not self._settings.workers)

    def start(self) -> None:
        if self._settings.workers:
            self._dispatcher.start()

    def stop(self) -> None:
        """Queue every running job again, and wake the requests that are waiting for one."""
        self._stopping = True
        self.wake()
        with self._claiming:
            for attempt in self._attempts.copy():
                attempt.interrupt()
        if self._dispatcher.is_alive():
            self._dispatcher.join()
        self._attempt_threads.shutdown()
        self.stopped = True
        for _, listener in self._listeners.copy():
            listener()

    def wake(self) -> None:
        self._woken.set()

    def drop(self, job_ids: set[str]) -> None:
        """Stop these jobs, which have been cancelled or deleted."""
        for attempt in self._attempts.copy():
            if attempt.job.id in job_ids:
                attempt.interrupt()
        self._notify(job_ids)

    @contextmanager
    def listening(self, job_id: str, listener: Callable[[], object]) -> Iterator[None]:
        """Call `listener`, from any thread, when the job may have ended."""
        self._listeners.add((job_id, listener))
        try:
            yield
        finally:
            self._listeners.remove((job_id, listener))

    def _dispatch(self) -> None:
        is_idle = True
        while not self._stopping:
            try:
                # Only when idle, so that a stream of quick jobs never pays for a new process.
                if is_idle:
                    self.pool.keep_spare()
                with suppress(Unavailable), self._claiming:
                    while not self._stopping and self._start_next():
                        pass
            except Exception:
                log.exception("Could not start a job")
            is_idle = not self._woken.wait(_POLL_SECONDS)
            self._woken.clear()

    def _start_next(self) -> bool:
        attempts = self._attempts.copy()
        db = self._repository.db
        in_extra_slot = sum(not attempt.in_extra_slot for attempt in attempts) >= self._settings.workers
        # Reading takes no lock, whereas a claim does even if it finds nothing.
        with db.read() as connection:
            if not jobs.any_waiting(connection, untried=in_extra_slot):
                return False
        if in_extra_slot and (
            holder := next((attempt for attempt in attempts if attempt.in_extra_slot), None)
        ):
            if holder.working_seconds > _TIME_SLICE_SECONDS:
                holder.interrupt()
            return False
        with db.write() as connection:
            job = jobs.claim(connection, self._settings.lease_seconds, untried=in_extra_slot)
        if job:
            attempt = Attempt(self._repository, job, in_extra_slot=in_extra_slot)
            self._attempts.add(attempt)
            self._attempt_threads.submit(self._run, attempt)
        else:
            # Another runner was quicker, or a frozen one holds the lock on the job's row.
            db.end_stalled_sessions()
        return job is not None

    def _run(self, attempt: Attempt) -> None:
        try:
            attempt.run(self.pool)
        finally:
            self._attempts.remove(attempt)
            self._notify({attempt.job.id})
            self.wake()

    def _notify(self, job_ids: set[str]) -> None:
        for job_id, listener in self._listeners.copy():
            if job_id in job_ids:
                listener()
