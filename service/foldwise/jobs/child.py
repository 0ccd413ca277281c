"""The inside of a worker process."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from foldwise import logs
from foldwise.domain.metrics.warm_up import warm_up as warm_up_metrics
from foldwise.domain.resampling.stratified_groups import warm_up as warm_up_groups
from foldwise.domain.tasks.task import Problem
from foldwise.domain.trees.warm_up import warm_up as warm_up_trees
from foldwise.file_lock import file_lock
from foldwise.jobs.executor import Checkpoints, Cores, JobExecutor, LocalCores
from foldwise.jobs.gauges import Gauges
from foldwise.jobs.kinds.registry import WORK
from foldwise.settings import Settings
from foldwise.storage import jobs
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Workspace

Result = TypeVar("Result")

_workspace: Workspace
_gauges: Gauges
_libraries: ThreadpoolController


def start(settings: Settings, gauges: Gauges) -> None:
    global _workspace, _gauges, _libraries
    # Ctrl-C reaches the whole process group, and it is the runner that must hand the job back.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logs.configure_logging(settings)
    _workspace, _gauges, _libraries = Workspace(settings), gauges, ThreadpoolController()
    _libraries.limit(limits=1)
    threading.Thread(target=_exit_with_runner, daemon=True).start()
    threading.Thread(target=_compile, daemon=True).start()


def run_job(job: Job) -> bool:
    """The outcome is stored from here, so that large blobs never pass through the API's process."""
    logs.job_id.set(job.id)
    work = WORK[job.kind]
    problem = work.load_problem(_workspace, job)
    with closing(_cores(job, problem)) as cores:
        executor = JobExecutor(cores, _workspace.settings.threads, Checkpoints(_workspace, job), _gauges)
        outcome = work.run(_workspace, job, problem, executor)
    with _workspace.db.write() as connection:
        return jobs.succeed(connection, job, outcome, max(_gauges.total, 1))


def call(function: Callable[..., Result], *arguments: Any) -> Result:
    logs.job_id.set(None)
    return function(_workspace, *arguments)


def compile_kernels() -> None:
    """One process compiles; the others wait, and then load what it cached."""
    with file_lock(Path(os.environ["NUMBA_CACHE_DIR"]) / "lock"):
        warm_up_metrics()
        warm_up_trees()
        warm_up_groups()


def _cores(job: Job, problem: Problem) -> Cores:
    settings = _workspace.settings
    if settings.dask_scheduler and job.kind == "cv_job":
        from foldwise.jobs.cluster import ClusterCores  # Dask is an extra.

        return ClusterCores(settings, job)
    return LocalCores(problem, settings.threads, _libraries)


def _compile() -> None:
    compile_kernels()
    # Numba and the libraries leave many lasting objects, which a full collection would walk mid-job.
    gc.freeze()
    _gauges.compiled = True


def _exit_with_runner() -> None:
    if runner := multiprocessing.parent_process():
        runner.join()
        os._exit(1)
