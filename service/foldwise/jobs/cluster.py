"""Run a job's units on a Dask cluster."""

import os
import threading
from collections.abc import Callable
from functools import cache, lru_cache, partial
from pkgutil import resolve_name

from distributed import Client, KilledWorker
from distributed.client import FutureCancelledError
from threadpoolctl import threadpool_limits

from foldwise.domain.core.arrays import Arrays
from foldwise.domain.core.errors import FoldwiseError
from foldwise.domain.evaluation.search.executor import Unit
from foldwise.domain.tasks.task import Task
from foldwise.jobs.executor import CODE_DIGEST
from foldwise.jobs.kinds.registry import WORK
from foldwise.settings import Settings
from foldwise.storage import resources
from foldwise.storage.database import Unavailable, without_password
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Repository
from foldwise.storage.resources import JobKind

_CODE_DIGEST_NAME = "foldwise.jobs.executor:CODE_DIGEST"
_NEEDS_FOLDWISE = 'lacks this release of Foldwise; install it there, with the extra "dask".'

_loading = threading.Lock()


class ClusterCores:
    def __init__(self, settings: Settings, job: Job) -> None:
        self._job = (settings_for_workers(settings), job.kind, job.id)
        try:
            self._client = Client(settings.dask_scheduler, timeout=5, set_as_default=False)
        except OSError as error:
            raise FoldwiseError("The Dask scheduler (FOLDWISE_DASK_SCHEDULER) does not answer.") from error
        try:
            self._check_scheduler()
            self._client.wait_for_workers(1)
            self._check_workers()
        except BaseException:
            self.close()
            raise
        self.count: int = sum(self._client.nthreads().values())

    def start(self, work: Callable[[Task, Unit], Arrays], unit: Unit) -> Callable[[], Arrays]:
        # A partial call, because Dask would take a unit's lists and tuples apart in search of tasks.
        future = self._client.submit(partial(_run_unit, *self._job, work, unit), pure=False)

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

    def _check_scheduler(self) -> None:
        """The scheduler unpickles every task, so it needs Foldwise too."""
        try:
            self._client.run_on_scheduler(resolve_name, _CODE_DIGEST_NAME)
        except (ImportError, AttributeError) as error:
            raise FoldwiseError(f"The Dask scheduler {_NEEDS_FOLDWISE}") from error

    def _check_workers(self) -> None:
        """Another release could give other numbers. A worker that has just died is no reason to fail."""
        for address, digest in self._client.run(resolve_name, _CODE_DIGEST_NAME, on_error="return").items():
            if digest != CODE_DIGEST and not isinstance(digest, OSError):
                raise FoldwiseError(f"The Dask worker at {address} {_NEEDS_FOLDWISE}")


def settings_for_workers(settings: Settings) -> str:
    """As JSON, and without secrets: whoever reaches a cluster can read its tasks."""
    public = settings.model_copy(update={"database_url": without_password(settings.database_url)})
    return public.model_dump_json(exclude={"api_keys", "read_keys"})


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
    """The worker's own FOLDWISE_DATABASE_URL, if it has one, replaces the URL that it was sent."""
    sent = Settings.model_validate_json(settings)
    url = os.environ.get("FOLDWISE_DATABASE_URL") or sent.database_url
    return Repository(sent.model_copy(update={"database_url": url}))


@lru_cache(maxsize=4)
def _task(settings: str, kind: JobKind, job_id: str) -> Task:
    repository = _repository(settings)
    try:
        with repository.db.read() as connection:
            job = Job(**resources.get(connection, kind, job_id))
    except Unavailable as error:
        # libpq gives no code for a failure to connect.
        if "password" in str(error.__cause__):
            raise FoldwiseError(
                "A Dask worker cannot log in to the database; set PGPASSWORD or FOLDWISE_DATABASE_URL there."
            ) from None
        raise
    return WORK[job.kind].load_task(repository, job)
