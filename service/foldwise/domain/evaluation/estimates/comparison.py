"""Jobs compared on the folds that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from foldwise.domain.core.errors import InvalidInput, quoted
from foldwise.domain.core.limits import Limits
from foldwise.domain.core.schema import Finding, Label
from foldwise.domain.core.table import Table
from foldwise.domain.core.target import class_position
from foldwise.domain.evaluation.estimates.out_of_fold import OutOfFold
from foldwise.domain.metrics.compare.answer import Comparison
from foldwise.domain.metrics.compare.folds import compare_on_folds
from foldwise.domain.metrics.compare.rows import SameRows, compare_on_rows
from foldwise.domain.metrics.inputs.outputs import metrics_served
from foldwise.domain.metrics.inputs.requests import CompareRequest
from foldwise.domain.metrics.metric import Metric
from foldwise.domain.metrics.outcomes import Outcomes
from foldwise.domain.metrics.registry import resolve_metrics

_ONE_FOLD = Finding(
    code="single_fold",
    message="With one fold this compares two fitted models; other training rows could change the outcome.",
)


def compare_jobs(
    jobs: Mapping[str, OutOfFold],
    table: Table,
    metric_name: str,
    request: CompareRequest,
    findings: Sequence[Finding],
    limits: Limits,
    threads: int,
) -> Comparison:
    """`table` is that of the first job."""
    _check_same_folds(jobs)
    jobs = {id: _with_positive(job, request.positive_label) for id, job in jobs.items()}
    first = next(iter(jobs.values()))
    (metric,) = resolve_metrics([metric_name], first.target, request.beta)
    _check_same_meaning(jobs, metric)
    if len(first.fold_index.n_test) > 1 and not first.fold_index.one_row_folds:
        by_fold = {id: job.fold_scores(metric) for id, job in jobs.items()}
        return compare_on_folds(by_fold, metric, first.fold_index.design, request, findings)
    return compare_on_rows(_pooled(jobs, table, metric, findings), request, limits, threads)


def _pooled(
    jobs: Mapping[str, OutOfFold], table: Table, metric: Metric, findings: Sequence[Finding]
) -> SameRows:
    models = {}
    for id, job in jobs.items():
        # Two jobs may list the same rows in different orders.
        order = np.argsort(job.fold_index.rows, kind="stable").astype(np.int32)
        models[id] = Outcomes(job.target, job.y[order], job.predictions.at(order))
        weights = None if job.weight is None else job.weight[order]
    fold_index = job.fold_index
    if not fold_index.one_row_folds:
        first = next(iter(jobs.values())).fold_index
        groups = replace(first, rows=np.sort(first.rows)).groups(table)
        return SameRows(models, weights, metric, [*findings, _ONE_FOLD], groups=groups)
    if metric.ranks:
        raise InvalidInput(
            f"{metric.name} cannot be compared on one-row folds, since pooling them biases it."
        )
    return SameRows(models, weights, metric, findings, fold_index.inflation)


def _with_positive(job: OutOfFold, label: Label | None) -> OutOfFold:
    target, predictions = job.target, job.predictions
    if label is None:
        return job
    if target.positive is None:
        raise InvalidInput("positive_label is for jobs with two classes.")
    # The decisions stay as the job made them, although its threshold was for its own positive class.
    if predictions.labels is None and job.decides:
        predictions = replace(predictions, labels=target.decide(predictions.values))
    target = replace(target, positive=class_position(target.classes, label, "positive_label"))
    return replace(job, target=target, predictions=predictions)


def _check_same_folds(jobs: Mapping[str, OutOfFold]) -> None:
    (first_id, first), *others = jobs.items()
    fingerprint = first.fingerprint
    for id, job in others:
        if job.fingerprint != fingerprint or job.target.classes != first.target.classes:
            raise InvalidInput(
                f"The jobs {quoted(first_id)} and {quoted(id)} differ in their folds, target or weights; "
                "run them with the same split_id, target and weight."
            )


def _check_same_meaning(jobs: Mapping[str, OutOfFold], metric: Metric) -> None:
    first = next(iter(jobs.values())).target
    for id, job in jobs.items():
        target = job.target
        if metric.needs not in metrics_served(job.predictions, target):
            raise InvalidInput(
                f"{metric.name} needs {metric.needs}, which the job {quoted(id)} did not give."
            )
        if target.positive != first.positive and (
            metric.needs_positive or metric.name == "average_precision"
        ):
            raise InvalidInput(
                f"The jobs differ in their positive class, so {metric.name} needs positive_label."
            )
        if metric.name == "cost" and np.any(target.costs != first.costs):
            raise InvalidInput("The jobs have different costs, so compare them on another metric.")
