"""Run a job's units on a Dask cluster."""

import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from threadpoolctl import threadpool_limits

from foldwise.domain.core.arrays import Arrays
from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.evaluation.search.executor import Unit
from foldwise.domain.tasks.task import Task
from foldwise.jobs.kinds.registry import WORK
from foldwise.settings import Settings
from foldwise.storage import resources
from foldwise.storage.database import Unavailable
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Repository
from foldwise.storage.resources import JobKind

_loading = threading.Lock()


class ClusterCores:
    def __init__(self, settings: Settings, job: Job) -> None:
        self._address = (settings.model_dump_json(exclude={"api_keys"}), job.kind, job.id)
        try:
            self._client = Client(settings.dask_scheduler, timeout=5, set_as_default=False)
        except OSError as error:
            raise FoldwiseError("The Dask scheduler (FOLDWISE_DASK_SCHEDULER) does not answer.") from error
        self._client.wait_for_workers(1)
        self.count: int = sum(self._client.nthreads().values())

    def start(self, work: Callable[[Task, Unit], Arrays], unit: Unit) -> Callable[[], Arrays]:
        # A partial call, because Dask would take a unit's lists and tuples apart in search of tasks.
        future = self._client.submit(partial(_run_unit, *self._address, work, unit), pure=False)

        def wait() -> Arrays:
            try:
                return dict(future.result())
            except KilledWorker as error:
                raise FoldwiseError("A part of the job killed each Dask worker that tried it.") from error
            except (OSError, FutureCancelledError) as error:
                raise Unavailable("The Dask scheduler went away.") from error

        return wait

    def close(self) -> None:
        self._client.close()


def _run_unit(
    settings: str, kind: JobKind, job_id: str, work: Callable[[Task, Unit], Arrays], unit: Unit
) -> Arrays:
    """On a Dask worker. It loads the data by id, because data scattered to a worker dies with it."""
    with _loading:
        task = _task(settings, kind, job_id)
    _use_one_library_thread(threading.get_ident())
    return work(task, unit)


@cache
def _use_one_library_thread(thread: int) -> None:
    threadpool_limits(1)


@cache
def _repository(settings: str) -> Repository:
    return Repository(Settings.model_validate_json(settings))


@lru_cache(maxsize=4)
def _task(settings: str, kind: JobKind, job_id: str) -> Task:
    repository = _repository(settings)
    with repository.db.read() as connection:
        job = Job(**resources.get(connection, kind, job_id))
    return WORK[job.kind].load_task(repository, job)
