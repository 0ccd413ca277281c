"""Fit one model."""

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.single_fit import choose_candidate, plan_auto_fit
from foldwise.domain.learners.portfolio import AUTO, resolve_effort
from foldwise.domain.learners.registry import find_learner
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.resampling.fold import Fold, Folds, over_rows
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.task import Task
from foldwise.jobs.model_record import FitSetup, fitted_model
from foldwise.jobs.stored_split import load_split
from foldwise.storage import resources
from foldwise.storage.jobs import Job, Outcome
from foldwise.storage.repository import Repository


def load_task(repository: Repository, job: Job) -> Task:
    return task_of(repository, _setup_of(repository, job))


def task_of(repository: Repository, setup: FitSetup) -> Task:
    assert setup.dataset_id is not None
    table = repository.table(setup.dataset_id)
    return build_task(table, setup, repository.settings, dependence=setup.dependence(table))


def run(repository: Repository, job: Job, task: Task, executor: Executor) -> Outcome:
    setup = _setup_of(repository, job)
    fold = Fold(task.rows, np.empty(0, np.int32))
    if setup.split_id is not None:
        _, folds = load_split(repository, setup.split_id, task.spec.dataset_id)
        fold = pick_fold(folds, setup.fold, task)
    executor.report(0, 1)
    if setup.algorithm == AUTO:
        table, effort = repository.table(task.spec.dataset_id), resolve_effort(setup.params or {})
        study = plan_auto_fit(table, task, fold.train, effort, setup.metric_names[0], repository.settings)
        winner = choose_candidate(study, executor)
        learner, params = winner.learner, winner.resolved
    else:
        learner = find_learner(setup.algorithm)
        params = learner.resolve(setup.params or {}, task, repository.settings)
    model = learner.fit(task, fold.train, params, executor.threads)
    executor.report(1, 1)
    metrics = resolve_metrics(setup.metric_names, task.target)
    fitted = fitted_model(
        job.request["model_id"], model, learner, params, task, fold, metrics, executor.threads
    )
    return Outcome({}, models=[fitted])


def pick_fold(folds: Folds, number: int | None, task: Task) -> Fold:
    if (number is None and len(folds) > 1) or (number or 0) >= len(folds):
        raise InvalidInput(f"fold must be from 0 to {len(folds) - 1} for this split, not {quoted(number)}.")
    return over_rows(folds, task.rows, len(task.y))[number or 0]


def _setup_of(repository: Repository, job: Job) -> FitSetup:
    with repository.db.read() as connection:
        return FitSetup.model_validate(resources.get(connection, "model", job.request["model_id"])["request"])
