"""What runs inside a worker process."""

import gc
import multiprocessing
import os
import signal
import socket
import threading
from contextlib import closing

from threadpoolctl import ThreadpoolController

from foldwise import logs
from foldwise.domain.tasks.task import Task
from foldwise.jobs.compilation import compile_first_kernels, compile_other_kernels
from foldwise.jobs.executor import Checkpoints, Cores, JobExecutor, LocalCores
from foldwise.jobs.kinds.registry import WORK
from foldwise.jobs.worker_state import WorkerState
from foldwise.kernel_cache import is_filled, kernel_cache_folder, remove_damaged_files
from foldwise.settings import Settings
from foldwise.storage import jobs
from foldwise.storage.jobs import Job
from foldwise.storage.repository import Repository

_repository: Repository
_state: WorkerState
_channel: socket.socket
_libraries: ThreadpoolController
_has_no_job = threading.Event()

# Compiling holds the GIL, which slows a job many times over. So a short job may finish before it goes on.
_COMPILING_PAUSE_SECONDS = 2


def start(settings: Settings, state: WorkerState, channel: socket.socket) -> None:
    global _repository, _state, _channel, _libraries
    # Ctrl-C reaches the whole process group, and it is the runner that must queue the job again.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # When the cores are all busy, the server must still get to answer small requests at once.
    os.nice(5)
    logs.configure_logging(settings)
    _repository = Repository(settings)
    _state = state
    _channel = channel
    _libraries = ThreadpoolController()
    _libraries.limit(limits=1)
    remove_damaged_files(kernel_cache_folder())
    _state.compiling = not is_filled(kernel_cache_folder())
    _has_no_job.set()
    # The libraries have left many long-lived objects, which garbage collection would scan again and again.
    gc.freeze()
    threading.Thread(target=_exit_with_runner, daemon=True).start()
    threading.Thread(target=_compile, daemon=True).start()


def run_job(job: Job) -> bool:
    """The outcome is stored from here, so that large blobs never pass through the API's process."""
    _has_no_job.clear()
    try:
        return _run_job(job)
    finally:
        _has_no_job.set()


def _run_job(job: Job) -> bool:
    logs.job_id.set(job.id)
    work = WORK[job.kind]
    task = work.load_task(_repository, job)
    with closing(_cores(job, task)) as cores:
        executor = JobExecutor(cores, _repository.settings.threads, Checkpoints(_repository, job), _state)
        outcome = work.run(_repository, job, task, executor)
    with _repository.db.write() as connection:
        return jobs.succeed(connection, job, outcome, max(_state.total, 1))


def repository() -> Repository:
    return _repository


def channel() -> socket.socket:
    """The other end of `Worker.channel`."""
    return _channel


def _cores(job: Job, task: Task) -> Cores:
    settings = _repository.settings
    if settings.dask_scheduler and job.kind == "cv_job":
        from foldwise.jobs.cluster import ClusterCores  # Dask is an extra.

        return ClusterCores(settings, job)
    return LocalCores(task, settings.threads, _libraries)


def _compile() -> None:
    compile_first_kernels()
    if _state.compiling:
        _has_no_job.wait(_COMPILING_PAUSE_SECONDS)
    compile_other_kernels()
    # Numba leaves many long-lived objects too.
    gc.freeze()
    _state.compiling = False
    _state.compiled = True


def _exit_with_runner() -> None:
    if runner := multiprocessing.parent_process():
        runner.join()
        os._exit(1)
