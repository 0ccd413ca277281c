"""Map a job's units of work over threads or a cluster, and resume from its checkpoints."""

import hashlib
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path
from typing import Protocol

from threadpoolctl import ThreadpoolController

from foldwise import domain
from foldwise.domain.core.archive import from_archive, to_archive
from foldwise.domain.core.arrays import Arrays
from foldwise.domain.core.errors import Conflict
from foldwise.domain.evaluation.search.executor import Unit
from foldwise.domain.tasks.task import Task
from foldwise.jobs.worker_state import WorkerState
from foldwise.settings import MB
from foldwise.storage import jobs
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Repository

log = logging.getLogger(__name__)

# Results are held until the next checkpoint; past this size it comes early.
_MAX_UNSAVED_BYTES = 256 * MB
# Another release may number its units differently, so a job that spans an upgrade starts again.
CODE_DIGEST = hashlib.sha256(
    b"".join(map(Path.read_bytes, sorted(Path(domain.__file__).parent.rglob("*.py"))))
).hexdigest()[:12]


class Cores(Protocol):
    """Where units run: on local threads, or on a cluster."""

    @property
    def count(self) -> int: ...

    def start(self, work: Callable[[Task, Unit], Arrays], unit: Unit) -> Callable[[], Arrays]:
        """Returns a function that waits for the result."""

    def close(self) -> None: ...


class LocalCores:
    def __init__(self, task: Task, threads: int, libraries: ThreadpoolController) -> None:
        self.count = threads
        self._task = task
        # Units already fill the cores, and BLAS or OpenMP threads on top of them mostly spin.
        # OpenMP's limit holds for one thread only, so each sets it.
        self._pool = ThreadPoolExecutor(threads, initializer=partial(libraries.limit, limits=1))

    def start(self, work: Callable[[Task, Unit], Arrays], unit: Unit) -> Callable[[], Arrays]:
        return self._pool.submit(work, self._task, unit).result

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


class Checkpoints:
    def __init__(self, repository: Repository, job: Job) -> None:
        self._db = repository.db
        self._job = job
        self._period = repository.settings.checkpoint_seconds
        self._unsaved: dict[str, Arrays] = {}
        self._unsaved_bytes = 0
        self._saved_at = time.monotonic()
        self.saved: set[str] = set()
        if job.attempt > 1:
            with self._db.read() as connection:
                self.saved = jobs.checkpoint_names(connection, job)
            log.info("Resuming from %d saved results", len(self.saved))

    def load(self, name: str) -> Arrays:
        with self._db.read() as connection:
            packed = jobs.checkpoint(connection, self._job, name)
        if not packed:
            raise Conflict("The job was cancelled, deleted or finished by another runner.")
        return from_archive(packed)[1]

    def add(self, name: str, arrays: Arrays) -> None:
        self._unsaved[name] = arrays
        self._unsaved_bytes += sum(array.nbytes for array in arrays.values())
        if time.monotonic() - self._saved_at >= self._period or self._unsaved_bytes > _MAX_UNSAVED_BYTES:
            self._save()

    def _save(self) -> None:
        packed = {name: to_archive({}, arrays) for name, arrays in self._unsaved.items()}
        with self._db.write() as connection:
            jobs.add_checkpoints(connection, self._job, packed)
        self._unsaved = {}
        self._unsaved_bytes = 0
        self._saved_at = time.monotonic()


class JobExecutor:
    """The `Executor` that a search sees."""

    def __init__(self, cores: Cores, threads: int, checkpoints: Checkpoints, state: WorkerState) -> None:
        self.threads = threads
        self._cores = cores
        self._checkpoints = checkpoints
        self._state = state
        self._calls = count()
        self._replaying = False

    def map(self, work: Callable[[Task, Unit], Arrays], units: Iterable[Unit]) -> Iterator[Arrays]:
        return self._results(next(self._calls), work, units)

    def report(self, done: int, total: int) -> None:
        self._state.done = done
        self._state.total = total
        if self._replaying:
            self._state.replayed = done

    def _results(
        self, call: int, work: Callable[[Task, Unit], Arrays], units: Iterable[Unit]
    ) -> Iterator[Arrays]:
        started: deque[tuple[str, Callable[[], Arrays] | None]] = deque()
        for number, unit in enumerate(units):
            name = f"{CODE_DIGEST}/{call}/{number}"
            started.append((name, None if name in self._checkpoints.saved else self._cores.start(work, unit)))
            # Enough units are started ahead that one slow unit leaves no core idle.
            if len(started) > 4 * self._cores.count:
                yield self._collect(*started.popleft())
        while started:
            yield self._collect(*started.popleft())

    def _collect(self, name: str, wait: Callable[[], Arrays] | None) -> Arrays:
        self._replaying = wait is None
        if wait is None:
            return self._checkpoints.load(name)
        arrays = wait()
        self._checkpoints.add(name, dict(arrays))
        return arrays
