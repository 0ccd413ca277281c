"""The sizes of the tasks that a search hands to a cluster; docs/deployment.md works out scaling from them."""

import pickle
import time
from contextlib import closing

import numpy as np
from distributed import Client
from threadpoolctl import threadpool_limits

from benchmarks.session import DATA
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.setup.study import plan_study, pose_task
from foldwise.jobs.compilation import compile_kernels
from foldwise.settings import Settings
from foldwise.storage.repository import Repository

TREES = {"max_depth": [3, 5, 7, 9, 12, 15, 20, 30], "min_samples_leaf": [1, 3, 5, 10, 20, 50]}
SEARCHES = {
    "48 trees, 10 folds": {"grid": TREES},
    "48 trees, 10 x 10 folds": {"grid": TREES, "split": {"repeats": 10}},
    "2 random forests, 10 folds": {"algorithm": "random_forest", "grid": {"max_depth": [5, 10]}},
}


class Meter:
    """An executor that runs the tasks in turn, and notes each one's CPU time and bytes."""

    threads = 1

    def __init__(self, task):
        self.task, self.tasks = task, []

    def map(self, work, units):
        for unit in units:
            started = time.process_time()
            arrays = work(self.task, unit)
            self.tasks.append(
                (time.process_time() - started, len(pickle.dumps(unit)), len(pickle.dumps(arrays)))
            )
            yield arrays

    def report(self, done, total):
        pass


def dask_seconds_a_task(n_tasks=1_000):
    """The CPU time of the client, the scheduler and a worker together, for a task that does nothing."""
    with Client(processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None) as cluster:
        started = time.process_time()
        for future in [cluster.submit(abs, number) for number in range(n_tasks)]:
            future.result()
        return (time.process_time() - started) / n_tasks


def task_sizes(session):
    compile_kernels()
    repository = Repository(Settings(database_url=session.server.database_url))
    dataset_id = session.upload((DATA / "adult.csv").read_bytes())
    with closing(repository.db), threadpool_limits(1):
        table = repository.table(dataset_id)
        for name, fields in SEARCHES.items():
            started = time.process_time()
            request = SearchRequest(dataset_id=dataset_id, target="income", **fields)
            meter = Meter(pose_task(table, request, None, repository.settings))
            run_search(plan_study(table, meter.task, None, repository.settings), meter)
            seconds, sent, returned = np.mean(meter.tasks, axis=0)
            outside = time.process_time() - started - seconds * len(meter.tasks)
            print(
                f"adult, {name}: {len(meter.tasks)} tasks of {seconds:.3f} s, {sent / 1000:.0f} kB in and "
                f"{returned / 1000:.0f} kB out; {outside:.2f} s outside them"
            )
    print(f"Dask adds {dask_seconds_a_task() * 1000:.1f} ms a task")


BENCHMARKS = [task_sizes]
