"""Run one cross-validation job, and store its winner."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
from pydantic import TypeAdapter

from foldwise.domain.core.schema import Finding
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.evaluation.request import SearchRequest
from foldwise.domain.evaluation.search.executor import Executor
from foldwise.domain.evaluation.search.run import run_search
from foldwise.domain.evaluation.setup.grid import Candidate, list_candidates
from foldwise.domain.evaluation.setup.settle import SettledSearch
from foldwise.domain.evaluation.setup.study import StoredSplit, plan_study, pose_task
from foldwise.domain.learners.model import Model
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.resampling.fold import Fold
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.task import Task
from foldwise.jobs.model_record import fitted_model
from foldwise.jobs.stored_split import load_split
from foldwise.storage.blobs import parts as stored_parts
from foldwise.storage.jobs import Job, Outcome, add_winner
from foldwise.storage.models import OUT_OF_FOLD, FittedModel
from foldwise.storage.repository import Repository
from foldwise.storage.resources import new_id
from foldwise.storage.schema import job_blobs

# This is the request as it was sent, with the plans that were chosen for it.
# The job's row holds the echo, in which a default can no longer be told from a choice.
REQUEST = "request"
# Jobs from before plans were chosen from the table do not have this blob.
PLAN_WARNINGS = "plan_warnings"
CANDIDATES = "candidates"
PREDICTIONS = "predictions"
NESTED_PREDICTIONS = "nested_predictions"

_FINDINGS = TypeAdapter(tuple[Finding, ...])
_NO_ROWS = np.empty(0, np.int32)


def stored_split(repository: Repository, request: SearchRequest) -> StoredSplit | None:
    if request.split_id is None:
        return None
    return StoredSplit(*load_split(repository, request.split_id, request.dataset_id))


def request_blobs(settled: SettledSearch) -> dict[str, bytes]:
    return {
        REQUEST: settled.request.model_dump_json(exclude_unset=True).encode(),
        PLAN_WARNINGS: _FINDINGS.dump_json(settled.findings),
    }


def load_task(repository: Repository, job: Job) -> Task:
    request = SearchRequest.model_validate_json(repository.blob(job.id, REQUEST))
    table = repository.table(request.dataset_id)
    task = pose_task(table, request, stored_split(repository, request), repository.settings)
    with repository.db.read() as connection:
        chosen = b"".join(stored_parts(connection, job_blobs, job.id, PLAN_WARNINGS))
    return replace(task, findings=(*_FINDINGS.validate_json(chosen or b"[]"), *task.findings))


def run(repository: Repository, job: Job, task: Task, executor: Executor) -> Outcome:
    table, stored = repository.table(task.spec.dataset_id), stored_split(repository, _request_of(task))
    study = plan_study(table, task, stored, repository.settings)
    searched = run_search(study, executor)
    result = searched.result.model_dump(mode="json")
    blobs = {CANDIDATES: searched.cv_results.to_bytes(), PREDICTIONS: searched.out_of_fold.to_bytes()}
    if searched.nested is not None:
        blobs[NESTED_PREDICTIONS] = searched.nested.to_bytes()
    if searched.model is None or searched.winner is None:
        return Outcome(result, blobs)
    fold = Fold(study.rows, _NO_ROWS if study.test_rows is None else study.test_rows)
    winner = _record(searched.model, searched.winner, task, fold, study.metrics, executor.threads)
    winner = _with_errors(winner, searched.nested or searched.out_of_fold)
    result["model_id"] = winner.id
    result["tree_id"] = None if searched.model.tree is None else winner.id
    result["feature_importances"] = winner.result["feature_importances"]
    stored_models = [winner]
    if (readable := searched.readable) is not None:
        tree = _record(readable.model, readable.candidate, task, fold, study.metrics, executor.threads)
        stored_models.append(_with_errors(tree, readable.out_of_fold))
    ids = {model.request["algorithm"]: model.id for model in stored_models}
    for row in result["leaderboard"] or ():
        row["model_id"] = ids.get(row["algorithm"])
    return Outcome(result, blobs, stored_models)


def store_missing_winner(repository: Repository, job: Job) -> str:
    """Fit and store the model of a search that ended before every winner was stored. Returns its id.

    Such a search has always predicted with its winner fitted on all rows, those of `test` among them.
    """
    assert job.result is not None
    settings = repository.settings
    echo = SearchRequest.model_validate(job.request)
    task = replace(build_task(repository.table(echo.dataset_id), echo, settings), follows_first_release=True)
    grid = {name: [value] for name, value in job.result["best"]["params"].items() if name not in echo.params}
    (winner,) = list_candidates(echo.model_copy(update={"grid": grid}), task, settings)
    model = winner.learner.fit(winner.deciding(task), task.rows, winner.resolved, settings.threads)
    metrics = resolve_metrics(job.request["metrics"], task.target, echo.beta)
    record = _record(model, winner, task, Fold(task.rows, _NO_ROWS), metrics, settings.threads)
    with repository.db.write() as connection:
        return add_winner(connection, job, record)


def _record(
    model: Model, winner: Candidate, task: Task, fold: Fold, metrics: Sequence[Metric], threads: int
) -> FittedModel:
    return fitted_model(
        new_id("model"), model, winner.learner, winner.resolved, winner.deciding(task), fold, metrics, threads
    )


def _with_errors(model: FittedModel, out_of_fold: OutOfFold) -> FittedModel:
    """The prediction intervals of a number rest on the out-of-fold errors, which must outlast the job."""
    if out_of_fold.target.classes:
        return model
    return replace(model, blobs={**model.blobs, OUT_OF_FOLD: out_of_fold.to_bytes()})


def _request_of(task: Task) -> SearchRequest:
    return cast(SearchRequest, task.spec)
