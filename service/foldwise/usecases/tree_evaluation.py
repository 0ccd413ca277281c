"""Score a stored tree, and learn which features its score rests on."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.schema import Finding, Schema, Text
from foldwise.domain.inspection.new_rows import Trial, permutation_losses, trial_on
from foldwise.domain.metrics.intervals.bootstrap import Confidence
from foldwise.domain.metrics.metric import defined
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.metrics.report import MetricsReport, report, usual_metrics
from foldwise.domain.tasks.build import checked_weights
from foldwise.domain.trees.tree import Tree
from foldwise.jobs.tree_record import ROWS_BLOB, ranked_importances, read_rows
from foldwise.storage.jobs import Job
from foldwise.usecases import jobs
from foldwise.usecases.service import Service
from foldwise.usecases.tree_prediction import reader_for
from foldwise.usecases.trees import load_tree


class EvaluateRequest(Schema):
    dataset_id: Text
    """It needs the tree's target and the columns that the tree tests."""
    metrics: Annotated[list[Text], Field(min_length=1)] | None = None
    """Default: those of /metrics."""
    weight: Text | None = None
    """A column of sample weights. Default: the one that the tree was trained with, if the dataset has it."""
    ci: Confidence | None = None


class ImportanceQuery(Schema):
    dataset_id: Text | None = None
    """Rows that the tree did not learn from. Default: the test part of its fold or its search."""
    metric: Text | None = None
    """Default: `cost` with costs, else `accuracy` or `rmse`."""
    repeats: Annotated[int, Field(ge=1, le=1_000)] = 5
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class FeatureImportance(Schema):
    feature: str
    impurity: float
    """Its share of the fall in impurity in training, which favours features with many values."""
    permutation: float | None = None
    """How much worse the metric gets, on average, when its cells are shuffled among the held-out rows."""
    permutation_std: float | None = None


class Importances(Schema):
    metric: str | None = None
    n_rows: int = 0
    """The held-out rows."""
    features: list[FeatureImportance]
    """Most important first."""
    warnings: list[Finding]


def evaluate_tree(service: Service, id: str, request: EvaluateRequest) -> MetricsReport:
    job = jobs.succeeded(service, "tree", id)
    trial = _trial(service, job, load_tree(service, id), request.dataset_id, weight=request.weight)
    metrics = (
        resolve_metrics(request.metrics, trial.target) if request.metrics else usual_metrics(trial.target)
    )
    if request.ci is not None:
        request.ci.check(len(trial.y), service.settings)
    predictions = trial.predictions(service.settings.threads)
    return report(
        metrics, trial.target, trial.y, predictions, trial.weights, request.ci, findings=trial.findings
    )


def tree_importances(service: Service, id: str, query: ImportanceQuery) -> Importances:
    job, tree = jobs.succeeded(service, "tree", id), load_tree(service, id)
    metric = resolve_metrics(None if query.metric is None else [query.metric], tree.target)[0]
    by_impurity = {entry.feature: entry.importance for entry in ranked_importances(tree)}
    trial = _held_out(service, job, tree, query.dataset_id)
    if trial is None:
        message = "Permutation importance needs rows that the tree did not learn from: give dataset_id."
        return Importances(
            features=[FeatureImportance(feature=name, impurity=share) for name, share in by_impurity.items()],
            warnings=[Finding(code="no_held_out_rows", message=message)],
        )
    metric = resolve_metrics([metric.name], trial.target)[0]
    shuffled = len(trial.y) * len(tree.tested) * query.repeats
    service.settings.check("max_resampled_rows", shuffled, f"The shuffles would predict {shuffled:,} rows")
    losses = permutation_losses(trial, metric, query.repeats, query.seed, service.settings.threads)
    features = [
        FeatureImportance(
            feature=name,
            impurity=share,
            permutation=defined(float(np.mean(losses.get(name, 0.0)))),
            permutation_std=defined(float(np.std(losses.get(name, 0.0)))),
        )
        for name, share in by_impurity.items()
    ]
    undefined = [metric.undefined()] if any(entry.permutation is None for entry in features) else []
    return Importances(
        metric=metric.name,
        n_rows=len(trial.y),
        features=sorted(features, key=lambda entry: -(entry.permutation or 0)),
        warnings=[*trial.findings, *undefined],
    )


def _held_out(service: Service, job: Job, tree: Tree, dataset_id: str | None) -> Trial | None:
    if dataset_id not in (None, job.dataset_id):
        return _trial(service, job, tree, str(dataset_id))
    if job.dataset_id is None:
        return None
    rows = read_rows(jobs.blob(service, "tree", job.id, ROWS_BLOB)).test
    return _trial(service, job, tree, job.dataset_id, rows) if len(rows) else None


def _trial(
    service: Service,
    job: Job,
    tree: Tree,
    dataset_id: str,
    rows: Rows | None = None,
    weight: str | None = None,
) -> Trial:
    table = service.table(dataset_id)
    inputs = reader_for(tree).from_table(table)
    truth, findings = table.column(tree.target.name), list(inputs.findings)
    if rows is None:
        rows = np.flatnonzero(~truth.missing).astype(np.int32)
        if truth.n_missing:
            message = f"Rows left out because they have no {quoted(truth.name)}: {truth.n_missing:,}."
            findings.append(Finding(code="missing_target", message=message))
    if not len(rows):
        raise InvalidInput(f"The target {quoted(truth.name)} is missing in every row.")
    if weight is None and job.request["weight"] in table.by_name:
        weight = job.request["weight"]
    weights = None if weight is None else checked_weights(table.column(weight), rows)
    trial = trial_on(tree, inputs.table, truth, rows, weights, service.settings)
    return replace(trial, findings=[*findings, *trial.findings])
