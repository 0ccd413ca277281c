"""Train one tree."""

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.resampling.fold import Fold, Folds, over_rows
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_tree
from foldwise.jobs.stored_split import load_split
from foldwise.jobs.tree_record import QueuedTree, outcome_of
from foldwise.storage.jobs import Job, Outcome
from foldwise.storage.repository import Repository


def load_task(repository: Repository, job: Job) -> Task:
    setup = QueuedTree.model_validate(job.request)
    assert setup.dataset_id is not None
    return build_task(repository.table(setup.dataset_id), setup, repository.settings)


def run(repository: Repository, job: Job, task: Task, executor: Executor) -> Outcome:
    setup = QueuedTree.model_validate(job.request)
    assert setup.params is not None
    fold = Fold(task.rows, np.empty(0, np.int32))
    if setup.split_id is not None:
        fold = pick_fold(load_split(repository, setup.split_id, task.spec.dataset_id)[1], setup.fold, task)
    executor.report(0, 1)
    tree = fit_tree(task, fold.train, setup.params, executor.threads)
    executor.report(1, 1)
    metrics = resolve_metrics(setup.metric_names, task.target)
    return outcome_of(tree, task, setup.params, fold, metrics, executor.threads)


def pick_fold(folds: Folds, number: int | None, task: Task) -> Fold:
    if (number is None and len(folds) > 1) or (number or 0) >= len(folds):
        raise InvalidInput(f"fold must be from 0 to {len(folds) - 1} for this split, not {quoted(number)}.")
    return over_rows(folds, task.rows, len(task.y))[number or 0]
