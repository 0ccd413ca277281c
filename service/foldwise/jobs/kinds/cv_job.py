"""Run one cross-validation job, and refit its winner on request."""

from typing import cast

import numpy as np

from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.grid import list_candidates
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.search.study import StoredSplit, plan_study, pose_task
from foldwise.domain.learners.estimators import FittedEstimator
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.fit import fit_tree
from foldwise.domain.trees.params import TreeParams
from foldwise.jobs import tree_record
from foldwise.jobs.stored_split import load_split
from foldwise.storage.jobs import Job, Outcome
from foldwise.storage.repository import Repository

# As it was sent. The job's row holds the echo, in which a default can no longer be told from a choice.
REQUEST = "request"
CANDIDATES = "candidates"
PREDICTIONS = "predictions"
NESTED_PREDICTIONS = "nested_predictions"


def stored_split(repository: Repository, request: SearchRequest) -> StoredSplit | None:
    if request.split_id is None:
        return None
    return StoredSplit(*load_split(repository, request.split_id, request.dataset_id))


def load_task(repository: Repository, job: Job) -> Task:
    request = SearchRequest.model_validate_json(repository.blob(job.id, REQUEST))
    table = repository.table(request.dataset_id)
    return pose_task(table, request, stored_split(repository, request), repository.settings)


def run(repository: Repository, job: Job, task: Task, executor: Executor) -> Outcome:
    table, stored = repository.table(task.spec.dataset_id), stored_split(repository, _request_of(task))
    study = plan_study(table, task, stored, repository.settings)
    searched = run_search(study, executor)
    result = searched.result.model_dump(mode="json")
    blobs = {CANDIDATES: searched.cv_results.to_bytes(), PREDICTIONS: searched.out_of_fold.to_bytes()}
    if searched.nested is not None:
        blobs[NESTED_PREDICTIONS] = searched.nested.to_bytes()
    if searched.tree is None or searched.winner is None:
        return Outcome(result, blobs)
    fold = Fold(study.rows, np.empty(0, np.int32) if study.test_rows is None else study.test_rows)
    params = cast(TreeParams, searched.winner.settings)
    winner = tree_record.winner(
        searched.tree, searched.winner.deciding(task), params, fold, study.metrics, executor.threads
    )
    return Outcome(result | {"feature_importances": winner.result["feature_importances"]}, blobs, winner)


def refit_winner(repository: Repository, job: Job) -> bytes | FittedEstimator:
    """On all usable rows, those of `test` among them. A tree comes in its stored form."""
    assert job.result is not None
    task = load_task(repository, job)
    request, best = _request_of(task), job.result["best"]["params"]
    grid = {name: [value] for name, value in best.items() if name not in request.params}
    (winner,) = list_candidates(request.model_copy(update={"grid": grid}), task, repository.settings)
    task = winner.deciding(task)
    if isinstance(winner.settings, TreeParams):
        return fit_tree(task, task.rows, winner.settings, repository.settings.threads).to_bytes()
    return FittedEstimator.fit(winner.algorithm, winner.settings, task, task.rows)


def _request_of(task: Task) -> SearchRequest:
    return cast(SearchRequest, task.spec)
