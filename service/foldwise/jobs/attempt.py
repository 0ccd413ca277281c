"""One attempt at a claimed job: hold its lease while a worker runs it, and record how it ended."""

import logging
import threading
import time
from contextlib import suppress

from foldwise import logs
from foldwise.domain.core.errors import FoldwiseError
from foldwise.jobs import child
from foldwise.jobs.pool import Pool, WorkerDied
from foldwise.jobs.worker_state import WorkerState
from foldwise.storage import jobs
from foldwise.storage.database import Unavailable
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Repository

log = logging.getLogger(__name__)

MAX_CRASHES = 3
# A job is seldom why its server died, but it can be: it may use up the memory of a whole container.
MAX_EXPIRED_LEASES = 10
# This is also how soon a cancel that came through another replica is noticed.
_RENEW_SECONDS = 0.5
_SAME_SIGNAL_SECONDS = 0.3


class _Interrupted(Exception):
    pass


class Attempt:
    def __init__(self, repository: Repository, job: Job, *, in_extra_slot: bool) -> None:
        self.job = job
        self.in_extra_slot = in_extra_slot
        self.working_seconds = 0.0
        """The time so far, less that of loading kernels, which a preempted job would spend again."""
        self._loading_seconds = 0.0
        self._db = repository.db
        self._lease = repository.settings.lease_seconds
        self._renewed = 0.0
        self._interrupted = threading.Event()

    def interrupt(self) -> None:
        """Stop the worker and, unless the job has been cancelled or deleted, queue it again."""
        self._interrupted.set()

    def run(self, pool: Pool) -> None:
        logs.job_id.set(self.job.id)
        started = time.monotonic()
        try:
            outcome = self._run(pool)
        except Unavailable as error:
            # The lease runs out, and so the job is taken up again after a pause.
            outcome = f"postponed: {error}"
        log.info("Attempt %d, %.3f s: %s", self.job.attempt, time.monotonic() - started, outcome)

    def _run(self, pool: Pool) -> str:
        if self.job.lapses >= MAX_EXPIRED_LEASES:
            return self._fail(
                f"The server stopped or lost its database {MAX_EXPIRED_LEASES} times while running the job."
            )
        try:
            with pool.borrow(self.job.dataset_id) as worker:
                stored = worker.run(
                    lambda elapsed: self._tick(worker.state, elapsed), child.run_job, self.job
                )
        except _Interrupted:
            return self._requeue("interrupted")
        except WorkerDied as death:
            # systemd signals all of a service's processes, and the worker may go a moment before the runner.
            if self._interrupted.wait(_SAME_SIGNAL_SECONDS):
                return self._requeue("interrupted")
            if self.job.crashes + 1 < MAX_CRASHES:
                return self._requeue(str(death), crashed=True)
            return self._fail(f"{str(death).removesuffix('.')}; the job has lost {MAX_CRASHES} workers.")
        except Unavailable:
            raise
        except FoldwiseError as error:
            return self._fail(str(error))
        except MemoryError:
            return self._fail("The job needs more memory than the machine has.")
        except Exception:
            log.exception("The job met a fault")
            return self._fail("The job met a fault in Foldwise; the server's log has it under the job's id.")
        return "finished" if stored else "ended elsewhere"

    def _tick(self, state: WorkerState, elapsed: float) -> None:
        # A renewal also fails when the worker has just stored its result. Checking only at the next tick
        # gives that worker time to return, instead of being killed.
        if self._interrupted.is_set():
            raise _Interrupted
        if not state.compiled:
            self._loading_seconds = elapsed
        self.working_seconds = elapsed - self._loading_seconds
        if elapsed - self._renewed >= min(_RENEW_SECONDS, self._lease / 3):
            self._renewed = elapsed
            seconds_left = state.seconds_left(elapsed, self.job.seconds_left)
            # Once a fit has ended, the job has its own kernels, whatever else is still being compiled.
            progress = state.done, state.total, seconds_left, state.compiling and not state.done
            # The work goes on through a short outage.
            with suppress(Unavailable), self._db.write() as connection:
                if not jobs.renew(connection, self.job, self._lease, *progress):
                    self.interrupt()

    def _requeue(self, reason: str, *, crashed: bool = False) -> str:
        with self._db.write() as connection:
            jobs.requeue(connection, self.job, crashed=crashed)
        return reason

    def _fail(self, error: str) -> str:
        with self._db.write() as connection:
            jobs.fail(connection, self.job, error)
        return f"failed: {error}"
