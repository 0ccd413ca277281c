"""Check a request for one model, and queue its fit."""

from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Count, Name, Text
from foldwise.domain.core.table import Table
from foldwise.domain.evaluation.search.single_fit import plan_auto_fit
from foldwise.domain.evaluation.setup.duration import check_fit_duration, check_search_duration
from foldwise.domain.evaluation.setup.feasibility import check_feasibility
from foldwise.domain.learners.portfolio import AUTO, resolve_effort, with_auto_defaults
from foldwise.domain.learners.registry import DEFAULT_LEARNER, LEARNERS, find_learner
from foldwise.domain.learners.tuning.threshold import with_threshold_metric
from foldwise.domain.metrics.defaults import choose_metrics
from foldwise.domain.resampling.choice.single_fit import ChosenDependence, FitSpec, choose_dependence
from foldwise.domain.tasks.build import build_task
from foldwise.domain.tasks.features import features_despite
from foldwise.domain.tasks.spec import ParamValue
from foldwise.domain.tasks.task import Task
from foldwise.domain.trees.algorithms import TreeAlgorithm
from foldwise.jobs.kinds.fit import pick_fold
from foldwise.jobs.model_record import setup_of
from foldwise.jobs.stored_split import load_split
from foldwise.settings import Settings
from foldwise.storage import models
from foldwise.usecases import jobs
from foldwise.usecases.service import Service


class ModelRequest(FitSpec):
    name: Name | None = None
    """What lists and pages call it."""
    algorithm: Annotated[Text, Field(json_schema_extra={"enum": [*LEARNERS, AUTO]})] = DEFAULT_LEARNER
    """`auto` picks one by cross-validation on the training rows. The fitted model names its choice."""
    params: dict[Text, ParamValue] = Field(default_factory=dict, examples=[{"max_depth": 3}])
    """The algorithm's hyperparameters: for a tree, any of the fields of `TreeParams`."""
    split_id: Text | None = None
    """Train on the training part of one fold of this split, and score its test part."""
    fold: Count | None = None
    """Which fold of the split. It may be left out if there is only one."""
    metrics: Annotated[list[Text], Field(min_length=1)] | None = None
    """Default: those of /cv-jobs."""


class TreeRequest(ModelRequest):
    algorithm: TreeAlgorithm = "cart"


def start_fit(service: Service, request: ModelRequest, key: str | None) -> str:
    """Returns the id of the model."""
    table = service.table(request.dataset_id)
    plan, folds, number = None, None, request.fold
    if request.split_id is not None:
        plan, folds = load_split(service, request.split_id, request.dataset_id)
    elif number is not None:
        raise InvalidInput("fold needs a split_id to be a fold of.")
    if request.algorithm == AUTO:
        request = with_auto_defaults(request)
    chosen = choose_dependence(table, request, plan)
    task = _pose_task(table, request, chosen, service.settings)
    train = task.rows
    if folds is not None:
        train = pick_fold(folds, number, task).train
        number = number or 0
    if task.weight is not None and not task.weight[train].any():
        raise InvalidInput("Every row of the training part has a weight of 0.")
    metrics, findings = choose_metrics(
        request.metrics,
        task.target,
        task.y[task.rows],
        task.weights_at(task.rows),
        varies_threshold=request.tunes_threshold,
    )
    if request.algorithm == AUTO:
        effort = resolve_effort(request.params)
        study = plan_auto_fit(table, task, train, effort, metrics[0].name, service.settings)
        check_feasibility(study)
        likely_seconds = check_search_duration(study, service.settings.job_cores)
        # The class of the model is known only once it has been fitted.
        kind, params, draws_inner_splits = AUTO, request.params, True
        task = replace(task, findings=study.task.findings)
    else:
        kind, params, draws_inner_splits, likely_seconds = _checked_fit(
            request, task, train, service.settings
        )
    time_findings = chosen.time_findings if draws_inner_splits or request.tunes_outputs else ()
    task = replace(task, findings=(*task.findings, *time_findings, *findings))
    setup = setup_of(task, request.algorithm, params, metrics, split_id=request.split_id, fold=number)
    sources = {"dataset_id": request.dataset_id, "split_id": request.split_id}

    def insert(connection: Connection, id: str) -> None:
        models.add_unfitted(connection, id, kind, setup, sources, likely_seconds)

    return jobs.enqueue(service, "model", insert, key, setup)


def _checked_fit(
    request: ModelRequest, task: Task, train: Rows, settings: Settings
) -> tuple[str, dict[str, Any], bool, float]:
    """Give the kind of model, its full parameters, whether it draws inner splits, and its likely seconds."""
    learner = find_learner(request.algorithm)
    learner.check_task(task)
    params = learner.resolve(request.params, task, settings)
    learner.check_costs(request.params, task)
    learner.check_fit(task, train, params)
    seconds = check_fit_duration(learner, task, train, params, settings, settings.job_cores)
    return learner.model_type.kind, learner.describe(params), learner.draws_inner_splits(params), seconds


def _pose_task(table: Table, request: ModelRequest, chosen: ChosenDependence, limits: Limits) -> Task:
    if chosen.subject_findings:
        request = request.model_copy(update={"features": features_despite(table, request, chosen.reserved)})
    task = build_task(table, request, limits, chosen.reserved, dependence=chosen.dependence)
    task = with_threshold_metric(task, request.metrics)
    return replace(task, findings=(*chosen.subject_findings, *task.findings))
