"""Score a stored model, and learn which features its score rests on."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from foldwise.domain.core.arrays import Rows
from foldwise.domain.core.errors import InvalidInput, NotFound, quoted
from foldwise.domain.core.schema import Finding, Schema, Text
from foldwise.domain.core.weights import checked_weights
from foldwise.domain.evaluation.diagnostics.permutation import permutation_losses
from foldwise.domain.evaluation.result import Estimate
from foldwise.domain.inspection.change import Change, change_since
from foldwise.domain.inspection.labelled_rows import LabelledRows, labelled_rows
from foldwise.domain.learners.model import Model
from foldwise.domain.metrics.defaults import choose_metrics
from foldwise.domain.metrics.intervals.confidence import Confidence
from foldwise.domain.metrics.metric import defined
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import resolve_metrics
from foldwise.domain.metrics.report import MetricsReport, report
from foldwise.domain.metrics.sample import Sample
from foldwise.domain.metrics.tallies import Tallies
from foldwise.jobs.model_record import ranked_importances, read_rows
from foldwise.storage.models import ROWS, ModelRow
from foldwise.usecases import jobs
from foldwise.usecases.models.drift import subjects_of
from foldwise.usecases.models.predictor import reader_for, require_worker_if_heavy
from foldwise.usecases.models.records import ModelKind, load_model
from foldwise.usecases.service import Service


class EvaluateRequest(Schema):
    dataset_id: Text
    """It needs the model's target and the columns that the model reads."""
    metrics: Annotated[list[Text], Field(min_length=1)] | None = None
    """Default: those of /metrics."""
    weight: Text | None = None
    """A column of sample weights. Default: the one that the model was trained with, if the dataset has it."""
    ci: Confidence | None = None


class Evaluation(MetricsReport):
    change: Change | None
    """Against the estimate of the model's job. Null without a job, or on the job's own dataset."""


class ImportanceQuery(Schema):
    dataset_id: Text | None = None
    """Rows that the model did not learn from. Default: the test part of its fold or its search."""
    metric: Text | None = None
    """Default: the first metric that a search on these rows would have."""
    repeats: Annotated[int, Field(ge=1, le=1_000)] = 5
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class FeatureImportance(Schema):
    feature: str
    impurity: float | None
    """For trees and their ensembles: its share of the decrease in impurity, which favours features with many
    values."""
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


def evaluate_model(service: Service, kind: ModelKind, id: str, request: EvaluateRequest) -> Evaluation:
    row = jobs.succeeded(service, kind, id)
    labelled = _read_labelled(
        service, row, load_model(service, row), request.dataset_id, weight=request.weight
    )
    metrics, findings = choose_metrics(
        request.metrics, labelled.target, labelled.y, labelled.weights, full_report=True
    )
    if request.ci is not None:
        request.ci.check(len(labelled.y), service.settings)
    predictions = labelled.predictions(service.settings.threads)
    scores = report(
        metrics,
        labelled.target,
        labelled.y,
        predictions,
        labelled.weights,
        request.ci,
        findings=[*labelled.findings, *findings],
    )
    outcomes = Outcomes(labelled.target, labelled.y, predictions)
    change = _change(service, row, request.dataset_id, Tallies(outcomes, labelled.weights))
    return Evaluation(**dict(scores), change=change)


def _change(service: Service, row: ModelRow, dataset_id: str, tallies: Tallies) -> Change | None:
    if row.job_id is None or dataset_id == row.dataset_id:
        return None
    try:
        job = jobs.succeeded(service, jobs.SEARCHES, row.job_id)
        assert job.result is not None
        # A model that is stored beside the winner has its estimate in the leaderboard.
        others = [entry for entry in (job.result.get("leaderboard") or ())[1:] if entry["model_id"] == row.id]
        estimate = Estimate.model_validate((others[0] if others else job.result)["estimate"])
        (metric,) = resolve_metrics([estimate.metric], tallies.target, job.request["beta"])
    except (NotFound, InvalidInput):
        # The job has just been deleted, or a new class has made its metric meaningless.
        return None
    table = service.table(dataset_id)
    labelled = np.flatnonzero(~table.column(tallies.target.name).missing).astype(np.int32)
    return change_since(estimate, metric, Sample(tallies, subjects_of(row, table, labelled)))


def model_importances(service: Service, kind: ModelKind, id: str, query: ImportanceQuery) -> Importances:
    row = jobs.succeeded(service, kind, id)
    model = load_model(service, row)
    names = [] if query.metric is None else [query.metric]
    # A metric that does not suit the model is refused even where there are no rows to score.
    resolve_metrics(names, model.target)
    by_impurity: dict[str, float | None] = dict.fromkeys(feature.name for feature in model.features)
    if model.has_impurity_importances:
        by_impurity = {entry.feature: entry.importance for entry in ranked_importances(model) or ()}
    labelled = _held_out(service, row, model, query.dataset_id)
    if labelled is None:
        message = "Permutation importance needs rows that the model did not learn from: give dataset_id."
        return Importances(
            features=[FeatureImportance(feature=name, impurity=share) for name, share in by_impurity.items()],
            warnings=[Finding(code="no_held_out_rows", message=message)],
        )
    metrics, findings = choose_metrics(
        names, labelled.target, labelled.y, labelled.weights, undo="metric=accuracy"
    )
    metric = metrics[0]
    shuffled = len(labelled.y) * len(model.used_features) * query.repeats
    service.settings.check("max_resampled_rows", shuffled, f"The shuffles would predict {shuffled:,} rows")
    losses = permutation_losses(
        model, labelled.table, labelled.score, metric, query.repeats, query.seed, service.settings.threads
    )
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
        n_rows=len(labelled.y),
        features=sorted(features, key=lambda entry: -(entry.permutation or 0)),
        warnings=[*labelled.findings, *findings, *undefined],
    )


def _held_out(service: Service, row: ModelRow, model: Model, dataset_id: str | None) -> LabelledRows | None:
    if dataset_id not in (None, row.dataset_id):
        return _read_labelled(service, row, model, str(dataset_id))
    if row.dataset_id is None:
        return None
    rows = read_rows(service.blob(row.id, ROWS, "model")).test
    return _read_labelled(service, row, model, row.dataset_id, rows) if len(rows) else None


def _read_labelled(
    service: Service,
    row: ModelRow,
    model: Model,
    dataset_id: str,
    rows: Rows | None = None,
    weight: str | None = None,
) -> LabelledRows:
    table = service.table(dataset_id)
    require_worker_if_heavy(model, table.n_rows)
    inputs = reader_for(model).from_table(table)
    truth, findings = table.column(model.target.name), list(inputs.findings)
    if rows is None:
        rows = np.flatnonzero(~truth.missing).astype(np.int32)
        if truth.n_missing:
            message = f"Rows left out because they have no {quoted(truth.name)}: {truth.n_missing:,}."
            findings.append(Finding(code="missing_target", message=message))
    if not len(rows):
        raise InvalidInput(f"The target {quoted(truth.name)} is missing in every row.")
    if weight is None and row.request["weight"] in table.by_name:
        weight = row.request["weight"]
    weights = None if weight is None else checked_weights(table.column(weight), rows)
    labelled = labelled_rows(model, inputs.table, truth, rows, weights, service.settings)
    return replace(labelled, findings=[*findings, *labelled.findings])
